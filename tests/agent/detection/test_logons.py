"""Guessing and its look-alikes, the logon behind a finding, and logons from a new source."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feature_spec.processes.host import SWEEP_EVENTS
from tests.support import logon_shapes
from tests.support.logons import DAY, LOCKED_OUT, SOURCE, at, failure, failures, in_order, logon, spray, started
from tests.support.pipeline import Bench, decode, processes_with
from tests.support.rules import lines, security
from tests.support.running import command, json_lines

THEFT = "reg save hklm\\sam C:\\Temp\\sam"
GUESSING, SPRAYING, GOT_IN = "guessed passwords", "sprayed passwords", "logged on after passwords had been guessed"


def said(*records):
    """What the findings say was done. No question may be left beside them."""
    bench = Bench().feed(in_order(*records))
    assert [case.why for case in bench.questions if case.why != "audit"] == []
    reasons = " ".join(reason for finding in bench.findings for reason in finding["unmapped"]["reasons"])
    return [words for words in (GUESSING, SPRAYING, GOT_IN) if words in reasons]


def unsteady(count, shortest, longest):
    dice, times = random.Random(1), [0.0]
    for _ in range(count - 1):
        times.append(times[-1] + dice.uniform(shortest, longest))
    return times


def everybody_mistypes(count):
    return [one for n in range(count) for one in (failure(9 * n, f"user{n}"), logon(9 * n + 20, f"user{n}"))]


ATTACKS = {
    "a guess every two seconds": (failures(range(0, 24, 2)), [GUESSING]),
    "a flood within a second": (failures(n / 100 for n in range(40)), [GUESSING]),
    "a slow tool with jitter": (failures(unsteady(30, 6, 18)), [GUESSING]),
    "quicker than typing": (failures((0.6, 1, 1.4, 1.8), kind=10), [GUESSING]),
    "going on after the lockout": (failures(range(4)) + failures(range(4, 20), why=LOCKED_OUT), [GUESSING]),
    "across midnight": (failures(range(DAY // 2 - 6, DAY // 2 + 6)), [GUESSING]),
    "guessing that gets in": ([*failures(range(20)), logon(21)], [GUESSING, GOT_IN]),
    "a spray": (spray(range(0, 180, 30)), [SPRAYING]),
    "a spray over a day": (spray(range(0, 36000, 3000)), [SPRAYING]),
    "a spray that gets in at its end": ([*spray(range(8)), logon(9, "bob")], [SPRAYING, GOT_IN]),
    "a spray that gets in at its start": ([*spray(range(0, 16, 2)), logon(1, "bob")], [SPRAYING, GOT_IN]),
    "a spray by Kerberos": (
        [at(n, 4771, TargetUserName=f"user{n}", Status="0x18", IpAddress=SOURCE) for n in range(6)],
        [SPRAYING],
    ),
    "somebody else logs on after it": ([*failures(range(20)), logon(30, source="10.0.0.6")], [GUESSING]),
}
HARMLESS = {
    "a few slips": [*failures((0, 4, 9, 15, 24), kind=2, source="-"), logon(33, kind=2, source="-")],
    "slips that are logged in two ways": [
        one
        for second in range(0, 48, 8)
        for one in (failure(second, source="-"), at(second, 4776, TargetUserName="ann", Status="0xC000006A"))
    ],
    "slips that syslog has folded into one line": failures((0, 40, 40, 40, 40, 40), kind=10),
    "a mistyped name": [failure(0, "nan"), failure(8, "an"), failure(15, "amn"), logon(25)],
    "a service each second": failures(range(200), kind=5),
    "a retry every ten seconds": failures(range(0, 3600, 10)),
    "a retry every minute or two": failures(unsteady(300, 60, 120)),
    "a mapped drive's bursts": failures(burst + n / 50 for burst in range(0, 7200, 300) for n in range(12)),
    "a client whose password has changed": [logon(-600), *failures(range(0, 600, 4))],
    "an account that stays locked": failures(range(100), why=LOCKED_OUT),
    "a computer that lost its trust": failures(range(100), user="PC7$"),
    "a gateway on Monday": everybody_mistypes(40),
    "a gateway with some stale phones": [logon(n, f"busy{n}") for n in range(60)] + spray(range(100, 700, 50)),
    "many people, each at their own desk": [failure(n, f"user{n}", source=f"10.0.1.{n}") for n in range(40)],
}


@pytest.mark.parametrize("name", ATTACKS)
def test_guessing_is_a_finding_with_no_rules(name):
    records, expected = ATTACKS[name]
    assert said(*records) == expected


@pytest.mark.parametrize("name", HARMLESS)
def test_slips_and_stale_passwords_are_no_sign(name):
    assert Bench().feed(in_order(*HARMLESS[name])).findings == []
    assert said(*HARMLESS[name]) == []


@pytest.mark.parametrize("seconds", [range(0, 30, 5), [0.01 + n / 50 for n in range(16)], [0, 1, 2] * 5])
def test_harmless_failures_that_are_read_three_times_stay_harmless(seconds):
    slips = in_order(*failures(seconds))
    assert Bench().feed(slips, slips, slips).findings == []


@pytest.mark.parametrize("form", ["traditional", "iso"])
@pytest.mark.parametrize(("count", "findings"), [(7, 0), (12, 1)])
def test_an_attempt_that_is_in_the_audit_log_and_in_syslog_counts_once(form, count, findings):
    times = [logon_shapes.BEGAN + 0.6 + 4 * number for number in range(count)]
    own = {"op": "PAM:authentication", "acct": "ann", "exe": "/usr/sbin/sshd", "addr": SOURCE, "res": "failed"}
    audit = [logon_shapes.audit_line(time, "USER_AUTH", {"pid": 7, "uid": 0}, own) for time in times]
    syslog = [logon_shapes.line(time, 7, f"Failed password for ann from {SOURCE} port 9 ssh2", form) for time in times]
    bench = Bench().feed(*(f"{line}\n".encode() for pair in zip(audit, syslog, strict=True) for line in pair))
    assert (bench.counters["events"], len(bench.findings)) == (2 * count, findings)


def test_a_first_logon_after_failures_at_a_timers_pace_is_a_question():
    bench = Bench().feed(in_order(*failures(range(0, 700, 7)), logon(700)))
    assert (bench.findings, [case.evidence for case in bench.questions]) == ([], [["logon_after_many_failures"]])


def test_guessing_and_getting_in_are_one_incident_that_only_the_success_makes_critical():
    bench = Bench().feed(in_order(*failures(range(500))))
    assert [one["severity"] for one in bench.findings] == ["High"]
    bench.feed(lines(logon(501)))
    assert [(str(one.severity), len(one.findings)) for one in bench.incidents] == [("critical", 2)]


def test_a_host_on_the_internet_soon_tells_only_of_those_that_get_in():
    noise = [one for n in range(1, 30) for one in failures(range(3000 * n, 3000 * n + 15), source=f"11.0.0.{n}")]
    bench = Bench().feed(in_order(*noise))
    assert len(bench.findings) == 2
    bench.feed(in_order(logon(87020, source="11.0.0.29"), *failures(range(87100, 87115))))
    assert len(bench.findings) == 4


def test_dismissing_a_scanner_covers_it_the_next_day_and_no_other_source():
    bench = Bench().feed(in_order(*spray(range(8))))
    bench.answer(bench.finding_ids[0], "benign")
    assert bench.feed(in_order(*spray(range(2 * DAY, 2 * DAY + 8)))).findings == []
    assert len(bench.feed(in_order(*spray(range(3 * DAY, 3 * DAY + 8), source="10.0.0.6"))).findings) == 1


def test_a_program_that_tries_many_accounts_is_asked_about_unless_it_is_the_systems():
    def tries(user):
        made = [security(4648, user, second=n, TargetUserName=f"user{n}", TargetServerName="dc") for n in range(6)]
        return [case.evidence for case in Bench().feed(lines(*made)).questions if case.evidence]

    assert (tries("ann"), tries("DESK$")) == ([["many_passwords_used"]], [])


def logons_in(bench):
    return [finding["unmapped"].get("logon", {}).get("says") for finding in bench.findings]


def test_a_finding_says_who_came_from_where_and_how():
    records = logon(0, kind=10, WorkstationName="KALI"), logon(1, "bob", "10.0.0.6", "0x6000"), started(5, THEFT)
    bench = Bench().feed(in_order(*records))
    (finding,) = bench.findings
    assert logons_in(bench) == ["LAB\\ann logged on by remote desktop from 10.0.0.5 (kali)"]
    assert finding["evidences"][0]["src_endpoint"] == {"ip": SOURCE, "name": "kali"}
    assert {SOURCE, "kali"} <= {one["value"] for one in finding["observables"]}


@pytest.mark.slow
@pytest.mark.parametrize("logons_first", [True, False])
def test_the_two_logs_may_be_long_and_come_in_either_order(tmp_path, logons_first):
    later = range(3 * DAY, 3 * DAY + 3 * SWEEP_EVENTS)
    ended = started(6, THEFT) | {"EventID": 5}
    sysmon = lines(started(5, THEFT), ended, *(started(n, "notepad", n, "0x3e7") for n in later))
    logons = lines(logon(0), *(logon(n, f"PC{n % 9}$", session=hex(n)) for n in later))
    first, second = (logons, sysmon) if logons_first else (sysmon, logons)
    Bench(tmp_path).feed(first).database.close()
    bench = Bench(tmp_path).feed(second)
    assert logons_in(bench) == ["LAB\\ann logged on over the network from 10.0.0.5"]
    assert "logon" in bench.published()[-1]["unmapped"]


def test_what_runs_as_another_account_still_came_from_there():
    runas = logon(3, "admin", "::1", "0x7000", kind=2)
    records = logon(0), started(2, "cmd", 10), runas, started(5, THEFT, 11, "0x7000", "admin", parent=10)
    assert logons_in(Bench().feed(in_order(*records))) == ["LAB\\ann logged on over the network from 10.0.0.5"]


def test_an_id_that_was_given_out_again_names_nobody():
    assert logons_in(Bench().feed(in_order(logon(0, "bob"), started(5, THEFT)))) == [None]


def test_a_share_access_stands_for_a_logon_that_was_not_logged():
    share = {"ShareName": "\\\\*\\IPC$", "RelativeTargetName": "svcctl", "AccessMask": "0x2", "IpAddress": SOURCE}
    service = {"ServiceName": "a", "ServiceFileName": "%COMSPEC% /c whoami"}
    records = security(5145, SubjectLogonId="0x5000", **share), security(4697, SubjectLogonId="0x5000", **service)
    assert logons_in(Bench().feed(lines(*records))) == ["LAB\\ann logged on over the network from 10.0.0.5"]


def test_an_account_whose_first_act_names_no_known_session_takes_the_next_that_does(tmp_path):
    share = {"ShareName": "\\\\*\\C$", "RelativeTargetName": "a.txt", "AccessMask": "0x1", "IpAddress": SOURCE}
    records = security(1102, SubjectLogonId="0x4000"), security(5145, second=9, SubjectLogonId="0x5000", **share)
    bench, said = Bench(tmp_path).feed(lines(*records)), "logged on over the network from 10.0.0.5"
    assert logons_in(bench) == [f"LAB\\ann {said}"]
    show = ("incidents", "show", bench.incidents[0].id, "--state", tmp_path)
    command(*show, "--report", tmp_path / "a.html")
    shown = command(*show).stdout, command(*show, "--markdown").stdout, (tmp_path / "a.html").read_text()
    assert [said in " ".join(text.split()) for text in shown] == [True] * 3


def from_new_sources(bench, records):
    snapshots = bench.engine.pipeline.table.observe(decode(in_order(*records)).events)
    bench.engine.pipeline.history.take(snapshots)
    return [one.logon.source for one in snapshots if "logon_from_new_source" in one.facts]


def test_a_logon_reaches_all_that_waited_for_it_at_once():
    share = {"ShareName": "\\\\*\\C$", "RelativeTargetName": "a.txt", "AccessMask": "0x1", "IpAddress": SOURCE}
    bench = Bench().feed(lines(security(1102, SubjectLogonId="0x4000"), started(5, THEFT)))
    bench.feed(lines(security(5145, second=9, SubjectLogonId="0x5000", **share)))
    assert logons_in(bench) == ["LAB\\ann logged on over the network from 10.0.0.5"] * 2


def test_with_a_history_a_first_logon_from_a_new_source_is_a_weak_sign():
    bench, other = Bench(), "10.0.0.66"
    assert from_new_sources(bench, [logon(0), logon(DAY, source="10.0.0.7")]) == []
    assert from_new_sources(bench, [logon(day * DAY) for day in range(2, 9)]) == []
    ninth = [logon(9 * DAY), logon(9 * DAY + 1, source=other), logon(9 * DAY + 2, source=other)]
    assert from_new_sources(bench, [*ninth, logon(9 * DAY + 3, "PC7$", "10.0.0.8")]) == [other]
    assert from_new_sources(bench, [logon(10 * DAY, source=other)]) == []
    assert from_new_sources(bench, [logon(11 * DAY, "bob"), logon(11 * DAY + 1, host="srv")]) == [SOURCE, SOURCE]


def test_at_a_quiet_site_it_is_a_mild_finding_and_where_addresses_change_it_is_none():
    def findings(source_on):
        bench = Bench().feed(in_order(*(logon(day * DAY, source=source_on(day)) for day in range(40))))
        before = bench.finding_ids
        bench.feed(lines(logon(40 * DAY, source="10.0.0.66")))
        return [one["severity"] for one in bench.findings if one["finding_info"]["uid"] not in before]

    assert (findings(lambda day: SOURCE), findings(lambda day: f"10.0.1.{day // 2}")) == (["Medium"], [])


def test_the_history_lists_logons_and_a_process_is_found_by_its_source(tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(in_order(logon(0), started(5, "notepad")))
    command("replay", log, "--state", tmp_path / "state")
    entries = json_lines(command("history", SOURCE, "--json", "--state", tmp_path / "state").stdout)
    assert [(one["kind"], one["program"], one["account_names"]) for one in entries] == [("logon", SOURCE, ["ann"])]
    assert 4000 in [one.who.pid for one in processes_with(Bench(tmp_path / "state").database, SOURCE)]


any_record = st.builds(
    lambda make, second, user, source: make(second, user=user, source=source),
    st.sampled_from([failure, failure, failure, logon]),
    st.integers(0, 20),
    st.sampled_from("abcdef"),
    st.sampled_from([SOURCE, "-"]),
)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(any_record, min_size=20, max_size=60), st.integers(1, 19))
def test_a_restart_and_a_conversion_change_nothing(tmp_path_factory, records, cut):
    log, folder = in_order(*records).splitlines(keepends=True), tmp_path_factory.mktemp("state")
    converted = command("convert", "-", input=b"".join(log[cut:]).decode()).stdout.encode()
    Bench(folder).feed(b"".join(log[:cut])).database.close()
    benches = Bench(folder).feed(converted), Bench().feed(b"".join(log))
    assert len({str(sorted(one["finding_info"]["desc"] for one in bench.findings)) for bench in benches}) == 1
