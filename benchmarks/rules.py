"""All of SigmaHQ's rules. Parts: matching, replay, footprint, lists, agreement, logs, kept_logs."""

import json
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.common import DATA, VEDETTE, megabytes, print_table, run_parts, running, unpack_compound, usage_of  # isort: skip
from agent.detection.case import Case
from agent.detection.pipeline import Pipeline
from agent.models.files import shipped_models
from benchmarks.daemon import distinct_starts
from feature_spec.decoding.files import read_path
from feature_spec.processes.signs import MATCHED
from feature_spec.rules.rule_set import RuleSet
from tests.support.sqlite_oracle import Oracle, flat_records, our_matches, sigmahq
from trainer.datasets.corpus import public_rules

RULES = DATA / "sigma/rules.tar.xz"
# What the logs' author did before many recordings, and so no part of their attacks.
CLEARING = ("event_log_cleared", "Eventlog Cleared")


@cache
def oracle() -> Oracle:
    return Oracle(sigmahq(DATA))


def matching(scratch: Path) -> None:
    """From parsed records to matches. Neither side's time includes compiling the rules; ours includes its automata."""
    with distinct_starts(scratch / "starts.jsonl", 10_000).open() as file:
        # The oracle cannot read the few records whose fields are nested.
        records = [record for record in map(json.loads, file) if "EventData" not in record]
    theirs, rules = oracle(), public_rules(DATA)
    began = time.process_time()
    expected = theirs.matches(records)
    between = time.process_time()
    sure, undecided = our_matches(rules, records)
    seconds = (between - began, time.process_time() - between)
    differing = expected ^ {match for match in sure | undecided if match[1] in theirs.ids}
    row = (*(f"{len(records) / one:,.0f}" for one in seconds), f"{seconds[0] / seconds[1]:.1f}", len(differing))
    print_table(("SQLite, starts a CPU second", "Vedette", "Ratio", "Matches that differ"), [row])


def replay(scratch: Path) -> None:
    public_rules(DATA)
    rows = []
    for name, log in (
        ("50,000 distinct starts", distinct_starts(scratch / "a.jsonl", 50_000)),
        ("OTRF's mix", unpack_compound(scratch / "b.jsonl")),
    ):
        commands = ([VEDETTE, "replay", log], [VEDETTE, "replay", log, "--rules", RULES])
        without, with_rules = np.median([[usage_of(command)[0] for command in commands] for _ in range(3)], axis=0)
        rows.append((name, f"{without:.1f}", f"{with_rules:.1f}", f"{with_rules / without:.2f}"))
    print_table(("Input", "CPU seconds without rules", "With", "Ratio"), rows)


def footprint(scratch: Path) -> None:
    rows = []
    with running(scratch, start=False, rules=str(RULES)) as agent:
        for name in ("First start, which compiles", "Later start"):
            began = time.monotonic()
            agent.start()
            rows.append((name, f"{time.monotonic() - began:.1f}", f"{megabytes(agent):.0f}"))
            agent.stop()
        agent.start()
        log = unpack_compound(scratch / "log.jsonl")
        with log.open("rb") as file:
            count = sum(1 for _ in file)
        log.rename(agent.inbox / log.name)
        while (status := agent.status)["events"] + status["skipped"] + status["rejected"] < count:
            time.sleep(1)
        rows.append(("Idle after OTRF's mix", "", f"{megabytes(agent):.0f}"))
    print_table(("Daemon", "Seconds until it runs", "MB"), rows)


def _network(number: int) -> str:
    return f"{11 + (number >> 16)}.{number >> 8 & 255}.{number & 255}"


def _indicator(number: int) -> str:
    either = " OR ".join(f"domain-name:value = 'h{number + step}.example'" for step in range(4))
    return json.dumps({"type": "indicator", "pattern": f"[{either}]"})


