"""SYNTHETIC rows for training only, made from the indicators' grades. No reported figure counts them.

The recordings show a third of the indicators and no ordinary administration. These rows carry over what the grades
say: a strong sign is an attack in any setting, and weak signs alone are not. A single medium sign under a shell is
left for real data to decide.
"""

import random
from collections.abc import Iterator

from feature_spec.indicators import all_indicators
from feature_spec.spec import Spec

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


def rows(spec: Spec, chance: random.Random) -> Iterator[tuple[dict[str, float], int]]:
    """Facts and their labels, for the indicators that a spec reads."""
    indicators = [indicator for name, indicator in all_indicators().items() if spec.computes(name)]
    strong, medium, weak = (
        [one.name for one in indicators if one.grade == grade] for grade in ("strong", "medium", "weak")
    )
    discovery = [one.name for one in indicators if one.tactic == "discovery" and one.grade == "weak"]

    def row(*signs: str, parent: str | None = None) -> dict[str, float]:
        setting = [chance.choice(_PROGRAMS), chance.choice(_PLACES), chance.choice(["runs_as_system", ""])]
        setting.append(chance.choice(_PARENTS) if parent is None else parent)
        return dict.fromkeys(filter(None, (*setting, *signs)), 1.0)

    def some(names: list[str], most: int, prefix: str = "") -> list[str]:
        return [prefix + name for name in chance.sample(names, chance.randint(0, most))]

    for _ in range(6):
        for name in strong:
            yield row(name, *some(weak, 1)), 1
        for name in medium:
            yield row(name, chance.choice([other for other in medium if other != name]), parent="started_by_shell"), 1
            yield row(name, f"ancestors.{chance.choice(strong)}"), 1
            yield row(name, *some(weak, 1), parent=chance.choice(["started_by_management", "started_by_service"])), 0
        for name in weak * 4:
            yield row(name, *some(weak, 1), *some(discovery, 2, "siblings.")), 0
            yield row(), 0
    # From the desktop it is mostly an administrator, and sometimes not: a question for the analyst.
    for name in medium * 3:
        doubtful = row(name, parent="started_by_desktop")
        yield from ((doubtful, label) for label in (1, 0, 0, 0))
