"""What a month's history buys with no answers, through the installed commands. Name some sites, or none for all.

The protocol, for each site and seed:

- The model is the shipped recipe, trained with that seed and without the site's labs. No model is trained on the
  published commands that a site here runs.
- `replay --state` reads the month, and then the later day. The later day is also replayed with no history.
- Attacks count once for each distinct command. False alarms count as processes at a quiet site, and as distinct
  commands at a busy one.
- The plain rules get the same signs and the same history. Each adds to the fixed rule of release 0.2.0. The best is the
  one with the lowest cost, at four false alarms a miss, over all the sites but `kept`.
- `--rules` does all of this with SigmaHQ's rules in force.

Settings were tuned with seeds from 100 up. None was tuned on `kept`, but one indicator was split with it in view.
"""

from benchmarks.common import DATA, print_table  # isort: skip

import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from agent.detection import format_2
from agent.models.gate.costs import MISS_COST
from benchmarks.history_sites import SITES, Site
from benchmarks.site_analyst import name_in_finding, run
from benchmarks.site_data import Name, name_of
from feature_spec.extractor import Facts
from feature_spec.extractors.history import seen_in
from feature_spec.history.history import History
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import EVIDENCE, load_spec
from feature_spec.table import ProcessTable
from feature_spec.weighing.chains import has_dual_use_act
from trainer.cli.fitting import fit_and_save
from trainer.datasets.corpus import load_corpus, public_rules
from trainer.recipe import load_recipe

SEEDS = (1, 2, 3)
FIXED, ENSEMBLE, WITHOUT_HISTORY = "Fixed rule", "Ensemble", "Ensemble, no history"

# Says of a snapshot's features and facts whether it alerts.
Rule = Callable[[Facts, Facts], bool]


def fixed_rule(features: Facts, facts: Facts) -> bool:
    """A strong sign, or a chain by the tactic quotas of release 0.2.0."""
    return bool(format_2.inputs_from(features).keys() & {"strong_act", "chain_of_acts"})


def or_never_seen(count: str, weak_too: bool) -> Rule:
    """Also a dual-use sign whose count of days is 0 and perhaps, unless installed software acts, a weak one."""

    def rule(features: Facts, facts: Facts) -> bool:
        seen, is_weak = seen_in(facts), features.get("weak_signs") and not features.get("act_by_installed")
        is_new = seen.days and not getattr(seen, count)
        return fixed_rule(features, facts) or bool(is_new and (has_dual_use_act(features) or (weak_too and is_weak)))

    return rule


RULES: dict[str, Rule] = {
    FIXED: fixed_rule,
    "… or a dual-use sign that is new here": or_never_seen("sign_days", False),
    "… or any sign that is new here": or_never_seen("sign_days", True),
    "… or a dual-use act that is new here": or_never_seen("act_days", False),
    "… or any act that is new here": or_never_seen("act_days", True),
}


def later_facts(site: Site, rules: RuleSet | None) -> list[tuple[Name, Facts]]:
    """What the pipeline knows of each snapshot of the later day."""
    table, history = ProcessTable(["intrusion"], rules=rules), History()
    history.watch(rules)
    for events in (site.month, site.later):
        history.take(snapshots := table.observe(events), table.take_logged())
    return [(name_of(one.host, one.who.pid, one.who.uid, one.who.image), one.facts) for one in snapshots]


def flagged_by_rules(facts: list[tuple[Name, Facts]]) -> dict[str, set[Name]]:
    """What each plain rule alerts on, and under `signs` the processes that show any sign."""
    spec = load_spec("intrusion")
    rows = [(name, spec.features(one), one) for name, one in facts]
    rules = RULES | {"signs": lambda features, _: EVIDENCE in features and any("act_by" in one for one in features)}
    return {title: {name for name, *row in rows if rule(*row)} for title, rule in rules.items()}


def flagged_by_model(site: Site, model: Path, options: list[object], scratch: Path) -> dict[str, set[Name]]:
    """Through `vedette replay`."""

    def replay(part: str, *more: object) -> set[Name]:
        (path := scratch / f"{part}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(getattr(site, part)))
        findings = run("replay", path, "--json", "--model", model, *options, *more)
        return {name_in_finding(one) for one in findings if "intrusion" in one["finding_info"]["types"]}

    with tempfile.TemporaryDirectory() as state:
        replay("month", "--state", state)
        return {ENSEMBLE: replay("later", "--state", state), WITHOUT_HISTORY: replay("later")}


def tally(site: Site, is_busy: bool, flagged: dict[str, set[Name]]) -> dict[str, Counter[str]]:
    """For each detector, and for `all` processes."""

    def units(names: Iterable[Name], is_attack: bool) -> set[object]:
        known = ((name, site.truths[name]) for name in names if name in site.truths)
        return {one.command if is_attack or is_busy else name for name, one in known if one.is_attack == is_attack}

    missed = units(flagged["signs"], True) - units(flagged[FIXED], True)
    everything, counts = flagged | {"all": set(site.truths)}, {}
    for title, names in everything.items():
        caught, differing = units(names, True), names ^ flagged[ENSEMBLE]
        counts[title] = Counter(caught=len(caught), won=len(caught & missed), false=len(units(names, False)))
        counts[title]["differs"] = len(units(differing, True)) + len(units(differing, False))
        counts[title]["cost"] = MISS_COST * (len(units(site.truths, True)) - len(caught)) + counts[title]["false"]
    return counts


def report(totals: dict[str, dict[str, Counter[str]]], seeds: int) -> None:
    """A table for each site, with means over the seeds, and each detector's cost over the sites that were tuned on."""
    titles = [*RULES, WITHOUT_HISTORY, ENSEMBLE]
    for name, counts in totals.items():
        attacks, missed, benign = (f"{counts['all'][key] / seeds:,.0f}" for key in ("caught", "won", "false"))
        columns = (f"Attacks, of {attacks}", f"Of {missed} missed with a sign", f"False alarms, of {benign}")
        keys = ("caught", "won", "false", "cost", "differs")
        rows = ((title, *(f"{counts[title][key] / seeds:.1f}" for key in keys)) for title in titles)
        print_table((name, *columns, "Cost", "Differs from the ensemble"), rows)
    costs = ((title, sum(one[title]["cost"] for name, one in totals.items() if name != "kept")) for title in titles)
    print_table(("All but `kept`", "Cost"), ((title, f"{cost / seeds:.1f}") for title, cost in costs))


def main() -> None:
    """Print the tables."""
    names = [name for name in sys.argv[1:] if name != "--rules"] or list(SITES)
    rules = public_rules(DATA) if "--rules" in sys.argv else None
    options: list[object] = ["--rules", DATA / "sigma/rules.tar.xz"] if rules else []
    corpus, totals = load_corpus("intrusion"), defaultdict(lambda: defaultdict(Counter))
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            make, is_busy, labs = SITES[name]
            for seed in SEEDS:
                site, model = make(random.Random(seed)), Path(folder, "-".join((*labs, str(seed))))
                if not model.exists():
                    fit_and_save(load_recipe("intrusion"), corpus.without_groups(labs), seed, model)
                flagged = flagged_by_rules(later_facts(site, rules))
                flagged |= flagged_by_model(site, model, options, Path(folder))
                for title, counts in tally(site, is_busy, flagged).items():
                    totals[name][title].update(counts)
    report(totals, len(SEEDS))


if __name__ == "__main__":
    main()
