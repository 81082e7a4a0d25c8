"""Lines that have been committed but not yet appended to the findings file."""

from agent.store.database import Database


def add(database: Database, line: bytes) -> None:
    """Owe the file one more line."""
    database.put("journal", line=line)


def has_lines(database: Database) -> bool:
    """Whether any line is owed."""
    return bool(database.value("SELECT 1 FROM journal LIMIT 1"))


def take_lines(database: Database) -> bytes:
    """All that is owed, in order. It is forgotten when the transaction commits."""
    lines = b"".join(database.column("SELECT line FROM journal ORDER BY id"))
    database.execute("DELETE FROM journal")
    return lines
