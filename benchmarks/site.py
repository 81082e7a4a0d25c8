"""What a hundred answers buy at a site, through the installed commands. Name some sites, or none for all.

The protocol, for each site and seed:

- On each of four days the day's events are replayed, the analyst gives 25 answers, and `finetune` runs. Ten answers
  are on findings, and the rest on the top of the queue.
- The weights alone are then judged on the later events. Each distinct command counts once, and none counts that was
  answered in any of the trials here.
- Random questions: the same number of answers, on commands drawn at random.
- Logistic regression gets our answers and terms, and the best threshold that has no more false alarms than we have.
- Slips: the four days again, with one answer in twenty wrong.
- Two wrong batches take the place of the fourth day's answers, each on a copy. One dismisses up to 15 true findings and
  calls 10 benign commands malicious. The other is that day's work with every answer reversed.

Settings were tuned on seeds from 100 up. Installed software got weights of its own with `windows-quiet` in view.
Nothing was tuned on `kept-lab`.
"""

from benchmarks.common import print_table  # isort: skip

import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec
import numpy as np

from agent.models.files import SHIPPED
from agent.models.gate.costs import MISS_COST
from benchmarks.site_analyst import ANSWERS_A_DAY, Analyst, name_in_finding, run
from benchmarks.site_baseline import regression_scores
from benchmarks.site_data import DAYS, SITES, Name, Site, Truth

SEEDS = (1, 2, 3, 4, 5)
SLIP_EVERY = 20


def starting_model(lab: str | None, scratch: Path) -> Path:
    """The shipped model, or its recipe trained without one lab."""
    if lab is None:
        return SHIPPED / "intrusion"
    from trainer.cli.fitting import fit_and_save
    from trainer.datasets.corpus import load_corpus
    from trainer.recipe import load_recipe

    corpus = load_corpus("intrusion")
    fit_and_save(load_recipe("intrusion"), corpus.without_groups([lab]), 42, scratch / lab)
    return scratch / lab


