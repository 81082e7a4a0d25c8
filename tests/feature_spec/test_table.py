from unittest import mock

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec import table as table_module
from feature_spec.event import Event
from feature_spec.extractors.indicators import Indicators
from feature_spec.process import Process
from feature_spec.processes.host import SWEEP_EVENTS
from feature_spec.table import ProcessTable
from tests.support.pipeline import decode
from tests.support.stories import BEGAN, Story
from tests.support.windows_shapes import as_lines, flat, security

SPECS = ["ransomware", "intrusion"]


def acting(table, host="desk"):
    return [process for process in table.hosts[host].processes.values() if process.events]


def observed(events, **options):
    table = ProcessTable(SPECS, **options)
    table.observe(events)
    return table


@pytest.mark.parametrize("second_image", ["/bin/a", "/bin/b"])
def test_a_reused_pid_is_a_new_process(second_image):
    first = [
        Event("process_start", 1, "desk", pid=7, image="/bin/a"),
        Event("file_delete", 2, "desk", pid=7, target="/x"),
    ]
    second = [
        Event("process_start", 9, "desk", pid=7, image=second_image),
        Event("file_create", 10, "desk", pid=7, target="/y"),
    ]
    facts = [
        (one.facts.get("files_deleted"), one.facts.get("files_created")) for one in acting(observed(first + second))
    ]
    assert facts == [(1, None), (None, 1)]


def test_one_guid_on_two_pids_is_two_processes():
    events = [
        Event(kind, 1, "desk", "same", pid, "/bin/a", "/x")
        for kind in ("process_start", "file_delete")
        for pid in (7, 8)
    ]
    assert [(one.who.pid, one.events) for one in acting(observed(events))] == [(7, 2), (8, 2)]


def test_an_exit_without_a_guid_finds_its_process():
    (process,) = acting(
        observed([Event("process_start", 1, "desk", "g", 7, "/bin/a"), Event("process_exit", 2, "desk", pid=7)])
    )
    assert process.exited


def test_hosts_are_apart_and_their_case_does_not_matter():
    table = observed([Event("file_delete", 1, host, "g", 7, "/bin/a", "/x") for host in ("desk", "DESK", "other")])
    assert [[one.events for one in acting(table, host)] for host in ("desk", "other")] == [[2], [1]]


@pytest.mark.parametrize("shapes", [(security, flat), (flat, security)])
@pytest.mark.parametrize("channel_by_channel", [False, True])
def test_a_process_that_both_windows_sensors_log_is_one_process(shapes, channel_by_channel):
    events = Story().dump_hashes().events
    pairs = (
        [(shape, one) for shape in shapes for one in events]
        if channel_by_channel
        else [(shape, one) for one in events for shape in shapes]
    )
    table = observed([event for shape, one in pairs for event in decode(as_lines([shape(one)])).events])
    shell, child = acting(table)
    assert [shell.who.uid, child.who.uid] == [event.uid for event in events]
    assert (child.ancestors[0].id, shell.facts["children_started"]) == (shell.who.id, 1)


def test_a_tree_ends_at_the_desktop_and_its_members_know_of_each_other():
    story = Story().run("vssadmin delete shadows /all")
    story.start("C:\\x\\next.exe", parent=story.events[0])
    story.start("C:\\x\\unrelated.exe")
    shell, child, sibling, unrelated = acting(observed(story.events))
    assert shell.tree == child.tree == sibling.tree != unrelated.tree
    assert shell.facts["children.shadow_copy_deletion"] == sibling.facts["siblings.shadow_copy_deletion"] == 1


def test_the_state_of_one_process_is_bounded():
    def size(count):
        events = (Event("file_create", 1, "desk", "g", 7, "a", f"/d{n}/{'n' * 200}{n}.e{n}x") for n in range(count))
        return len(msgspec.msgpack.encode(acting(observed(events))[0]))

    assert size(30_000) < 30_000


def busy(count, time, processes=3):
    return [Event("other", time, "desk", f"busy{n % processes}", n % processes + 10, "b") for n in range(count)]


def test_ended_and_idle_processes_expire_but_a_notable_one_stays():
    early = [
        Event("process_exit", 0, "desk", "ended"),
        Event("other", 0, "desk", "idle"),
        Event("file_create", 0, "desk", "notable", target="/x"),
    ]
    table = observed(early + busy(2 * SWEEP_EVENTS, 2 * 86400) + busy(SWEEP_EVENTS, 2 * 86400 + 601))
    assert {one.who.uid for one in acting(table)} == {"notable", "busy0", "busy1", "busy2"}
    assert table.counters["processes.expired"] == 2


def test_one_wrong_clock_expires_nobody():
    table = observed([Event("other", 0, "desk", "idle"), *busy(3 * SWEEP_EVENTS, 4e9, processes=1)])
    assert len(acting(table)) == 2


