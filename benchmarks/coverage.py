"""Prints docs/coverage.md: the ATT&CK techniques that the bundled indicators name."""

from collections import defaultdict
from collections.abc import Iterable

from feature_spec.knowledge.attack import catalogue, parent_of, tactic_name, tactic_of
from feature_spec.knowledge.indicators import Indicator, all_indicators

# The strongest first.
HEADINGS = {"strong": "Strong", "medium": "Dual-use", "weak": "Weak"}
_OPENING = """\
# Coverage of ATT&CK

The bundled [indicators](features.md#adding-an-indicator) name {count} techniques of ATT&CK {version}. Each stands
under the strongest [grade](glossary.md) that it has in a tactic. Some forms of it show a sign, never all, and only
where a sensor logs them. `python -m benchmarks.coverage > docs/coverage.md` writes this page.
"""


def page(indicators: Iterable[Indicator]) -> str:
    """A row for each tactic, in the order of the matrix. Sub-techniques count for their technique."""
    grades: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for one in indicators:
        if one.grade in HEADINGS:
            grades[tactic_of(one.attack, one.tactic)][parent_of(one.attack)].add(one.grade)
    lines = [
        _OPENING.format(count=len(set().union(*grades.values())), version=catalogue().version),
        f"| Tactic | {' | '.join(HEADINGS.values())} |",
        "|---|---|---|---|",
    ]
    for tactic in filter(grades.get, catalogue().tactics):
        cells: dict[str, list[str]] = {grade: [] for grade in HEADINGS}
        for technique, found in sorted(grades[tactic].items()):
            cells[min(found, key=list(HEADINGS).index)].append(technique)
        lines.append(f"| {tactic_name(tactic)} | {' | '.join(map(', '.join, cells.values()))} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(all_indicators().values()), end="")
