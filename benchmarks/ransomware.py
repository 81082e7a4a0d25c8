"""The ransomware detector: `families` and `history` leave a family out, and the other parts judge the shipped model."""

from benchmarks.common import print_table  # isort: skip

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from agent.detection.case import Case
from agent.detection.model import Model
from agent.detection.pipeline import Pipeline
from agent.models.files import shipped_models
from benchmarks.checkouts import KEPT_OUT, ORDERS, PROGRAMS, checkout, file_list
from benchmarks.common import DATA, run_parts
from benchmarks.ransomware_history import Run, print_history
from feature_spec.decoding.files import read_path
from feature_spec.event import FILE_CHANGES, Event
from feature_spec.process import Identity, Process, Snapshot
from feature_spec.reading.batch import Batch
from feature_spec.spec import EVIDENCE, load_spec
from feature_spec.table import ProcessTable
from trainer.datasets.collector import Collector, Notes
from trainer.datasets.corpus import load_corpus, radar_labeller, workloads
from trainer.datasets.dataset import Dataset
from trainer.datasets.ransomware_sites import Work
from trainer.datasets.sensors import SENSORS, creates_of_watched_types, every_call, security_log
from trainer.learning.fitting import fit_many
from trainer.learning.scoring import assess
from trainer.recipe import load_recipe
from trainer.recordings.linux.index import Recording as LinuxRecording
from trainer.recordings.linux.index import load_recordings
from trainer.recordings.reading import events_in, read_recording, record_events
from trainer.recordings.workloads.index import workload_events, workload_names
from trainer.studies.baselines import BASELINES

FAMILIES = ("Akira", "BlackBasta", "LockBit", "Medusa", "Meow")
SEEDS = (42, 43, 44)
KEPT_OUT_PARTS = ["kept_out", "look_alikes_kept_out"]
DESTROYING = ("T1485", "T1486")

Alerts = Callable[[Dataset], np.ndarray]


class SampleRun(NamedTuple):
    """A sample's snapshots, how many file events it had made by each, and how many in all."""

    snapshots: list[Snapshot]
    before: list[int]
    operations: int

    @property
    def data(self) -> Dataset:
        collector = Collector("ransomware")
        collector.add_case([one.facts for one in self.snapshots], 1, Notes("", ""))
        return collector.dataset(load_spec("ransomware").feature_names)


def sample_run(path: Path) -> SampleRun:
    table, label = ProcessTable(["ransomware"]), radar_labeller(path)
    snapshots, before, operations = [], [], 0
    for event in (event for batch in read_path(path) for event in batch.events):
        is_sample = label(Process(Identity("", image=event.image), "", "")) == 1
        if is_sample and event.kind in FILE_CHANGES:
            operations += 1
        for snapshot in table.observe([event]):
            if is_sample and not snapshot.text_only and snapshot.who.image.lower() == event.image.lower():
                snapshots.append(snapshot)
                before.append(operations)
    return SampleRun(snapshots, before, operations)


@cache
def runs_of(family: str) -> list[SampleRun]:
    """Those that count."""
    every = map(sample_run, sorted((DATA / "sysmon/radar").glob(f"{family}-*")))
    return [run for run in every if run.operations >= 10]


@cache
def folds() -> list[tuple[Dataset, Dataset]]:
    """For each family: the rows to train on, and those left out, which are its own and a fifth of OTRF's."""
    corpus = load_corpus("ransomware")
    groups = corpus.notes["group"]
    otrf = sorted({group for group in groups if group.startswith("otrf")})
    held = [np.isin(groups, [family, *otrf[index :: len(FAMILIES)]]) for index, family in enumerate(FAMILIES)]
    return [(corpus.take(np.flatnonzero(~rows)), corpus.take(np.flatnonzero(rows))) for rows in held]


@cache
def models_without_each_family(seed: int, with_synthetic: bool) -> list[Model]:
    jobs = [(training if with_synthetic else training.real(), seed) for training, _ in folds()]
    return [learner.model for learner in fit_many(load_recipe("ransomware"), jobs)]


