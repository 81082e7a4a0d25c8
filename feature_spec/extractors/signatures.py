"""A sandbox's signatures, as imported signs. `feature_spec.sandbox.signatures` makes their events."""

import re
from typing import Any

from msgspec.structs import replace

from feature_spec.event import Event
from feature_spec.extractor import Facts
from feature_spec.extractors.imported import ImportedSigns
from feature_spec.knowledge.attack import counted_tactic, current_id, tactic_of
from feature_spec.process import Citation
from feature_spec.processes.observation import Observation
from feature_spec.processes.signs import show
from feature_spec.sign import LEVELS, Sign, imported_sign
from feature_spec.text.kept_text import keep_text

SOURCE = "signature"
# `Event.signature`: the level, the sandbox and the name, and any techniques.
_DESCRIBED = re.compile(rf"({'|'.join(LEVELS)}) (([\w.]{{1,16}})/[\w-]{{1,100}})((?: T\d{{4}}(?:\.\d{{3}})?){{0,8}})")


class Signatures(ImportedSigns):
    """To a model, a signature is the match of a rule of its level. So it has no features of its own."""

    source = SOURCE
    kinds = frozenset({"signature"})

    def __init__(self, section: Any) -> None:
        super().__init__(section)
        self.feature_names, self.strong_features = [], frozenset()

    def observe(self, event: Event, observation: Observation) -> None:
        if sign := sign_of(event):
            show([sign], event, observation)
        else:
            observation.counters["signatures.unreadable"] += 1

    def features(self, facts: Facts) -> dict[str, float]:
        # Any program matches many low ones, and one act often matches several higher ones.
        found = super().features(facts)
        return {name.replace(SOURCE, "rule"): 1.0 for name in found if not name.startswith("low_")}

    def sign(self, fact: str, count: float = 1, example: str = "", citation: Citation | None = None) -> Sign | None:
        # An event without a subject has only the title for its text.
        return super().sign(fact, count, "" if citation and example == citation.title else example, citation)


def sign_of(event: Event) -> Sign | None:
    """The sign of a signature's event, unless that is malformed."""
    found = _DESCRIBED.fullmatch(event.signature)
    if found is None:
        return None
    level, id, sandbox, listed = found.groups()
    techniques = [current_id(technique) for technique in listed.split()]
    tactic = counted_tactic(tactic_of(technique, "") for technique in techniques)
    sign = imported_sign(SOURCE, level, tactic, id, keep_text(event.target), sandbox, techniques)  # type: ignore[arg-type]
    return replace(sign, example=keep_text(event.detail))
