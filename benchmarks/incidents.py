"""How many incidents one attack makes, and how severe they are, beside its findings and its process trees.

Each OTRF recording is taken for one attack, and so is each APTSimulator run, whose two logs are replayed together. An
incident is of one host, so the count is also given for each host that has a finding. An attack without one is left out.
"""

from benchmarks.common import DATA, VEDETTE, print_table, run_parts  # isort: skip

import json
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from agent.severity import Severity


def _listed(*call: object) -> list[dict[str, Any]]:
    done = subprocess.run([VEDETTE, *map(str, call), "--json"], capture_output=True, check=True)
    return list(map(json.loads, done.stdout.splitlines()))


def _attacks() -> dict[str, dict[str, list[Path]]]:
    runs = defaultdict(list)
    for path in sorted((DATA / "sysmon/aptsimulator").iterdir()):
        runs[path.name.rpartition("_")[0]].append(path)
    return {"OTRF": {path.name: [path] for path in sorted(DATA.glob("sysmon/otrf/*/*.xz"))}, "APTSimulator": runs}


def joining(scratch: Path) -> None:
    """One table of counts, one of severities, and the attacks that were split most."""
    rows, severities, split = [], defaultdict(Counter), Counter[str]()
    for name, attacks in _attacks().items():
        counts = defaultdict(list)
        for attack, paths in attacks.items():
            findings = _listed("replay", *paths, "--state", scratch / attack)
            found = _listed("incidents", "--state", scratch / attack) if findings else []
            if not findings:
                continue
            counts["findings"].append(len(findings))
            counts["process trees"].append(len({one["unmapped"]["process_tree"] for one in findings}))
            counts["incidents"].append(len(found))
            counts["incidents on a host"] += Counter(one["host_id"].lower() for one in found).values()
            severities["findings"].update(one["severity_id"] for one in findings)
            severities["incidents"].update(one["severity_id"] for one in found)
            split[attack] = len(found)
        rows += [
            (name, what, len(each), sum(each), f"{median(each):g}", max(each), each.count(1))
            for what, each in counts.items()
        ]
    print_table(("Attacks", "Counting", "Of", "In all", "Median", "Worst", "Exactly one"), rows)
    levels = list(Severity)[1:]
    print_table(
        ("Severity", *map(str, levels)), ((what, *(seen[one] for one in levels)) for what, seen in severities.items())
    )
    print_table(("Split most", "Incidents"), split.most_common(12))


if __name__ == "__main__":
    run_parts(joining)
