"""Which names are those of one log, and whether a part begins with the rest of a record."""

import pytest

from feature_spec.decoding.rotation import part_name
from feature_spec.formats.logs import is_rest_of
from tests.support.linux_shapes import auditd
from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES


@pytest.mark.parametrize(
    "name",
    [
        *("audit.log", "audit.log.1", "audit.log.12.gz", "audit.1.log", "audit.log.old", "audit.log.zst"),
        *("audit.log-20240610", "audit.log-2024061012.xz", "audit.log.2024-06-10", "audit.log-1718000000"),
        *("audit-2024-06-10T12-00-00.000.log.gz", "audit-20240610-3.log", "audit_2024-06-10.log"),
    ],
)
def test_the_names_that_rotation_gives(name):
    assert part_name(b"/logs.1/" + name.encode()).log == b"/logs.1/audit.log"


@pytest.mark.parametrize("name", [b"desk-01.log", b"desk2.log", b"10.0.0.1.log", b"from-10.0.0.1", b"20240610-a.log"])
def test_a_hosts_name_or_address_is_no_mark_of_rotation(name):
    assert part_name(name).log == part_name(name + b".1").log == name


EVENTS = Story().chatter(1).events
LINES = {
    **{name: SHAPES[name](EVENTS) for name in ("flat", "ecs", "xml_lines")},
    "auditd": auditd(Story(windows=False).encrypt(1).events),
}


@pytest.mark.parametrize("shape", LINES)
def test_wherever_a_line_is_cut_its_rest_is_known_and_no_other_record_is_spoilt(shape):
    first, second, *_ = LINES[shape].splitlines(keepends=True)
    cuts = range(1, len(first.rstrip()))
    assert [cut for cut in cuts if not is_rest_of(first[:cut], first[cut:] + second)] == []
    for cut in (cut for cut in cuts if is_rest_of(first[:cut], LINES[shape])):
        assert decode(first[:cut] + LINES[shape]).events == decode(LINES[shape]).events
