"""What an answer counts against, or for, when a site's model learns it. `agent.detection.terms` sets the bounds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from agent.detection.case import Case, Verdict
from agent.detection.model import Model
from agent.detection.terms import word_keys
from agent.presentation import counted
from agent.triage.cases.rule_causes import always_alerts
from feature_spec.extractors.words.extractor import CUT
from feature_spec.sign import ALWAYS_ALERT, Sign
from feature_spec.spec import load_spec

_ORDER = ("critical", "strong", "high", "medium", "weak", "low", "informational", "context", "")


class Taught(NamedTuple):
    """One sign or rule of the answered cases, or else their words."""

    # A rule's level, or a sign's grade.
    grade: str
    name: str
    rule_id: str
    is_strong: bool
    # Whether the answer moves its weight.
    counts: bool
    # How far that reaches, or why it does not.
    detail: str = ""
    # What it is called: a `sign`, or an imported sign's source, such as `rule`.
    kind: str = "sign"
    cases: int = 1

    @property
    def what(self) -> str:
        """In words."""
        return f"the {self.grade} {self.kind} “{self.name}”" if self.grade else self.name

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.what, self.detail))) + (f" ({self.cases:,} cases)" * (self.cases > 1))


_WORDS = Taught("", "its program, parent and words", "", is_strong=False, counts=True, kind="words")


def taught_by(cases: Iterable[Case], verdict: Verdict, models: Mapping[str, Model]) -> list[Taught]:
    """Each sign and rule of some cases, the strong ones first. A case whose model does not run teaches nothing."""
    found = Counter(one for case in cases if case.slot in models for one in _of_case(case, verdict, models[case.slot]))
    each = (one._replace(cases=count) for one, count in found.items())
    return sorted(each, key=lambda one: (not one.is_strong, _ORDER.index(one.grade), -one.cases, one.name))


def _of_case(case: Case, verdict: Verdict, model: Model) -> Iterator[Taught]:
    snapshot, spec, reader = case.snapshot, load_spec(case.snapshot.spec), model.term_reader
    words, strong = spec.words(snapshot), reader.signs(model.matrix([spec.features(snapshot.facts)]))
    is_guarded = bool(strong.keys[0])
    own = (spec.sign_in(snapshot, fact) for fact in case.evidence if fact != ALWAYS_ALERT)
    signs = [*(sign for sign in own if sign and not sign.level), *case.imported_signs]
    are_strong = [
        is_guarded and (spec.excused_by_command_only or (sign.grade == "strong" and not sign.relative))
        for sign in signs
    ]

    def effect(sign: Sign, is_strong: bool) -> tuple[bool, str]:
        if verdict == "malicious":
            return True, ""
        if sign.id and always_alerts(sign, snapshot):
            return False, "since it is marked to always alert"
        if not is_strong:
            return (False, "since a strong sign is beside it") if is_guarded else (True, "")
        if CUT in words:
            return False, "since the command is too long to be read whole"
        if not reader.can_be_excused(strong, [word_keys(words)])[0]:
            return False, "since answers excuse so clear an attack only if a product starts it, and not a shell"
        if strong.blatant[0] or spec.excused_by_command_only:
            return True, "only for this command" + " under this parent" * bool(strong.blatant[0])
        if others := sum(are_strong) - 1:
            return True, f"only beside the same {counted(others, 'other strong sign') if others > 1 else 'strong sign'}"
        is_in_an_act = sign.example and not sign.level and not snapshot.sample
        return True, "in acts with the same words" if is_in_an_act else "wherever it is the only strong sign"

    for sign, is_strong in zip(signs, are_strong, strict=True):
        name, kind = (sign.title or sign.id, sign.source) if sign.level else (sign.says, "sign")
        yield Taught(sign.level or sign.grade, name, sign.id, is_strong, *effect(sign, is_strong), kind=kind)
    if words and (verdict == "malicious" or not is_guarded):
        yield _WORDS
