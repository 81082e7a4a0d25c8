"""`make test-both-ends` runs the real thing. This catches the usual slips without it."""

import re
import sqlite3

from tests.support.running import CHECKOUT, command

_NEWER_THAN_3_34 = re.compile(
    r"ON CONFLICT[\s\"]+DO UPDATE|\b(?:RETURNING|DROP COLUMN|MATERIALIZED|STRICT|IS (?:NOT )?DISTINCT FROM)\b"
    r"|\b(?:RIGHT|FULL)(?: OUTER)? JOIN\b|->> ?['?:]|\b(?:unixepoch|octet_length|concat_ws|string_agg|jsonb\w*)\("
)


def test_the_store_has_no_sql_that_is_known_to_be_newer():
    files = [path for path in (CHECKOUT / "agent/store").rglob("*") if path.suffix in (".py", ".sql")]
    assert len(files) > 30
    assert [(path.name, found) for path in files for found in _NEWER_THAN_3_34.findall(path.read_text())] == []


def test_an_older_sqlite_is_refused_by_name(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    said = command("status", "--state", tmp_path, expect=1).stderr
    assert "needs SQLite 3.34 or newer, and this Python has 3.26.0" in said
