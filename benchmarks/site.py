"""What a hundred answers buy at a site, through the installed commands. Name some sites, or none for all.

The protocol, for each site and seed:

- A quiet site first has a month without attacks, which is its history.
- On each of four days the day's events are replayed, the analyst gives 25 answers, and `finetune` runs. Ten answers
  are on findings, and the rest on the top of the queue.
- The model alone is then judged on the later events, at a copy of the site that has the history and no answers. Each
  distinct command counts once, and none counts that was answered in any of the trials here.
- The later events also hold 500 published harmless commands, each started as one of the answered days' attacks was.
  They are counted apart, and none of them is among the harmless commands that fine-tuning learns from or is tried on.
- Logistic regression gets our answers, sample and terms: see `site_baseline.py`. We are no worse than it if our errors
  cost no more, with a miss at four false alarms. Its oracle has the best threshold with our number of false alarms.
- Two wrong batches take the place of the fourth day's answers, each on a copy. One dismisses up to 15 true findings and
  calls 10 benign commands malicious. The other is that day's work with every answer reversed.
- `--others` adds two analysts, and doubles the time. One gets one answer in twenty wrong. The other answers as many
  commands, drawn at random.

Settings were tuned on seeds from 100 up. Installed software got weights of its own with `windows-quiet` in view.
No setting was tuned on `kept-lab`, but the head start of the base model's alerts was added with it in view.
"""

from benchmarks.common import print_table  # isort: skip

import random
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path

import msgspec
import numpy as np

from agent.models.files import SHIPPED
from agent.models.gate.costs import MISS_COST
from benchmarks.site_analyst import ANSWERS_A_DAY, Analyst, name_in_finding, run
from benchmarks.site_baseline import regression_scores
from benchmarks.site_data import DAYS, SITES, Name, Site, Truth, add_wrapped
from feature_spec.history.history import History
from feature_spec.process import Snapshot
from feature_spec.table import ProcessTable

