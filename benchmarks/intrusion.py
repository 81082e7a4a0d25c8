"""The `intrusion` recipe, leaving one lab out at a time: detection, adversarial training, and the analyst's loop."""

from benchmarks.common import DATA, print_table  # isort: skip

from collections.abc import Iterator
from functools import cache

import numpy as np

from agent.detection.model import Array, Model, lean_of
from feature_spec.formats.reading import read_path
from feature_spec.indicators import all_indicators
from trainer.datasets.corpus import load_corpus
from trainer.datasets.dataset import Dataset, row_classes
from trainer.evaluation.baselines import BASELINES
from trainer.learning.fitting import Learner, fit_many
from trainer.learning.gate import fine_tune
from trainer.learning.scoring import assess
from trainer.recipe import Recipe, load_recipe

LABS = ("otrf", "splunk", "eqllib", "radar")
SEEDS = (42, 43, 44)
ANSWERS = 25


def alerts_of(model: Model, data: Dataset) -> Array:
    """Whether the model alerts, for each row."""
    return assess(model, data).scores >= model.manifest.thresholds.alert


def tally(data: Dataset, alerts: Array) -> Array:
    """Recordings caught, attack recordings, benign processes flagged, benign processes."""
    recordings, benign = data.notes["recording"], data.labels == 0
    with_attack = {name for name in recordings if not name.startswith("radar")}
    return np.array(
        [
            len(set(recordings[alerts & ~benign])),
            len(with_attack),
            len(set(data.cases[alerts & benign])),
            len(set(data.cases[benign])),
        ]
    )


def starts_only(data: Dataset) -> Dataset:
    """A process's first snapshot is its start, which is all that many hosts log."""
    rows = np.unique(data.cases, return_index=True)[1]
    later = [name for name, one in all_indicators().items() if one.example_event().kind != "process_start"]
    return data.take(rows[data.take(rows).columns(later).sum(axis=1) == 0])


def detection(
    rest: list[Dataset], tests: list[Dataset], learners: dict[int, list[Learner]], recipe: Recipe
) -> Iterator[tuple[str, ...]]:
    """The table's rows for the ensemble, its variations and the baselines."""

    def row(name: str, counts: Array) -> tuple[str, ...]:
        caught, recordings, flagged, benign = counts
        return (
            name,
            f"{caught:.1f} of {recordings:.0f} ({caught / max(recordings, 1):.0%})",
            f"{flagged:.1f} of {benign:,.0f} ({flagged / benign:.2%})",
        )

    def mean_over_seeds(each: dict[int, list[Learner]], parts: list[Dataset]) -> Array:
        return np.mean(
            [
                [tally(test, alerts_of(one.model, test)) for one, test in zip(each[seed], parts, strict=True)]
                for seed in SEEDS
            ],
            axis=0,
        )

    by_lab = mean_over_seeds(learners, tests)
    yield row("Ensemble", by_lab.sum(axis=0))
    yield from (row(f"… on {lab}", counts) for lab, counts in zip(LABS, by_lab, strict=True))
    from_starts = mean_over_seeds(learners, list(map(starts_only, tests))).sum(axis=0)
    yield row("… from process starts alone", np.array([from_starts[0], by_lab[:, 1].sum(), *from_starts[2:]]))
    plain = {seed: fit_many(recipe, [(part.real(), seed) for part in rest]) for seed in SEEDS}
    yield row("Ensemble without synthetic rows", mean_over_seeds(plain, tests).sum(axis=0))
    scored = (
        tally(test, BASELINES["logistic_regression"].fit(part, 42)(test) >= 0.5)
        for part, test in zip(rest, tests, strict=True)
    )
    yield row("Logistic regression", sum(scored))
    for name, signs in (("strong", ["strong_signs"]), ("strong or medium", ["strong_signs", "medium_signs"])):
        yield row(f"Rule: any {name} sign", sum(tally(test, test.columns(signs).sum(axis=1) > 0) for test in tests))


