"""What the benchmarks share. Each is run from the checkout, as `python -m benchmarks.NAME`."""

import lzma
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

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


def compound_recordings() -> list[Path]:
    return sorted((DATA / "sysmon/otrf/compound").glob("*.xz"))


def unpack_compound(target: Path) -> Path:
    with target.open("wb") as file:
        for path in compound_recordings():
            with lzma.open(path) as packed:
                while piece := packed.read(1 << 20):
                    file.write(piece)
    return target