@pytest.mark.parametrize("noisy_host", ["desk", "noisy"])
def test_a_flood_of_processes_does_not_evict_an_attack_in_progress(noisy_host):
    attack, flood = Story().encrypt(3), Story(noisy_host, began=BEGAN + 10)
    bomb = flood.start("C:\\x\\bomb.exe")
    for _ in range(1000):
        flood.start("C:\\Windows\\System32\\whoami.exe", parent=bomb)
    table = observed(attack.events + flood.events, max_processes=200)
    assert table.size <= 200
    assert table.counters["processes.evicted"] > 700
    assert table.hosts["desk"].index[attack.events[0].uid].facts["extension_added"] == 3


def test_a_flood_of_host_names_does_not_evict_an_attack_in_progress(monkeypatch):
    monkeypatch.setattr(table_module, "MAX_HOSTS", 50)
    table = observed(Story().encrypt(3).events + [Event("other", 1, f"made-up-{n}", "g") for n in range(500)])
    assert len(table.hosts) <= 50
    assert acting(table)[0].facts["extension_added"] == 3


EVENTS = st.builds(
    Event,
    kind=st.sampled_from(["process_start", "process_exit", "file_create", "file_rename", "file_delete"]),
    time=st.sampled_from([1.0, 2.0, 900.0]),
    host=st.sampled_from(["a", "b"]),
    uid=st.sampled_from(["", "g1", "g2", "pid 1"]),
    pid=st.sampled_from([None, 1, 2, 3]),
    image=st.sampled_from(["", "/bin/whoami", "/bin/b"]),
    target=st.sampled_from(["/d/a.pdf", "/e/a.pdf.qq"]),
    detail=st.just("/d/a.pdf.qq"),
    parent_uid=st.sampled_from(["", "g1", "g2"]),
    parent_pid=st.sampled_from([None, 1, 2, 3]),
)


@pytest.mark.parametrize("most", [4, 1000])
@given(events=st.lists(EVENTS, min_size=20, max_size=60), cut=st.integers(0, 60))
def test_a_table_restored_from_its_changes_goes_on_as_if_nothing_had_happened(most, events, cut):
    calm = ProcessTable(SPECS, most).observe(events)
    first, stored, hosts, snapshots = ProcessTable(SPECS, most), {}, {}, []
    for event in events[:cut]:
        snapshots += first.observe([event])
        stored |= {key: one and msgspec.msgpack.encode(one) for key, one in first.changed.items()}
        hosts |= first.changed_hosts
        first.forget_changes()
    second = ProcessTable(SPECS, most)
    second.restore(hosts.values(), [msgspec.msgpack.decode(one, type=Process) for one in stored.values() if one])
    assert snapshots + second.observe(events[cut:]) == calm


@pytest.mark.parametrize("most", [4, 1000])
@given(events=st.lists(EVENTS, min_size=20, max_size=60))
def test_packing_changes_nothing(most, events):
    calm, packing, snapshots = ProcessTable(SPECS, most), ProcessTable(SPECS, most), []
    with mock.patch("feature_spec.table.MAX_UNPACKED", 0):
        for event in events:
            snapshots += packing.observe([event])
            packing.forget_changes()
    assert snapshots == calm.observe(events)


def test_only_the_processes_that_worked_last_stay_unpacked(monkeypatch):
    monkeypatch.setattr("feature_spec.table.MAX_UNPACKED", 2)
    table = observed([Event("file_create", 1, "desk", uid, target="/d/a.pdf") for uid in "abcd"])
    restored = ProcessTable(SPECS)
    restored.restore(table.changed_hosts.values(), list(table.changed.values()))
    for one, expected in ((restored, "cd"), (table, "ad")):
        table.forget_changes()
        table.observe([Event("file_create", 2, "desk", "a", target="/d/b.pdf")])
        table.forget_changes()
        assert "".join(uid for uid, held in one.hosts["desk"].index.items() if type(held) is Process) == expected


def start(uid="g", **fields):
    return Event("process_start", 1, "desk", uid, 7, "/bin/a", **fields)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("hashing_uid", ["g", ""])
def test_a_hash_is_kept_whichever_sensor_logs_it_and_ancestors_leave_it_out(order, hashing_uid):
    starts = [start(hashing_uid, hashes="md5=1", original_name="A.EXE"), start("" if hashing_uid else "g")][::order]
    child = Event("process_start", 2, "desk", "child", 8, "/bin/b", parent_uid="g")
    parent, child = acting(observed([*starts, child]))
    assert (parent.who.hashes, parent.who.original_name, child.ancestors[0].hashes) == ("md5=1", "A.EXE", "")


