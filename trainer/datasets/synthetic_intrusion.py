"""SYNTHETIC rows for training only, made from the indicators' grades. No reported figure counts them.

The recordings show a third of the indicators, and few of the ways in which they can meet. These rows carry over what
the grades say. A strong sign or a chain is an attack, weak signs are not, and a lone dual-use act is in doubt.
"""

import random
from collections.abc import Iterator

from agent.detection import format_2
from feature_spec.extractors.rules.extractor import Rules
from feature_spec.knowledge.indicators import TACTICS, all_indicators
from feature_spec.processes.actors import ACTOR, SAYS
from feature_spec.sign import Level, imported_sign
from feature_spec.spec import Spec
from trainer.datasets.collector import SYNTHETIC, Collector
from trainer.datasets.dataset import DOUBTFUL

_PROGRAMS = ("is_command_shell", "is_powershell", "is_script_host", "", "")
_PLACES = ("is_system_program", "is_system_program", "is_installed_program", "")
_PARENTS = (
    "started_by_shell",
    "started_by_shell",
    "started_by_desktop",
    "started_by_service",
    "started_by_management",
    "",
)
_ROUNDS = 8
_ROWS_WITH_RULES = 50
# A doubtful row is added this many times, once as an attack. It then scores just under an alert, so answers can tip it.
_DOUBTFUL_ONE_IN = 4


def add_rows(collector: Collector, spec: Spec, chance: random.Random) -> None:
    """Add each made-up process with the label or labels that its grades give it."""
    for facts in processes(spec, chance):
        features = spec.features(facts)
        features |= format_2.inputs_from(features)
        if "strong_signs" in features or "chain_of_acts" in features:
            collector.add_case([facts], 1, SYNTHETIC)
        elif "lone_act" in features or "ancestors_strong" in features:
            for number in range(_DOUBTFUL_ONE_IN):
                collector.add_case([facts], int(number == 0), SYNTHETIC._replace(group=DOUBTFUL))
        else:
            collector.add_case([facts], 0, SYNTHETIC)


def processes(spec: Spec, chance: random.Random) -> Iterator[dict[str, float]]:
    """The facts of made-up processes, for the indicators that a spec reads."""
    indicators = [indicator for name, indicator in all_indicators().items() if spec.computes(name)]
    strong, medium, weak = (
        [one.name for one in indicators if one.grade == grade] for grade in ("strong", "medium", "weak")
    )
    discovery = [one.name for one in indicators if one.tactic == "discovery"]

    def some(names: list[str], most: int, prefix: str = "") -> list[str]:
        return [prefix + name for name in chance.sample(names, chance.randint(0, most))]

    def row(*signs: str) -> dict[str, float]:
        setting = [chance.choice(one) for one in (_PROGRAMS, _PLACES, _PARENTS, ("runs_as_system", ""))]
        actor = [ACTOR + chance.choice(list(SAYS))] if any(_tells_the_actor(spec, one) for one in signs) else []
        return spec.select(dict.fromkeys(filter(None, (*setting, *signs, *actor)), 1.0))

    for _ in range(_ROUNDS):
        for name in strong:
            yield row(name, *some(weak, 1))
            yield row(name, *some(weak + medium, 2), *some([name], 1, "ancestors."), *some(medium, 1, "siblings."))
        for name in medium:
            yield row(name, *some(weak, 1))
            yield row(name, *some(weak, 2), *some([name], 1, "ancestors."), *some(discovery, 2, "siblings."))
            yield row(name, *some(medium, 2), *some(medium, 4, "siblings."), *some(medium, 1, "ancestors."))
            yield row(name, f"{chance.choice(['ancestors', 'siblings'])}.{chance.choice(strong)}")
        for name in weak * 3:
            yield row(name, *some(weak, 1), *some(medium, 2, "ancestors."))
            yield row(name, *some(weak, 3), *some(strong, 1, "ancestors."))
            yield row()
        if rules := spec.extractor(Rules):
            yield from (row(*facts) for facts in _with_rules(rules, strong, medium, weak, chance))


def _tells_the_actor(spec: Spec, fact: str) -> bool:
    sign = spec.sign_named(fact)
    return sign is None or sign.grade != "context"


def _with_rules(
    rules: Rules, strong: list[str], medium: list[str], weak: list[str], chance: random.Random
) -> Iterator[list[str]]:
    """Matches of made-up rules, of which only the level is known, alone and beside indicators and relatives."""

    def matches(level: Level, least: int, most: int) -> list[str]:
        count = chance.choice([least, chance.randint(least, most)])
        return [imported_sign(rules.source, level, chance.choice(TACTICS), str(number)).fact for number in range(count)]

    def maybe(names: list[str], prefix: str = "") -> list[str]:
        return [prefix + chance.choice(names)] if chance.random() < 0.4 else []

    of_grade = {
        grade: [name for name, one in rules.signs.items() if one.grade == grade] for grade in ("strong", "medium")
    }
    for _ in range(_ROWS_WITH_RULES):
        noise = [*matches("low", 0, 4), *maybe(weak)]
        yield [*matches("critical", 1, 3), *matches("high", 0, 4), *matches("medium", 0, 4), *noise]
        yield [*matches("high", 1, 6), *matches("medium", 0, 6), *maybe(strong + medium), *noise]
        yield [*matches("high", 1, 1), *noise]
        yield [*matches("medium", 1, 4), *noise]
        yield [*matches("medium", 1, 4), *maybe(medium), *maybe(medium + of_grade["medium"], "siblings."), *noise]
        yield [*matches("medium", 1, 2), *maybe(strong), *maybe(strong + of_grade["strong"], "ancestors."), *noise]
        yield [chance.choice(medium), *maybe(of_grade["medium"] + of_grade["strong"], "siblings."), *noise]
        yield [*matches("low", 1, 5), *maybe(weak)]
