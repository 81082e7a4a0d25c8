"""`vedette replay` and `vedette convert`."""

import gc
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import ConfigFile, Jobs, Json, Scheduler, broker_option, one_way_to_spread
from agent.cli.output import print_findings, print_json, print_table, progress
from agent.cli.running import tell
from agent.presentation import safe_json
from feature_spec.errors import InputError
from feature_spec.formats import FORMATS
from feature_spec.formats.batch import Batch

if TYPE_CHECKING:
    from agent.detection.pipeline import Outcome
    from agent.engine import Engine


def _format_name(name: str | None) -> str | None:
    if name is not None and name.lower() not in FORMATS:
        raise typer.BadParameter(f"the formats are {', '.join(FORMATS)}; JSON covers Sysmon, CDM and sandbox reports")
    return name and name.lower()


Paths = Annotated[list[Path], typer.Argument(help="Files, archives or folders; - is standard input.", readable=False)]
Format = Annotated[
    str | None, typer.Option("--format", callback=_format_name, metavar="|".join(FORMATS), help="Skip recognition.")
]


class _Inputs:
    """The files of one command, and what became of their records."""

    def __init__(self, paths: list[Path], forced_format: str | None) -> None:
        from feature_spec.formats.reading import files_under

        self.paths, self.forced_format = files_under(paths), forced_format
        self.counters: Counter[str] = Counter()
        self._useful: set[Path | None] = set()
        self._faulty: set[Path | None] = set()
        self._began = time.monotonic()

    def note(self, path: Path | None, outcome: "Outcome") -> None:
        self.counters.update(outcome.counters)
        for name, count in outcome.counters.items():
            if count:
                (self._faulty if name.startswith("rejected.") else self._useful).add(path)
        if outcome.reports:
            self._useful.add(path)

    def read(self, speed: float | None, advance: Callable[[int], None]) -> Iterator[tuple[Path, str, Batch]]:
        from agent.replay.inputs import paced, read_input

        for path in self.paths:
            batches = read_input(path, self.forced_format, advance=advance)
            yield from ((path, source, batch) for source, batch in (paced(batches, speed) if speed else batches))

    def read_aloud(self, speed: float | None, advance: Callable[[int], None]) -> Iterator[Batch]:
        """For commands that judge nothing."""
        from agent.detection.pipeline import tally

        for path, source, batch in self.read(speed, advance):
            self.note(path, tally(batch))
            for explanation in batch.explanations:
                tell(f"{source}: {explanation}")
            yield batch

    def conclude(self, *results: str) -> None:
        """Say what was read. It is a failure if an input gave nothing but rejections."""
        parts = [f"{self.counters['events']:,} events from {len(self.paths):,} file{'s' * (len(self.paths) != 1)}"]
        tell(f"{', '.join([*parts, *results])} ({time.monotonic() - self._began:.1f} s)")
        for prefix in ("skipped", "rejected"):
            kinds = {
                name.partition(".")[2]: count for name, count in self.counters.most_common() if name.startswith(prefix)
            }
            if kinds:
                listed = ", ".join(f"{name} {count:,}" for name, count in kinds.items())
                tell(f"{prefix} {sum(kinds.values()):,}: {listed}")
        if self._faulty - self._useful:
            raise typer.Exit(1)


def convert(paths: Paths, forced_format: Format = None) -> None:
    """Print recordings as Vedette's own events, one JSON object a line."""
    import msgspec

    inputs, encode = _Inputs(paths, forced_format), msgspec.json.Encoder().encode_lines
    for batch in inputs.read_aloud(None, lambda size: None):
        sys.stdout.buffer.write(safe_json(encode(batch.all_events())))
        sys.stdout.buffer.flush()
    inputs.conclude()


def replay(
    paths: Paths,
    as_json: Json = False,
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
) -> None:
    """Judge finished recordings with the pipeline that the daemon runs."""
    from agent.replay.spread import size_of

    one_way_to_spread(jobs, scheduler)
    spreading = jobs > 1 or scheduler is not None
    if spreading and (speed or to or Path("-") in paths):
        raise typer.BadParameter("--jobs and --scheduler do not go with --speed, --to or standard input")
    if to and (state or model):
        raise typer.BadParameter("--to only publishes, so it does not go with --state or --model")
    inputs, began = _Inputs(paths, forced_format), time.time()
    with progress("Reading", sum(map(size_of, inputs.paths))) as advance:
        if to:
            _publish(inputs.read_aloud(speed, advance), to, config)
            inputs.conclude(f"published to {to}")
            return
        engine = _open_engine(state, model or [])
        _judge(engine, inputs, speed, jobs, scheduler, advance)
    _show(engine, inputs, began, as_json)


def _publish(batches: Iterator[Batch], url: str, config: Path | None) -> None:
    import asyncio

    from agent.config import load_config
    from agent.mqtt.connection import client_options
    from agent.replay.publish import publish

    broker = load_config(config, broker=url).mqtt
    assert broker is not None
    asyncio.run(publish(batches, client_options(broker)))


def _open_engine(state: Path | None, folders: list[Path]) -> "Engine":
    from agent.detection.model_files import load_model, require_runnable
    from agent.engine import Engine
    from agent.store.database import Database
    from agent.store.models import running_models
    from agent.store.processes import restore_table

    chosen = [require_runnable(load_model(folder)) for folder in folders]
    database = Database(state)
    if state:
        try:
            database.lock()
        except InputError as error:
            raise InputError(f"{error}; to feed a running daemon, use its watched folder or --to") from error
    models = running_models(database, refuse=tell) | {model.manifest.slot: model for model in chosen}
    engine = Engine(database, models, publish=False)
    restore_table(database, engine.pipeline.table)
    return engine


def _judge(
    engine: "Engine",
    inputs: _Inputs,
    speed: float | None,
    jobs: int,
    scheduler: str | None,
    advance: Callable[[int], None],
) -> None:
    from agent.parallel import Workers
    from agent.replay.spread import spread
    from agent.sinks.journal import flush_journal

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
                (path, source, engine.pipeline.run(batch)) for path, source, batch in inputs.read(speed, advance)
            )
        for path, source, outcome in outcomes:
            inputs.note(path, outcome)
            with database.transaction():
                engine.record(source, outcome)
                raised = engine.save(keep_processes=durable)
            for case in raised if speed else ():
                tell(f"alert: {case.detector} on {case.snapshot.host}")
    flush_journal(database)


def _show(engine: "Engine", inputs: _Inputs, began: float, as_json: bool) -> None:
    from agent.store import queue
    from agent.store.findings import current_findings, report_records

    database = engine.database
    findings = list(current_findings(database, began))
    reports = report_records(database, most=database.value("SELECT count(*) FROM reports WHERE stored >= ?", began))
    if as_json:
        print_json(findings)
    else:
        print_findings(findings)
        if reports:
            rows = ((one["task"], one["verdict"], one["name"]) for one in reversed(reports))
            print_table("Sandbox reports", ("task", "verdict", "sample"), rows, ("sample",))
    verdicts = Counter(report["verdict"] for report in reports)
    results = [f"{len(findings):,} finding{'s' * (len(findings) != 1)}", f"{queue.depth(database):,} to review"]
    inputs.conclude(
        *results, *(f"{count} {verdict} report{'s' * (count != 1)}" for verdict, count in sorted(verdicts.items()))
    )
