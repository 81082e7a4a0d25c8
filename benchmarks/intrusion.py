"""The `intrusion` recipe with no history, leaving one lab out at a time: detection, words, adversarial training."""

from benchmarks.common import print_table  # isort: skip

import random
from collections.abc import Iterator

import numpy as np

from agent.detection.model import Array, Layers, Model, margin_of
from agent.detection.terms import Familiar, word_keys
from benchmarks.history import fixed_rule
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from trainer.datasets.commands import documented, one_liners, start_of
from trainer.datasets.corpus import load_corpus
from trainer.datasets.dataset import Dataset
from trainer.datasets.sources import words_of
from trainer.learning.fitting import Learner, fit_many
from trainer.learning.scoring import assess
from trainer.recipe import Recipe, load_recipe
from trainer.site.improvement import Improver
from trainer.site.prepared import Judged, Preparer
from trainer.site.rows import Rows
from trainer.studies.baselines import BASELINES

LABS = ("otrf", "splunk", "eqllib", "radar")
SEEDS = (42, 43, 44)
# Each training row's share of an answer's weight. With more, words did more harm.
WORDS_TRUST = 0.03


def lean_of(layers: Layers, states: Array) -> Array:
    """One policy's softmax margin, from -1 (benign) to 1 (attack)."""
    return np.tanh(margin_of(layers, states) / 2)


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


def by_fixed_rule(data: Dataset) -> Array:
    """Whether the rule of release 0.2.0 alerts, for each row."""
    return np.array([fixed_rule(dict(zip(data.features, row, strict=True)), {}) for row in data.matrix.toarray()])


def starts_only(data: Dataset) -> Dataset:
    """A process's first snapshot is its start, which is all that many hosts log."""
    rows = np.unique(data.cases, return_index=True)[1]
    later = [name for name, one in all_indicators().items() if one.example_event().kind != "process_start"]
    return data.take(rows[data.take(rows).columns(later).sum(axis=1) == 0])


def detection(
    rest: list[Dataset], ruled: list[Dataset], learners: dict[int, list[Learner]], recipe: Recipe
) -> Iterator[tuple[str, ...]]:
    """The table's rows for the ensemble, its variations and the baselines. `ruled` has the rows with rules too."""
    tests = [part.without_rules() for part in ruled]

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
    yield row("… with SigmaHQ's rules", mean_over_seeds(learners, ruled).sum(axis=0))
    for name, more_benign in (
        ("… with words", None),
        ("… with words, and published commands as benign", benign_commands(learners[SEEDS[0]][0].model)),
    ):
        counts = (
            tally(test, alerts_with_words(learner.model, part, test, more_benign))
            for seed in SEEDS
            for learner, part, test in zip(learners[seed], rest, tests, strict=True)
        )
        yield row(name, sum(counts) / len(SEEDS))
    plain = {seed: fit_many(recipe, [(part.real(), seed) for part in rest]) for seed in SEEDS}
    yield row("Ensemble without synthetic rows", mean_over_seeds(plain, tests).sum(axis=0))
    scored = (
        tally(test, BASELINES["logistic_regression"].fit(part.as_recorded().without_rules(), 42)(test) >= 0.5)
        for part, test in zip(rest, tests, strict=True)
    )
    yield row("Logistic regression", sum(scored))
    yield row("Fixed rule", sum(tally(test, by_fixed_rule(test)) for test in tests))
    yield row("… with SigmaHQ's rules", sum(tally(test, by_fixed_rule(test)) for test in ruled))
    for name, signs in (("strong", ["strong_signs"]), ("strong or medium", ["strong_signs", "medium_signs"])):
        yield row(f"Rule: any {name} sign", sum(tally(test, test.columns(signs).sum(axis=1) > 0) for test in tests))
    for name, levels in (("high", ["critical", "high"]), ("medium", ["critical", "high", "medium"])):
        matched = [test.columns([f"{level}_rules" for level in levels]).sum(axis=1) > 0 for test in ruled]
        yield row(f"Rule: any of SigmaHQ's from {name} up", sum(map(tally, ruled, matched)))


