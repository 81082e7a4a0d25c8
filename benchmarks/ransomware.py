"""The `ransomware` recipe on RADAR, leaving one family out at a time, with and without the synthetic sequences."""

from benchmarks.common import print_table  # isort: skip

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import DATA
from feature_spec.event import FILE_CHANGES
from feature_spec.formats.reading import read_path
from feature_spec.process import Identity, Process
from feature_spec.spec import EVIDENCE, load_spec
from feature_spec.table import ProcessTable
from trainer.datasets.corpus import load_corpus, radar_labeller, workloads
from trainer.datasets.dataset import Dataset
from trainer.datasets.recordings import Collector, Notes
from trainer.evaluation.baselines import BASELINES
from trainer.learning.fitting import fit_many
from trainer.learning.scoring import assess
from trainer.recipe import load_recipe

FAMILIES = ("Akira", "BlackBasta", "LockBit", "Medusa", "Meow")
SEEDS = (42, 43, 44)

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


def main() -> None:
    """Print the table."""
    corpus, kept_out = load_corpus("ransomware"), Collector("ransomware")
    for name, recording in workloads("kept_out", "ransomware"):
        kept_out.add(recording, lambda process: 0, Notes(name, ""))
    busy, groups = kept_out.dataset(), corpus.notes["group"]
    otrf = sorted({group for group in groups if group.startswith("otrf")})
    held = [np.isin(groups, [family, *otrf[index :: len(FAMILIES)]]) for index, family in enumerate(FAMILIES)]
    runs = {
        family: [sample_run(path) for path in sorted((DATA / "sysmon/radar").glob(f"{family}-*"))]
        for family in FAMILIES
    }
    delays: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    flagged: dict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for seed in SEEDS:
        for name, each in detectors([corpus.take(np.flatnonzero(~rows)) for rows in held], seed).items():
            for family, rows, alerts in zip(FAMILIES, held, each, strict=True):
                for data, before, operations in runs[family]:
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


if __name__ == "__main__":
    main()
