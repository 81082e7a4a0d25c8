"""A case in plain words."""

import sys
from collections.abc import Collection

from agent.detection.case import Case
from agent.presentation import counted
from feature_spec.event import FROM, STAND_IN, base_name, stand_in_name
from feature_spec.extractors.history import HISTORY, seen_in
from feature_spec.process import Identity
from feature_spec.sign import ALWAYS_ALERT, SIGN_WORD, STRONG_SIGN_WORD, Sign
from feature_spec.spec import load_spec

NO_SIGN = "showed no known sign of attack"

_LONGEST_NAME = 48
_SMALL_PUSH = 0.02
_WORDS_NAMED = _MAIN_REASONS = 4
# Reasons of a lower order are given first. An imported sign follows ours of the same weight, whose words say more.
_ORDER_OF_GRADE = {"strong": 0, "medium": 1, "weak": 2, "context": 3}
_ORDER_OF_LEVEL = {"critical": 0.25, "high": 0.5, "medium": 1.5, "low": 2.5, "informational": 3.5}


def program(who: Identity) -> str:
    """The shortest name that a person would know a process by."""
    if who.uid.startswith(STAND_IN):
        _, is_source, source = stand_in_name(who.uid).rpartition(FROM)
        nobody = (f"somebody at {source}" if source else "somebody") if is_source else "an unnamed account"
        return f"the account {who.user}" if who.user else nobody
    return base_name(who.image) or (f"process {who.pid}" if who.pid is not None else "an unnamed process")


def describe(case: Case, fact: str) -> str:
    """One of a case's facts or words in plain words."""
    return history_reason(case) if fact == HISTORY else load_spec(case.snapshot.spec).explain(case.snapshot, fact)


def history_reason(case: Case) -> str:
    """What the site's history says of it. Nothing, if there is none."""
    seen = seen_in(case.snapshot.facts)
    if not seen.days:
        return ""
    is_unexcused = case.why in ("score", "rule", "label") or (case.has_strong_sign and case.why != "rare")
    return seen.in_words() + (", which does not excuse it" if seen.act_days and is_unexcused else "")


def reasons(case: Case, most: int = 5) -> list[str]:
    """Up to `most` things that it did, and then what the site's history says."""
    done, history = own_reasons(case, most), history_reason(case)
    return [*(done or [NO_SIGN]), history] if history else done


def main_reasons(case: Case, told_apart: Collection[str] = ()) -> list[str]:
    """For a line of a report: the first things that it did, how many more there are, and what the history says."""
    done = [one for one in own_reasons(case, sys.maxsize) if one not in told_apart] or [NO_SIGN]
    more = f"and {counted(len(done) - _MAIN_REASONS, 'lesser reason')}" if done[_MAIN_REASONS:] else ""
    lost = "it did more than Vedette keeps of one process" if case.snapshot.has_lost_acts else ""
    return list(filter(None, (*done[:_MAIN_REASONS], more, lost, history_reason(case))))


def own_reasons(case: Case, most: int) -> list[str]:
    """What it did that counts against it: evidence in itself first, each kind by how far it pushed the score."""
    spec, evidence = load_spec(case.snapshot.spec), set(case.evidence)
    signs = {fact: spec.sign_in(case.snapshot, fact) for fact in case.snapshot.facts}
    pushes = (pair for pair in case.pushes if pair[0] != HISTORY)
    facts = [fact for fact, push in pushes if push > _SMALL_PUSH or (fact in evidence and signs[fact])]
    if not facts:
        # A score near the threshold can rest on many small pushes, or on measures that are not yet evidence.
        facts = [fact for fact, sign in signs.items() if fact in evidence or (sign and sign.is_measure)]
    facts.sort(key=lambda fact: _order(signs.get(fact)))
    own = [describe(case, fact) for fact in facts if fact in evidence]
    context = [describe(case, fact) for fact in facts if fact not in evidence]
    return [*own, *further_reasons(case), *_words_reason(case), *context][:most]


def _order(sign: Sign | None) -> float:
    if sign is None or sign.is_measure:
        return 0
    if sign.relative:
        return _ORDER_OF_GRADE["medium"]
    return _ORDER_OF_LEVEL[sign.level] if sign.level else _ORDER_OF_GRADE[sign.grade]


def further_reasons(case: Case) -> list[str]:
    """The acts that the examples of its facts do not name, such as a second service. The latest comes first."""
    snapshot, told = case.snapshot, dict[str, Sign]()
    for act in reversed(snapshot.acts):
        is_further = act.example != snapshot.examples.get(act.fact) and act.fact != ALWAYS_ALERT
        if is_further and (sign := load_spec(snapshot.spec).sign(act)):
            # One act may show several signs, and the strongest says enough.
            done = act.example + act.uncut
            told[done] = min(told.get(done, sign), sign, key=_order)
    return [sign.reason for sign in told.values()]


def _words_reason(case: Case) -> list[str]:
    if sum(push for _, push in case.word_pushes) <= _SMALL_PUSH:
        return []
    # A word that hardly counted beside the strongest would mislead in a headline.
    least = max(push for _, push in case.word_pushes) / 5
    weighty = [word for word, push in case.word_pushes if push >= least]
    raised = [sign for sign in case.imported_signs if sign.word in weighty and sign.grade == "context"]
    found = [f"{sign.says}, which this site's answers tie to attacks" for sign in raised]
    plain = [word.partition(":")[2] for word in weighty if not word.startswith((SIGN_WORD, STRONG_SIGN_WORD))]
    if words := ", ".join(map(_shortened, dict.fromkeys(plain[:_WORDS_NAMED]))):
        found.append(f"has words that this site's answers tie to attacks ({words})")
    return found


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}…"


def all_pushes(case: Case) -> list[tuple[str, float]]:
    """Its facts and words together, largest rise first."""
    return sorted((*case.pushes, *case.word_pushes), key=lambda pair: -pair[1])


def short_program(case: Case) -> str:
    """Samples are often named by their hash, which would push a reason out of sight."""
    name = program(case.snapshot.who)
    return f"{name[:16]}…{name[-10:]}" if len(name) > _LONGEST_NAME else name


def headline(case: Case) -> str:
    """The program and its first reason, in one line."""
    return f"{short_program(case)} {next(iter(own_reasons(case, 1)), NO_SIGN)}"
