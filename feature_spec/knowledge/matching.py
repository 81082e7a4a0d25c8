"""Finds the indicators that an event shows. All patterns for one field are searched together."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from feature_spec.cache import cached
from feature_spec.event import Event, base_name, program_name
from feature_spec.knowledge.commands import Pipeline, read_script, read_start
from feature_spec.knowledge.indicators import SUBJECTS, Indicator, all_indicators
from feature_spec.knowledge.launchers import launchers
from feature_spec.process import Process
from feature_spec.text.paths import plain_path
from feature_spec.text.patterns import automaton_of, byte_options, filter_of

_WHOLE_NAME_FIELDS = frozenset({"program", "parent", "renamed", "runs", "under"})
_PIPELINE_FIELDS = frozenset({"command", "runs", "under"})
_SUBJECT_OF_KIND: dict[str, str] = {kind: subject for subject, kinds in SUBJECTS.items() for kind in kinds}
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
        if self._name in ("command", "line"):
            patterns, unfiltered = list(always.items()), filter_of(always, _OPTIONS).Match(b"", potential=True)
            always = dict(patterns[place] for place in unfiltered or ())
        others = {pattern: number for pattern, number in self._ids.items() if pattern not in always}
        parts = ((filter_of, others), (automaton_of, always))
        return [(searcher(ids, _OPTIONS).Match, list(ids.values())) for searcher, ids in parts if ids]


@dataclass(eq=False)
class Clause:
    """One entry under an indicator's `when`."""

    indicator: Indicator
    # Pattern ids: those about the event itself, and those about the process that acted.
    needs: set[int] = field(default_factory=set)
    actor_needs: set[int] = field(default_factory=set)
    # Those of its `unless_` keys.
    forbids: set[int] = field(default_factory=set)
    # Whether one pipeline must meet it. If not, what it forbids may be in none of them.
    is_about_pipeline: bool = False


class Matcher:
    """Some indicators, compiled."""

    def __init__(self, indicators: Iterable[Indicator]) -> None:
        self._fields = {name: _Patterns(name) for name in ("raw", "command", "line")}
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
        self._in_raw, self._in_command, self._in_line = (self._fields[key].search for key in ("raw", "command", "line"))
        # Telemetry repeats itself, so most events cost one cache look-up.
        self.candidates = cached(32_768, megabytes=16)(self._find_candidates)
        self._actor = cached(4096)(self._search_actor)
        self._search_short = cached(4096)(self._search)
        self._setting = cached(8192)(self._search_setting)
        self._met = cached(8192)(self._clauses_met)
        self._in_names = cached(4096)(self._search_names)

    def _clause(self, indicator: Indicator, conditions: dict[str, str | list[str]], subject: str) -> Clause:
        clause = Clause(indicator, is_about_pipeline=not _PIPELINE_FIELDS.isdisjoint(conditions))
        given = list(conditions.items())
        if indicator.changes and clause.is_about_pipeline:
            given.append(("unless_command", "".join(launchers().only_reads)))
        for key, patterns in given:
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
        command = event.command_line
        if not command.strip() or (program == "cmd" and command.lstrip().startswith("/")):
            command = f"{program} {command}"
        raw = self._in_raw(_as_typed(event.command_line))
        clauses = self._met_by(read_start(command), setting, raw)
        if renamed_from:
            clauses += self._met_by(read_start(command, renamed_from), setting, raw)
        return _distinct(clauses)

    def in_code(self, code: str, is_powershell: bool = False) -> list[Indicator]:
        """The indicators that a command, or a PowerShell script, shows by its text alone."""
        pipelines = read_script(code, "powershell") if is_powershell else read_start(code)
        return _distinct(self._met_by(pipelines, _NONE, self._in_raw(code)))

    def _met_by(self, pipelines: list[Pipeline], setting: frozenset[int], raw: tuple[int, ...]) -> list[Clause]:
        """Text that is only printed or sought meets a clause only if that asks for the program which takes it."""
        met = self._met_in(pipelines, setting, raw)
        if any(clause.indicator.grade != "context" for _, clause in met) and any(one.without_text for one in pipelines):
            without_text = [one._replace(text=one.without_text or one.text) for one in pipelines]
            without_names = [_without_names(one) for one in pipelines]
            by_acts, by_anyone = (set(self._met_in(view, setting, raw)) for view in (without_text, without_names))
            met = [one for one in met if one in by_acts or one not in by_anyone]
        return [clause for _, clause in met]

    def _met_in(
        self, pipelines: list[Pipeline], setting: frozenset[int], raw: tuple[int, ...]
    ) -> list[tuple[int, Clause]]:
        """Each clause that is met, after the place of the pipeline that meets it, or -1."""
        line, met, anywhere = self._in_line(" ; ".join([one.text for one in pipelines])), [], set[int]()
        for place, pipeline in enumerate(pipelines):
            found = self._in_command(pipeline.text) + self._in_names(pipeline.programs, pipeline.under)
            if found:
                met += [(place, one) for one in self._met(setting, raw, line, found) if one.is_about_pipeline]
                anywhere.update(found)
        return met + [(-1, one) for one in self._met(setting, raw, line, tuple(anywhere)) if not one.is_about_pipeline]

    def _search_names(self, programs: tuple[str, ...], under: tuple[str, ...]) -> tuple[int, ...]:
        found = [
            self._search_short(key, name) for key, names in (("runs", programs), ("under", under)) for name in names
        ]
        return tuple(_NONE.union(*found))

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

    def _clauses_met(self, *patterns: Iterable[int]) -> list[Clause]:
        found = _NONE.union(*patterns)
        clauses = (clause for pattern in sorted(found) for clause in self._start_clauses.get(pattern, ()))
        return [
            one for one in clauses if one.needs <= found and one.actor_needs <= found and one.forbids.isdisjoint(found)
        ]


def _without_names(pipeline: Pipeline) -> Pipeline:
    if not pipeline.without_names:
        return pipeline
    programs = tuple(name for name in pipeline.programs if name in pipeline.without_names)
    return pipeline._replace(text=pipeline.without_names, programs=programs)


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


@cache
def bundled_matcher() -> Matcher:
    """The matcher of the bundled indicators."""
    return Matcher(all_indicators().values())
