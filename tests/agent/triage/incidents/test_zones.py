"""One attack is one incident, in order, though its host's logs are in different time zones."""

from datetime import UTC, datetime
from itertools import permutations

import orjson
import pytest
from msgspec.structs import replace

from agent.store import cases
from feature_spec.event import Event, stand_in_uid
from feature_spec.reading.batch import Batch
from tests.support.pipeline import Bench, decode
from tests.support.stories import BEGAN, Story, guid

HOUR = 3600
POWERSHELL = "C:\\Windows\\System32\\WindowsPowerShell\\v1.0\\powershell.exe"
GAPS = pytest.mark.parametrize("gap", [-7 * HOUR, 5.75 * HOUR])


def cleared(time):
    return Event("log_clear", time, "desk", stand_in_uid("ann", time), target="Security", user="ann")


def as_4688(start, gap):
    return replace(start, time=start.time + gap, uid="", parent_uid="")


def fed(**inputs):
    bench = Bench()
    for source, events in inputs.items():
        with bench.database.transaction():
            bench.engine.take(source, Batch(list(events)))
            bench.engine.save()
    return bench


def minutes(bench):
    """Of each incident's first and last finding, since the story began."""
    return sorted(
        (round((one.first_time - BEGAN) / 60), round((one.last_time - BEGAN) / 60)) for one in bench.incidents
    )


def sysmon_record(time, log_time, **fields):
    def stamp(seconds):
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S.000")

    head = {"Channel": "Microsoft-Windows-Sysmon/Operational", "EventID": 1, "Hostname": "desk", "ProcessId": 7}
    times = {"UtcTime": stamp(time), "TimeCreated": stamp(log_time), "ProcessGuid": guid(time)}
    return decode(orjson.dumps(head | times | fields) + b"\n").events


def dump(gap):
    image, command = "C:\\Windows\\System32\\reg.exe", "reg save HKLM\\SAM C:\\out\\sam.hiv"
    return sysmon_record(BEGAN, BEGAN + gap + 2, Image=image, CommandLine=command)


@GAPS
@pytest.mark.parametrize("order", [1, -1])
def test_the_second_stamp_on_a_sysmon_record_gives_the_zone_of_the_other_logs_in_its_input(gap, order):
    assert minutes(fed(export=[*dump(gap), cleared(BEGAN + 120 + gap)][::order])) == [(0, 2)]


@GAPS
def test_it_says_nothing_of_another_input_and_nor_does_a_shippers_delay(gap):
    assert minutes(fed(csv=dump(gap), evtx=[cleared(BEGAN + 120)])) == [(0, 2)]
    assert minutes(fed(export=[*dump(1300), cleared(BEGAN + 120)])) == [(0, 2)]


@GAPS
@pytest.mark.parametrize("moment", ["start", "script", "service", "task"])
def test_a_moment_that_two_logs_show_gives_the_zone_whichever_is_read_first(gap, moment):
    story, then = Story(), BEGAN + 1 + gap
    shell = story.start(POWERSHELL)
    story.act(shell, "registry_set", "HKLM\\System\\CurrentControlSet\\Services\\Sync\\ImagePath", "C:\\Windows\\a.exe")
    story.act(shell, "file_create", "C:\\Windows\\System32\\Tasks\\Nightly")
    story.wait(60).dump_hashes()
    system, late = stand_in_uid("", then), BEGAN + 180 + gap
    script = Event("script_block", then, "desk", pid=shell.pid, target="no file", detail="Get-Date")
    service = Event("service_install", then, "desk", system, target="Sync", detail="C:\\Windows\\a.exe")
    other = {
        "start": [as_4688(shell, gap), cleared(late)],
        "task": [Event("task_create", then, "desk", system, target="\\Nightly"), cleared(late)],
        "script": [script, replace(script, time=late, detail="Invoke-Mimikatz -DumpCreds")],
        "service": [service, replace(service, time=late, target="x", detail="cmd.exe /c powershell -nop -w hidden")],
    }[moment]
    for inputs in permutations({"sysmon": story.events, "other": other}.items()):
        bench = fed(**dict(inputs))
        began = {one["finding_info"]["uid"]: one["finding_info"]["first_seen_time"] for one in bench.published()}
        minutes_in = sorted(round((time / 1000 - BEGAN) / 60) for time in began.values())
        snapshots = [cases.body(bench.database, one).snapshot for one in began]
        assert all(0 <= kept.time - BEGAN < 200 for one in snapshots for kept in (one, *one.timeline))
        assert len(bench.incidents) == 1 and minutes_in[0] >= 0 and minutes_in[-2:] == [1, 3]


@GAPS
def test_the_finding_that_shows_the_zone_is_dated_by_it(gap):
    story, then, command = Story(), BEGAN + gap, "cmd.exe /c powershell -nop -w hidden"
    key = "HKLM\\System\\CurrentControlSet\\Services\\x\\ImagePath"
    story.dump_hashes().act(story.desktop, "registry_set", key, command)
    service = Event("service_install", then, "desk", stand_in_uid("", then), target="x", detail=command)
    assert minutes(fed(sysmon=story.events, system=[service])) == [(0, 0)]


@pytest.mark.parametrize("gap", [0, -7 * HOUR])
@pytest.mark.parametrize("drift", [0, -11.3 * 24 * HOUR, -5.1 * HOUR])
def test_a_connection_that_sysmon_stamps_long_ago_takes_the_logs_time(gap, drift):
    fields = {"EventID": 3, "Image": "C:\\Windows\\notepad.exe", "DestinationIp": "192.0.2.7", "DestinationPort": 443}
    bench = fed(export=[*dump(gap), *sysmon_record(BEGAN + 60 + drift, BEGAN + 60 + gap, **fields)])
    assert minutes(bench) == [(0, 1)]


@GAPS
def test_a_question_is_corrected_once_and_only_on_its_own_host(gap):
    desk, other = Story(), Story("other")
    shell = desk.start("C:\\Tools\\a.exe")
    asked = [as_4688(one.wait(60).doubtful().events.pop(), gap) for one in (desk, other)]
    desk.wait(60).dump_hashes().wait(60).run("reg save HKLM\\SYSTEM C:\\out\\system.hiv")
    bench = fed(security=[as_4688(shell, gap), *asked], sysmon=desk.events)
    times = {
        record.host: {
            round(time - BEGAN) for time in (record.first_time, case.snapshot.time, case.snapshot.who.started)
        }
        for record, case in cases.questions(bench.database)
    }
    assert times == {"desk": {60}, "other": {60 + gap}}


def test_a_pid_that_is_used_again_or_one_stray_moment_moves_no_clock():
    story = Story()
    first, second, third = (story.start(f"C:\\Tools\\{name}.exe") for name in "abc")
    story.dump_hashes()
    security = [as_4688(first, 2 * HOUR + 200), as_4688(second, 0), as_4688(third, HOUR), cleared(BEGAN + 120)]
    assert minutes(fed(sysmon=story.events, security=security)) == [(0, 2)]


def test_the_end_of_summer_time_is_followed_and_leaves_earlier_findings_alone():
    story = Story()
    summer = story.start("C:\\Tools\\a.exe")
    winter = [story.wait(24 * HOUR).start(f"C:\\Tools\\{name}.exe") for name in "bc"]
    events = [summer, as_4688(summer, 2 * HOUR), cleared(BEGAN + 2 * HOUR + 60)]
    events += [one for start in winter for one in (start, as_4688(start, HOUR))]
    assert minutes(fed(topic=[*events, cleared(story.clock + HOUR)])) == [(1, 48 * 60)]
