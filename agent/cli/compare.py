"""`vedette compare`."""

import gc
import logging
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from shutil import copyfileobj
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.inputs import Inputs
from agent.cli.options import Format, Json, Recordings, not_both
from agent.cli.output import progress
from agent.cli.rules import tell_faults
from agent.cli.running import errors_end_with, start_logging, tell
from agent.presentation import counted
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from agent.compare.expectations import Check, Checker
    from agent.compare.results import Replay, Results
    from agent.compare.sides import Options, Side, Site
    from agent.detection.pipeline import Outcome
    from feature_spec.reading.batch import Batch

UNMET, BAD_INPUT = 1, 2


def _path(metavar: str, purpose: str, panel: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, readable=False, help=purpose, rich_help_panel=panel)


_BEFORE, _AFTER, _TEST = "Before: the defaults, except for", "After: the same as before, except for", "As a test"


def compare(
    paths: Recordings,
    state: Annotated[Path | None, _path("DIR", "This site, as it runs. It is only read.", _BEFORE)] = None,
    old_model: Annotated[list[Path] | None, _path("DIR", "This model in its detector's place.", _BEFORE)] = None,
    old_rules: Annotated[list[Path] | None, _path("PATH", "These rules in the place of all others.", _BEFORE)] = None,
    old_config: Annotated[Path | None, _path("FILE", "This config, with any rules that it names.", _BEFORE)] = None,
    model: Annotated[list[Path] | None, _path("DIR", "This model in its detector's place.", _AFTER)] = None,
    rules: Annotated[list[Path] | None, _path("PATH", "These rules in the place of all others.", _AFTER)] = None,
    config: Annotated[Path | None, _path("FILE", "This config, with any rules that it names.", _AFTER)] = None,
    expect: Annotated[Path | None, _path("FILE", "Exit with 1 unless the results after are these.", _TEST)] = None,
    write_expect: Annotated[Path | None, _path("FILE", "Write the results after as such a file.", _TEST)] = None,
    apart: Annotated[bool, typer.Option("--apart", help="Judge each file by itself, as a test does.")] = False,
    show_all: Annotated[bool, typer.Option("--all", help="List every difference.")] = False,
    as_json: Json = False,
    forced_format: Format = None,
) -> None:
    """Show the findings, questions and verdicts that another model, rule set or config would add or remove.

    One has changed if its severity or its rules differ, and not for its score alone.

    The queue's cap and its random audits are left out. What the site has already seen is judged afresh.

    A config that names no rules keeps those before, unless --old-config named them.

    A fleet's member keeps the central rules on both sides.
    """
    from agent.cli.compare_output import Comparison
    from agent.compare.expectations import Checker
    from agent.compare.expected_file import read_expectations, require_replaceable
    from agent.compare.sides import Options, Site

    not_both(**{"expect": expect, "write-expect": write_expect})
    # What happens to our copies of the state, such as an upgrade, does not happen to the user's.
    start_logging(logging.WARNING)
    with errors_end_with(BAD_INPUT):
        expected, test = read_expectations(expect) if expect else [], expect or write_expect
        if write_expect:
            require_replaceable(write_expect)
        site = Site(state, refuse=tell)
        before, after = _sides(site, Options(old_model, old_rules, old_config), Options(model, rules, config))
        if test and (broken := after.loaded.broken):
            raise InputError(f"{counted(len(broken), 'rule')} did not load, so the test would not be whole")
        inputs = Inputs(paths, forced_format, after.rules, verbose=False)
        # The expected results may lie among the inputs.
        own_file = test and os.path.realpath(test)
        inputs.paths = [path for path in dict.fromkeys(inputs.paths) if os.path.realpath(path) != own_file]
        if not inputs.paths:
            raise InputError(f"there is no file to judge in {', '.join(map(str, paths))}")
        checker = Checker(expect, expected, inputs.paths, after.loaded.rules) if expect else None
        results = _replay_both(site, before, after, inputs, apart or bool(test), checker)
        checks = list(checker.checks(results[1], inputs.why_not_whole)) if checker else []
        comparison = Comparison(site, (before, after), results, checks)
        if as_json:
            comparison.print_json()
        else:
            comparison.print_text(show_all)
        is_whole = not write_expect or _write(write_expect, after, results[1], inputs)
    if checker and checker.unnamed:
        tell(f"nothing is expected of {counted(len(checker.unnamed), 'input')}, such as {checker.unnamed[0]}")
    if after is before and not test:
        tell("both sides are the same: give --model, --rules or --config")
    inputs.conclude(counted(len(comparison.differences), "difference"), failure=BAD_INPUT)
    raise typer.Exit(_status(checks) if is_whole else BAD_INPUT)


