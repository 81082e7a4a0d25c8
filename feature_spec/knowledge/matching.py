"""Finds the indicators that an event shows. All patterns for one field are searched together."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from msgspec.structs import replace

from feature_spec.cache import cached
from feature_spec.event import Event, base_name, program_name
from feature_spec.knowledge.commands import (
    MAY_HOLD_COMMAND,
    Pipeline,
    as_one_stage,
    first_word,
    read_script,
    read_start,
    whole_command,
)
from feature_spec.knowledge.indicators import SUBJECTS, Indicator, all_indicators
from feature_spec.knowledge.launchers import launchers, text_taker_named
from feature_spec.process import Process
from feature_spec.text.clues import ClueSearch, Group
from feature_spec.text.paths import plain_path
from feature_spec.text.patterns import automaton_of, byte_options

_WHOLE_NAME_FIELDS = frozenset({"program", "parent", "renamed", "runs", "under"})
_PIPELINE_FIELDS = frozenset({"command", "runs", "under", "starts"})
_SUBJECT_OF_KIND: dict[str, str] = {kind: subject for subject, kinds in SUBJECTS.items() for kind in kinds}
_POWERSHELL = re.compile(r"powershell|pwsh", re.IGNORECASE)
_OPTIONS = byte_options(max_mem=24 << 20)
_NONE = frozenset[int]()
# The `raw` patterns of clauses that also need a `command` or `line`. Few starts have to be searched for them.
_RAW_BESIDE = "raw beside a command"


# The patterns that a program with its arguments meets, and whether it only takes some of them as text.
_Stage = tuple[tuple[int, ...], bool]


class _Patterns:
    """The patterns of one field. They are compiled when the field is first searched."""

    def __init__(self) -> None:
        self.patterns: dict[int, str] = {}

    def search(self, text: str) -> tuple[int, ...]:
        match, ids = self._automaton
        places = match(text.encode(errors="replace"))
        return tuple([ids[place] for place in places]) if places else ()

    @cached_property
    def _automaton(self) -> tuple[Callable[[bytes], list[int] | None], list[int]]:
        return automaton_of(self.patterns.values(), _OPTIONS).Match, list(self.patterns)


class _CommandPatterns(_Patterns):
    """Commands are too varied for one automaton."""

    def __init__(self) -> None:
        super().__init__()
        self.groups: list[Group] = []

    def search(self, text: str) -> tuple[int, ...]:
        return self._by_clues.search(text.encode(errors="replace"))

    @cached_property
    def _by_clues(self) -> ClueSearch:
        return ClueSearch(self.patterns, self.groups, _OPTIONS)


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
        # `command` and `line` are searched together, since most lines are one command.
        commands = _CommandPatterns()
        self._commands = {"command": commands, "line": commands, "whole": _CommandPatterns()}
        self._fields: dict[str, _Patterns] = {"raw": _Patterns(), _RAW_BESIDE: _Patterns(), **self._commands}
        self._clauses: dict[str, list[Clause]] = defaultdict(list)
        # By field and pattern.
        self._ids: dict[tuple[str, str], int] = {}
        self._may_hold_command = self._id_of("command", MAY_HOLD_COMMAND)
        commands.groups.append(Group(frozenset({self._may_hold_command})))
        for indicator in indicators:
            for conditions in indicator.when:
                subject = next((key for key in conditions if key in SUBJECTS), "start")
                self._clauses[subject].append(self._clause(indicator, conditions, subject))
        # A start clause is tried only when one of its patterns has matched.
        self._start_clauses: dict[int, list[Clause]] = defaultdict(list)
        for clause in self._clauses["start"]:
            self._start_clauses[min(clause.needs | clause.actor_needs)].append(clause)
        self._in_raw_alone, self._in_command = self._fields["raw"].search, commands.search
        self._line_ids = {number for (name, _), number in self._ids.items() if name == "line"}
        self._reads_whole = any(name == "whole" for name, _ in self._ids)
        # Telemetry repeats itself, so most events cost one cache look-up.
        self.candidates = cached(32_768, megabytes=16)(self._find_candidates)
        self._actor = cached(4096)(self._search_actor)
        self._search_short = cached(4096)(self._search)
        self._setting = cached(8192)(self._search_setting)
        self._met = cached(8192)(self._clauses_met)
        self._in_text = cached(4096)(self._search_text)
        self._in_names = cached(8192)(self._search_names)
        self._in_name = cached(8192)(self._search_name)
        self._ahead: dict[str, _Stage | None] = {}
        self._shown_by_stage = cached(8192)(self._find_shown_by_stage)
        self._shown_by_reading = cached(4096)(self._find_shown_by_reading)

    def _clause(self, indicator: Indicator, conditions: dict[str, str | list[str]], subject: str) -> Clause:
        clause = Clause(indicator, is_about_pipeline=not _PIPELINE_FIELDS.isdisjoint(conditions))
        given = list(conditions.items())
        if indicator.changes and clause.is_about_pipeline:
            given.append(("unless_command", "".join(launchers().only_reads)))
        by_field: dict[str, set[int]] = defaultdict(set)
        for key, patterns in given:
            name = key.removeprefix("unless_")
            if key.startswith("unless_"):
                into = clause.forbids
            else:
                into = clause.actor_needs if name in ("image", "program") else clause.needs
            name = f"{subject} detail" if name == "detail" else name
            name = _RAW_BESIDE if name == "raw" and conditions.keys() & {"command", "line"} else name
            ids = {self._id_of(name, pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns)}
            into |= ids
            by_field[name] |= ids
        for name in by_field.keys() & self._commands.keys():
            needs, forbids = frozenset(by_field[name] & clause.needs), frozenset(by_field[name] & clause.forbids)
            self._commands[name].groups += (
                [Group(needs, forbids)] if needs else [Group(frozenset({one})) for one in forbids]
            )
        return clause

    def _id_of(self, name: str, pattern: str) -> int:
        number = self._ids.setdefault((name, pattern), len(self._ids))
        patterns = self._fields.setdefault(name, _Patterns()).patterns
        patterns[number] = f"^(?:{pattern})$" if name in _WHOLE_NAME_FIELDS else pattern
        return number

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
        if not command or (program == "cmd" and command.lstrip().startswith("/")):
            command = f"{program} {command}"
        # Most starts are one program with its arguments.
        stage = self._ahead[command] if command in self._ahead else self._as_stage(command)
        if stage and command is event.command_line and not (renamed_from or self._reads_whole):
            found, takes_text = stage
            shown = self._shown_by_stage(setting, found)
            if not takes_text or all(one.grade == "context" for one in shown):
                return shown
        in_text = self._in_raw(_as_typed(event.command_line))
        if self._reads_whole:
            renamed = f" {renamed_from} {first_word(command)[1]}" if renamed_from else ""
            in_text += self._fields["whole"].search(whole_command(command + renamed))
        return self._shown_by_reading(command, renamed_from, setting, in_text)

    def prepare(self, commands: Iterable[str]) -> None:
        """These come next. They are searched in one run, while the automata are in the processor's cache."""
        self._ahead = {command: self._as_stage(command) for command in set(commands)}

    def _as_stage(self, command: str) -> _Stage | None:
        """None unless it is one program that was given no further command."""
        stage = as_one_stage(command)
        if stage is None or self._may_hold_command in (found := self._in_command(stage[1])):
            return None
        in_name, takes_text = self._in_name(stage[0])
        return found + in_name + (self._in_raw(command) if found else self._in_raw_alone(command)), takes_text

    def _search_name(self, name: str) -> _Stage:
        return self._search_names((name,)), text_taker_named(name) is not None

    def _in_raw(self, command: str) -> tuple[int, ...]:
        return self._in_raw_alone(command) + self._fields[_RAW_BESIDE].search(command)

    def _find_shown_by_stage(self, *patterns: Iterable[int]) -> list[Indicator]:
        return _distinct(self._clauses_met(*patterns))

    def _find_shown_by_reading(
        self, command: str, renamed_from: str, setting: frozenset[int], in_text: tuple[int, ...]
    ) -> list[Indicator]:
        readings = [read_start(command), *([read_start(command, renamed_from)] if renamed_from else [])]
        return _distinct(clause for pipelines in readings for clause in self._met_by(pipelines, setting, in_text))

    def in_code(self, code: str, is_powershell: bool = False) -> list[Indicator]:
        """The indicators that a command, or a PowerShell script, shows by its text alone."""
        pipelines = read_script(code, "powershell") if is_powershell else read_start(code)
        return _distinct(self._met_by(pipelines, _NONE, self._in_raw(code)))

    def _met_by(self, pipelines: list[Pipeline], setting: frozenset[int], raw: tuple[int, ...]) -> list[Clause]:
        """Text that is only printed or sought meets a clause only if that asks for the program which takes it."""
        met = self._met_in(pipelines, setting, raw)
        if any(one.without_text for one in pipelines) and any(one.indicator.grade != "context" for _, one in met):
            without_text = [one._replace(text=one.without_text or one.text) for one in pipelines]
            without_names = [_without_names(one) for one in pipelines]
            by_acts, by_anyone = (set(self._met_in(view, setting, raw)) for view in (without_text, without_names))
            met = [one for one in met if one in by_acts or one not in by_anyone]
        return [clause for _, clause in met]

    def _met_in(
        self, pipelines: list[Pipeline], setting: frozenset[int], raw: tuple[int, ...]
    ) -> list[tuple[int, Clause]]:
        """Each clause that is met, after the place of the pipeline that meets it, or -1."""
        line = self._in_text(" ; ".join([one.text for one in pipelines]))[1]
        met, anywhere = [], set[int]()
        for place, pipeline in enumerate(pipelines):
            found = self._in_text(pipeline.text)[0] + self._in_names(pipeline.programs, pipeline.under, pipeline.paths)
            if found:
                met += [(place, one) for one in self._met(setting, raw, line, found) if one.is_about_pipeline]
                anywhere.update(found)
        return met + [(-1, one) for one in self._met(setting, raw, line, tuple(anywhere)) if not one.is_about_pipeline]

    def _search_text(self, text: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The patterns that it meets as a pipeline, and as a line."""
        found = self._in_command(text)
        if self._line_ids.isdisjoint(found):
            return found, ()
        return tuple(set(found) - self._line_ids), tuple(self._line_ids.intersection(found))

    def _search_names(self, *names: tuple[str, ...]) -> tuple[int, ...]:
        """For a pipeline's programs, then its launchers, then its paths."""
        keys = zip(("runs", "under", "starts"), names, strict=False)
        return tuple(_NONE.union(*[self._search_short(key, name) for key, some in keys for name in some]))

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
    return Matcher(map(_also_in_statements, all_indicators().values()))


def _also_in_statements(indicator: Indicator) -> Indicator:
    """Where a program runs from is a sign in the shell's line that starts it too."""
    by_place = [
        one for one in indicator.when if one.keys() <= {"image", "unless_image"} and indicator.grade != "context"
    ]
    in_lines = [{key.replace("image", "starts"): patterns for key, patterns in one.items()} for one in by_place]
    return replace(indicator, when=indicator.when + in_lines)
