"""`vedette-train finetune`, `drift` and `simulate`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.models import tell_forecast
from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table, progress
from agent.cli.running import tell
from agent.presentation import counted
from trainer.cli.data import DataOptions, Drop, Group, Inputs, LabelColumn, RecipeName, Seed, Truth
from trainer.cli.writing import csv_option, refuse_overwriting, write_table


def finetune(
    state: State = None,
    detector: Annotated[str | None, typer.Option(metavar="NAME", help="By default, all.")] = None,
    min_labels: Annotated[
        int, typer.Option(min=1, help="Do nothing with fewer new labels. After drift, one is enough.")
    ] = 3,
    if_due: Annotated[
        bool, typer.Option("--if-due", help="Only once a day, or sooner after drift. For a timer.")
    ] = False,
    budget: Annotated[
        float | None,
        typer.Option(
            "--false-alarm-budget",
            min=0,
            max=0.1,
            metavar="SHARE",
            help="The share of processes that may be false alarms. It is remembered; 0 leaves it to Vedette.",
        ),
    ] = None,
    miss_cost: Annotated[
        float | None,
        typer.Option(
            min=2,
            max=100,
            metavar="N",
            help="How many false alarms a miss costs; 4 at first. It is remembered.",
        ),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Judge afresh the labels that the gate held back.")] = False,
    as_json: Json = False,
) -> None:
    """Check for drift, rebuild each model on the labels in force, and promote it if it passes the gate."""
    from agent.store.settings import save_stated
    from trainer.site import finetune as finetuning
    from trainer.site.drift import watch_drift

    database = open_state(state)
    save_stated(database, budget, miss_cost)
    watch_drift(database)
    results = finetuning.finetune(database, min_labels, detector, if_due, again)
    if as_json:
        print_json(results)
    for result in results:
        tell(f"{result.slot}: {result.decision}{f' {result.version}' if result.version else ''} ({result.reason})")
        if result.forecast:
            tell_forecast(result.forecast, result.decision == "promoted")
        by_reason = defaultdict(list)
        for outcome in result.labels:
            if outcome.fate not in ("learnt", "set_aside"):
                by_reason[outcome.in_words].append(outcome.case_id[:8])
        for reason, cases in by_reason.items():
            tell(f"  {', '.join(cases)} {reason}")
        if aside := sum(outcome.fate == "set_aside" for outcome in result.labels):
            tell(f"  A rollback has set aside {counted(aside, 'label')}, until `vedette models relearn`.")
    if any(result.decision == "failed" for result in results):
        raise typer.Exit(1)


def drift(state: State = None, as_json: Json = False) -> None:
    """Check each detector's scores for drift, and update its running precision."""
    from agent.health import describe_drift
    from trainer.site.drift import watch_drift

    found = watch_drift(open_state(state))
    if as_json:
        print_json([found])
    else:
        print_table("", ("detector", "drift"), ((slot, describe_drift(entry)) for slot, entry in found.items()))


def simulate(
    inputs: Inputs = None,
    label: LabelColumn = None,
    truth: Truth = None,
    drop: Drop = "",
    group: Group = None,
    recipe_name: RecipeName = None,
    rounds: Annotated[int, typer.Option(min=1)] = 50,
    queries: Annotated[int, typer.Option(min=1, help="Questions a round.")] = 1,
    seeds: Annotated[int, typer.Option(min=1, help="How many seeds.")] = 10,
    seed: Seed = 42,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The plot: .png, .svg or .pdf.")] = Path(
        "learning-curves.png"
    ),
    curves_file: Annotated[Path | None, csv_option("Write the F1 and AUC of each seed and round.", "--curves")] = None,
    as_json: Json = False,
) -> None:
    """Play an oracle, and plot how the model improves with its answers, against random questions."""
    from trainer.studies import simulation

    if out.suffix.lower() not in (".png", ".svg", ".pdf") or not out.absolute().parent.is_dir():
        raise typer.BadParameter("--out must be a .png, .svg or .pdf file in a folder that exists")
    refuse_overwriting(curves_file, truth, *(inputs or []))
    data, recipe = DataOptions(inputs, label, truth, drop, group, None, False).load(recipe_name, for_tables="intrusion")
    with progress("Rounds", rounds) as advance:
        curves = simulation.simulate(
            data, recipe, ["vedette", "margin", "random"], rounds, queries, list(range(seed, seed + seeds)), advance
        )
    simulation.plot_curves(curves, out)
    if curves_file:
        write_table(simulation.curve_rows(curves, seed), curves_file)
    summary = simulation.summarise(curves)
    if as_json:
        print_json([summary])
    else:
        rows = ((name, *(f"{value:.3f}" for value in figures.values())) for name, figures in summary.items())
        print_table("On the test set", ("questions", "mean F1", "final F1", "mean AUC", "final AUC"), rows)
    tell(f"Wrote {out}.")
