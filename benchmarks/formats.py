"""Each reader's speed. Parts: made_up, recordings, one_event."""

from benchmarks.common import DATA, print_table, run_parts  # isort: skip

import time
from pathlib import Path

import orjson

from feature_spec.reading.containers import members
from tests.support.other_shapes import FORMATS, WINDOWS_FORMATS
from tests.support.pipeline import decode
from tests.support.stories import Story

RECORDINGS = {
    "NXLog": "sysmon/splunk/nxlog/*.xz",
    "EVTX": "sysmon/aptsimulator/*.xz",
    "XML": "sysmon/splunk/xml/*.xz",
    "Winlogbeat": "sysmon/other-shapes/winlogbeat*.xz",
    "CSV": "sysmon/ra*/*.xz",
    "auditd": "auditd/*.xz",
    "CDM": "cdm/*/*.gz",
    "CAPE": "cape/*.json*",
    "Cuckoo": "cuckoo/*.json*",
}
_FILES_OF_EACH = 8


def best_rate(work) -> float:
    rates = []
    for _ in range(3):
        began = time.process_time()
        rates.append(work() / (time.process_time() - began))
    return max(rates)


def made_up(scratch: Path) -> None:
    """The same events in each format, beside bare parsing of them as flat JSON."""
    stories = {windows: Story(windows=windows).encrypt(2500) for windows in (False, True)}
    lines = FORMATS["flat"](stories[True].events).splitlines()
    bare = best_rate(lambda: sum(1 for _ in map(orjson.loads, lines)))
    samples = {name: write(stories[name in WINDOWS_FORMATS].events) for name, write in FORMATS.items()}
    samples["own"] = stories[True].lines()
    rates = ((name, best_rate(lambda data=data: len(decode(data).all_events()))) for name, data in samples.items())
    rows = ((name, f"{round(rate, -3):,.0f}", f"{bare / rate:.0f}") for name, rate in rates)
    print_table(("Format", "Events a CPU second", "Times bare orjson's time"), rows)


def _count_records(inputs: list[bytes]) -> int:
    return sum(len(batch.all_events()) + batch.skipped.total() for batch in map(decode, inputs))


def _unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        return next(members(file)).read()


def recordings(scratch: Path) -> None:
    """The first few public recordings in each format, already unpacked."""

    def row(name: str, pattern: str) -> tuple[str, ...]:
        inputs = list(map(_unpacked, sorted(DATA.glob(pattern))[:_FILES_OF_EACH]))
        rate = best_rate(lambda: _count_records(inputs))
        return name, f"{sum(map(len, inputs)) / 1e6:.1f}", f"{round(rate, -3):,.0f}"

    print_table(("Format", "MB", "Records a CPU second"), (row(*entry) for entry in RECORDINGS.items()))


def one_event(scratch: Path) -> None:
    """What a file costs that holds next to nothing."""

    def row(name: str) -> tuple[str, str]:
        data = FORMATS[name](Story(windows=name in WINDOWS_FORMATS).run("id").events[-1:])
        return name, f"{1e6 / best_rate(lambda: len([decode(data) for _ in range(50)])):.0f}"

    print_table(("Format", "CPU microseconds"), map(row, FORMATS))


if __name__ == "__main__":
    run_parts(made_up, recordings, one_event)
