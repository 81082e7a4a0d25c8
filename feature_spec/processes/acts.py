"""A sign counts once in a score, but a process can show it many times. Each different time is kept as an act."""

from collections import Counter

from feature_spec.event import Event
from feature_spec.process import MAX_STORED_TEXT, Act, Process
from feature_spec.sign import Sign
from feature_spec.text.kept_text import keep_command

MAX_ACTS = 64


def is_same_script(process: Process, fact: str, event: Event) -> bool:
    """Whether an earlier part of this event's script has shown the sign. From now on, one has."""
    if not event.part:
        return False
    script = event.part.rpartition(" ")[0][:MAX_STORED_TEXT]
    if (fact, script) in process.signs_in_script:
        return True
    process.signs_in_script = (*(one for one in process.signs_in_script if one[0] != fact), (fact, script))
    return False


def add_act(process: Process, sign: Sign, example: str, event: Event) -> bool:
    """False if the process has this act already."""
    is_cut = len(event.target) + len(event.detail) >= MAX_STORED_TEXT and "…" in example
    uncut = " ".join(filter(None, keep_command(event.detail))) if is_cut else ""
    act = Act(sign.fact, example, uncut, sign.citation if sign.level else None)
    if act in process.acts:
        return False
    process.acts = (*process.acts, act)
    if len(process.acts) > MAX_ACTS:
        process.acts, process.has_lost_acts = _without_one(process.acts), True
    return True


def _without_one(acts: tuple[Act, ...]) -> tuple[Act, ...]:
    """The sign with the most acts gives up its second oldest, so that a flood of one sign pushes out no other."""
    ((fact, count),) = Counter(act.fact for act in acts).most_common(1)
    place = [place for place, act in enumerate(acts) if act.fact == fact][1] if count > 2 else 0
    return acts[:place] + acts[place + 1 :]
