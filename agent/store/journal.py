"""Lines that have been committed but not yet appended to their output file."""

from agent.store.database import Database


def add(database: Database, file: str, line: bytes) -> None:
    """Owe a file one more line."""
    database.put("journal", file=file, line=line)


def files_owed(database: Database) -> list[str]:
    """The names of the files that are owed a line."""
    return database.column("SELECT DISTINCT file FROM journal")


def take_lines(database: Database, file: str) -> bytes:
    """All that a file is owed, in order. It is forgotten when the transaction commits."""
    lines = b"".join(database.column("SELECT line FROM journal WHERE file = ? ORDER BY id", file))
    database.execute("DELETE FROM journal WHERE file = ?", (file,))
    return lines
