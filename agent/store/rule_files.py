"""The last good version of each rule file, as its bytes, so that a later release can compile it too."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import msgspec

from agent.store.database import Database
from agent.store.settings import Setting

# The config's paths in their order, each with whether it always alerts.
PATHS = Setting("rule_paths", list[tuple[bytes, bool]])


class KeptVersion(msgspec.Struct):
    """One version of a file. An archive has several while some of its members are good only in older ones."""

    digest: str
    # The members whose rules this version gives. A plain file's one member has no name.
    members: list[str]
    # When the file was first found gone from its folder, or 0.
    missing_since: float = 0.0
    # Set only on a version that is yet to be stored.
    content: bytes = b""


def versions_under(database: Database, path: Path) -> dict[Path, list[KeptVersion]]:
    """By file, what is kept for one path of the config."""
    query = "SELECT file, digest, members, missing_since FROM rule_files WHERE path = ? ORDER BY rowid"
    versions = defaultdict(list)
    for file, digest, members, since in database.rows(query, bytes(path)):
        versions[Path(os.fsdecode(file))].append(KeptVersion(digest, msgspec.json.decode(members), since))
    return dict(versions)


def contents_under(database: Database, path: Path) -> dict[tuple[Path, str], bytes]:
    """By file and digest, the bytes of what is kept for one path of the config."""
    rows = database.rows("SELECT file, digest, content FROM rule_files WHERE path = ?", bytes(path))
    return {(Path(os.fsdecode(file)), digest): content for file, digest, content in rows}


def save(database: Database, path: Path, file: Path, versions: list[KeptVersion]) -> None:
    """These are now all the versions of a file."""
    key = (bytes(path), bytes(file))
    others = f"DELETE FROM rule_files WHERE path = ? AND file = ? AND digest NOT IN ({','.join('?' * len(versions))})"
    database.execute(others, (*key, *(one.digest for one in versions)))
    database.execute_many(
        "INSERT INTO rule_files VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
        "ON CONFLICT (path, file, digest) DO UPDATE SET members = ?4, missing_since = ?5",
        ((*key, one.digest, msgspec.json.encode(one.members), one.missing_since, one.content) for one in versions),
    )


def forget_all_but(database: Database, paths: Collection[Path]) -> None:
    """Forget the files of paths that the config no longer names."""
    database.execute(f"DELETE FROM rule_files WHERE path NOT IN ({','.join('?' * len(paths))})", [*map(bytes, paths)])


def copy(source: Database, target: Database) -> None:
    """For each path of which `source` keeps files, make `target` keep the same."""
    target.execute_many("DELETE FROM rule_files WHERE path = ?", source.rows("SELECT DISTINCT path FROM rule_files"))
    target.execute_many("INSERT INTO rule_files VALUES (?, ?, ?, ?, ?, ?)", source.execute("SELECT * FROM rule_files"))
