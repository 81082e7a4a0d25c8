"""Finds the indicators that an event shows. All patterns for one field are searched together."""

import base64
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from feature_spec.cache import cached
from feature_spec.event import Event, base_name, program_name
from feature_spec.knowledge.indicators import SUBJECTS, Indicator, all_indicators
from feature_spec.process import Process
from feature_spec.text.patterns import automaton_of, byte_options, filter_of

_WHOLE_NAME_FIELDS = frozenset({"program", "parent", "renamed"})
_SUBJECT_OF_KIND: dict[str, str] = {kind: subject for subject, kinds in SUBJECTS.items() for kind in kinds}
# Windows programs take several Unicode dashes for a hyphen.
_DASHES = re.compile("[\u2013\u2014\u2015\u2212]")
_FORWARD_SLASHES, _SHELL_NOISE = bytes.maketrans(b"\\", b"/"), b"^`\"'\0"
_ENCODED = re.compile(r"""\s[-/](?:e|ec|en|enc[a-z]{0,11})\s{1,8}["']?([a-z0-9+/]{16,})""", re.IGNORECASE)
_POWERSHELL = re.compile(r"powershell|pwsh", re.IGNORECASE)
_OPTIONS = byte_options(max_mem=24 << 20)
_NONE = frozenset[int]()


# Gives the places of the patterns that a text matches, with the id of the pattern at each place.
_Search = tuple[Callable[[bytes], list[int] | None], list[int]]


class _Patterns:
    """The patterns of one field. They are compiled when the field is first searched."""

    def __init__(self, name: str) -> None:
        self._name, self._whole_name = name, name in _WHOLE_NAME_FIELDS
        self._ids: dict[str, int] = {}
        self._searches: list[_Search] | None = None

    def add(self, pattern: str, new_id: int) -> int:
        return self._ids.setdefault(f"^(?:{pattern})$" if self._whole_name else pattern, new_id)

    def search(self, text: str) -> tuple[int, ...]:
        if self._searches is None:
            self._searches = self._compile() if self._ids else []
        found, encoded = [], text.encode()
        for match, ids in self._searches:
            for place in match(encoded) or ():
                found.append(ids[place])
        return tuple(found)

    def _compile(self) -> list[_Search]:
        # Commands are so varied that one automaton for all patterns never stops growing, so they get a filter. That
        # would try each pattern without a literal part on every command, so those few share an automaton.
        always = self._ids
        if self._name == "command":
            patterns, unfiltered = list(always.items()), filter_of(always, _OPTIONS).Match(b"", potential=True)
            always = dict(patterns[place] for place in unfiltered or ())
        others = {pattern: number for pattern, number in self._ids.items() if pattern not in always}
        parts = ((filter_of, others), (automaton_of, always))
        return [(searcher(ids, _OPTIONS).Match, list(ids.values())) for searcher, ids in parts if ids]


@dataclass
class Clause:
    """One entry under an indicator's `when`."""

    indicator: Indicator
    # Pattern ids: those about the event itself, and those about the process that acted.
    needs: set[int] = field(default_factory=set)
    actor_needs: set[int] = field(default_factory=set)
    # Those of its `unless_` keys.
    forbids: set[int] = field(default_factory=set)


