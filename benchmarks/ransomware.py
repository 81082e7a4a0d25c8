"""The ransomware detector: `families` left out of training, and the shipped model on each of the other parts."""

from benchmarks.common import print_table  # isort: skip

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np

from agent.detection.case import Case
from agent.detection.model import Model
from agent.detection.pipeline import Pipeline
from agent.models.files import shipped_models
from benchmarks.checkouts import KEPT_OUT, ORDERS, checkout, file_list
from benchmarks.common import DATA, run_parts
from feature_spec.decoding.files import read_path
from feature_spec.event import FILE_CHANGES, Event
from feature_spec.process import Identity, Process
from feature_spec.reading.batch import Batch
from feature_spec.spec import EVIDENCE, load_spec
from feature_spec.table import ProcessTable
from trainer.datasets.collector import Collector, Notes
from trainer.datasets.corpus import load_corpus, radar_labeller, workloads
from trainer.datasets.dataset import Dataset
from trainer.datasets.sensors import SENSORS, creates_of_watched_types, every_call, security_log
from trainer.learning.fitting import fit_many
from trainer.learning.scoring import assess
from trainer.recipe import load_recipe
from trainer.recordings.linux.index import load_recordings
from trainer.recordings.reading import events_in
from trainer.recordings.workloads.index import workload_events, workload_names
from trainer.studies.baselines import BASELINES

FAMILIES = ("Akira", "BlackBasta", "LockBit", "Medusa", "Meow")
SEEDS = (42, 43, 44)
KEPT_OUT_PARTS = ["kept_out", "look_alikes_kept_out"]

Alerts = Callable[[Dataset], np.ndarray]


def sample_run(path: Path) -> tuple[Dataset, list[int], int]:
    """The sample's snapshots, how many file events it had made by each, and how many in all."""
    table, label, collector = ProcessTable(["ransomware"]), radar_labeller(path), Collector("ransomware")
    before, operations = [], 0
    for event in (event for batch in read_path(path) for event in batch.events):
        is_sample = label(Process(Identity("", image=event.image), "", "")) == 1
        if is_sample and event.kind in FILE_CHANGES:
            operations += 1
        for snapshot in table.observe([event]):
            if is_sample and not snapshot.text_only and snapshot.who.image.lower() == event.image.lower():
                collector.add_case([snapshot.facts], 1, Notes(path.name, ""))
                before.append(operations)
    return collector.dataset(load_spec("ransomware").feature_names), before, operations


def detectors(trainings: list[Dataset], seed: int) -> dict[str, list[Alerts]]:
    """Each kind of detector, trained on each training set."""

    def ensembles(parts: list[Dataset]) -> list[Alerts]:
        models = [learner.model for learner in fit_many(load_recipe("ransomware"), [(part, seed) for part in parts])]
        return [
            lambda data, model=model: assess(model, data).scores >= model.manifest.thresholds.alert for model in models
        ]

    scorers = [BASELINES["logistic_regression"].fit(part, seed) for part in trainings]
    return {
        "Ensemble": ensembles(trainings),
        "Ensemble without synthetic sequences": ensembles([part.real() for part in trainings]),
        "Logistic regression": [lambda data, score=score: score(data) >= 0.5 for score in scorers],
        "Rule: any evidence": [lambda data: data.columns([EVIDENCE]).toarray()[:, 0] > 0 for _ in trainings],
    }


