"""`vedette rules`, and the loading of rules for other commands."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.cli import site_rules
from agent.cli.inputs import Inputs
from agent.cli.options import ConfigFile, Csv, Format, Json, Recordings, RulePaths, not_both, open_state
from agent.cli.output import print_json, print_table, progress
from agent.cli.running import new_app, tell
from agent.presentation import counted, timestamp, write_csv
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from agent.config import Config, Tuning
    from agent.rules.loading import Loaded
    from feature_spec.event import Event
    from feature_spec.process import Process
    from feature_spec.rules.rule import Rule
    from feature_spec.rules.rule_set import RuleSet

app = new_app("Check Sigma rules, indicator files and lists, try them on recordings, and tune them.")
app.command("list")(site_rules.list_rules)
for command in (site_rules.show, site_rules.tune, site_rules.untune):
    app.command()(command)

_BROKEN_NAMED = 10
_CSV_COLUMNS = (
    *("time", "host", "level", "title", "rule", "author", "decided", "event_id", "channel", "record", "line", "source"),
    *("event", "act", "user", "pid", "image", "command_line"),
)
_HEADINGS = {"broken": "Broken", "doubtful": "Loaded, but worth a look", "unused": "Left out", "tuned": "Tuned"}


def _load(config: "Config", state: Path | None, has_config: bool) -> "Loaded":
    from agent.rules.files import default_cache_folder
    from agent.rules.loading import link, read_paths

    parsed = read_paths(config.rule_paths, default_cache_folder())
    parsed.tunings = _tunings(config, state, has_config)
    return link(parsed)


def _tunings(config: "Config", state: Path | None, has_config: bool) -> "list[Tuning]":
    from agent.store.database import Database
    from agent.store.rule_records import tunings

    if state:
        # A state that is yet to be made or upgraded has no tunings, and to read rules must not upgrade it.
        with suppress(InputError), closing(Database(state, create=False)) as database:
            return tunings(database, config.tuning if has_config else None)
    return config.tuning


def rules_of(config: "Config", state: Path | None = None, has_config: bool = False) -> "RuleSet | None":
    """A command's rules, if it has any, as the config and a state tune them and sandboxes' signatures."""
    if config.rules:
        return tell_faults(_load(config, state, has_config)).rules
    if not (tunings := _tunings(config, state, has_config)):
        return None
    from agent.rules.tuning import signature_levels
    from feature_spec.rules.rule_set import RuleSet

    return RuleSet([], signature_levels([], tunings))


def tell_faults(loaded: "Loaded") -> "Loaded":
    """A broken rule is named and costs no other."""
    for note in loaded.idle_tunings[:_BROKEN_NAMED]:
        tell(note)
    for note in loaded.broken[:_BROKEN_NAMED]:
        tell(f"not loaded: {note}")
    if len(loaded.broken) > _BROKEN_NAMED:
        tell(f"and {len(loaded.broken) - _BROKEN_NAMED:,} more; `vedette rules check` lists them")
    if not loaded.rules.loaded:
        raise InputError("none of the rules can be used; `vedette rules check` says why")
    return loaded


def _config_with(paths: list[Path] | None, config: Path | None) -> "Config":
    from agent.config import load_config

    settings = load_config(config, rules=paths)
    if not settings.rules:
        raise typer.BadParameter("name some rules, or a config file that has `rules`")
    return settings


@app.command()
def check(
    paths: Annotated[list[Path] | None, typer.Argument(help="Files, folders or archives.", readable=False)] = None,
    config: ConfigFile = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use this state's tunings.", show_default="the config's")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say what loads and from where, what is tuned, and what is left out and why. It fails if anything is broken.

    In a folder or an archive it reads YAML, JSON, STIX, CSV, TSV, .txt, .list, .lst, .ioc, .netset, .ipset and hosts.

    Hidden files are passed over. Compiled rules are kept in ~/.cache/vedette/rules, which may be deleted.
    """
    from agent.rules.list_files import notes_on_expiry, taken_from

    settings = _config_with(paths, config)
    if state:
        open_state(state).close()
    loaded = _load(settings, state or (config and Path(settings.state)), has_config=config is not None)
    rules = [*(rule for rule in loaded.rules.loaded if not rule.off), *loaded.filters]
    loaded.notes += notes_on_expiry(rules, time.time())
    taken = {one.id: taken_from(one.listed) for one in rules if one.listed}
    if as_json:
        print_json(
            {"status": "loaded", "file": one.file, "kind": one.kind}
            | _described(one)
            | ({"taken": taken[one.id]} if one.listed else {})
            for one in rules
        )
        print_json(
            {"status": one.kind, "file": one.file, "title": one.rule, "reason": one.reason} for one in loaded.notes
        )
    else:
        print_table("Taken", ("",), ([f"{one.file}: {taken[one.id]}"] for one in rules if one.listed), ("",))
        for kind, heading in _HEADINGS.items():
            print_table(heading, ("",), ([note] for note in loaded.notes if note.kind == kind), ("",))
    kinds = ", ".join(counted(count, kind) for kind, count in Counter(rule.kind for rule in rules).most_common())
    entries = sum(len(rule.listed) for rule in rules if rule.listed)
    notes = Counter(note.kind for note in loaded.notes)
    summary = f"Loaded {kinds or 'nothing'}{f' ({entries:,} listed)' if entries else ''}"
    summary += f"; {notes['tuned']:,} tuned" if notes["tuned"] else ""
    left_out = sum(note.count for note in loaded.notes if note.kind == "unused")
    (tell if as_json else print)(f"{summary}; {left_out:,} left out, {notes['broken']:,} broken.")
    if notes["broken"]:
        raise typer.Exit(1)