# By a feed's name: its header, how many entries a line has, and the line for a number.
_FEEDS: dict[str, tuple[str, int, Callable[[int], str]]] = {
    "hashes.txt": ("", 1, lambda number: f"{number + 1:064x}"),
    "hosts": ("", 1, lambda number: f"0.0.0.0 h{number}.example"),
    "networks.netset": ("", 1, lambda number: f"{_network(number)}.0/24"),
    "table.csv": ("domain,ip", 2, lambda number: f'"h{number}.example","{_network(number)}.1"'),
    "stix.json": ("", 4, _indicator),
}


def lists(scratch: Path) -> None:
    """A first `rules check` of feeds of two sizes."""
    rows = []
    for name, (header, step, line_for) in _FEEDS.items():
        for count in (250_000, 1_000_000):
            with (scratch / name).open("w") as file:
                print(header, file=file)
                file.writelines(f"{line_for(number)}\n" for number in range(0, count, step))
            seconds, most = usage_of([VEDETTE, "rules", "check", scratch / name])
            rows.append((name, f"{count:,}", f"{seconds:.1f}", f"{most:.0f}"))
    print_table(("Feed", "Entries", "CPU seconds", "MB"), rows)


def agreement(scratch: Path) -> None:
    """Each record of a sixth of OTRF's atomic recordings, and of the EVTX logs."""
    rules, counts, records_read = public_rules(DATA), Counter[str](), 0
    paths = [*sorted((DATA / "sysmon/otrf/atomic").glob("*.xz"))[::6], *sorted(DATA.glob("sysmon/*/*.evtx.xz"))]
    for path in (path for path in paths if path.parent.name != "other-shapes"):
        records = flat_records(path)
        sure, undecided = ({one for one in part if one[1] in oracle().ids} for part in our_matches(rules, records))
        expected = oracle().matches(records)
        counts.update(both=len(sure & expected), undecided=len(undecided & expected))
        for side, differing in (("SQLite", expected - sure - undecided), ("Vedette", (sure | undecided) - expected)):
            counts.update(f"only {side}: {rules.rules[rule_id].title}" for _, rule_id in differing)
        records_read += len(records)
    print_table((f"{len(oracle().ids):,} rules on {records_read:,} records", "Matches"), counts.items())


def _caught(path: Path, rules: RuleSet | None) -> Iterator[str]:
    pipeline = Pipeline(shipped_models(), rules=rules)
    outcomes = [pipeline.run(batch) for batch in read_path(path, pipeline.table.kept_fields)]
    alerts = [one for outcome in outcomes for one in outcome.cases if isinstance(one, Case) and one.level == "alert"]
    name = "Vedette with the rules" if rules else "Vedette"
    if alerts:
        yield name
    if not all(map(_rests_on_clearing, alerts)):
        yield f"{name}, but for cleared logs"
    matched = {name.removeprefix(MATCHED) for one in outcomes for name in one.counters if name.startswith(MATCHED)}
    levels = {rules.rules[rule_id].level for rule_id in matched} if rules else set()
    if levels & {"high", "critical"}:
        yield "Any match from high up"
    if levels & {"medium", "high", "critical"}:
        yield "Any match from medium up"


def _rests_on_clearing(case: Case) -> bool:
    return CLEARING[0] in case.evidence and not any(
        CLEARING[1] not in case.snapshot.examples.get(name, "") and name != CLEARING[0] for name in case.evidence
    )


def _attack_logs(is_kept_out: bool) -> None:
    everything = sorted((DATA / "sysmon/mitre").glob("*.xz"))
    paths = [path for path in everything if (zlib.crc32(path.name.encode()) % 3 == 0) == is_kept_out]
    caught = Counter(name for rules in (None, public_rules(DATA)) for path in paths for name in _caught(path, rules))
    print_table((f"Of {len(paths)} logs", "With a finding"), sorted(caught.items()))


def logs(scratch: Path) -> None:
    """The attack logs that the indicators were written with."""
    _attack_logs(is_kept_out=False)


def kept_logs(scratch: Path) -> None:
    """Those that were set aside by a checksum of their name, before any was read."""
    _attack_logs(is_kept_out=True)


if __name__ == "__main__":
    run_parts(matching, replay, footprint, lists, agreement, logs, kept_logs)
