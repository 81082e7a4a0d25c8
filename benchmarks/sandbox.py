"""Verdicts on real sandbox reports, and what judging them costs beside parsing them with orjson."""

import csv
import io
import time
from collections import Counter
from pathlib import Path

import orjson

from agent.engine import Engine
from agent.models.files import shipped_models
from agent.state import open_state
from agent.store.reports import ReportFilter
from agent.triage.samples.summaries import ReportSummary, summaries
from benchmarks.common import DATA, print_table, run_parts
from feature_spec.decoding.files import read_file
from feature_spec.reading.containers import members

VERDICTS = ("alert", "unsure", "inconclusive", "quiet")
ROUNDS = 3


def report_paths() -> list[Path]:
    return [path for folder in ("cape", "cuckoo", "anyrun") for path in sorted((DATA / folder).glob("*.json*"))]


def unpacked(path: Path) -> bytes:
    with path.open("rb") as file:
        return b"".join(piece for member in members(file) for piece in iter(lambda one=member: one.read(1 << 20), b""))


def new_engine() -> Engine:
    return Engine(open_state(None, create=True), shipped_models(), publish=False)


def judge(engine: Engine, data: bytes) -> ReportSummary:
    """From a report's bytes to its stored verdict."""
    for _, batch in read_file(io.BytesIO(data)):
        with engine.database.transaction():
            engine.take("report", batch)
            engine.save()
    return next(summaries(engine.database, ReportFilter(), most=1))


def verdicts(_: Path) -> None:
    with (DATA / "cape/labels.csv").open() as file:
        labels = {row["file"]: row["label"] for row in csv.DictReader(file)}
    engine, rows, counts = new_engine(), [], Counter[tuple[str, str]]()
    for path in report_paths():
        label = labels.get(path.name, "malware" if path.parent.name == "cuckoo" else "unlabelled")
        label = "malware" if label == "ransomware" else label
        summary = judge(engine, unpacked(path))
        theirs = summary.sandbox_verdict.verdict if summary.sandbox_verdict else ""
        rows.append((path.name[:13], label, summary.verdict, theirs, summary.first_reason[-110:]))
        counts[label, summary.verdict] += 1
        counts[label, "theirs"] += theirs == "malicious"
    print_table(("Report", "Label", "Verdict", "The sandbox's", "Why"), rows)
    rows = [
        (label, *(counts[label, verdict] for verdict in (*VERDICTS, "theirs")))
        for label in sorted({label for label, _ in counts})
    ]
    print_table(("Label", *VERDICTS, "The sandbox says malicious"), rows)


def speed(_: Path) -> None:
    """The least CPU time of several rounds. Each round has a new engine, so that no score is remembered."""
    paths = report_paths()
    parsing, judging = dict.fromkeys(paths, 1e9), dict.fromkeys(paths, 1e9)
    contents = {path: unpacked(path) for path in paths}
    for _round in range(ROUNDS):
        engine = new_engine()
        for path, data in contents.items():
            began = time.process_time()
            orjson.loads(data)
            parsed = time.process_time()
            judge(engine, data)
            parsing[path] = min(parsing[path], parsed - began)
            judging[path] = min(judging[path], time.process_time() - parsed)
    rows = []
    for name in ("cape", "cuckoo", "anyrun", "all"):
        chosen = [path for path in paths if name in (path.parent.name, "all")]
        peer, ours = sum(parsing[path] for path in chosen), sum(judging[path] for path in chosen)
        size = sum(len(contents[path]) for path in chosen) / 1e6
        rows.append((name, len(chosen), f"{size:.1f}", f"{peer:.3f}", f"{ours:.3f}", f"{ours / peer:.1f}"))
    print_table(("Reports", "Count", "MB", "orjson, s", "Vedette, s", "Ratio"), rows)


if __name__ == "__main__":
    run_parts(verdicts, speed)
