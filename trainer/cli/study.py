"""`vedette-train sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import Jobs, Json, Scheduler, not_both
from agent.cli.output import print_json, print_table, progress
from agent.cli.running import tell
from trainer.cli.data import (
    DataOptions,
    Drop,
    Folds,
    Group,
    Inputs,
    LabelColumn,
    RecipeName,
    Seed,
    SpecName,
    Truth,
    Verdicts,
    baseline_names,
    split_list,
)
from trainer.cli.fitting import fit_and_save

WINNER_POLICIES = 5
# Below this share of attacks, an episode in natural order shows too few of them to learn from.
_RARE_ATTACKS = 0.1


def sweep(
    inputs: Inputs = None,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="For the results, the report and the model.")
    ] = Path("study"),
    label: LabelColumn = None,
    truth: Truth = None,
    drop: Drop = "",
    group: Group = None,
    recipe_name: RecipeName = None,
    algorithms: Annotated[str, typer.Option(metavar="A,B")] = "dqn,ddqn,ppo,a2c",
    rewards: Annotated[str, typer.Option(metavar="A,B", help="R1, R2 or MISS:FALSE_ALARM.")] = "R1,R2",
    discounts: Annotated[str, typer.Option(metavar="A,B")] = "0.1,0.5,0.9,0.99",
    seeds: Annotated[str, typer.Option(metavar="A,B", help="Training seeds.")] = "42,123,456",
    folds: Folds = 5,
    seed: Seed = 42,
    steps: Annotated[int, typer.Option(min=200)] = 10_000,
    baselines: Annotated[str, typer.Option(metavar="all|none|A,B")] = "all",
    ceiling: Annotated[
        float, typer.Option(min=0, max=1, help="The highest false-alarm rate that the winner may have.")
    ] = 0.02,
    tolerance: Annotated[float, typer.Option(min=0, max=1, help="Miss rates this close count as equal.")] = 0.002,
    spec: SpecName = None,
    with_verdicts: Verdicts = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Run SA-DRL's factorial study, and train its winner. Run it again to go on after an interruption."""
    from agent.parallel import Workers
    from trainer.recipe import Member
    from trainer.rewards import parse_reward
    from trainer.studies.report import write_report, write_results, write_tests
    from trainer.studies.selection import configurations, select
    from trainer.studies.sweep import Design, Study, run_study

    not_both(jobs=jobs > 1, scheduler=scheduler)
    try:
        names, costs = (Member(name).algorithm for name in split_list(algorithms)), split_list(rewards.upper())
        lists = tuple(names), tuple(costs), tuple(map(float, split_list(discounts))), tuple(map(int, split_list(seeds)))
        design = Design(*lists, folds, seed, steps, tuple(baseline_names(baselines)))
        if (
            not all(lists)
            or not all(0 <= one < 1 for one in design.discounts)
            or not 0 <= min(design.seeds) <= max(design.seeds) < 2**31
        ):
            raise ValueError("no list may be empty, discounts go from 0 to below 1, and seeds from 0 up")
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error
    for reward in design.rewards:
        parse_reward(reward)
    data, recipe = DataOptions(inputs, label, truth, drop, group, spec, with_verdicts).load(
        recipe_name, for_tables="sa-drl"
    )
    if len(data) and data.labels.mean() < _RARE_ATTACKS and recipe.policies and recipe.policies[0].attack_share is None:
        tell("Attacks are rare here, so episodes draw both classes equally often.")
        recipe.policies[0].attack_share = 0.5
    study = Study(data, design, recipe)
    total = sum(map(design.runs_in, design.jobs()))
    with Workers(jobs, scheduler) as workers, progress(f"{total} runs", total) as advance:
        results = run_study(study, out, workers, advance)
    everything = configurations(results)
    winner = select([one for one in everything if one.reward], ceiling, tolerance)
    write_results(results, out / "results.csv")
    write_tests(results, out / "significance.csv")
    write_report(study, results, winner, ceiling, tolerance, out / "report.html")
    shown = {
        one.name: {key: one.test(key) for key in ("fnr", "fpr", "f1", "auc")}
        for one in everything
        if one is winner or not one.reward
    }
    if as_json:
        print_json([shown])
    else:
        rows = ((name, *(f"{value:.4f}" for value in figures.values())) for name, figures in shown.items())
        columns = ("model", "miss rate", "false alarms", "F1", "AUC")
        print_table("The winner and the baselines, on the test folds", columns, rows)
    if winner.validation("fpr") > ceiling:
        tell(f"warning: no configuration has a false-alarm rate of {ceiling} or less; the winner came nearest")
    tell(f"Wrote {out / 'results.csv'}, {out / 'significance.csv'} and {out / 'report.html'}.")
    fit_and_save(
        study.recipe_for(winner.model, winner.reward, winner.discount or 0, WINNER_POLICIES), data, seed, out / "model"
    )
