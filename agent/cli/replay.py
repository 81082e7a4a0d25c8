"""`vedette replay` and `vedette convert`."""

import gc
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.incidents import print_incidents, save_report
from agent.cli.inputs import Inputs
from agent.cli.options import (
    ConfigFile,
    Format,
    Jobs,
    Json,
    Recordings,
    ReportFile,
    RulePaths,
    Scheduler,
    broker_option,
    not_both,
)
from agent.cli.output import print_findings, print_json, progress
from agent.cli.reports import print_reports
from agent.cli.rules import rules_of
from agent.cli.running import tell
from agent.cli.timeline import FROM_LOGS
from agent.presentation import counted, safe_json
from feature_spec.errors import InputError
from feature_spec.reading.batch import Batch

if TYPE_CHECKING:
    from agent.config import Config
    from agent.detection.pipeline import Outcome
    from agent.engine import Engine
    from feature_spec.rules.rule_set import RuleSet

# What a replay does not list, by counter.
_HIDDEN = {
    "cases.dismissed": "dismissed by labels",
    "cases.suppressed": "suppressed",
    "queue.over_cap": "dropped from a full queue",
    "processes.evicted": "processes evicted",
}


def convert(paths: Recordings, rules: RulePaths = None, forced_format: Format = None) -> None:
    """Print recordings as Vedette's own events, one JSON object a line. They keep the fields that --rules ask for."""
    import msgspec

    from agent.config import load_config

    rule_set = rules_of(load_config(None, rules=rules)) if rules else None
    inputs, encode = Inputs(paths, forced_format, rule_set), msgspec.json.Encoder().encode_lines
    for batch in inputs.read_and_report(None, lambda size: None):
        sys.stdout.buffer.write(safe_json(encode(batch.all_events())))
        sys.stdout.buffer.flush()
    inputs.conclude()


def replay(
    paths: Recordings,
    as_json: Json = False,
    report: ReportFile = None,
    rules: RulePaths = None,
    model: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Use this model in its detector's place.")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use this state's models and labels, and add to it.")
    ] = None,
    speed: Annotated[float | None, typer.Option(min=0, metavar="N", help="Play at N times the recorded pace.")] = None,
    to: Annotated[str | None, broker_option("--to", "Publish the events instead of judging them.")] = None,
    config: ConfigFile = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    forced_format: Format = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="On a terminal too, list each rejected record.")
    ] = False,
) -> None:
    """Judge finished recordings with the pipeline that the daemon runs."""
    from agent.config import load_config
    from agent.replay.spread import size_of
    from agent.store import counters
    from agent.store import rule_records as stored_rules

    not_both(jobs=jobs > 1, scheduler=scheduler)
    spreading = jobs > 1 or scheduler is not None
    if spreading and (speed or to or Path("-") in paths):
        raise typer.BadParameter("--jobs and --scheduler do not go with --speed, --to or standard input")
    if to and (state or model or report):
        raise typer.BadParameter("--to only publishes, so it does not go with --state, --model or --report")
    settings = load_config(config, broker=to, rules=rules)
    rule_set = rules_of(settings, state, has_config=config is not None)
    inputs, began = Inputs(paths, forced_format, rule_set, verbose), time.time()
    with progress("Reading", sum(map(size_of, inputs.paths))) as advance:
        if to:
            _publish(inputs.read_and_report(speed, advance), settings)
            inputs.conclude(f"published to {to}")
            return
        engine = _open_engine(state, model or [], settings if config else None, rule_set)
        if rule_set is not None and rule_set.loaded and state:
            stored_rules.follow(engine.database, rule_set)
        counted_before = Counter(counters.totals(engine.database))
        _judge(engine, inputs, speed, jobs, scheduler, advance)
    _show(engine, inputs, began, counted_before, as_json, report)
    # This moves the write-ahead log into the file.
    engine.database.close()
    _leave_to_the_system(engine.pipeline.table.hosts)


def _leave_to_the_system(large: object) -> None:
    """On its way out Python would free each process, which takes long. It leaves a frozen cycle alone."""
    cycle = [large]
    cycle.append(cycle)
    gc.freeze()


