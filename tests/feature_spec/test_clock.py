"""Wrong and disagreeing stamps change nothing that a model is shown."""

import random

import pytest
from msgspec.structs import replace

from feature_spec.event import Event
from feature_spec.processes.host import SWEEP_EVENTS
from feature_spec.table import ProcessTable
from tests.support.stories import BEGAN, Story

HOUR, DAY = 3600, 86400
IN_1970, IN_2099 = 0.0, 4_070_908_800.0
SPECS = ["ransomware", "intrusion"]


def shown(events):
    return [(one.spec, one.who.pid, one.events, one.facts) for one in ProcessTable(SPECS).observe(events)]


def final_facts(events):
    table = ProcessTable(SPECS)
    table.observe(events)
    return [(one.who.pid, one.facts, one.examples) for one in table.hosts["desk"].processes.values() if one.events]


def attack():
    story = Story().run("vssadmin delete shadows /all")
    for _ in range(12):
        story.start("C:\\Windows\\System32\\whoami.exe", parent=story.events[0])
    return story.encrypt(60).leave_notes(20).events


def by_security_log(events, offset):
    return [replace(one, uid="", parent_uid="", time=one.time + offset) for one in events]


@pytest.mark.parametrize("offset", [-8 * HOUR, 1800, 2 * HOUR, 400 * DAY, -BEGAN])
@pytest.mark.parametrize("block", [1, 7, 1000])
def test_two_sensors_may_keep_different_clocks(offset, block):
    def interleaved(offset):
        sysmon = attack()
        blocks = (sysmon[start : start + block] for start in range(0, len(sysmon), block))
        return [event for events in blocks for event in (*events, *by_security_log(events, offset))]

    assert shown(interleaved(offset)) == shown(interleaved(0))


@pytest.mark.parametrize("stamps", [[IN_1970], [IN_2099], [IN_1970, IN_2099]])
@pytest.mark.parametrize("first", range(10))
@pytest.mark.parametrize("with_guids", [True, False])
def test_one_event_in_ten_may_have_an_absurd_stamp(stamps, first, with_guids):
    calm = attack() if with_guids else by_security_log(attack(), 0)
    events = [
        replace(one, time=stamps[number // 10 % len(stamps)]) if number % 10 == first else one
        for number, one in enumerate(calm)
    ]
    assert shown(events) == shown(calm)


def test_an_absurd_stamp_is_replaced_by_the_hosts_time_and_counted():
    first, second, third = Story().leave_notes(2).events
    table = ProcessTable(["ransomware"])
    last = table.observe([first, second, replace(third, time=IN_2099)])[-1]
    assert (last.time, table.counters["times.replaced"]) == (second.time, 1)


def test_a_clock_that_is_put_right_is_soon_believed():
    events = [Event("other", time, "desk", "g") for time in [IN_1970] * 100 + [BEGAN] * 16]
    table = ProcessTable(SPECS)
    table.observe(events)
    assert table.hosts["desk"].index["g"].last_time == BEGAN


@pytest.mark.parametrize("offset", [-2 * HOUR, 2 * HOUR, 30 * DAY])
@pytest.mark.parametrize("block", [1, 5, 40])
def test_one_sensor_may_come_by_two_clocks(offset, block):
    calm = attack()
    events = [replace(one, time=one.time + offset * (number // block % 2)) for number, one in enumerate(calm)]
    encryptor = -2
    assert final_facts(events)[encryptor] == final_facts(calm)[encryptor]


@pytest.mark.parametrize("seed", range(10))
def test_one_file_event_in_ten_may_be_off_by_days(seed):
    chance, calm = random.Random(seed), Story().encrypt(100).events
    events = [replace(one, time=one.time + chance.uniform(-90, 90) * DAY * (chance.random() < 0.1)) for one in calm]
    assert final_facts([*calm[:3], *events[3:-1], calm[-1]]) == final_facts(calm)


@pytest.mark.parametrize("offset", [None, 0, 5 * HOUR, -5 * HOUR])
def test_a_real_pause_still_ends_a_burst(offset):
    events = [
        replace(one, time=one.time + DAY * (number // 5))
        for number, one in enumerate(Story().encrypt(100, "rename").events[1:])
    ]
    if offset is not None:
        events = [event for one in events for event in (one, *by_security_log([one], offset))]
    assert max(facts.get("extension_added", 0) for *_, facts in shown(events)) <= 5
    assert final_facts(events)[0][1]["extension_added"] == 5


@pytest.mark.parametrize(("delays", "knows"), [([601, 602], [0, 0]), ([599, 1300], [1, 0]), ([DAY, 5], [0, 1])])
def test_a_sibling_is_known_for_ten_minutes_and_one_late_stamp_does_not_end_that(delays, knows):
    story = Story().run("vssadmin delete shadows /all")
    for delay in delays:
        story.start("C:\\x\\next.exe", parent=story.events[0]).time = story.events[1].time + delay
    assert [facts.get("siblings.shadow_copy_deletion", 0) for _, facts, _ in final_facts(story.events)[2:]] == knows


def test_a_repeated_start_is_known_by_its_own_sensors_stamp():
    (start,) = Story().run("whoami", through_shell=False).events
    (other,) = by_security_log([start], 2 * HOUR)
    assert len(final_facts([start, other, other])) == 1
    assert len(final_facts([start, other, replace(other, time=other.time + 60)])) == 2


def test_a_late_record_with_an_absurd_stamp_is_no_reused_pid():
    events = [Event(kind, BEGAN, "desk", pid=7, image="/bin/a") for kind in ("process_start", "other", "process_exit")]
    assert len(final_facts([*events, replace(events[1], time=IN_2099)])) == 1
    assert len(final_facts([*events, replace(events[1], time=BEGAN + 3)])) == 2


def busy(times, with_guids=True):
    events = [
        Event("other", times[n % len(times)], "desk", f"busy{n % 4}", n % 4 + 10) for n in range(3 * SWEEP_EVENTS)
    ]
    return events if with_guids else by_security_log(events, 0)


@pytest.mark.parametrize(
    ("stamp", "later", "expired"),
    [
        (BEGAN, busy([BEGAN + 2 * DAY]) + busy([BEGAN + 2 * DAY + 601]), 2),
        (BEGAN, busy([BEGAN + 400]) + busy([BEGAN + 800]), 1),
        (BEGAN, busy([BEGAN + 2 * DAY]) + busy([BEGAN + 2 * DAY + 599]), 0),
        (BEGAN, busy([BEGAN + 2 * DAY], with_guids=False) + busy([BEGAN + 3 * DAY], with_guids=False), 0),
        (BEGAN, busy([BEGAN, BEGAN + 2 * DAY]) + busy([BEGAN, BEGAN + 3 * DAY]), 0),
        (IN_1970, busy([BEGAN]) + busy([BEGAN + DAY]), 0),
    ],
    ids=["days have passed", "minutes have passed", "a leap", "another sensor's clock", "two clocks", "absurd"],
)
def test_a_process_expires_only_by_its_own_clock(stamp, later, expired):
    table = ProcessTable(SPECS)
    table.observe([Event("process_exit", stamp, "desk", "ended"), Event("other", stamp, "desk", "idle"), *later])
    assert table.counters["processes.expired"] == expired
