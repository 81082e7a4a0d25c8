"""Reading goes on from the positions that release 0.1.0 stored. It wrote the fixture, partway through each input."""

import lzma
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from agent.sources.messages import EventMessages
from agent.store.database import Database
from agent.store.migrations.positions_1 import upgrade_positions
from feature_spec.text.masking import mask_event
from tests.support.pipeline import decode, merged
from tests.support.watching import Watched

STORED = msgspec.msgpack.decode(lzma.decompress((Path(__file__).parent / "format_1/positions.msgpack.xz").read_bytes()))


def upgraded(database):
    with database.transaction():
        for table in (*STORED["rows"], "event_digests"):
            database.execute(f"DROP TABLE {table}")
        for statement in STORED["schema"]:
            database.execute(statement)
        for table, rows in STORED["rows"].items():
            database.execute_many(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        upgrade_positions(database)
    return database


def masked(events):
    """A record that was open at the upgrade had been stored masked."""
    return list(map(mask_event, events))


def unread(stored):
    events = decode(stored["whole"]).events[stored["events_read"] :]
    if b"type=SYSCALL" in stored["whole"]:
        events[0].user = "1000"  # Of the audit event that was open, 0.1.0 kept only the user's number.
    return events


@pytest.mark.parametrize("name", STORED["files"])
def test_a_file_is_read_on_from_where_it_was(name, tmp_path, monkeypatch):
    watched, stored = Watched(tmp_path, monkeypatch), STORED["files"][name]
    upgraded(watched.database)
    watched.append(stored["whole"])
    read = watched.read()
    watched.close()
    rest = unread(stored)
    assert rest
    assert (masked(read.events), read.explanations) == (masked(rest), [])


@pytest.mark.parametrize("topic", STORED["topics"])
def test_a_topic_goes_on_with_what_it_left_open(topic):
    stored, messages = STORED["topics"][topic], EventMessages(upgraded(Database(None)), None)
    read = merged(messages.read(SimpleNamespace(topic=topic, payload=stored["whole"][stored["sent"] :])))
    for event in read.events:
        event.reporter = ""
    assert masked(read.events) == masked(unread(stored))


def test_the_upgraded_tables_have_the_columns_of_new_ones():
    def columns(database):
        tables = (*STORED["rows"], "event_digests")
        return [[tuple(row) for row in database.rows(f"PRAGMA table_info({table})")] for table in tables]

    assert columns(upgraded(Database(None))) == columns(Database(None))
