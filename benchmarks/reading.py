"""What large and hostile inputs cost the daemon. Parts: memory, delay, long_fields."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from benchmarks.common import cpu_seconds, megabytes, print_table, run_parts, running  # isort: skip
from feature_spec.event import Event
from tests.support import windows_shapes
from tests.support.running import wait_for
from tests.support.stories import BEGAN, Story

MB = 1 << 20
FOLDER = "C:\\Users\\ann\\Documents"

# Each writer is given the count of records, and yields a file's text.
Writer = Callable[[int], Iterator[str]]


def _event(number: int) -> Event:
    return Event(
        "registry_create", BEGAN + number / 1000, "desk", "a1", 77, "C:\\a.exe", f"HKLM\\Software\\Key{number}"
    )


def _listed(entries: Iterable[object]) -> Iterator[str]:
    for number, entry in enumerate(entries):
        yield ("," if number else "") + json.dumps(entry)


def cuckoo_report(count: int) -> Iterator[str]:
    """Every call gives an event, and names a file of its own."""
    yield '{"behavior": {"processes": [{"pid": 7, "process_path": "C:\\\\a.exe", "calls": ['
    call = {"category": "file", "status": 1, "stacktrace": [], "api": "NtReadFile", "return_value": 0, "tid": 2288}
    yield from _listed(
        call | {"time": BEGAN + n / 1000, "arguments": {"file_handle": "0x74", "filepath": f"{FOLDER}\\{n}.txt"}}
        for n in range(count)
    )
    yield ']}]}, "info": {"id": 1}, "target": {"file": {"name": "a.exe"}}}'


def anyrun_report(count: int) -> Iterator[str]:
    yield '{"data": {"analysis": {"uuid": "t1"}, "processes": [{"uuid": "a1", "pid": 7}], "modified": {"registry": ['
    entry = {"process": "a1", "operation": "write", "name": "Setting", "value": "1", "typeValue": "REG_SZ"}
    key = "HKEY_CURRENT_USER\\Software\\Microsoft\\Windows\\CurrentVersion\\Internet Settings\\Cache"
    yield from _listed(entry | {"time": BEGAN * 1000 + n, "key": f"{key}\\{n}"} for n in range(count))
    yield "]}}}"


def json_array(count: int) -> Iterator[str]:
    yield "["
    yield from _listed(windows_shapes.flat(_event(-number)) for number in range(count))
    yield "]"


def csv_export(count: int) -> Iterator[str]:
    yield "UtcTime,EventID,Computer,ProcessId,Image,TargetObject\r\n"
    for event in map(_event, range(0, -count, -1)):
        yield f"{windows_shapes.iso(event)},12,desk,77,{event.image},{event.target}\r\n"


def xml_log(count: int) -> Iterator[str]:
    return (windows_shapes.xml(_event(number)) + "\n" for number in range(count))


def _write(path: Path, writer: Writer, size: int) -> int:
    """A file of about `size` bytes. Returns the count of its records."""
    count = int(size / (len("".join(writer(1000))) / 1000 + 3))
    with path.open("w") as file:
        file.writelines(writer(count))
    return count


def _read_through(agent, count: int) -> dict[str, int]:
    while sum(agent.status["counters"].get(name, 0) for name in ("events", "rejected.too_large")) < count:
        assert agent.process.poll() is None, agent.log
        time.sleep(2)
    return agent.status["counters"]


def _peak_of_family(pid: int) -> float:
    peaks = [0.0]
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError, IndexError):
            text = status.read_text()
            # This matches its own line and its children's `PPid:`.
            if f"Pid:\t{pid}\n" in text:
                peaks.append(int(text.partition("VmHWM:")[2].split()[0]) / 1024)
    return max(peaks)


def memory(scratch: Path) -> None:
    """The peak of a daemon that reads one large file, or of the child that it gives a report to."""

    def row(writer: Writer, size: int) -> tuple[object, ...]:
        count = _write(scratch / "input", writer, size * MB)
        with running(scratch / f"{writer.__name__}{size}") as agent, ThreadPoolExecutor(1) as pool:
            (scratch / "input").rename(agent.inbox / "input")
            reading, peak = pool.submit(_read_through, agent, count), 0.0
            while not wait([reading], 0.05).done:
                peak = max(peak, _peak_of_family(agent.process.pid))
            counters = reading.result()
            (agent.inbox / "input").unlink()
            counts = (f"{counters.get(name, 0):,}" for name in ("events", "rejected.too_large"))
            return writer.__name__, size, *counts, f"{cpu_seconds(agent):.0f}", f"{peak:.0f}"

    cases = [(cuckoo_report, 200), (cuckoo_report, 500), (anyrun_report, 500), (json_array, 500), (csv_export, 500)]
    print_table(("Input", "MiB", "Events", "Left out", "CPU seconds", "Peak MB"), (row(*case) for case in cases))


def _alert_delay(agent, host: str, new_file: bool) -> float:
    findings, began = agent.state / "findings.jsonl", time.monotonic()
    with (agent.inbox / (host if new_file else "live.log")).open("ab") as log:
        log.write(Story(host).dump_hashes().lines())
    while not (findings.exists() and f'"{host}"'.encode() in findings.read_bytes()):
        time.sleep(0.01)
    return time.monotonic() - began


def delay(scratch: Path) -> None:
    """How long an alert takes while a backlog is read: in turn from a growing log and from a new file."""

    def row(writer: Writer, files: int) -> tuple[object, ...]:
        whole, delays = scratch / "whole", []
        count = _write(whole, writer, 200 * MB)
        parts = _split(whole, files)
        with running(scratch / f"{writer.__name__}{files}") as agent:
            for part in parts:
                part.rename(agent.inbox / part.name)
            while agent.status["counters"].get("events", 0) < count:
                for _ in range(6):
                    time.sleep(0.3)
                    delays.append(_alert_delay(agent, f"live-{len(delays)}", new_file=len(delays) % 2 == 1))
        return writer.__name__, files, len(delays), f"{sorted(delays)[len(delays) // 2]:.2f}", f"{max(delays):.2f}"

    cases = [(csv_export, 1), (json_array, 1), (xml_log, 1), (xml_log, 1000)]
    print_table(("200 MiB of", "Files", "Alerts", "Median s", "Longest s"), (row(*case) for case in cases))


def _split(whole: Path, files: int) -> list[Path]:
    if files == 1:
        return [whole]
    parts = [whole.with_name(f"part-{number:04}") for number in range(files)]
    with whole.open("rb") as file:
        for part in parts:
            part.write_bytes(b"".join(file.readlines(os.fstat(file.fileno()).st_size // files + 1)))
    return parts


def long_fields(scratch: Path) -> None:
    """600 process starts, each with a million characters in one field."""

    def row(name: str) -> tuple[object, ...]:
        with running(scratch / name) as agent:
            with (scratch / "input").open("w") as file:
                for number in range(600):
                    start = {"kind": "process_start", "time": BEGAN + number, "host": "desk", "pid": number + 2}
                    file.write(json.dumps(start | {name: f"{number}{'x' * MB}"}) + "\n")
            (scratch / "input").rename(agent.inbox / "input")
            wait_for(lambda: agent.status["counters"].get("events") == 600, 300)
            (agent.inbox / "input").unlink()
            return name, f"{cpu_seconds(agent):.0f}", f"{megabytes(agent, 'VmHWM'):.0f}"

    print_table(("Field", "CPU seconds", "Peak MB"), map(row, ("image", "user", "uid", "parent_command_line")))


if __name__ == "__main__":
    run_parts(memory, delay, long_fields)
