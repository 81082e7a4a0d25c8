"""The agent's speed and memory, with both detectors on. Parts: starts, latency, footprint, soak, folder."""

import json
import lzma
import os
import random
import re
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import msgspec
import numpy as np

from agent.models.files import SHIPPED
from agent.store import counters
from agent.store.database import Database
from benchmarks.common import (
    VEDETTE,
    bare_subscriber,
    compound_recordings,
    cpu_seconds,
    megabytes,
    print_table,
    run_parts,
    running,
    unpack_compound,
    usage_of,
)  # isort: skip
from benchmarks.site import Trial
from benchmarks.site_data import windows_busy
from feature_spec.event import Event
from tests.support.running import Mosquitto, wait_for
from tests.support.stories import BEGAN, Story
from trainer.datasets.commands import documented, one_liners

BARE = [sys.executable, "-c", "import orjson, sys\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"]


def distinct_starts(target: Path, count: int = 100_000) -> Path:
    """OTRF's records of process starts, each with a GUID of its own and a published command that no other has."""
    with unpack_compound(target).open("rb") as file:
        records = [json.loads(line) for line in file if re.search(rb'"EventID": ?1,', line)]
    commands = [command.text for command in (*documented("windows"), *documented("common"), *one_liners())]
    with target.open("w") as file:
        for number, record, command in zip(range(count), cycle(records), cycle(commands)):
            own = {"ProcessGuid": f"{{{uuid.UUID(int=number + 1)}}}", "ProcessId": str(10_000 + number)}
            # Letters, since numbers are no words and would let equal vectors be scored once.
            ending = "".join(chr(ord("a") + int(digit)) for digit in str(number))
            file.write(json.dumps(record | own | {"CommandLine": f"{command} {ending}"}, separators=(",", ":")) + "\n")
    return target


def _taught_model(scratch: Path) -> Path:
    """A site's intrusion model, so that words are read."""
    trial = Trial(windows_busy(random.Random(1)), 1, SHIPPED / "intrusion", scratch)
    return trial.four_days("taught").running_model() or sys.exit("no model was promoted")


def _megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _costs(log: Path, taught: Path, scratch: Path) -> dict[str, str]:
    """Bare parsing is timed between the others, so that all meet the same load on the machine."""
    bare, seconds = [usage_of([*BARE, log])[0]], {}
    ways = {"": [], " with a site's model": ["--model", taught], " --state": ["--state", scratch / "state"]}
    for name, options in ways.items():
        seconds[f"replay{name}"] = usage_of([VEDETTE, "replay", log, *options])[0]
        bare.append(usage_of([*BARE, log])[0])
    with closing(Database(scratch / "state")) as database:
        events = counters.totals(database)["events"]
    with running(scratch / "agent", start=False) as agent:
        os.link(log, agent.inbox / log.name)
        agent.start().wait_for_events(events, 900)
        seconds["the daemon"], daemons_folder = cpu_seconds(agent), _megabytes_in(agent.state)
    bare.append(usage_of([*BARE, log])[0])
    return {
        "bare orjson, CPU seconds": f"{median(bare):.2f}",
        **{f"{name}, times that": f"{one / median(bare):.1f}" for name, one in seconds.items()},
        "replay's state folder, MB": f"{_megabytes_in(scratch / 'state'):.0f}",
        "the running daemon's state folder, MB": f"{daemons_folder:.0f}",
    }


def starts(scratch: Path) -> None:
    """Each way to judge a log against bare parsing, on process starts alone and on OTRF's mix; and what is kept."""
    taught = _taught_model(scratch)
    alone = _costs(distinct_starts(scratch / "a.jsonl"), taught, scratch / "a")
    mixed = _costs(unpack_compound(scratch / "b.jsonl"), taught, scratch / "b")
    print_table(("", "100,000 distinct starts", "OTRF's mix"), ((name, alone[name], mixed[name]) for name in alone))
    with running(scratch / "live") as agent:
        print(f"Peak MB with 100,000 live processes: {_peak_with_live_processes(agent):.0f}")


def _delays(send, listener, lines: list[bytes], name: str) -> np.ndarray:
    """For 20 s: 100 real lines every 10 ms, and an attack in every fifth lot."""
    source, sent, start = cycle(lines), {}, time.monotonic()
    for lot in range(2000):
        attack = Story(f"{name}-{lot}").dump_hashes().lines() if lot % 5 == 0 else b""
        data = b"".join(islice(source, 100)) + attack
        time.sleep(max(0, start + lot / 100 - time.monotonic()))
        if attack:
            sent[f"vedette/alerts/{name}-{lot}/intrusion"] = time.monotonic()
        send(data)
    wait_for(lambda: sent.keys() <= {message.topic for message in list(listener.messages)})
    first = {message.topic: message.timestamp for message in reversed(listener.messages)}
    return 1000 * np.array([first[topic] - when for topic, when in sent.items()])


def _longest_fsync(path: Path) -> float:
    """For 20 s: the most that the disk alone takes to make a page durable, as the agent does before each alert."""
    longest, end = 0.0, time.monotonic() + 20
    with path.open("wb", 0) as file:
        while (began := time.monotonic()) < end:
            file.write(bytes(4096))
            os.fsync(file.fileno())
            longest = max(longest, time.monotonic() - began)
            time.sleep(0.02)
    return 1000 * longest