def test_long_commands_that_differ_only_where_they_are_cut_stay_apart():
    commands = ["a " * 2000 + middle + " b" * 2000 for middle in ("x", "y", "--password 1", "--password 2")]
    x, y, one, two, short = (acting(observed([start(command_line=text)]))[0].who for text in [*commands, "a"])
    assert x.command_line == y.command_line
    assert x.command_digest != y.command_digest != one.command_digest == two.command_digest
    assert short.command_digest == ""


def contact(kind, target, detail=""):
    return Event(kind, 2, "desk", "g", 7, "/bin/a", target, detail)


def test_every_spec_hears_of_each_new_destination():
    events = [
        *(contact("network_connect", "10.0.0.1", port) for port in ("443", "443", "80")),
        *(contact("network_connect", "127.0.0.1", port) for port in ("50001", "50002")),
        *(contact("dns_query", name) for name in ("A.example", "a.example")),
    ]
    expected = ("10.0.0.1:443", "10.0.0.1:80", "127.0.0.1", "a.example")
    snapshots = ProcessTable(SPECS).observe(events)
    for spec in SPECS:
        heard = dict.fromkeys(one.destinations for one in snapshots if one.spec == spec)
        assert list(heard) == [expected[:n] for n in (1, 2, 3, 4)]
    assert all(one.text_only for one in snapshots if one.spec == "ransomware")


def test_a_process_with_too_many_destinations_is_like_no_other():
    (process,) = acting(observed([contact("dns_query", f"{n}.example") for n in range(99)]))
    assert process.destinations[31:] == ("31.example", f"more:{process.who.id}")


def test_what_another_sensor_says_of_a_host_is_kept_apart():
    table = ProcessTable(["intrusion"])
    own, claimed = table.observe([start(), start(reporter="relay")])
    assert [(one.host, one.reporter, one.events) for one in (own, claimed)] == [("desk", "", 1), ("desk", "relay", 1)]
    assert own.who.id != claimed.who.id
    restored = ProcessTable(["intrusion"])
    restored.restore(table.changed_hosts.values(), table.changed.values())
    assert [(one.who.id, one.events) for one in restored.observe([start(reporter="relay")])] == [(claimed.who.id, 2)]


def test_forgotten_processes_are_handed_over_once():
    table = observed([Event("other", 1, "desk", f"g{n}") for n in range(50)], max_processes=20)
    assert len(table.forgotten) == 50 - table.size > 0
    table.forget_changes()
    assert table.forgotten == []


TEXT_FIELDS = ["image", "target", "detail", "command_line", "original_name", "user", "parent_image", "operation"]
KINDS = ["process_start", "file_create", "file_rename", "registry_set", "network_connect", "dns_query"]


def kept_of(field, text):
    table = ProcessTable([*SPECS, "provenance"])
    usual = {"host": "desk", "uid": "g", "pid": 7, "target": "/d/x", "parent_uid": "p", "operation": "EVENT_READ"}
    snapshots = table.observe([Event(kind, 1, **usual | {field: text}) for kind in KINDS])
    return msgspec.json.encode([snapshots, table.changed, table.changed_hosts])


@pytest.mark.parametrize("field", [*TEXT_FIELDS, "parent_command_line"])
@pytest.mark.parametrize("text", ["a --password hunter2 b", f"a --password {'hunter2' * 60}"], ids=["short", "cut"])
def test_no_kept_text_holds_a_secret(field, text):
    assert b"hunter2" not in kept_of(field, text)


@pytest.mark.parametrize(
    "field", [*TEXT_FIELDS, "parent_command_line", "host", "reporter", "uid", "parent_uid", "hashes"]
)
def test_every_kept_text_is_bounded(field):
    assert b"z" * 2000 not in kept_of(field, "z" * 100_000)


def test_masking_hides_no_indicator():
    (process,) = acting(observed([start(command_line='powershell $token="$(vssadmin delete shadows /all)"')]))
    assert "shadow_copy_deletion" in process.facts


def test_an_extractor_hears_of_each_start_ahead_and_as_it_will_see_it(monkeypatch):
    ahead, seen = [], []
    monkeypatch.setattr(Indicators, "prepare", lambda self, starts: ahead.extend(starts))
    monkeypatch.setattr(Indicators, "observe", lambda self, event, observation: seen.append(ahead.pop(0) == event))
    image, command = "C:\\Windows\\SysWOW64\\cmd.exe", "cmd /c %temp%\\a.bat"
    observed(Event("process_start", 1, "desk", f"g{pid}", pid, image, command_line=command) for pid in range(1200))
    assert seen == [True] * 1200


def test_a_log_without_guids_that_is_read_again_gives_the_same_processes():
    who = {"host": "web", "pid": 252, "image": "/usr/bin/bash"}
    life = [Event("process_start", 10, **who), Event("file_create", 20, **who), Event("process_exit", 50, **who)]
    table = ProcessTable(["intrusion"])
    table.observe(life + life)
    assert [one.exited for one in table.hosts["web"].processes.values()] == [True]
