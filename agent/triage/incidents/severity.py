"""Severity, from what was done. docs/incidents.md has the table."""

from collections.abc import Iterable

from agent.detection.deeds import ENCRYPTION, Deed
from agent.severity import Severity
from feature_spec.knowledge.attack import parent_of

# Any other tactic is medium.
_OF_TACTIC = {
    **dict.fromkeys(("discovery", "reconnaissance"), Severity.LOW),
    **dict.fromkeys(("persistence", "privilege_escalation", "defense_impairment"), Severity.HIGH),
    **dict.fromkeys(("credential_access", "lateral_movement", "exfiltration", "impact"), Severity.HIGH),
}
# Encrypting or destroying data, or the means to recover it.
_DESTRUCTIVE = (ENCRYPTION, "T1485", "T1490", "T1561")
# Nearly every attack runs something, so these are no step of a chain.
_NO_STEP = ("execution", "resource_development")
STEPS_OF_A_CHAIN = 3


def severity_of_deed(deed: Deed) -> Severity:
    """A strong sign of credential theft or destruction is critical. A weak sign counts one step less."""
    severity = max(_OF_TACTIC.get(tactic, Severity.MEDIUM) for tactic in (deed.tactic, deed.filed_under))
    if deed.grade == "weak":
        return Severity(max(severity - 1, Severity.LOW))
    is_grave = deed.tactic == "credential_access" or parent_of(deed.technique) in _DESTRUCTIVE
    if deed.grade == "strong" and is_grave:
        return Severity.CRITICAL
    # A rule that names no technique has only its level to say what it found.
    return max(severity, Severity.HIGH) if deed.grade == "strong" and not deed.technique else severity


def steps_of(deeds: Iterable[Deed]) -> set[str]:
    """The tactics that count towards a chain. The two kinds of evasion are one."""
    tactics = {deed.tactic for deed in deeds if deed.grade != "weak"}.difference(_NO_STEP)
    return {"stealth" if tactic == "defense_impairment" else tactic for tactic in tactics}


def severity_of(deeds: list[Deed]) -> Severity:
    """A finding's severity. One with no known sign, which words or a label have raised, is medium."""
    if len(steps_of(deeds)) >= STEPS_OF_A_CHAIN:
        return Severity.CRITICAL
    return max(map(severity_of_deed, deeds), default=Severity.MEDIUM)


def worst_deed(deeds: list[Deed]) -> Deed | None:
    """The one to name in a title."""
    return max(deeds, key=lambda deed: (severity_of_deed(deed), deed.grade == "strong"), default=None)