SEEDS = (1, 2, 3, 4, 5)
SLIP_EVERY = 20
_KINDS = ("attacks", "benign", "wrapped")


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
        for period, events in [("month", site.month), *enumerate(map(site.events, range(DAYS + 1)))]:
            (folder / f"{period}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))
        self._first = Analyst(folder / "first", self._truths, random.Random(seed))
        self._first.state.mkdir()
        if not base.is_relative_to(SHIPPED):
            self._first.vedette("models", "install", base, "--force")
        if site.month:
            self._replay(self._first, "month")
        # The site after its four days, had nobody answered.
        self._unanswered = self._analyst("unanswered").state
        run("replay", *(folder / f"{day}.jsonl" for day in range(DAYS)), "--json", "--state", self._unanswered)

    def _analyst(self, name: str) -> Analyst:
        state = shutil.copytree(self._first.state, self._folder / name)
        return Analyst(state, self._truths, random.Random(self._seed))

    def _replay(self, analyst: Analyst, day: int | str) -> None:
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
        with tempfile.TemporaryDirectory() as scratch:
            state = shutil.copytree(self._unanswered, Path(scratch, "state"))
            later = self._folder / f"{DAYS}.jsonl"
            findings = run("replay", later, "--json", "--model", model or self._base, "--state", state)
        return {name_in_finding(one) for one in findings if "intrusion" in one["finding_info"]["types"]}

    def measure(self, with_others: bool) -> Counter[str]:
        """Run the whole protocol."""
        analysts = {"own": self.four_days("own", wrong_batches=True)}
        if with_others:
            analysts |= {"slips": self.four_days("slips", slips=True), "random": self.random_questions()}
        answered = set().union(*(analyst.answered for analyst in analysts.values()))
        judged = {name: truth for name, truth in self._site.truths(DAYS).items() if truth.command not in answered}
        self._count("all", set(judged.values()))
        for name, model in ({"before": None} | {name: one.running_model() for name, one in analysts.items()}).items():
            self._count(name, {judged[process] for process in self.alerted(model) & judged.keys()})
        scores, honest = regression_scores(analysts["own"].state, self._base, later_snapshots(self._site))
        highest: dict[Truth, float] = {}
        for process, truth in judged.items():
            highest[truth] = max(highest.get(truth, -np.inf), scores[process])
        benign = sorted((score for truth, score in highest.items() if not truth.is_attack), reverse=True)
        oracle = [*benign, -np.inf][self.counts["own benign"] + self.counts["own wrapped"]]
        for name, limit in (("regression", honest), ("oracle", oracle)):
            self._count(name, {truth for truth, score in highest.items() if score > limit})
        return self.counts

    def _count(self, name: str, truths: set[Truth]) -> None:
        for truth in truths:
            kind = "attacks" if truth.is_attack else "wrapped" if truth.is_wrapped else "benign"
            self.counts[f"{name} {kind}"] += 1
            self.counts[f"{name} known {kind}"] += not truth.new_source


def later_snapshots(site: Site) -> list[Snapshot]:
    """With what the site's history says of each."""
    table, history = ProcessTable(["intrusion"]), History()
    for events in (site.month, *map(site.events, range(DAYS + 1))):
        history.take(snapshots := table.observe(events), table.take_logged())
    return snapshots


def _measure(with_others: bool, job: tuple[Site, int, Path]) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        counts = Trial(*job, Path(folder)).measure(with_others)
    print(f"seed {job[1]}: {dict(counts)}", file=sys.stderr, flush=True)
    return counts


def print_results(results: dict[str, Counter[str]], with_others: bool) -> None:
    """Sums over the seeds."""

    def cell(counts: Counter[str], name: str) -> str:
        return " / ".join(f"{counts[f'{name} {kind}']:,}" for kind in _KINDS)

    def gain(counts: Counter[str], name: str) -> int:
        caught, *flagged = (counts[f"{name} {kind}"] - counts[f"before {kind}"] for kind in _KINDS)
        return MISS_COST * caught - sum(flagged)

    learners = {"own": "After", "regression": "Regression"}
    learners |= {"slips": "With slips", "random": "Random questions"} if with_others else {}
    arms = {"all": "Later commands", "before": "Before", **learners, "oracle": "Regression's oracle"}
    arms |= {"before known": "Known pages: before", "own known": "After"}
    rows = ((site, *(cell(counts, name) for name in arms)) for site, counts in results.items())
    print_table(("Attacks / benign / wrapped", *arms.values()), rows)
    rows = ((site, *(gain(counts, name) for name in learners)) for site, counts in results.items())
    print_table(("Cost saved", *learners.values()), rows)
    rows = (
        (
            site,
            *(f"{counts[f'{name} promoted']} of {counts[f'{name} batches']}" for name in ("own", "slips")),
            counts["own whole"],
            f"{counts['own waiting']} of {counts['own answers']}",
            *(f"{counts[f'{name} stopped']} of {counts['own batches'] // DAYS}" for name in ("firm", "reversed")),
        )
        for site, counts in results.items()
    )
    columns = ("Site", "Promoted", "With slips", "With no label waiting", "Waiting at the end")
    print_table((*columns, "Wrong batches stopped", "Reversed"), rows)


def main() -> None:
    """Measure the sites that are named, or all."""
    names, with_others = [one for one in sys.argv[1:] if one != "--others"], "--others" in sys.argv
    if unknown := set(names) - SITES.keys():
        raise SystemExit(f"there is no site {', '.join(unknown)}; there are {', '.join(SITES)}")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        pending = {}
        for name in names or SITES:
            build, lab = SITES[name]
            base = starting_model(lab, Path(scratch))
            sites = (add_wrapped(build(chance), chance) for chance in map(random.Random, SEEDS))
            pending[name] = pool.map(partial(_measure, with_others), zip(sites, SEEDS, repeat(base)))
        print_results({name: sum(counts, Counter()) for name, counts in pending.items()}, with_others)


if __name__ == "__main__":
    main()
