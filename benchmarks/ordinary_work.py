"""Noise on people's work before any answer is given, and Linux techniques, on data that no model was trained on.

The Linux recordings are real auditd logs of model-written scenarios. The techniques are harmless stand-ins, written
without sight of the indicators. They and the published commands were at hand when indicators were added later.
"""

from benchmarks.common import print_table  # isort: skip

import random
from collections import Counter
from collections.abc import Callable, Iterator

from agent.detection.case import Case
from agent.detection.model import Model
from agent.detection.pipeline import Pipeline
from agent.models.files import shipped_models
from benchmarks.history import fixed_rule
from feature_spec.event import Event
from feature_spec.reading.batch import Batch
from feature_spec.spec import load_spec
from trainer.datasets.commands import documented, is_trained_on, one_liners, start_of
from trainer.datasets.corpus import load_corpus
from trainer.learning.fitting import fit_many
from trainer.recipe import load_recipe
from trainer.recordings.linux.index import load_recordings
from trainer.recordings.reading import events_in

SEEDS = (42, 43, 44)

# Says of a case whether it is an "alert", "unsure" or "quiet".
Detector = Callable[[Case], str]


def ensemble(case: Case) -> str:
    """The models' own level. An audit is drawn by lot, so it is no doubt of theirs."""
    return "quiet" if case.why == "audit" else case.level


def any_sign(case: Case) -> str:
    """The baseline: a strong or a dual-use sign alerts, whoever shows it."""
    features = load_spec(case.snapshot.spec).features(case.snapshot.facts)
    if case.detector != "intrusion":
        return ensemble(case)
    return "alert" if features.keys() & {"strong_signs", "medium_signs"} else "quiet"


def fixed(case: Case) -> str:
    """The other baseline: the rule of release 0.2.0."""
    features = load_spec(case.snapshot.spec).features(case.snapshot.facts)
    return ensemble(case) if case.detector != "intrusion" else "alert" if fixed_rule(features, {}) else "quiet"


def cases_of(events: list[Event], models: dict[str, Model]) -> list[Case]:
    """Every judgement of every process."""
    pipeline = Pipeline(models)
    pipeline.judge.wanted = lambda snapshot, detector: True
    return [case for case in pipeline.run(Batch(events)).cases if isinstance(case, Case)]


def levels(cases: list[Case], detector: Detector) -> Counter[str]:
    """How many processes there are, and how many reach each level at most."""
    by_level = {
        level: {one.snapshot.who.id for one in cases if detector(one) == level} for level in ("alert", "unsure")
    }
    processes = len({one.snapshot.who.id for one in cases})
    return Counter(all=processes, alert=len(by_level["alert"]), unsure=len(by_level["unsure"] - by_level["alert"]))


def benign_work() -> Iterator[tuple[str, list[list[Event]]]]:
    """Each kind of work, as one or more logs."""
    chance = random.Random(0)
    yield "Linux work under auditd", [events_in(one.path) for one in load_recordings("kept")]
    for name, commands, system in (
        ("NL2Bash's one-liners", one_liners(), "linux"),
        ("tldr's Linux and common examples", documented("linux") + documented("common"), "linux"),
        ("tldr's Windows examples", documented("windows"), "windows"),
    ):
        starts = [start_of(one, system, number, number, chance) for number, one in enumerate(commands)]
        yield name, [[start for start, one in zip(starts, commands, strict=True) if not is_trained_on(one)]]


def noise(each_seed: list[dict[str, Model]]) -> Iterator[tuple[str, ...]]:
    """A row for each kind of work, with means over the seeds."""
    for name, logs in benign_work():
        judged = [cases_of(events, models) for models in each_seed for events in logs]
        ours, *rules = (sum((levels(cases, one) for cases in judged), Counter()) for one in (ensemble, fixed, any_sign))
        counts = (ours["alert"], ours["unsure"], *(rule["alert"] for rule in rules))
        shares = (f"{count / len(each_seed):.1f} ({count / ours['all']:.2%})" for count in counts)
        yield name, f"{ours['all'] // len(each_seed):,}", *shares


def techniques(each_seed: list[dict[str, Model]]) -> Iterator[tuple[str, ...]]:
    """A row for each tactic. A technique counts at the highest level that one of its own processes reaches."""
    counts: dict[str, Counter[str]] = {}
    for recording in load_recordings("attack_final"):
        events = events_in(recording.path)
        for models in each_seed:
            own = [case for case in cases_of(events, models) if case.snapshot.who.pid in recording.pids]
            ours = levels(own, ensemble)
            found = Counter(all=1, alert=ours["alert"] > 0, rule=levels(own, any_sign)["alert"] > 0)
            found["fixed"] = levels(own, fixed)["alert"] > 0
            found["unsure"] = not ours["alert"] and ours["unsure"] > 0
            counts.setdefault(recording.kind, Counter()).update(found)
    for tactic, found in (*sorted(counts.items()), ("All", sum(counts.values(), Counter()))):
        yield tactic, *(f"{found[name] / len(each_seed):.3g}" for name in ("all", "alert", "unsure", "fixed", "rule"))


def main() -> None:
    """Print the two tables."""
    corpus = load_corpus("intrusion")
    learners = fit_many(load_recipe("intrusion"), [(corpus, seed) for seed in SEEDS])
    each_seed = [shipped_models() | {"intrusion": learner.model} for learner in learners]
    rules = ("Fixed rule", "Rule: any dual-use sign")
    print_table(("Benign work", "Processes", "Findings", "Questions", *rules), noise(each_seed))
    print_table(("Tactic", "Techniques", "Alert", "Only a question", *rules), techniques(each_seed))


if __name__ == "__main__":
    main()
