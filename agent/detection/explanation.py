"""A case in plain words."""

from agent.detection.acts import further_acts
from agent.detection.case import Case
from feature_spec.event import STAND_IN, base_name
from feature_spec.extractor import Explanation
from feature_spec.process import Identity
from feature_spec.rules.facts import RULE_WORD, STRONG_RULE_WORD, Match, acted_on, matches_in
from feature_spec.spec import load_spec

_LONGEST_NAME = 48
_SMALL_PUSH = 0.02
_WORDS_NAMED = 4


def program(who: Identity) -> str:
    """The shortest name that a person would know a process by."""
    if who.uid.startswith(STAND_IN):
        return f"the account {who.user}" if who.user else "an unnamed account"
    return base_name(who.image) or (f"process {who.pid}" if who.pid is not None else "an unnamed process")


def describe(case: Case, fact: str) -> str:
    """One of a case's facts or words in plain words."""
    return _explain(case, fact).text


def _explain(case: Case, fact: str) -> Explanation:
    snapshot = case.snapshot
    return load_spec(snapshot.spec).explain(fact, snapshot.facts.get(fact, 0), snapshot.examples.get(fact, ""))


def reasons(case: Case, most: int = 5) -> list[str]:
    """What it did that counts against it: evidence in itself first, each kind by how far it pushed the score."""
    behaviours = set(case.behaviours)
    explained = {fact: _explain(case, fact) for fact, _ in case.pushes}
    facts = [
        fact for fact, push in case.pushes if push > _SMALL_PUSH or (fact in behaviours and explained[fact].is_sign)
    ]
    if not facts:
        # A score near the threshold can rest on many small pushes, or on counts that are not yet evidence.
        explained = {fact: _explain(case, fact) for fact in case.snapshot.facts}
        facts = [fact for fact in explained if fact in behaviours or explained[fact].is_sign]
    facts.sort(key=lambda fact: (fact not in behaviours, explained[fact].order))
    own = [explained[fact].text for fact in facts if fact in behaviours]
    context = [explained[fact].text for fact in facts if fact not in behaviours]
    return [*own, *further_reasons(case), *_words_reason(case), *context][:most]


def further_reasons(case: Case) -> list[str]:
    """The acts that its facts do not name, such as a second service. The latest comes first."""
    spec, told = load_spec(case.snapshot.spec), dict[str, Explanation]()
    for act in reversed(further_acts(case.snapshot)):
        # One act may show several signs, and the strongest says enough.
        done, explained = acted_on(act.fact, act.example) + act.uncut, spec.explain(act.fact, 1, act.example)
        told[done] = min(told.get(done, explained), explained, key=lambda one: one.order)
    return [explained.text for explained in told.values()]


def _words_reason(case: Case) -> list[str]:
    if sum(push for _, push in case.word_pushes) <= _SMALL_PUSH:
        return []
    # A word that hardly counted beside the strongest would mislead in a headline.
    least = max(push for _, push in case.word_pushes) / 5
    counted = [word for word, push in case.word_pushes if push >= least]
    raised = [match for match in rules_behind(case) if match.word in counted and not match.is_sign]
    found = [f"matched the rule “{match.title}”, which this site's answers tie to attacks" for match in raised]
    plain = [word.partition(":")[2] for word in counted if not word.startswith((RULE_WORD, STRONG_RULE_WORD))]
    if words := ", ".join(map(_shortened, dict.fromkeys(plain[:_WORDS_NAMED]))):
        found.append(f"has words that this site's answers tie to attacks ({words})")
    return found


def rules_behind(case: Case) -> list[Match]:
    """The rules that its process matched, highest level first."""
    return matches_in(case.snapshot.facts, case.snapshot.examples)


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
    return f"{short_program(case)} {next(iter(reasons(case, 1)), 'showed no known sign of attack')}"
