"""How often the likest sample names the right family, and how quickly samples are judged and found."""

import csv
import gzip
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from msgspec.structs import replace

from agent.store import report_index, reports
from agent.store.database import Database
from agent.store.report_index import term
from agent.store.reports import ReportFilter
from agent.triage.samples.indexing import index_report
from agent.triage.samples.neighbours import related_to, similar_to
from agent.triage.samples.summaries import ReportSummary, report_named, summaries, summary_of
from benchmarks.common import DATA, VEDETTE, print_table, run_parts, usage_of
from benchmarks.sandbox import judge, new_engine, report_paths, unpacked
from feature_spec.overview import Observable

MANY = 100_000


def judged() -> tuple[Database, list[ReportSummary]]:
    engine = new_engine()
    paths = [path for path in report_paths() if path.parent.name != "anyrun"]
    return engine.database, [judge(engine, unpacked(path)) for path in paths]


def true_families(pool: list[ReportSummary]) -> dict[str, str]:
    """By SHA-256: MLRan's family of a Cuckoo report's sample, and CAPE's own detection."""
    with gzip.open(DATA / "tables/mlran/mlran_dataset_metadata.csv.gz", "rt") as file:
        mlran = {row["sha256"]: row["ransomware_family"] for row in csv.DictReader(file)}
    named = {
        one.sha256: next(iter(one.families), "") if one.sandbox == "CAPE" else mlran.get(one.sha256) for one in pool
    }
    return {sha256: family.lower() for sha256, family in named.items() if family}


def families(_: Path) -> None:
    """Each sample in turn is looked up among all the others. A baseline's ties share the point."""
    database, runs = judged()
    pool = list({one.sha256 or one.task: one for one in runs}.values())
    family = true_families(pool)
    sizes = Counter(family.values())

    def right(asked: ReportSummary, score: Callable[[ReportSummary], float]) -> float:
        others = [one for one in pool if one is not asked]
        best = max(map(score, others))
        return mean(family.get(one.sha256) == family[asked.sha256] for one in others if score(one) == best)

    def shared_techniques(one: ReportSummary, other: ReportSummary) -> float:
        return len({*one.techniques} & {*other.techniques}) / max(1, len({*one.techniques, *other.techniques}))

    rows, scores = [], []
    for asked in (one for one in pool if one.sha256 in family):
        own = family[asked.sha256]
        likest, earlier = (similar_to(database, asked, only_earlier)[:1] for only_earlier in (False, True))
        others = sizes - Counter([own])
        found = [family.get(one.sha256, "unnamed") for one in likest]
        rows.append((asked.task, own, sizes[own] - 1, *(found or ["none"]), likest[0].likeness if likest else ""))
        points = {
            "The likest sample": found == [own],
            "The likest earlier sample": [family.get(one.sha256) for one in earlier] == [own],
            "The most ATT&CK techniques in common": right(asked, lambda one: shared_techniques(asked, one)),  # noqa: B023
            "The commonest family": right(asked, lambda one: others[family.get(one.sha256, "")]),  # noqa: B023
            "Any other sample": right(asked, lambda one: 0),
        }
        scores.append((sizes[own] > 1, points))
    print_table(("Task", "Family", "Others of it", "The likest's", "Likeness"), rows)
    answerable = [points for has_kin, points in scores if has_kin]
    print(
        f"\n{len(pool)} samples, {len(scores)} with a family, {len(answerable)} of whose families have another sample"
    )
    totals = ((name, f"{sum(points[name] for points in answerable):.1f}") for name in scores[0][1])
    print_table(("Guess", f"Right, of {len(answerable)}"), totals)


def many_reports(folder: Path) -> Database:
    """Copies of the real ones. Each has its own hashes, domain and mutex, and a tenth of its traits changed."""
    source, pool = judged()
    database, chance = Database(folder), random.Random(1)
    parts = [
        (reports.find(source, one.task), reports.grounds(source, one.task), reports.overview(source, one.task))
        for one in pool
    ]
    traits = [sorted(report_index.traits_of(source, reports.number_of(source, one.task))) for one in pool]
    with database.transaction():
        for number in range(MANY):
            record, grounds, overview = parts[number % len(parts)]
            assert record
            sha256 = chance.randbytes(32).hex()
            record = replace(record, task=f"run-{sha256[:20]}", sha256=sha256, time=number, stored=time.time())
            own = [Observable("domain", f"c{number // 3}.example", process="a"), Observable("mutex", sha256[20:30])]
            overview = replace(overview, md5=sha256[32:], sandbox_task=str(number), processes=[])
            overview.observables = [*own, *overview.observables[:10]]
            reports.save(database, record, [], overview, grounds)
            index_report(database, record, grounds, overview, [])
            changed = (
                one if chance.random() < 0.9 else term("trait", str(chance.randrange(MANY)))
                for one in traits[number % len(parts)]
            )
            database.execute("UPDATE report_terms SET traits = ? WHERE rowid = ?", (" ".join(changed), number + 1))
    return database


def least_cpu(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return min(once() for _ in range(3))


def finding(scratch: Path) -> None:
    """A list is its count and its first 50 reports, as the console shows it."""
    time_searches(many_reports(scratch / "state"))


def time_searches(database: Database) -> None:
    last = list(summaries(database, ReportFilter(), 33))
    lists = {
        "nothing": ReportFilter(),
        "an MD5": ReportFilter(search=last[0].md5),
        "a domain": ReportFilter(observable="c777.example"),
        "a part of a domain": ReportFilter(search="c777.exam"),
        "a task number": ReportFilter(number="777"),
        "a family": ReportFilter(family="qakbot"),
        "a period": ReportFilter(since=500, until=9000),
        "a common word": ReportFilter(search="process"),
    }
    works: dict[str, Callable[[], object]] = {
        f"List by {name}": lambda wanted=wanted: (reports.count(database, wanted), [*summaries(database, wanted, 50)])  # type: ignore[misc]
        for name, wanted in lists.items()
    }
    works["One report by its MD5"] = lambda: summary_of(database, report_named(database, last[0].md5))
    seconds = {name: least_cpu(work) for name, work in works.items()}
    for name, find in (("Related", related_to), ("Likest", similar_to)):
        each = sorted(least_cpu(lambda: find(database, one)) for one in last)  # noqa: B023
        seconds |= {f"{name} samples, median": each[len(each) // 2], f"{name} samples, slowest": each[-1]}
    scan = least_cpu(lambda: database.value("SELECT count(*) FROM report_bodies WHERE instr(overview, 'c777.')"))
    rows = ((name, f"{1000 * taken:.1f}", f"{taken / scan:.2f}") for name, taken in seconds.items())
    print_table((f"Among {MANY:,} reports", "CPU ms", "Beside one scan of their overviews"), rows)


def starting(_: Path) -> None:
    """`vedette verdict` on a small report is nearly all start-up."""
    report = next(path for path in report_paths() if path.parent.name == "anyrun")
    calls = {
        "Python, importing NumPy": (sys.executable, "-c", "import numpy"),
        "vedette verdict": (VEDETTE, "verdict", report, "--json"),
        "vedette replay": (VEDETTE, "replay", report, "--json"),
    }
    seconds = {name: min(usage_of(call)[0] for _ in range(5)) for name, call in calls.items()}
    print_table(("Command", "CPU s"), ((name, f"{taken:.2f}") for name, taken in seconds.items()))


if __name__ == "__main__":
    run_parts(families, finding, starting)