def robustness(tests: list[Dataset], learners: dict[int, list[Learner]]) -> Iterator[tuple[str, ...]]:
    """The share of attack snapshots on which a policy still alerts. The two differ only in adversarial training."""
    chance = np.random.default_rng(0)
    for algorithm in ("dqn", "adversarial"):
        kept = []
        for learner, test in (
            pair for seed in SEEDS for pair in zip(learners[seed], tests, strict=True) if pair[1].labels.any()
        ):
            model, shown = learner.model, test.without_early_rows()
            layers = model.policies[[policy.algorithm for policy in model.manifest.policies].index(algorithm)]
            attacks, benign = (shown.matrix[np.flatnonzero(shown.labels == label)].toarray() for label in (1, 0))
            states = model.states(attacks)[0]
            nudges = np.eye(states.shape[1]) * 1e-3
            slope = np.sign(
                np.column_stack([lean_of(layers, states + nudge) for nudge in nudges])
                - lean_of(layers, states)[:, None]
            )
            padded = np.maximum.reduce(
                [attacks, *(benign[chance.integers(len(benign), size=len(attacks))] for _ in range(10))]
            )
            variants = (
                states,
                states - 0.05 * slope,
                states - 0.1 * slope,
                model.states(padded)[0],
                model.states(benign)[0],
            )
            kept.append([(lean_of(layers, variant) > 0).mean() for variant in variants])
        yield algorithm, *(f"{share:.1%}" for share in np.mean(kept, axis=0))


@cache
def began(recording: str) -> float:
    """The time of a recording's first event."""
    return next(batch.events[0].time for batch in read_path(DATA / "sysmon" / recording) if batch.events)


def loop(test: Dataset, learner: Learner, recipe: Recipe, halves: bool) -> Array:
    """The analyst answers on a lab's earlier recordings, and the later ones are the test.

    The earlier ones are the first half or, without `halves`, those up to the first with a false alarm.
    Alerts are answered first, then the queue, one answer for each distinct vector. Only the weights are judged here:
    in the daemon an answer also settles like processes at once.
    """
    names = sorted(set(test.notes["recording"]), key=began)
    noisy = test.notes["recording"][alerts_of(learner.model, test) & (test.labels == 0)]
    cut = len(names) // 2 if halves else 1 + min(map(names.index, noisy), default=0)
    early = np.isin(test.notes["recording"], names[: min(cut, len(names) - 1)])
    seen, later = test.take(np.flatnonzero(early)).without_early_rows(), test.take(np.flatnonzero(~early))
    seen = seen.take(np.unique(row_classes(seen.matrix), return_index=True)[1])
    scores, threshold = assess(learner.model, seen).scores, learner.model.manifest.thresholds.alert
    answered = seen.take(np.lexsort((np.abs(scores - threshold), scores < threshold))[:ANSWERS])
    decision = fine_tune(learner, recipe, answered, np.ones(len(answered), bool))
    before, after = (
        tally(later, alerts_of(one.model, later))
        for one in (learner, decision.candidate if decision.promoted else learner)
    )
    firm = np.argsort(scores)
    wrong = seen.take(np.concatenate([firm[-(ANSWERS - 10) :], firm[:10]]))
    wrong.labels = (1 - wrong.labels).astype(np.int8)
    stopped = not fine_tune(learner, recipe, wrong, np.ones(len(wrong), bool)).promoted
    return np.array([decision.promoted, before[2], after[2], before[0], after[0], stopped], dtype=float)


def main() -> None:
    """Print the three tables."""
    corpus, recipe = load_corpus("intrusion"), load_recipe("intrusion")
    rest, tests = (
        [corpus.take(np.flatnonzero((corpus.notes["group"] == lab) == inside)) for lab in LABS]
        for inside in (False, True)
    )
    learners = {seed: fit_many(recipe, [(part, seed) for part in rest]) for seed in SEEDS}
    print_table(("Detector", "Recordings caught", "Benign processes flagged"), detection(rest, tests, learners, recipe))
    columns = (
        "Policy",
        "Attacks, clean",
        "Perturbed by 0.05",
        "By 0.1",
        "With benign behaviour added",
        "Benign snapshots",
    )
    print_table(columns, robustness(tests, learners))
    sums = (
        (f"{lab}, {cut}", sum(loop(tests[index], learners[seed][index], recipe, cut == "halves") for seed in SEEDS))
        for cut in ("halves", "first false alarm")
        for index, lab in enumerate(LABS)
    )
    columns = (
        "Lab (sums over seeds)",
        "Promoted",
        "False alarms before",
        "After",
        "Recordings caught before",
        "After",
        "Wrong batches stopped",
    )
    print_table(columns, ((lab, *(f"{count:g}" for count in counts)) for lab, counts in sums))


if __name__ == "__main__":
    main()
