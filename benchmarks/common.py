"""What the benchmarks share. Each is run from the checkout, as `python -m benchmarks.NAME`."""

import lzma
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

DATA = Path(os.environ.get("VEDETTE_DATA", "../shared/data")).resolve()
VEDETTE = str(Path(sys.executable).with_name("vedette"))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, a row at a time."""
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def usage_of(command: Sequence[object]) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a command that must succeed."""
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def bare_subscriber(port: int, count: int) -> float:
    """The CPU seconds of a client that only receives so many messages of events."""
    program = (
        "import sys, paho.mqtt.subscribe as mqtt; "
        "mqtt.simple('vedette/events/#', 1, int(sys.argv[2]), port=int(sys.argv[1]), "
        "client_id='bare', clean_session=False)"
    )
    return usage_of([sys.executable, "-c", program, port, count])[0]


def compound_recordings() -> list[Path]:
    return sorted((DATA / "sysmon/otrf/compound").glob("*.xz"))


def unpack_compound(target: Path) -> Path:
    with target.open("wb") as file:
        for path in compound_recordings():
            with lzma.open(path) as packed:
                while piece := packed.read(1 << 20):
                    file.write(piece)
    return target


def run_parts(*parts: Callable[[Path], None]) -> None:
    """Those named on the command line, or all. Each is given a scratch folder."""
    names = [part.__name__ for part in parts]
    if unknown := [name for name in sys.argv[1:] if name not in names]:
        raise SystemExit(f"there is no part {unknown[0]!r}; there are {', '.join(names)}")
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))


@contextmanager
def running(folder: Path, start: bool = True, **config: object) -> Iterator[Any]:
    from tests.support.running import Agent

    agent = Agent(folder, **config)
    try:
        yield agent.start() if start else agent
    finally:
        agent.stop()


def cpu_seconds(program: Any) -> float:
    fields = Path(f"/proc/{program.process.pid}/stat").read_text().rpartition(")")[2].split()
    # Its own, and that of the children which have ended.
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def megabytes(program: Any, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{program.process.pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024