def families(_: Path) -> None:
    """Leave one family out at a time, with and without the synthetic sequences."""
    corpus, kept_out = load_corpus("ransomware"), Collector("ransomware")
    for name, recording in (one for part in KEPT_OUT_PARTS for one in workloads(part, "ransomware")):
        kept_out.add(recording, lambda process: 0, Notes(name, ""))
    busy, groups = kept_out.dataset(), corpus.notes["group"]
    otrf = sorted({group for group in groups if group.startswith("otrf")})
    held = [np.isin(groups, [family, *otrf[index :: len(FAMILIES)]]) for index, family in enumerate(FAMILIES)]
    samples = {
        family: [sample_run(path) for path in sorted((DATA / "sysmon/radar").glob(f"{family}-*"))]
        for family in FAMILIES
    }
    delays: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    flagged: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for seed in SEEDS:
        for name, each in detectors([corpus.take(np.flatnonzero(~rows)) for rows in held], seed).items():
            for family, rows, alerts in zip(FAMILIES, held, each, strict=True):
                for data, before, operations in samples[family]:
                    if operations >= 10:
                        delays[name][family].append(min(np.array(before)[alerts(data)], default=np.inf))
                benign = corpus.take(np.flatnonzero(rows & (corpus.labels == 0)))
                workloads_flagged = {one.partition(" ")[0] for one in busy.notes["recording"][alerts(busy)]}
                flagged[name].append(
                    (len(set(benign.cases[alerts(benign)])), len(set(benign.cases)), len(workloads_flagged))
                )

    def row(name: str) -> tuple[object, ...]:
        every, (false_alarms, benign, busy_ones) = (
            np.concatenate(list(delays[name].values())),
            np.sum(flagged[name], axis=0) / len(SEEDS),
        )
        by_family = (f"{median(delays[name][family]):g}" for family in FAMILIES)
        caught = f"{np.isfinite(every).sum() / len(SEEDS):g} of {len(every) // len(SEEDS)}"
        return (
            name,
            caught,
            f"{false_alarms:.1f} of {benign:,.0f}",
            f"{busy_ones / len(FAMILIES):.1f}",
            f"{median(every):g}",
            *by_family,
        )

    print_table(
        (
            "Detector",
            "Runs caught",
            "Benign flagged",
            "Kept-out workloads flagged",
            "Median file operations",
            *FAMILIES,
        ),
        map(row, delays),
    )


def runs(_: Path) -> None:
    """When the shipped model alerts on each run that it was trained on, and by what margin."""
    model = shipped()

    def row(path: Path) -> tuple[object, ...]:
        data, before, _ = sample_run(path)
        scores = assess(model, data).scores
        first = np.flatnonzero(scores >= model.manifest.thresholds.alert)[:1]
        found = (before[first[0]], f"{scores[first[0]]:.2f}") if len(first) else ("none", "")
        return path.name[:20], *found, f"{scores.max():.2f}"

    columns = ("Run", "File operations", f"Score then (alert: {model.manifest.thresholds.alert:.2f})", "Highest")
    print_table(columns, map(row, sorted((DATA / "sysmon/radar").glob("*.csv*"))))


def work(_: Path) -> None:
    """The kept-out workloads, and the harmless stand-ins for attacks, as each sensor would log them."""
    views = [sensor.__name__.replace("_", " ") for sensor in SENSORS]
    for title, parts in (("Benign workload", KEPT_OUT_PARTS), ("Stand-in", ["stand_ins"])):
        events = {name: workload_events(name) for part in parts for name in workload_names(part)}
        print_table((title, *views), ((name, *(verdict(one(events[name])) for one in SENSORS)) for name in events))


def auditd(_: Path) -> None:
    """Real auditd's logs: the kept-out everyday work, and the harmless stand-ins for encrypting and wiping."""
    found = {
        one.name: (one.technique, verdict(events_in(one.path)))
        for one in load_recordings()
        if one.split == "kept" or one.technique in ("T1485", "T1486")
    }
    quiet = [name for name, result in found.items() if result == ("", "quiet")]
    rows = [(name, technique or "benign", said) for name, (technique, said) in found.items() if name not in quiet]
    print_table(("Recording", "Kind", "Verdict"), [(f"{len(quiet)} recordings", "benign", "quiet"), *rows])


def checkouts(_: Path) -> None:
    """Each kept-out project's files, in every order and as each sensor would log them."""

    def row(package: str) -> tuple[object, ...]:
        paths = file_list(package)
        sensors = (every_call, creates_of_watched_types, security_log)
        found = Counter(verdict(sensor(checkout(order(paths)))) for order in ORDERS.values() for sensor in sensors)
        return package, f"{len(paths):,}", *(found[level] for level in ("alert", "question", "quiet"))

    print_table(("Checkout", "Files", "Alerts", "Questions", "Quiet"), map(row, KEPT_OUT))


@cache
def shipped() -> Model:
    return shipped_models()["ransomware"]


def verdict(events: list[Event]) -> str:
    """The most that the shipped model says of any process. The random audit is no opinion."""
    cases = Pipeline({"ransomware": shipped()}).run(Batch(events)).cases
    levels = {case.level for case in cases if isinstance(case, Case) and case.why != "audit"}
    return "alert" if "alert" in levels else "question" if "unsure" in levels else "quiet"


if __name__ == "__main__":
    run_parts(families, runs, work, auditd, checkouts)
