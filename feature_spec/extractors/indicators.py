"""The signs of the bundled indicators."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from feature_spec.cache import cached
from feature_spec.event import CODE_KINDS, NO_FILE, Event, program_name
from feature_spec.extractor import Extractor
from feature_spec.knowledge.indicators import SUBJECTS, all_indicators
from feature_spec.knowledge.matching import bundled_matcher
from feature_spec.knowledge.programs import is_a
from feature_spec.processes.observation import Observation
from feature_spec.processes.signs import note_act, show
from feature_spec.sign import Sign

_LONGEST_TYPED_SCRIPT = 2000
# A script that goes through so many tactics is a chain in itself, as so many commands of one person are.
_TACTICS_OF_TYPED_CHAIN = 3


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    tactics: list[str]
    # Single indicators of other tactics.
    also: list[str] = []


class Indicators(Extractor):
    """Each indicator is a sign. A spec reads those of some tactics."""

    kinds = frozenset({"process_start", *(kind for kinds in SUBJECTS.values() for kind in kinds)})

    def __init__(self, section: Any) -> None:
        chosen = msgspec.convert(section, _Section)
        self._matcher, self._all = bundled_matcher(), _bundled_signs()
        self.signs = {
            name: sign for name, sign in self._all.items() if sign.tactic in chosen.tactics or name in chosen.also
        }

    @property
    def observed_signs(self) -> Mapping[str, Sign]:
        return self._all

    def prepare(self, starts: list[Event]) -> None:
        self._matcher.prepare([start.command_line for start in starts])

    def observe(self, event: Event, observation: Observation) -> None:
        kind = event.kind
        # Nearly every event meets no clause whoever acted, and then this look-up is all that it costs.
        if kind == "process_start" or self._matcher.candidates(kind, event.target, event.detail):
            shown = self._matcher.shown_by(event, observation.process)
            signs = [
                self._all[one.name]
                for one in shown
                if one.grade in ("strong", "context") or kind != "process_start" or not _only_passes_on(event.image)
            ]
            show(signs, event, observation)
        if kind in CODE_KINDS:
            self._observe_code(event, observation)

    def _observe_code(self, event: Event, observation: Observation) -> None:
        """What a service or task runs, or what is typed at PowerShell, is a command. A module's source is not."""
        if event.kind != "script_block":
            show([sign for sign in self._in_code(event.detail) if sign.grade == "strong"], event, observation)
        elif event.target == NO_FILE and len(event.detail) <= _LONGEST_TYPED_SCRIPT:
            shown = self._in_code(event.detail, is_powershell=True)
            strong, dual_use = ([sign for sign in shown if sign.grade == grade] for grade in ("strong", "medium"))
            if len({sign.tactic for sign in strong + dual_use}) >= _TACTICS_OF_TYPED_CHAIN:
                show(shown, event, observation)
                return
            # An administrator may keep one PowerShell open all day, so only its first dual-use act counts in its score.
            is_first = observation.dual_use.isdisjoint(observation.process.facts)
            show(strong + dual_use[:1] if is_first else strong, event, observation)
            if dual_use and not is_first:
                note_act(dual_use[0], event, observation)

    def _in_code(self, code: str, is_powershell: bool = False) -> list[Sign]:
        return [self._all[one.name] for one in self._matcher.in_code(code, is_powershell)]


@cached(4096)
def _only_passes_on(image: str) -> bool:
    """What sudo and its like are asked to run shows its own signs when it starts."""
    return is_a("elevator", program_name(image))


@cache
def _bundled_signs() -> dict[str, Sign]:
    return {
        name: Sign(name, one.says, one.grade, one.tactic, tuple(one.attack.split()), "indicator", blatant=one.blatant)
        for name, one in all_indicators().items()
    }