def _status(checks: list["Check"]) -> int:
    found = {check.status for check in checks}
    return BAD_INPUT if "untested" in found else UNMET if "unmet" in found else 0


def _sides(site: "Site", old: "Options", new: "Options") -> tuple["Side", "Side"]:
    from agent.store import rule_records

    before, after = site.sides(old, new)
    for side, options in [(before, old), (after, new)][: 1 + (after.loaded is not before.loaded)]:
        # A site may be left with no rule that loads. Rules that a command names may not.
        if side.loaded.rules.loaded or options.rules or (side.has_rules_of_config and side.own_rules_from):
            tell_faults(side.loaded)
    if not before.loaded.rules.loaded and rule_records.count_in_force(site.database):
        tell("only a daemon keeps a copy of its rules in the state, and none has here; name them with --old-rules")
    return before, after


def _replay_both(
    site: "Site", before: "Side", after: "Side", inputs: Inputs, apart: bool, checker: "Checker | None"
) -> tuple["Results", "Results"]:
    """Rules decide what is kept of a record. So the inputs are read once if the sides share theirs, and else twice."""
    from agent.compare.results import Replay
    from agent.replay.spread import size_of

    new = Replay(site, after)
    old = new if before is after else Replay(site, before)
    reads_twice = before.rules is not after.rules
    gc.freeze()
    with tempfile.TemporaryDirectory(prefix="vedette-") if reads_twice else nullcontext("") as scratch:
        if reads_twice:
            inputs.copies = _copies_of_pipes(inputs.paths, Path(scratch))
        sizes = {path: size_of(inputs.copies.get(path, path)) for path in inputs.paths}
        with progress("Reading", sum(sizes.values()) * (1 + reads_twice)) as advance:
            if reads_twice:
                first = Inputs([], inputs.forced_format, before.rules, verbose=False)
                first.paths, first.copies = inputs.paths, inputs.copies
                _feed([old], first, apart, advance, lambda *_: None)

            def note(path: Path, source: str, batch: "Batch", outcome: "Outcome") -> None:
                inputs.note(path, source, outcome)
                if checker:
                    checker.see(path, batch)

            _feed([new] if reads_twice or old is new else [old, new], inputs, apart, advance, note)
        for path, size in sizes.items() if reads_twice else ():
            if size_of(inputs.copies.get(path, path)) != size:
                raise InputError(f"{path} changed while it was read, so the sides saw different events; give a copy")
    return old.results, new.results


def _copies_of_pipes(paths: list[Path], folder: Path) -> dict[Path, Path]:
    from agent.replay.inputs import STANDARD_INPUT

    pipes = (path for path in paths if path == STANDARD_INPUT or _is_pipe(path))
    copies = {path: folder / str(number) for number, path in enumerate(pipes)}
    for path, copy in copies.items():
        with (
            nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as pipe,
            copy.open("wb") as file,
        ):
            copyfileobj(pipe, file)
    return copies


def _is_pipe(path: Path) -> bool:
    # What cannot be looked at is named by the attempt to read it.
    return os.path.exists(path) and path.is_fifo()  # noqa: PTH110


def _feed(
    replays: list["Replay"],
    inputs: Inputs,
    apart: bool,
    advance: Callable[[int], None],
    note: Callable[[Path, str, "Batch", "Outcome"], None],
) -> None:
    for alone, batches in groupby(inputs.read(None, advance, apart=apart), lambda one: one[0] if apart else None):
        for path, source, batch in batches:
            outcomes = [replay.take(path, source, batch) for replay in replays]
            note(path, source, batch, outcomes[-1])
        for replay in replays:
            replay.finish(alone)


def _write(file: Path, side: "Side", results: "Results", inputs: Inputs) -> bool:
    """False if an input had to be left out."""
    from agent.compare.expected_file import expectations_of, name_in, write_expectations

    (cases, reports), expectations, is_whole = results.by_input(), [], True
    for name, path in sorted((name_in(file, path), path) for path in inputs.paths):
        found = list(expectations_of(name, cases.get(path, []), reports.get(path, [])))
        unread, lost = inputs.why_not_whole(path)
        if unread or (lost and any(one.expect != "alert" for one in found)):
            tell(f"{path} is left out of {file}: {unread or lost}")
            is_whole = False
        else:
            expectations += found
    if expectations:
        titles = {rule.id: rule.title for rule in side.rules.rules.values()} if side.rules else {}
        write_expectations(file, expectations, titles)
        tell(f"wrote {counted(len(expectations), 'expectation')} to {file}")
    return is_whole
