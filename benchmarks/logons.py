"""Which real recordings show guessing or spraying, and what a domain controller's log of logons costs.

A recording is of guessing if its publisher filed it under T1110, or it is PurpleSharp's playbook, which sprays. The
baseline is the usual rule: five failures on a host within five minutes. Our thresholds were set with these in view.
"""

from benchmarks.common import DATA, VEDETTE, print_table, run_parts, usage_of  # isort: skip

import random
import sys
from collections import defaultdict
from pathlib import Path

from feature_spec.decoding.files import read_file
from feature_spec.table import ProcessTable
from tests.support.logons import failure, logon
from tests.support.rules import lines

SIGNS = {"password_guessing", "password_spraying", "logon_after_guessing"}
BARE = "import sys, orjson\nfor line in open(sys.argv[1], 'rb'): orjson.loads(line)"


def _judged(path: Path) -> tuple[int, bool, bool]:
    """Its number of logons and failures, whether it shows a sign, and whether it meets the baseline."""
    with path.open("rb") as file:
        events = [one for _, batch in read_file(file) for one in batch.events if one.kind.startswith("logon")]
    failed = defaultdict(list)
    for event in events:
        if event.kind == "logon_failure":
            failed[event.host].append(event.time)
    is_met = any(
        abs(last - first) <= 300 for times in failed.values() for first, last in zip(times, times[4:], strict=False)
    )
    return len(events), any(SIGNS & one.facts.keys() for one in ProcessTable(["intrusion"]).observe(events)), is_met


def recordings(scratch: Path) -> None:
    """The Windows recordings that hold any logon."""
    groups = defaultdict(list)
    for lab in ("mitre", "otrf", "splunk", "aptsimulator"):
        for path in sorted((DATA / "sysmon" / lab).rglob("*.xz")):
            if "metadata" not in path.name and (judged := _judged(path))[0]:
                is_guessing = "T1110" in path.name or "purplesharp_ad_playbook" in path.name
                groups["Of guessing" if is_guessing else "Others"].append(judged)
    rows = ((name, len(each), *map(sum, zip(*each, strict=True))) for name, each in groups.items())
    print_table(("Recordings", "Number", "Logons", "With a sign", "Met the baseline"), rows)


def speed(scratch: Path) -> None:
    """A made-up day of 200,000 logons by 5,000 people, of which one in fifty fails."""
    dice, log = random.Random(0), scratch / "security.jsonl"
    people = ((step * 0.4, dice.randrange(5000)) for step in range(200_000))
    made = (
        (failure if dice.random() < 0.02 else logon)(second, f"user{one}", source=f"10.0.{one >> 8}.{one & 255}")
        | {"TargetLogonId": hex(0x5000 + int(second * 10))}
        for second, one in people
    )
    log.write_bytes(lines(*made))
    bare, _ = usage_of([sys.executable, "-c", BARE, log])
    calls = {"replay": (), "replay --state": ("--state", scratch / "state")}
    used = {name: usage_of([VEDETTE, "replay", log, *options]) for name, options in calls.items()}
    rows = ((name, f"{200 / cpu:.0f}", f"{cpu / bare:.0f}", f"{peak:.0f}") for name, (cpu, peak) in used.items())
    print_table(("Command", "Thousand logons a CPU second", "Times bare parsing", "MB"), rows)


if __name__ == "__main__":
    run_parts(recordings, speed)
