"""SYNTHETIC rows for training only. No reported figure counts them.

The recordings show a third of the indicators, and few of the ways in which they can meet. So these rows start the
policies from a plain rule, and real rows overrule it where there are enough of them:

- A strong sign is an attack. So is a long chain, as models of format 2 count one, unless it is the site's own job.
- With little or no history, nothing less is.
- With a long history, and unless software acts, so is a dual-use sign that the site has never shown. At a quiet site,
  so is a weak one.
"""

import random
from collections.abc import Iterator

from agent.detection import format_2
from feature_spec.extractors.history import Seen, as_facts
from feature_spec.extractors.rules.extractor import Rules
from feature_spec.knowledge.indicators import TACTICS, all_indicators
from feature_spec.processes.actors import ACTOR, SAYS, actor_in
from feature_spec.sign import Level, imported_sign
from feature_spec.spec import Spec
from feature_spec.weighing.chains import SOFTWARE
from trainer.datasets.collector import SYNTHETIC, Collector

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
_ACTORS = (*SAYS, "person", "unknown")
_ROUNDS = 8
_SHORT_HISTORY, _LONG_HISTORY = 6, 18
# An attack row is drawn far less often than a benign one, so those that lie near benign rows come several times.
_ROWS_A_CLOSE_CALL = 4
_KNOWN_FROM_DAYS = 2
_ROWS_WITH_RULES = 50


def add_rows(collector: Collector, spec: Spec, histories: list[Seen], chance: random.Random) -> None:
    """Add each made-up process with no history, and with some that real processes met."""
    short, usual = [one for one in histories if one.days <= _SHORT_HISTORY], [one for one in histories if one.is_usual]
    new_acts = [one for one in histories if one.days >= _LONG_HISTORY and not one.act_days]
    quiet = [one for one in new_acts if one.restless_days < one.days / 3]
    new_at_quiet_site = [one for one in quiet if not one.sign_days]
    known_at_quiet_site = [one for one in quiet if one.sign_days >= _KNOWN_FROM_DAYS]
    busy = [one for one in new_acts if one.restless_days > one.days / 2 and not one.sign_days]
    when_new = {
        "medium": [(busy, True, 2)],
        "weak": [(busy, False, 1), (new_at_quiet_site, True, 3), (known_at_quiet_site, False, 1)],
    }
    for facts in processes(spec, chance):
        features, is_software = spec.features(facts), actor_in(facts) in SOFTWARE
        verdicts, grade = format_2.inputs_from(features), "medium" if "medium_signs" in features else "weak"
        # Each is some histories to draw from, whether it is then an attack, and how many rows.
        if "strong_act" in verdicts:
            kinds = [([Seen()], True, _ROWS_A_CLOSE_CALL if is_software else 1)]
        elif "chain_of_acts" in verdicts:
            kinds = [([Seen()], True, _ROWS_A_CLOSE_CALL), (histories, True, 1), (usual, False, 1)]
        elif f"{grade}_signs" not in features:
            kinds = [([Seen()], False, 1)]
        else:
            kinds = [([Seen()], False, 1), (short, False, 1)]
            kinds += [] if is_software else when_new[grade]
        rows = [(seen, is_attack) for pool, is_attack, count in kinds for seen in chance.choices(pool, k=count)]
        for place, (seen, is_attack) in enumerate(rows):
            # Only the first stands for the process itself, as in validation.
            notes = SYNTHETIC._replace(site=SYNTHETIC.group) if place else SYNTHETIC
            collector.add_case([facts | as_facts(seen, grade)], int(is_attack and not seen.is_usual), notes)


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
        actor = [ACTOR + chance.choice(_ACTORS)] if any(_tells_the_actor(spec, one) for one in signs) else []
        return spec.select(dict.fromkeys(filter(None, (*setting, *signs, *actor)), 1.0))

    for _ in range(_ROUNDS):
        for name in strong:
            yield row(name, *some(weak, 1))
            yield row(name, *some(weak + medium, 2), *some([name], 1, "ancestors."), *some(medium, 1, "siblings."))
        for name in medium:
            yield row(name, *some(weak, 1))
            yield row(name, *some(weak, 2), *some([name], 1, "ancestors."), *some(discovery, 2, "siblings."))
            yield row(name, *some(medium, 2), *some(medium, 4, "siblings."), *some(medium, 1, "ancestors."))
            yield row(name, chance.choice(medium), *some(weak, 1))
            yield row(name, *some(medium, 3, "siblings."), *some(discovery, 5, "siblings."))
            yield row(name, *some(medium, 3, "siblings."))
            yield row(name, *(f"siblings.{one}" for one in chance.sample(medium, 2)))
        for name in chance.sample(medium, len(medium) // 4):
            yield row(name, *some(medium, 12, "siblings."), *some(discovery, 10, "siblings."))
        for name in chance.sample(medium, len(medium) // 2):
            yield row(name, f"{chance.choice(['ancestors', 'siblings'])}.{chance.choice(strong)}")
        for name in weak * 3:
            yield row(name, *some(weak, 1), *some(medium, 2, "ancestors."))
            yield row(name, *some(weak, 3), *some(strong, 1, "ancestors."))
            yield row(name, *some(medium, 12, "siblings."), *some(discovery, 10, "siblings."))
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
        for count in (1, 2, 2, 3):
            before = [f"siblings.{name}" for name in chance.sample(of_grade["medium"], count)]
            yield [*chance.choice([matches("medium", 1, 1), [chance.choice(medium)]]), *before]
        yield [*matches("low", 1, 5), *maybe(weak)]
