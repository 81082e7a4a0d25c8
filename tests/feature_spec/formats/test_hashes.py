import pytest

from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, ecs, flat, xml

START, CREATE = Story().encrypt(1).events[:2]
MD5, SHA1, SHA256 = "a1" * 16, "b2" * 20, "c3" * 32
LISTED = f"SHA256={SHA256},IMPHASH={'d4' * 16},MD5={MD5},SHA1={SHA1}".upper()
IN_ECS = ecs(START)
IN_ECS["process"]["hash"] = {"sha256": SHA256, "md5": MD5.upper(), "sha1": SHA1}


@pytest.mark.parametrize(
    "data",
    [
        as_lines([flat(START) | {"Hashes": LISTED}]),
        as_lines([IN_ECS]),
        as_lines([{"kind": "process_start", "time": 5, "pid": 1, "hashes": LISTED}]),
        xml(START).replace("</EventData>", f"<Data Name='Hashes'>{LISTED}</Data></EventData>").encode(),
    ],
    ids=["flat", "ecs", "own", "xml"],
)
def test_a_start_has_its_hashes_in_one_spelling(data):
    assert decode(data).events[0].hashes == f"md5={MD5},sha1={SHA1},sha256={SHA256}"


def test_malformed_digests_and_those_of_other_events_are_left_out():
    odd = f"MD5={MD5[1:]},SHA1={'0' * 40},SHA256={SHA256}"
    read = decode(as_lines([flat(START) | {"Hashes": odd}, flat(CREATE) | {"Hashes": LISTED}]))
    assert [event.hashes for event in read.events] == [f"sha256={SHA256}", ""]
