"""Well-formed JSON with any value in any place goes from the reader to the database without a fault."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.detection.model_files import shipped_models
from agent.engine import Engine
from agent.store.counters import totals
from agent.store.database import Database
from tests.support.other_shapes import FORMATS, WINDOWS_FORMATS
from tests.support.pipeline import decode
from tests.support.stories import Story

ODD = [None, [], {}, [[1]], {"a": {}}, True, -1, 2**70, 1e308, -1e308, 0.5, "", "\ud800", "\0", "9" * 5000, "²", "nan"]
NAMES = ["flat", "ecs", "evtx_dump", "evtxecmd", "cdm_json", "anyrun", "cuckoo", "cape", "own"]
MODELS = shipped_models()


def records_of(name):
    story = Story(windows=name in WINDOWS_FORMATS or name == "own").dump_hashes().encrypt(1)
    data = story.lines() if name == "own" else FORMATS[name](story.events)
    return [json.loads(line) for line in data.splitlines()] if data.count(b"\n{") else [json.loads(data)]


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
    return totals(database)


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data())
def test_any_value_in_any_place_is_used_or_counted(name, data):
    records = records_of(name)
    every = list(places(records))
    node, key = every[data.draw(st.integers(0, len(every) - 1))]
    node[key] = data.draw(st.sampled_from(ODD))
    counters = take_in(records)
    assert any(counters.values())
    assert "rejected.reader_fault" not in counters