def detectors(seed: int) -> dict[str, list[Alerts]]:
    """Each kind of detector, trained without each family."""

    def ensembles(with_synthetic: bool) -> list[Alerts]:
        models = models_without_each_family(seed, with_synthetic)
        return [
            lambda data, model=model: assess(model, data).scores >= model.manifest.thresholds.alert for model in models
        ]

    trainings = [training for training, _ in folds()]
    scorers = [BASELINES["logistic_regression"].fit(part, seed) for part in trainings]
    return {
        "Ensemble": ensembles(True),
        "Ensemble without synthetic sequences": ensembles(False),
        "Logistic regression": [lambda data, score=score: score(data) >= 0.5 for score in scorers],
        "Rule: any evidence": [lambda data: data.columns([EVIDENCE]).toarray()[:, 0] > 0 for _ in trainings],
    }


def families(_: Path) -> None:
    """Leave one family out at a time, with and without the synthetic sequences."""
    kept_out = Collector("ransomware")
    for name, recording in (one for part in KEPT_OUT_PARTS for one in workloads(part, "ransomware")):
        kept_out.add(recording, lambda process: 0, Notes(name, ""))
    busy = kept_out.dataset()
    delays: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    flagged: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for seed in SEEDS:
        for name, each in detectors(seed).items():
            for family, (_training, held), alerts in zip(FAMILIES, folds(), each, strict=True):
                for run in runs_of(family):
                    delays[name][family].append(min(np.array(run.before)[alerts(run.data)], default=np.inf))
                benign = held.take(np.flatnonzero(held.labels == 0))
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


def history(_: Path) -> None:
    """The same models as in `families`, at sites with some days behind them."""
    by_seed = [models_without_each_family(seed, True) for seed in SEEDS]
    models = [model for each in by_seed for model in each]

    def views(name: str) -> list[Work]:
        return [record_events(sensor(workload_events(name)), "ransomware").snapshots for sensor in SENSORS]

    def audited(is_wanted: Callable[[LinuxRecording], bool]) -> list[Run]:
        return [[read_recording(one.path, "ransomware").snapshots] for one in load_recordings() if is_wanted(one)]

    benign = [views(name) for part in KEPT_OUT_PARTS for name in workload_names(part)]
    imitations = [[view] for name in workload_names("stand_ins") for view in views(name)]
    print_history(
        {
            "Ransomware of a left-out family": [
                ([[run.snapshots] for run in runs_of(family)], its_models)
                for family, *its_models in zip(FAMILIES, *by_seed, strict=True)
            ],
            "Benign work": [([*benign, *audited(lambda one: one.split == "kept")], models)],
            "Imitations, by each sensor": [([*imitations, *audited(lambda one: one.technique in DESTROYING)], models)],
        }
    )


def runs(_: Path) -> None:
    """When the shipped model alerts on each run that it was trained on, and by what margin."""
    model = shipped()

    def row(path: Path) -> tuple[object, ...]:
        run = sample_run(path)
        scores = assess(model, run.data).scores
        first = np.flatnonzero(scores >= model.manifest.thresholds.alert)[:1]
        found = (run.before[first[0]], f"{scores[first[0]]:.2f}") if len(first) else ("none", "")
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
        if one.split == "kept" or one.technique in DESTROYING
    }
    quiet = [name for name, result in found.items() if result == ("", "quiet")]
    rows = [(name, technique or "benign", said) for name, (technique, said) in found.items() if name not in quiet]
    print_table(("Recording", "Kind", "Verdict"), [(f"{len(quiet)} recordings", "benign", "quiet"), *rows])


def checkouts(_: Path) -> None:
    """Each kept-out project's files, in every order and as each sensor would log them: alerts / questions / quiet."""

    def cell(paths: list[str], image: str) -> str:
        sensors = (every_call, creates_of_watched_types, security_log)
        runs = [checkout(order(paths), image) for order in ORDERS.values()]
        found = Counter(verdict(sensor(events)) for events in runs for sensor in sensors)
        return " / ".join(str(found[level]) for level in ("alert", "question", "quiet"))

    def row(package: str) -> tuple[object, ...]:
        paths = file_list(package)
        return package, f"{len(paths):,}", *(cell(paths, image) for image in PROGRAMS)

    print_table(("Checkout", "Files", *PROGRAMS), map(row, KEPT_OUT))


@cache
def shipped() -> Model:
    return shipped_models()["ransomware"]


def verdict(events: list[Event]) -> str:
    """The most that the shipped model says of any process. The random audit is no opinion."""
    cases = Pipeline({"ransomware": shipped()}).run(Batch(events)).cases
    levels = {case.level for case in cases if isinstance(case, Case) and case.why != "audit"}
    return "alert" if "alert" in levels else "question" if "unsure" in levels else "quiet"


if __name__ == "__main__":
    run_parts(families, history, runs, work, auditd, checkouts)
