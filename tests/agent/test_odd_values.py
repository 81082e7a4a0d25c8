"""Well-formed JSON with any value in any place goes from the reader to the database without a fault."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.engine import Engine
from agent.models.files import shipped_models
from agent.store.counters import totals
from agent.store.database import Database
from tests.support.other_shapes import FORMATS, WINDOWS_FORMATS
from tests.support.pipeline import decode
from tests.support.stories import Story

ODD = [None, [], {}, [[1]], {"a": {}}, True, -1, 2**70, 1e308, -1e308, 0.5, "", "\ud800", "\0", "9" * 5000, "²", "nan"]
NAMES = ["flat", "ecs", "evtx_dump", "evtxecmd", "cdm_json", "anyrun", "cuckoo", "cape", "own", "wazuh", "fluent_bit"]
NAMES += [
    "powershell_values",
    "splunk_classic",
    "log_analytics",
    "journald",
    "laurel",
    "go_audit",
    "auditbeat",
    "tetragon",
]
DOCUMENTS = ("anyrun", "cuckoo", "cape", "log_analytics")
MODELS = shipped_models()


def records_of(name):
    story = Story(windows=name in WINDOWS_FORMATS or name == "own").dump_hashes().encrypt(1)
    data = story.lines() if name == "own" else FORMATS[name](story.events)
    records = [json.loads(line) for line in data.splitlines()] if data.count(b"\n{") else json.loads(data)
    return records if isinstance(records, list) else [records]


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(value)


def take_in(records):
    database, batch = Database(None), decode("".join(json.dumps(record) + "\n" for record in records).encode())
    engine = Engine(database, MODELS, publish=True)
    with database.transaction():
        engine.take("odd", batch)
        engine.save()
    return batch, totals(database)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@given(data=st.data())
def test_any_value_in_any_place_is_used_or_counted(name, data):
    records = records_of(name)
    damaged = data.draw(st.sampled_from(records))
    node, key = data.draw(st.sampled_from(list(places(damaged))))
    node[key] = data.draw(st.sampled_from(ODD))
    assert "rejected.reader_fault" not in take_in(records)[1]
    # Alone, so that the other records cannot answer for it.
    alone, counters = take_in([damaged])
    assert alone.events or alone.reports or alone.skipped or alone.rejected
    assert counters.get("events", 0) == len(alone.all_events())
    assert sum(count for name, count in counters.items() if name.startswith("rejected.")) == alone.rejected.total()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("cdm_json", *DOCUMENTS)])
@given(data=st.data())
def test_an_odd_value_costs_no_other_record(name, data):
    *others, damaged = records_of(name)
    node, key = data.draw(st.sampled_from(list(places(damaged))))
    node[key] = data.draw(st.sampled_from(ODD))
    expected = take_in(others)[0].events
    assert expected
    events = take_in([*others[:1], damaged, *others[1:]])[0].events
    assert [event for event in expected if event not in events] == []