def _described(rule: "Rule") -> dict[str, Any]:
    return {"rule": rule.id, "title": rule.title, "level": rule.level, "author": rule.author}


@app.command()
def match(
    paths: Recordings,
    rules: RulePaths = None,
    as_json: Json = False,
    as_csv: Csv = False,
    undecided: Annotated[
        bool, typer.Option("--undecided", help="Also list what only a filter on a missing field could rule out.")
    ] = False,
    config: ConfigFile = None,
    forced_format: Format = None,
) -> None:
    """List each record that a rule matches. No model weighs them.

    CSV and JSON give its `event_id` and `channel`, and its `record` in a binary log or its `line` in a text.
    """
    from agent.replay.spread import size_of

    not_both(json=as_json, csv=as_csv)
    rule_set = rules_of(_config_with(rules, config))
    inputs, counts = Inputs(paths, forced_format, rule_set), Counter[bool]()

    def listed() -> Iterator[dict[str, Any]]:
        with progress("Reading", sum(map(size_of, inputs.paths))) as advance:
            for line in _matches(inputs, rule_set, advance):
                counts[line["decided"]] += 1
                if undecided or line["decided"]:
                    yield line

    if as_json:
        for line in listed():
            print_json([line])
    elif as_csv:
        write_csv(chain([_CSV_COLUMNS], map(_csv_row, listed())), sys.stdout)
    else:
        columns = ("time (UTC)", "host", "level", "title", "author", "process", "rule", "source")
        print_table("Matches", columns, map(_row, listed()), ("title", "author", "process", "rule", "source"))
    results = [counted(counts[True], "match", "matches")]
    if counts[False]:
        results.append(f"{counts[False]:,} undecided for want of a field{'' if undecided else ' (see --undecided)'}")
    inputs.conclude(*results)


def _matches(inputs: Inputs, rules: "RuleSet | None", advance: Any) -> Iterator[dict[str, Any]]:
    from agent.detection.pipeline import tally
    from feature_spec.table import ProcessTable

    lines: list[dict[str, Any]] = []
    source = ""

    def listen(rule: "Rule", event: "Event", process: "Process", is_decided: bool) -> None:
        lines.append(_described(rule) | {"source": source, "decided": is_decided} | _seen(event, process))

    table = ProcessTable(["intrusion"], listener=listen, rules=rules)
    # Each file's matches are listed, even if another file holds the same events.
    for path, source, batch in inputs.read(None, advance, drop_repeats=False):
        inputs.note(path, source, tally(batch))
        table.observe(batch.all_events())
        table.forget_changes()
        yield from lines
        lines.clear()


def _seen(event: "Event", process: "Process") -> dict[str, Any]:
    from feature_spec.rules.log_sources import LOG, log_named
    from feature_spec.text.kept_text import kept_event

    who, log = process.who, log_named((event.record or {}).get(LOG, ""))
    return {
        "time": round(event.time * 1000),
        "host": process.host,
        # Without a service, the id is only that of the Sysmon event which means the same.
        "event_id": int(log.event) if log.service and log.event.isdecimal() else None,
        "channel": log.channel or log.service,
        "record": event.record_id or None,
        "line": event.line or None,
        "event": event.kind,
        "act": "" if event.kind == "process_start" else kept_event(event).text,
        "process": {name: getattr(who, name) for name in ("id", "uid", "pid", "image", "command_line", "user")},
    }


def _csv_row(line: dict[str, Any]) -> list[object]:
    cells = line | line["process"] | {"time": timestamp(line["time"] / 1000), "decided": str(line["decided"]).lower()}
    return ["" if cells[name] is None else cells[name] for name in _CSV_COLUMNS]


def _row(line: dict[str, Any]) -> tuple[str, ...]:
    from feature_spec.event import base_name
    from feature_spec.process import shorten

    who = line["process"]
    name = base_name(who["image"]) or who["user"] or (f"process {who['pid']}" if who["pid"] else "")
    did = f"{name}: {line['act']}" if line["act"] and name else line["act"] or who["command_line"] or name
    level = line["level"] + ("" if line["decided"] else ", undecided")
    when, author = timestamp(line["time"] / 1000), shorten(line["author"], 60)
    return when, line["host"], level, line["title"], author, shorten(did, 160), line["rule"], line["source"]
