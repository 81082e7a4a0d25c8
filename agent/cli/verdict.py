"""`vedette verdict`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.inputs import Inputs
from agent.cli.options import AllowLists, ConfigFile, Json, RulePaths
from agent.cli.output import print_json
from agent.cli.reports import print_reports
from agent.cli.rules import rules_of
from agent.cli.running import tell

# 1 and 2 are a failure and a wrong call, as in every command.
_STATUSES = {"quiet": 0, "inconclusive": 3, "unsure": 4, "alert": 5}


def verdict(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="REPORT...", help="Files, archives or folders; - is standard input.", readable=False),
    ],
    as_json: Json = False,
    exit_status: Annotated[
        bool,
        typer.Option("--exit-status", help="Exit by the worst verdict: 0 quiet, 3 inconclusive, 4 unsure, 5 alert."),
    ] = False,
    rules: RulePaths = None,
    allow_lists: AllowLists = None,
    config: ConfigFile = None,
) -> None:
    """Print the verdict of each sandbox report. It needs no state, and stores nothing.

    Each report is judged alone, with the shipped models. The exit status is 1 if any input gave no verdict.
    """
    from agent.config import load_config
    from agent.models.files import shipped_models
    from agent.replay.judging import verdict_alone
    from agent.triage.samples.allow_list import read_allow_lists

    settings = load_config(config, rules=rules)
    rule_set = rules_of(settings, None, has_config=config is not None)
    allowed = read_allow_lists([*settings.allow_lists, *(allow_lists or ())])
    inputs, models = Inputs(paths, None, rule_set), shipped_models()
    judged, worst, listed = set(), 0, []
    for path, source, batch in inputs.read(None, lambda size: None, drop_repeats=False):
        for explanation in batch.explanations:
            inputs.complaints.setdefault(source, explanation)
            tell(f"{source}: {explanation}")
        if batch.events and source not in inputs.complaints:
            inputs.complaints[source] = "it holds a host's events, which are no sandbox report; use `vedette replay`"
            tell(f"{source}: {inputs.complaints[source]}")
        for report in batch.reports:
            summary = verdict_alone(report, source, models, settings, rule_set, allowed)
            judged.add(path)
            worst = max(worst, _STATUSES[summary.verdict])
            if as_json:
                print_json([summary])
            else:
                listed.append(summary)
    print_reports(listed)
    raise typer.Exit(1 if _has_missed_any(inputs, paths, judged) else worst if exit_status else 0)


def _has_missed_any(inputs: Inputs, given: list[Path], judged: set[Path]) -> bool:
    """Whether something gave no verdict. A caller must not take that for quiet."""
    refused = {above for source in inputs.complaints for above in (Path(source), *Path(source).parents)}
    empty = [path for path in inputs.paths if path not in judged and path not in refused]
    read = {above for path in inputs.paths for above in (path, *path.parents)}
    empty += [path for path in given if path not in read]
    for path in empty:
        tell(f"{path}: it holds no sandbox report")
    return bool(empty or inputs.complaints)
