"""The `history` part of the ransomware benchmark: work that no model was trained on, placed at sites with a past."""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from agent.detection.decision import Level
from agent.detection.model import Model
from agent.detection.scorer import Facts, Scorer
from benchmarks.common import print_table
from feature_spec.extractors.history import seen_in, without_history
from feature_spec.history.habits import is_loose
from feature_spec.process import Snapshot
from feature_spec.spec import EVIDENCE, load_spec
from trainer.datasets.ransomware_sites import INTERPRETER, LOOSE_PROGRAM, Past, Work, placed

DAYS = (0, 7, 30, 90)
PASTS: dict[str, Callable[[int], Past]] = {
    "first time": lambda days: Past(days),
    "every night": lambda days: Past(days, nights=days),
    "by a usual interpreter": lambda days: Past(days, program_days=days, image=INTERPRETER),
    "by a new, downloaded program": lambda days: Past(days, image=LOOSE_PROGRAM),
}
_OVERWRITING = ("documents_written_over", "documents_renamed_unseen", "bare_copies")
_MANY, _A_MONTH = 16, 30

# One run of some work, as each of some sensors logged it. It is judged by the worst.
Run = Sequence[Work]
# Some runs, with the models that were not trained on them.
Trial = tuple[Sequence[Run], Sequence[Model]]


def plain_rule(snapshot: Snapshot) -> Level:
    """What is wanted of the history, written out with one threshold for each count."""
    facts, seen = snapshot.facts, seen_in(snapshot.facts)
    is_doubtful = any(facts.get(name, 0) >= _MANY for name in _OVERWRITING)
    is_stranger = seen.days >= _A_MONTH and not seen.program_days and is_loose(snapshot.who.image)
    if _has_evidence(without_history(facts)) or (is_doubtful and is_stranger):
        return "alert"
    return "unsure" if (is_doubtful or facts.get("bare_note_folders", 0) >= _MANY) and not seen.is_usual else "quiet"


def print_history(sets: Mapping[str, Sequence[Trial]]) -> None:
    """Alerts / questions, as the mean over the models, with the plain rule's in brackets."""
    snapshots = Counter[str]()
    rows = (
        (
            f"{name} ({sum(len(runs) for runs, _ in trials)})",
            how,
            *(_cell(trials, past(days), snapshots) for days in DAYS),
        )
        for name, trials in sets.items()
        for how, past in PASTS.items()
    )
    print_table(("Work", "Done", *(f"After {days} days" for days in DAYS)), rows)
    print_table(("Judgements of distinct snapshots", "Count"), snapshots.items())


def _cell(trials: Sequence[Trial], past: Past, snapshots: Counter[str]) -> str:
    ensemble, rule = dict.fromkeys(("alert", "unsure", "quiet"), 0.0), Counter[str]()
    for runs, models in trials:
        scorers = list(map(Scorer, models))
        for run in runs:
            at_site = (one for work in run for one in placed(work, past, random.Random(0)))
            distinct: dict[Facts, Snapshot] = {tuple(one.facts.items()): one for one in at_site}
            rule[_worst(list(map(plain_rule, distinct.values())))] += 1
            evidence = [_has_evidence(one.facts) for one in distinct.values()]
            for scorer in scorers:
                levels = [one.level for one in scorer.opinions([(facts, ()) for facts in distinct])]
                ensemble[_worst(levels)] += 1 / len(scorers)
                snapshots["with evidence"] += sum(evidence)
                snapshots["with evidence, and no alert"] += sum(
                    has and level != "alert" for has, level in zip(evidence, levels, strict=True)
                )
    return f"{round(ensemble['alert'], 1):g} / {round(ensemble['unsure'], 1):g} ({rule['alert']} / {rule['unsure']})"


def _has_evidence(facts: Mapping[str, float]) -> bool:
    return EVIDENCE in load_spec("ransomware").features(facts)


def _worst(levels: list[Level]) -> Level:
    return "alert" if "alert" in levels else "unsure" if "unsure" in levels else "quiet"