def latency(scratch: Path) -> None:
    # Unpacked in memory: writing it out would keep the disk busy, and the agent's commits would wait.
    lines = [line for path in compound_recordings() for line in lzma.decompress(path.read_bytes()).splitlines(True)]
    with closing(Mosquitto(scratch / "broker").start()) as broker:
        client, rows = broker.client("vedette/alerts/#"), []
        for way in ("file", "mqtt"):
            with (
                running(scratch / way, broker=broker.url, name=way) as agent,
                (agent.inbox / "log").open("ab", 0) as log,
                ThreadPoolExecutor() as beside,
            ):
                send = log.write if way == "file" else lambda data: client.paho.publish("vedette/events/a", data, 1)
                disk = beside.submit(_longest_fsync, scratch / "page")
                delays = np.percentile(_delays(send, client, lines, way), [50, 99, 100])
                rows.append((way, *delays.round(), round(disk.result())))
        print_table(("At 10,000 lines a second", "Median ms", "p99 ms", "Longest", "Longest bare fsync"), rows)
    print_table(
        ("Lines a message", "Agent: lines a second", "Bare subscriber", "Ratio"),
        (_drain(scratch / f"drain{size}", lines[:count], size) for size, count in ((1, 20_000), (100, 200_000))),
    )


def _drain(folder: Path, lines: list[bytes], size: int) -> tuple[object, ...]:
    """Lines for each CPU second, of the agent and of a client that only receives."""
    messages = [b"".join(lines[start : start + size]) for start in range(0, len(lines), size)]
    with closing(Mosquitto(folder).start()) as broker, running(folder / "agent", broker=broker.url) as agent:
        client = broker.client("vedette/alerts/last/#")
        client.publish("vedette/events/a", b"\n", retain=True)
        bare_start = bare_subscriber(broker.port, 1)
        before = cpu_seconds(agent)
        client.publish("vedette/events/a", *messages, Story("last").dump_hashes().lines())
        wait_for(lambda: client.messages, 200)
        ours = cpu_seconds(agent) - before
        bare = bare_subscriber(broker.port, len(messages)) - bare_start
    return size, f"{len(lines) / ours:,.0f}", f"{len(lines) / bare:,.0f}", f"{bare / ours:.2f}"


def _processes(first: int, count: int, events: int, leave: bool) -> bytes:
    out = []
    for number in range(first, first + count):
        who = (
            BEGAN + number / 10,
            f"host-{number % 50}",
            f"p{number}",
            number % 60_000,
            f"C:\\Apps\\app{number % 90}.exe",
        )
        out.append(Event("process_start", *who, command_line=f"app --job {number}", parent_uid="shell"))
        out += [Event("file_create", *who, f"C:\\Data\\{number}\\{step}.dat") for step in range(events - 1 - leave)]
        out += [Event("process_exit", *who)] * leave
    return msgspec.json.Encoder().encode_lines(out)


def _peak_with_live_processes(agent) -> float:
    (agent.inbox / "log").write_bytes(_processes(0, 100_000, 5, leave=False))
    agent.wait_for_events(500_000, 900)
    wait_for(lambda: agent.status["processes"] >= 100_000)
    return megabytes(agent, "VmHWM")


def footprint(scratch: Path) -> None:
    starts = []
    with running(scratch, start=False) as agent:
        for _ in range(5):
            agent.stop()
            began = time.monotonic()
            agent.start()
            starts.append(time.monotonic() - began)
        time.sleep(2)
        before = cpu_seconds(agent)
        time.sleep(20)
        figures = {
            "start-up s": median(starts),
            "idle MB": megabytes(agent),
            "idle % CPU": 5 * (cpu_seconds(agent) - before),
        }
        figures["peak MB with 100,000 live processes"] = _peak_with_live_processes(agent)
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


def soak(scratch: Path) -> None:
    def rows(agent):
        for million in range(10):
            before = cpu_seconds(agent)
            (agent.inbox / f"{million}").write_bytes(_processes(million * 20_000, 20_000, 50, leave=True))
            agent.wait_for_events((million + 1) * 1_000_000, 300)
            (agent.inbox / f"{million}").unlink()
            yield million + 1, f"{cpu_seconds(agent) - before:.1f}", f"{megabytes(agent):.0f}"

    with running(scratch) as agent:
        print_table(("Million events", "CPU seconds for the last", "MB"), rows(agent))


def folder(scratch: Path) -> None:
    with running(scratch, start=False) as agent:
        for number in range(100_000):
            (agent.inbox / f"{number}.jsonl").write_bytes(_processes(number, 1, 2, leave=True))
        agent.start().wait_for_events(200_000, 900)
        first = cpu_seconds(agent)
        agent.stop()
        agent.start()
        time.sleep(15)
        restart = cpu_seconds(agent)
        time.sleep(60)
        idle = (cpu_seconds(agent) - restart) / 0.6
        print(f"CPU: {first:.0f} s to read, {restart:.1f} s to restart, {idle:.1f}% idle; {megabytes(agent):.0f} MB")


if __name__ == "__main__":
    run_parts(starts, latency, footprint, soak, folder)
