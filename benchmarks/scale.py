"""Many hosts and many cores. Parts: hosts, replay, sweep."""

import lzma
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.common import (
    DATA,
    VEDETTE,
    compound_recordings,
    cpu_seconds,
    megabytes,
    print_table,
    run_parts,
    running,
)  # isort: skip
from benchmarks.tables import MLRAN
from tests.support.running import Mosquitto, wait_for
from tests.support.stories import Story


def hosts(scratch: Path, count: int = 200, lines_a_second: int = 20, seconds: int = 30) -> None:
    """Each host has a connection of its own, and sends a second's real lines as one message, then an attack."""
    lines = cycle(
        lzma.decompress(max(compound_recordings(), key=lambda path: path.stat().st_size).read_bytes()).splitlines(True)
    )
    with closing(Mosquitto(scratch / "broker").start()) as broker, running(scratch, broker=broker.url) as agent:
        sensors, listener = [broker.client() for _ in range(count)], broker.client("vedette/alerts/#")
        programs = {"agent": agent, "broker": broker}
        before, began, size = {name: cpu_seconds(one) for name, one in programs.items()}, time.monotonic(), 0
        for second in range(seconds):
            for number, sensor in enumerate(sensors):
                time.sleep(max(0, began + second + number / count - time.monotonic()))
                message = b"".join(islice(lines, lines_a_second)).replace(b'"Hostname":"', b'"Hostname":"%d' % number)
                attack = Story(f"host-{number}").dump_hashes().lines() * (second == seconds - 1)
                sensor.paho.publish(f"vedette/events/host-{number}", message + attack, 1)
                size += len(message)
        wait_for(lambda: len({one.topic for one in list(listener.messages) if "/host-" in one.topic}) == count)
        elapsed = time.monotonic() - began
        print(f"{count} hosts, {size / seconds / 1e6:.1f} MB a second; all alerted {elapsed - seconds:.2f} s later")
        rows = (
            (name, f"{100 * (cpu_seconds(one) - before[name]) / elapsed:.1f}", f"{megabytes(one):.0f}")
            for name, one in programs.items()
        )
        print_table(("Program", "% of a core", "MB"), rows)


def _compare(command: Callable[[int], list[object]], rounds: int) -> None:
    def seconds(jobs: int) -> float:
        began = time.monotonic()
        subprocess.run([*map(str, command(jobs)), "--jobs", str(jobs)], check=True, capture_output=True)
        return time.monotonic() - began

    one, two = map(median, zip(*((seconds(1), seconds(2)) for _ in range(rounds)), strict=True))
    print_table(("Seconds with --jobs 1", "With --jobs 2", "Ratio"), [(f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}")])


def replay(scratch: Path) -> None:
    recordings = sorted([*DATA.glob("sysmon/otrf/*/*.xz"), *DATA.glob("sysmon/radar/*.xz")])
    _compare(lambda jobs: [VEDETTE, "replay", *recordings], 3)


def sweep(scratch: Path) -> None:
    study = "--label sample_type --drop family_label,type_label --seeds 1,2 --discounts 0.1,0.9 --baselines none"
    _compare(lambda jobs: [f"{VEDETTE}-train", "sweep", *MLRAN, *study.split(), "--out", scratch / str(jobs)], 1)


if __name__ == "__main__":
    run_parts(hosts, replay, sweep)
