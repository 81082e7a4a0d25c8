"""SA-DRL's Friedman and Wilcoxon tests. An observation is one configuration and seed, averaged over its folds."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from scipy import stats

from trainer.studies.sweep import Result


@dataclass
class Significance:
    """The result of one statistical test."""

    test: str
    question: str
    pairs: int
    difference: float | None
    p_value: float


def _means(results: list[Result], metric: str) -> dict[tuple[str, str, float, int], float]:
    cells = defaultdict(list)
    for result in results:
        if result.discount is not None:
            cells[result.model, result.reward, result.discount, result.seed].append(result.test[metric])
    return {key: fmean(values) for key, values in sorted(cells.items())}


def _wilcoxon(question: str, first: list[float], second: list[float], alternative: str = "two-sided") -> Significance:
    p_value = 1.0 if first == second else float(stats.wilcoxon(first, second, alternative=alternative).pvalue)
    return Significance("Wilcoxon", question, len(first), fmean(first) - fmean(second), p_value)


def run_tests(results: list[Result]) -> list[Significance]:
    """Each of the paper's tests that the study's design allows."""
    f1, misses = _means(results, "f1"), _means(results, "fnr")
    models = list(dict.fromkeys(result.model for result in results if result.reward))
    by_model = {model: [value for key, value in f1.items() if key[0] == model] for model in models}
    tests = []
    if len(models) >= 3:
        differ = any(values != by_model[models[0]] for values in by_model.values())
        p_value = float(stats.friedmanchisquare(*by_model.values()).pvalue) if differ else 1.0
        tests.append(Significance("Friedman", "The algorithms differ in F1", len(by_model[models[0]]), None, p_value))
    for one, other in combinations(models, 2):
        tests.append(_wilcoxon(f"{one.upper()} and {other.upper()} differ in F1", by_model[one], by_model[other]))
    if {"R1", "R2"} <= {key[1] for key in misses}:
        for name, among in [*((model.upper(), [model]) for model in models), ("all", models)]:
            r1, r2 = (
                [value for key, value in misses.items() if key[0] in among and key[1] == reward]
                for reward in ("R1", "R2")
            )
            tests.append(_wilcoxon(f"R2 misses less than R1 ({name})", r2, r1, "less"))
    discounts = sorted({key[2] for key in misses})
    if len(discounts) > 1:
        low, high = (
            [value for key, value in misses.items() if key[2] == discount] for discount in (discounts[0], discounts[-1])
        )
        tests.append(_wilcoxon(f"Discount {discounts[0]} misses less than {discounts[-1]}", low, high, "less"))
    return tests
