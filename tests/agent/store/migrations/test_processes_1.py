"""The fixture holds some events, the table that release 0.1.0 stored after several of them, and its last snapshots."""

import lzma
from pathlib import Path

import msgspec
import pytest

from agent.store.migrations.processes_1 import upgrade_host, upgrade_process, upgrade_snapshot
from agent.store.migrations.state_2 import with_one_clock
from feature_spec.event import Event
from feature_spec.process import KeptEvent, Process, Snapshot
from feature_spec.processes.host import HostState
from feature_spec.table import ProcessTable

SPECS = ["ransomware", "intrusion", "provenance"]


class Stored(msgspec.Struct):
    events: list[Event]
    # By the number of events read: the hosts and the processes.
    tables: dict[int, tuple[list[bytes], list[bytes]]]
    snapshots: list[bytes]


OLD = msgspec.msgpack.decode(
    lzma.decompress((Path(__file__).parent / "format_1/processes.msgpack.xz").read_bytes()), type=Stored
)
PROCESSES = [upgrade_process(blob) for blob in OLD.tables[len(OLD.events)][1]]
SNAPSHOTS = [upgrade_snapshot(msgspec.json.decode(one, type=Snapshot)) for one in OLD.snapshots]


def named(program, among):
    return next(one for one in among if one.who.image.endswith(program))


def judged(snapshots):
    return [(one.spec, one.who.id, one.tree, one.events, one.facts) for one in snapshots if not one.text_only]


@pytest.mark.parametrize("cut", OLD.tables)
def test_a_table_stored_in_mid_run_goes_on_as_if_it_had_always_been_new(cut):
    calm, upgraded = ProcessTable(SPECS), ProcessTable(SPECS)
    calm.observe(OLD.events[:cut])
    hosts, processes = OLD.tables[cut]
    stored = msgspec.msgpack.encode(list(map(upgrade_process, processes)))
    states = [msgspec.msgpack.decode(with_one_clock(upgrade_host(host)), type=HostState) for host in hosts]
    upgraded.restore(states, msgspec.msgpack.decode(stored, type=list[Process]))
    assert {key: host.index.keys() for key, host in upgraded.hosts.items()} == {
        key: host.index.keys() for key, host in calm.hosts.items()
    }
    assert judged(upgraded.observe(OLD.events[cut:])) == judged(calm.observe(OLD.events[cut:]))


def test_all_text_is_masked_again():
    assert b"hunter2" in b"".join(OLD.snapshots)
    assert b"hunter2" not in msgspec.json.encode([PROCESSES, SNAPSHOTS])
    for kept in (PROCESSES, SNAPSHOTS):
        assert named("sshpass.exe", kept).who.command_line == "C:\\x\\sshpass.exe -p*** ssh a.example"
        # The base64 after the cut held the secret.
        assert named("powershell.exe", kept).who.command_line.endswith("IwAj…")


@pytest.mark.parametrize("kept", [PROCESSES, [one for one in SNAPSHOTS if one.spec == "ransomware"]])
def test_actions_and_destinations_come_from_the_old_timeline(kept):
    tool, busy = named("sshpass.exe", kept), named("busy.exe", kept)
    assert [KeptEvent(0, one.kind, one.target, one.detail) for one in tool.timeline[1:]] == [
        KeptEvent(0, "network_connect", "10.0.0.1", "22"),
        KeptEvent(0, "dns_query", "A.example"),
        KeptEvent(0, "file_rename", "C:\\a, b.txt", "C:\\c.txt"),
    ]
    assert tool.destinations == ("10.0.0.1:22", "a.example")
    assert busy.destinations[-2:] == ("10.0.1.9:80", f"more:{busy.who.id}")


def test_a_command_that_was_cut_is_like_no_other():
    digests = [named(program, PROCESSES).who.command_digest for program in ("long.exe", "powershell.exe", "busy.exe")]
    assert digests[0] != digests[1] != digests[2] == ""