def robustness(tests: list[Dataset], learners: dict[int, list[Learner]]) -> Iterator[tuple[str, ...]]:
    """The share of strong signs on which a policy still alerts. The two differ only in adversarial training."""
    chance = np.random.default_rng(0)
    for algorithm in ("dqn", "adversarial"):
        kept = []
        for learner, test in (
            pair for seed in SEEDS for pair in zip(learners[seed], tests, strict=True) if pair[1].labels.any()
        ):
            model, shown = learner.model, test.without_early_rows()
            layers = model.policies[[policy.algorithm for policy in model.manifest.policies].index(algorithm)]
            attacks, benign = (shown.matrix[np.flatnonzero(shown.labels == label)].toarray() for label in (1, 0))
            attacks = attacks[attacks[:, shown.features.index("strong_signs")] > 0]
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


def rows_with_words(data: Dataset) -> Rows:
    """The dataset's vectors, each with the words of its source."""
    return Rows(data.matrix.toarray(), [words_of(source) for source in data.notes["source"]])


def benign_commands(model: Model) -> Rows:
    """tldr's examples and NL2Bash's one-liners, as process starts."""
    chance, spec = random.Random(0), load_spec("intrusion")
    commands = [(one, "windows") for one in documented("windows")] + [(one, "linux") for one in one_liners()]
    commands += [(one, chance.choice(["windows", "linux"])) for one in documented("common") + documented("linux")]
    starts = [start_of(*command, number, number, chance) for number, command in enumerate(commands)]
    snapshots = ProcessTable([spec.name]).observe(starts)
    matrix = model.matrix(spec.features(one.facts) for one in snapshots)
    return Rows(matrix, [word_keys(spec.words(one)) for one in snapshots])


def alerts_with_words(model: Model, training: Dataset, test: Dataset, more_benign: Rows | None) -> Array:
    """The alerts if the model also learnt word weights from its training labs, as a site's model does from answers."""
    real = training.as_recorded().without_rules().real().without_early_rows()
    rows = rows_with_words(real)
    distinct = np.array(
        list({(one, label): row for row, (one, label) in enumerate(zip(rows.words, real.labels, strict=True))}.values())
    )
    rows, labels = rows.take(distinct), real.labels[distinct]
    if more_benign:
        rows = Rows(np.vstack([rows.matrix, more_benign.matrix]), rows.words + more_benign.words)
        labels = np.concatenate([labels, np.zeros(len(more_benign))])
    preparer = Preparer(model, rows, Familiar(np.zeros(0, np.int64), np.zeros(0)), np.zeros(0, np.int64))
    improver = Improver(model, preparer.prepare(rows, of_site=False), labels, np.zeros(len(rows), bool))
    (taught,) = improver.improve([np.full(len(rows), WORDS_TRUST)], answers=len(rows))
    scores = Judged(model, preparer.prepare(rows_with_words(test), of_site=False), taught).scores()
    return scores >= model.manifest.thresholds.alert


def main() -> None:
    """Print the two tables."""
    corpus, recipe = load_corpus("intrusion"), load_recipe("intrusion")
    rest, recorded = [corpus.without_groups([lab]) for lab in LABS], corpus.as_recorded()
    ruled = [recorded.take(np.flatnonzero(recorded.notes["group"] == lab)) for lab in LABS]
    tests = [part.without_rules() for part in ruled]
    learners = {seed: fit_many(recipe, [(part, seed) for part in rest]) for seed in SEEDS}
    print_table(("Detector", "Recordings caught", "Benign processes flagged"), detection(rest, ruled, learners, recipe))
    columns = (
        "Policy",
        "Attacks, clean",
        "Perturbed by 0.05",
        "By 0.1",
        "With benign features added",
        "Benign snapshots",
    )
    print_table(columns, robustness(tests, learners))


if __name__ == "__main__":
    main()