def _publish(batches: Iterator[Batch], config: "Config") -> None:
    import asyncio

    from agent.mqtt.connection import client_options
    from agent.replay.publish import publish

    assert config.mqtt is not None
    asyncio.run(publish(batches, client_options(config.mqtt)))


def _open_engine(state: Path | None, folders: list[Path], config: "Config | None", rules: "RuleSet | None") -> "Engine":
    """A config's `state` is not used: a trial replay must not add to what the daemon keeps."""
    from agent.models.files import load_model, require_runnable
    from agent.models.versions import running_models
    from agent.replay.judging import engine_on
    from agent.state import open_state
    from agent.store import allowed, private_files
    from agent.triage.samples.allow_list import read_allow_lists

    chosen = [require_runnable(load_model(folder)) for folder in folders]
    database = open_state(state, create=True)
    if state:
        try:
            private_files.lock(database.path(private_files.READER_LOCK), "daemon or replay")
        except InputError as error:
            raise InputError(f"{error}; to feed a running daemon, use its watched folder or --to") from error
        database.notice_restores()
    if config:
        allowed.replace_all(database, read_allow_lists(config.allow_lists))
    models = running_models(database, refuse=tell) | {model.manifest.slot: model for model in chosen}
    return engine_on(database, models, config, rules)


def _judge(
    engine: "Engine",
    inputs: Inputs,
    speed: float | None,
    jobs: int,
    scheduler: str | None,
    advance: Callable[[int], None],
) -> None:
    from agent.outputs.findings_file import flush_findings
    from agent.parallel import Workers
    from agent.replay.judging import commit
    from agent.replay.spread import spread

    database, durable = engine.database, engine.database.folder is not None
    gc.freeze()
    with Workers(jobs, scheduler) as workers:
        outcomes: Iterator[tuple[Path | None, str, Outcome]]
        if jobs > 1 or scheduler:
            outcomes = spread(
                inputs.paths, engine.pipeline, workers, inputs.forced_format, bool(scheduler), durable, advance
            )
        else:
            outcomes = (
                (path, source, engine.pipeline.run(batch, source))
                for path, source, batch in inputs.read(speed, advance)
            )
        for path, source, outcome in outcomes:
            inputs.note(path, source, outcome)
            raised = commit(engine, source, outcome)
            for case in raised if speed else ():
                tell(f"alert: {case.detector} on {case.snapshot.host}")
    flush_findings(database)


def _show(
    engine: "Engine", inputs: Inputs, began: float, counted_before: Counter[str], as_json: bool, report: Path | None
) -> None:
    from agent.store import counters, queue
    from agent.store.filters import Filter
    from agent.store.reports import ReportFilter
    from agent.triage.cases.findings import current_findings
    from agent.triage.incidents import summary as incidents
    from agent.triage.samples import summaries

    database, of_this_run = engine.database, Filter(stored_since=began)
    findings, found = list(current_findings(database, of_this_run)), list(incidents.summaries(database, of_this_run))
    verdicts = list(summaries.summaries(database, ReportFilter(stored_since=began)))[::-1]
    if as_json:
        print_json(findings)
    else:
        print_findings(findings)
        print_reports(verdicts)
        print_incidents(found)
    if found and not (as_json or database.folder):
        tell(f"To keep these results, and list them in order: {FROM_LOGS}.")
    if report:
        from agent.report.leads import leads_in
        from agent.report.overview import Coverage, Unread, overview_of

        overview = overview_of(database, of_this_run)
        overview.unread, overview.verdicts = Unread(inputs.unread), verdicts
        overview.coverage = Coverage(len(inputs.paths), inputs.counters["events"])
        overview.leads = leads_in(database, began, overview.attacks)
        save_report(database, overview, report)
    in_incidents = f" in {counted(len(found), 'incident')}" if found else ""
    results = [counted(len(findings), "finding") + in_incidents, f"{queue.depth(database):,} to review"]
    totals = Counter(counters.totals(database)) - counted_before
    results += [f"{totals[name]:,} {words}" for name, words in _HIDDEN.items() if totals[name]]
    counts = Counter(one.verdict for one in verdicts)
    inputs.conclude(*results, *(counted(count, f"{verdict} report") for verdict, count in sorted(counts.items())))