class Matcher:
    """Some indicators, compiled."""

    def __init__(self, indicators: Iterable[Indicator]) -> None:
        self._fields = {name: _Patterns(name) for name in ("raw", "command")}
        self._clauses: dict[str, list[Clause]] = defaultdict(list)
        self._next_id = 0
        for indicator in indicators:
            for conditions in indicator.when:
                subject = next((key for key in conditions if key in SUBJECTS), "start")
                self._clauses[subject].append(self._clause(indicator, conditions, subject))
        # A start clause is tried only when one of its patterns has matched.
        self._start_clauses: dict[int, list[Clause]] = defaultdict(list)
        for clause in self._clauses["start"]:
            self._start_clauses[min(clause.needs | clause.actor_needs)].append(clause)
        self._in_raw, self._in_command = self._fields["raw"].search, self._fields["command"].search
        # Telemetry repeats itself, so most events cost one cache look-up.
        self.candidates = cached(32_768, megabytes=16)(self._find_candidates)
        self._actor = cached(4096)(self._search_actor)
        self._search_short = cached(4096)(self._search)
        self._setting = cached(8192)(self._search_setting)
        self._shown = cached(8192)(self._indicators_shown)

    def _clause(self, indicator: Indicator, conditions: dict[str, str | list[str]], subject: str) -> Clause:
        clause = Clause(indicator)
        for key, patterns in conditions.items():
            name = key.removeprefix("unless_")
            if key.startswith("unless_"):
                into = clause.forbids
            else:
                into = clause.actor_needs if name in ("image", "program") else clause.needs
            name = f"{subject} detail" if name == "detail" else name
            for pattern in [patterns] if isinstance(patterns, str) else patterns:
                self._next_id += 1
                into.add(self._fields.setdefault(name, _Patterns(name)).add(pattern, self._next_id))
        return clause

    def _search(self, name: str, text: str) -> frozenset[int]:
        return frozenset(self._fields[name].search(text)) if name in self._fields else _NONE

    def _search_actor(self, image: str) -> frozenset[int]:
        return self._search("image", plain_path(image)) | self._search("program", program_name(image))

    def _find_candidates(self, kind: str, target: str, detail: str) -> tuple[Clause, ...]:
        """The clauses that an event meets, whoever acted."""
        subject = _SUBJECT_OF_KIND.get(kind)
        if subject is None:
            return ()
        found = self._search(subject, plain_path(detail if kind == "file_rename" else target))
        if not found:
            return ()
        found |= self._search_short(f"{subject} detail", plain_path(detail))
        return tuple(one for one in self._clauses[subject] if one.needs <= found and one.forbids.isdisjoint(found))

    def at_start(self, event: Event, parent_image: str) -> list[Indicator]:
        """The indicators that a process start shows."""
        program, renamed_from, setting = self._setting(event.image, event.original_name, parent_image, event.user)
        command = plain_command(event.command_line) or program
        if renamed_from:
            command += f" {renamed_from} {command.partition(' ')[2]}"
        return self._shown(setting, self._in_raw(_as_typed(event.command_line)), self._in_command(command))

    def in_code(self, command: str) -> list[Indicator]:
        """The indicators that a command shows by its text alone."""
        return self._shown(self._in_raw(command), self._in_command(plain_command(command)))

    def shown_by(self, event: Event, process: Process) -> list[Indicator]:
        """The indicators that any event of a process shows."""
        if event.kind == "process_start":
            return self.at_start(event, process.ancestors[0].image if process.ancestors else event.parent_image)
        clauses = self.candidates(event.kind, event.target, event.detail)
        if not clauses:
            return []
        # The folder of a sample is the sandbox's choice.
        found = self._actor(base_name(process.who.image) if event.staged else process.who.image)
        return _distinct(one for one in clauses if one.actor_needs <= found and one.forbids.isdisjoint(found))

    def _search_setting(
        self, image: str, original_name: str, parent: str, user: str
    ) -> tuple[str, str, frozenset[int]]:
        """The program's name, its original name if that is a system tool's, and the patterns that its setting meets."""
        program, original = program_name(image), program_name(original_name)
        found = self._actor(image) | self._search("parent", program_name(parent)) | self._search("user", user.lower())
        renamed = self._search("renamed", original) if original and original != program else _NONE
        return program, original if renamed else "", found | renamed

    def _indicators_shown(self, *patterns: Iterable[int]) -> list[Indicator]:
        found = _NONE.union(*patterns)
        clauses = (clause for pattern in sorted(found) for clause in self._start_clauses.get(pattern, ()))
        return _distinct(
            clause
            for clause in clauses
            if clause.needs <= found and clause.actor_needs <= found and clause.forbids.isdisjoint(found)
        )


def _distinct(clauses: Iterable[Clause]) -> list[Indicator]:
    return list({clause.indicator.name: clause.indicator for clause in clauses}.values())


def _as_typed(command: str) -> str:
    """Without the script that masking spells out, so that a forwarded command shows what the sensor's own did.

    To forge the marks gains nothing over encoding the script, which `raw` patterns never see either.
    """
    before, opening, rest = command.partition("<decoded> ")
    if not opening or not _POWERSHELL.search(before):
        return command
    _, closing, after = rest.rpartition(" </decoded>")
    return before + after if closing else before


def plain_path(path: str) -> str:
    """Lower case, forward slashes and no device prefix."""
    return path.lower().replace("\\", "/").removeprefix("/??/").removeprefix("//?/")


def plain_command(command: str) -> str:
    """Lower case, forward slashes, no quotes, escapes or `.exe`; followed by what an -EncodedCommand holds."""
    decoded = command
    for _ in range(2):
        encoded = _ENCODED.search(decoded)
        if encoded is None:
            break
        text = encoded[1][: len(encoded[1]) - (len(encoded[1]) % 4 == 1)]
        decoded = base64.b64decode(text + "==").decode("utf-16-le", errors="ignore") if text.isascii() else ""
        command += " " + decoded
    if not command.isascii():
        command = _DASHES.sub("-", command)
    # Bytes are translated several times faster than text.
    command = command.lower().encode(errors="replace").translate(_FORWARD_SLASHES, _SHELL_NOISE).decode()
    if "  " in command or not command.isprintable():
        command = " ".join(command.split())
    return f"{command.lstrip()} ".replace(".exe ", " ").rstrip()


@cache
def bundled_matcher() -> Matcher:
    """The matcher of the bundled indicators."""
    return Matcher(all_indicators().values())