class Trial:
    """One site and seed."""

    def __init__(self, site: Site, seed: int, base: Path, folder: Path) -> None:
        self._site, self._seed, self._base, self._folder = site, seed, base, folder
        self._truths = {name: truth for day in range(DAYS) for name, truth in site.truths(day).items()}
        self.counts: Counter[str] = Counter()
        for period in range(DAYS + 1):
            (folder / f"{period}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(site.events(period)))

    def _analyst(self, name: str) -> Analyst:
        analyst = Analyst(self._folder / name, self._truths, random.Random(self._seed))
        if not self._base.is_relative_to(SHIPPED):
            analyst.vedette("models", "install", self._base, "--force")
        return analyst

    def _replay(self, analyst: Analyst, day: int) -> None:
        analyst.vedette("replay", self._folder / f"{day}.jsonl", "--json")

    def four_days(self, name: str, slips: bool = False, wrong_batches: bool = False) -> Analyst:
        """Answer our own questions, and count the batches that are promoted."""
        analyst = self._analyst(name)
        for day in range(DAYS):
            self._replay(analyst, day)
            if wrong_batches and day == DAYS - 1:
                self._wrong_batches(analyst)
            items, given = analyst.days_work(), len(analyst.answered) + self._seed
            analyst.answer(items, {place for place in range(len(items)) if slips and (given + place) % SLIP_EVERY == 0})
            self.counts[f"{name} batches"] += 1
            result = analyst.finetune()
            waiting = sum(" since the model would learn how" in label["why"] for label in result["labels"])
            self.counts[f"{name} promoted"] += result["decision"] == "promoted"
            self.counts[f"{name} whole"] += result["decision"] == "promoted" and not waiting
        self.counts[f"{name} waiting"] += waiting
        self.counts[f"{name} answers"] += len(analyst.answered)
        return analyst

    def random_questions(self) -> Analyst:
        """They do not depend on the model, and a model is rebuilt from all the labels, so one fine-tuning serves."""
        analyst = self._analyst("random")
        for day in range(DAYS):
            self._replay(analyst, day)
            analyst.answer(analyst.processes()[:ANSWERS_A_DAY])
        analyst.finetune()
        return analyst

    def _wrong_batches(self, honest: Analyst) -> None:
        """Count the batches that are stopped."""
        for name in ("firm", "reversed"):
            analyst = honest.copy(self._folder / name)
            if name == "firm":
                attacks = [item for item in analyst.findings() if item[1].is_attack][:15]
                items = attacks + [item for item in analyst.processes() if not item[1].is_attack][:10]
            else:
                items = analyst.days_work()
            analyst.answer(items, range(len(items)))
            result = analyst.finetune()
            # A model of the earlier labels may be promoted though the batch is refused.
            is_refused = any("its batch was refused" in label["why"] for label in result["labels"][-len(items) :])
            self.counts[f"{name} stopped"] += is_refused or result["decision"] != "promoted"

    def alerted(self, model: Path | None) -> set[Name]:
        """The later processes that a model alerts on."""
        findings = run("replay", self._folder / f"{DAYS}.jsonl", "--json", "--model", model or self._base)
        return {name_in_finding(one) for one in findings if "intrusion" in one["finding_info"]["types"]}

    def measure(self) -> Counter[str]:
        """Run the whole protocol."""
        analysts = {"own": self.four_days("own", wrong_batches=True), "slips": self.four_days("slips", slips=True)}
        analysts["random"] = self.random_questions()
        answered = set().union(*(analyst.answered for analyst in analysts.values()))
        judged = {name: truth for name, truth in self._site.truths(DAYS).items() if truth.command not in answered}
        self._count("all", set(judged.values()))
        for name, model in ({"before": None} | {name: one.running_model() for name, one in analysts.items()}).items():
            self._count(name, {judged[process] for process in self.alerted(model) & judged.keys()})
        scores = regression_scores(analysts["own"].state, self._base, self._site.events(DAYS))
        highest: dict[Truth, float] = {}
        for process, truth in judged.items():
            highest[truth] = max(highest.get(truth, -np.inf), scores[process])
        benign = sorted((score for truth, score in highest.items() if not truth.is_attack), reverse=True)
        limit = [*benign, -np.inf][self.counts["own benign"]]
        self._count("regression", {truth for truth, score in highest.items() if score > limit})
        return self.counts

    def _count(self, name: str, truths: set[Truth]) -> None:
        for truth in truths:
            kind = "attacks" if truth.is_attack else "benign"
            self.counts[f"{name} {kind}"] += 1
            self.counts[f"{name} known {kind}"] += not truth.new_source


def _measure(job: tuple[Site, int, Path]) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        counts = Trial(*job, Path(folder)).measure()
    print(f"seed {job[1]}: {dict(counts)}", file=sys.stderr, flush=True)
    return counts


def print_results(results: dict[str, Counter[str]]) -> None:
    """Sums over the seeds."""

    def pair(counts: Counter[str], name: str) -> str:
        return f"{counts[f'{name} attacks']:,} / {counts[f'{name} benign']:,}"

    def gain(counts: Counter[str], name: str) -> int:
        caught, flagged = (counts[f"{name} {kind}"] - counts[f"before {kind}"] for kind in ("attacks", "benign"))
        return MISS_COST * caught - flagged

    arms = {"all": "Later commands", "before": "Before", "own": "After", "slips": "With slips"}
    arms |= {
        "regression": "Regression",
        "random": "Random questions",
        "before known": "Known pages: before",
        "own known": "After",
    }
    rows = ((site, *(pair(counts, name) for name in arms)) for site, counts in results.items())
    print_table(("Attacks / benign", *arms.values()), rows)
    rows = (
        (
            site,
            *(gain(counts, name) for name in ("own", "random")),
            *(f"{counts[f'{name} promoted']} of {counts[f'{name} batches']}" for name in ("own", "slips")),
            counts["own whole"],
            f"{counts['own waiting']} of {counts['own answers']}",
            *(f"{counts[f'{name} stopped']} of {counts['own batches'] // DAYS}" for name in ("firm", "reversed")),
        )
        for site, counts in results.items()
    )
    columns = ("Site", "Cost saved", "By random questions", "Promoted", "With slips", "With no label waiting")
    print_table((*columns, "Waiting at the end", "Wrong batches stopped", "Reversed"), rows)


def main() -> None:
    """Measure the sites that are named, or all."""
    if unknown := set(sys.argv[1:]) - SITES.keys():
        raise SystemExit(f"there is no site {', '.join(unknown)}; there are {', '.join(SITES)}")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        pending = {}
        for name in sys.argv[1:] or SITES:
            build, lab = SITES[name]
            base = starting_model(lab, Path(scratch))
            pending[name] = pool.map(_measure, [(build(random.Random(seed)), seed, base) for seed in SEEDS])
        print_results({name: sum(counts, Counter()) for name, counts in pending.items()})


if __name__ == "__main__":
    main()
