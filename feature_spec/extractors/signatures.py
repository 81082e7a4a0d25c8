"""A sandbox's signatures, as imported signs. `feature_spec.sandbox.signatures` makes their events."""

import re
from collections.abc import Mapping
from typing import Any, cast

from msgspec.structs import replace

from feature_spec.event import Event
from feature_spec.extractor import Facts, Site, Watcher
from feature_spec.extractors.imported import ImportedSigns
from feature_spec.knowledge.attack import counted_tactic, current_id, tactic_of
from feature_spec.process import Citation
from feature_spec.processes.observation import Observation
from feature_spec.processes.signs import show
from feature_spec.sign import LEVELS, Level, Sign, imported_sign
from feature_spec.text.kept_text import keep_text

SOURCE = "signature"
# The sandbox, and its name for the signature.
ID = re.compile(r"([\w.]{1,16})/[\w-]{1,100}")
_DESCRIBED = re.compile(rf"({'|'.join(LEVELS)}) ({ID.pattern})((?: T\d{{4}}(?:\.\d{{3}})?){{0,8}})")


class Signatures(ImportedSigns):
    """To a model, a signature is the match of a rule of its level. So it has no features of its own."""

    source = SOURCE
    kinds = frozenset({"signature"})

    def __init__(self, section: Any) -> None:
        super().__init__(section)
        self.feature_names, self.strong_features = [], frozenset()

    def watcher(self, site: Site) -> Watcher:
        return _Matches({} if site.rules is None else site.rules.signature_levels)

    def features(self, facts: Facts) -> dict[str, float]:
        # Any program matches many low ones, and one act often matches several higher ones.
        found = super().features(facts)
        return {name.replace(SOURCE, "rule"): 1.0 for name in found if not name.startswith("low_")}

    def sign(self, fact: str, count: float = 1, example: str = "", citation: Citation | None = None) -> Sign | None:
        # An event without a subject has only the title for its text.
        return super().sign(fact, count, "" if citation and example == citation.title else example, citation)


class _Matches(Watcher):
    """Shows each signature at its own level, or at the one that the site has given it."""

    kinds = Signatures.kinds

    def __init__(self, tuned: Mapping[str, Level | None]) -> None:
        self._tuned = tuned

    def observe(self, event: Event, observation: Observation) -> None:
        found = _DESCRIBED.fullmatch(event.signature)
        if found is None:
            observation.counters["signatures.unreadable"] += 1
            return
        own_level, id, sandbox, listed = found.groups()
        title = keep_text(event.target)
        level = self._tuned.get(id.casefold(), self._tuned.get(title.casefold(), cast(Level, own_level)))
        if level is None:
            observation.counters["signatures.turned_off"] += 1
            return
        techniques = [current_id(technique) for technique in listed.split()]
        tactic = counted_tactic(tactic_of(technique, "") for technique in techniques)
        sign = imported_sign(SOURCE, level, tactic, id, title, sandbox, techniques)
        show([replace(sign, example=keep_text(event.detail))], event, observation)
