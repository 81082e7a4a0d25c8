"""A sign is one typed piece of evidence. Chains, scores, reasons, severity and labels know evidence only in this form.

Vedette's own signs have been graded against ordinary work. An *imported* sign, such as the match of a user's rule, has
only the level that its author gave it, and no model was trained on it. So it counts more cautiously, and a site's
answers can weigh it by its id.
"""

from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

from feature_spec.knowledge.attack import tactic_of
from feature_spec.knowledge.indicators import Grade
from feature_spec.process import Citation

Level = Literal["informational", "low", "medium", "high", "critical"]
LEVELS: tuple[Level, ...] = get_args(Level)
GRADE_OF_LEVEL: dict[Level, Grade] = {
    "informational": "context",
    "low": "context",
    "medium": "medium",
    "high": "strong",
    "critical": "strong",
}
# The fact of a process with a sign that is marked to alert whatever a model says.
ALWAYS_ALERT = "rule_always_alerts"
# The beginnings of the words that a site's model knows an imported sign by, and an act that showed a strong sign.
SIGN_WORD, STRONG_SIGN_WORD, STRONG_ACT_WORD = "matched:", "strongly_matched:", "did:"


class Sign(msgspec.Struct, frozen=True, gc=False):
    """What a fact means."""

    # The name that it is counted under.
    fact: str
    # What the process did, in words that follow the program's name.
    says: str
    grade: Grade
    # The tactic that it is filed under, if any: one of `TACTICS`, for a sign that chains count.
    tactic: str = ""
    # ATT&CK ids.
    techniques: tuple[str, ...] = ()
    # The kind of knowledge behind it, such as `indicator`, `rule` or `measure`.
    source: str = ""
    # What it was done to, masked. Empty if the process's own command shows it.
    example: str = ""
    # The whole reason for an analyst, where `says` and `example` do not make it.
    wording: str = ""
    # Whether answers can hardly excuse it.
    blatant: bool = False
    # Whether it is a count that many events add up to, so that no single act shows it.
    is_measure: bool = False
    # Set if not the process but its `ancestors`, `siblings`, `children` or `earlier_children` showed it.
    relative: str = ""

    # Only an imported sign has these.
    level: Level | None = None
    id: str = ""
    title: str = ""
    author: str = ""
    always_alerts: bool = False

    @property
    def is_dual_use(self) -> bool:
        """Whether it is dual-use or worse."""
        return self.grade in ("medium", "strong")

    @property
    def technique(self) -> str:
        """Its first technique, if it names any."""
        return self.techniques[0] if self.techniques else ""

    @property
    def attack_tactic(self) -> str:
        """The tactic in ATT&CK's terms, which may not list its technique under the one that it is filed under."""
        return tactic_of(self.technique, self.tactic)

    @property
    def reason(self) -> str:
        """The sign with its example, in plain words."""
        return self.wording or (f"{self.says} ({self.example})" if self.example else self.says)

    @property
    def weighed_as(self) -> str:
        """Its name in chains and among relatives. Imported signs of one source, level and tactic share one."""
        return f"{self.level}_{self.source}_on_{self.tactic}" if self.level else self.fact

    @property
    def word(self) -> str:
        """The word that carries a site's weight for an imported sign."""
        return (STRONG_SIGN_WORD if self.grade == "strong" else SIGN_WORD) + self.id

    @property
    def citation(self) -> Citation:
        """What a process must keep of an imported sign, since a finding outlives the rule behind it."""
        return Citation(self.fact, self.title, self.author, self.techniques)


def imported_sign(
    source: str, level: Level, tactic: str, id: str, title: str = "", author: str = "", techniques: Iterable[str] = ()
) -> Sign:
    """The sign of one entry, such as a rule. Features are made from facts alone, so its name has level and tactic."""
    fact, says = f"{source}:{level}:{tactic}:{id}", f"matched the {source} “{title or id}”"
    grade = GRADE_OF_LEVEL[level]
    return Sign(fact, says, grade, tactic, tuple(techniques), source, level=level, id=id, title=title, author=author)
