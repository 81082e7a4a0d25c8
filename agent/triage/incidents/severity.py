"""Severity, from what was done. docs/incidents.md has the table."""

from collections.abc import Iterable

from agent.detection.case import ENCRYPTION
from agent.severity import Severity
from feature_spec.knowledge.attack import parent_of
from feature_spec.sign import Sign

# Any other tactic is medium.
_OF_TACTIC = {
    **dict.fromkeys(("discovery", "reconnaissance"), Severity.LOW),
    **dict.fromkeys(("persistence", "privilege_escalation", "defense_impairment"), Severity.HIGH),
    **dict.fromkeys(("credential_access", "lateral_movement", "exfiltration", "impact"), Severity.HIGH),
}
# Encrypting or destroying data, or the means to recover it.
_DESTRUCTIVE = (ENCRYPTION, "T1485", "T1490", "T1561")
# Nothing has been stolen yet.
_GUESSING = ("T1110.001", "T1110.003")
# Nearly every attack runs something, so these are no step of a chain.
_NO_STEP = ("execution", "resource_development")
STEPS_OF_A_CHAIN = 3


def severity_of_sign(sign: Sign) -> Severity:
    """A strong sign of credential theft or destruction is critical. A weak sign counts one step less."""
    severity = max(_OF_TACTIC.get(tactic, Severity.MEDIUM) for tactic in (sign.attack_tactic, sign.tactic))
    if sign.grade == "weak":
        return Severity(max(severity - 1, Severity.LOW))
    is_grave = sign.attack_tactic == "credential_access" or parent_of(sign.technique) in _DESTRUCTIVE
    if sign.grade == "strong" and is_grave and sign.technique not in _GUESSING:
        return Severity.CRITICAL
    # A sign that names no technique has only its grade to say what it found.
    return max(severity, Severity.HIGH) if sign.grade == "strong" and not sign.technique else severity


def steps_of(signs: Iterable[Sign]) -> set[str]:
    """The tactics that count towards a chain. The two kinds of evasion are one."""
    tactics = {sign.attack_tactic for sign in signs if sign.grade != "weak"}.difference(_NO_STEP)
    return {"stealth" if tactic == "defense_impairment" else tactic for tactic in tactics}


def severity_of(signs: list[Sign]) -> Severity:
    """A finding's severity. One with no known sign, which words or a label have raised, is medium."""
    if len(steps_of(signs)) >= STEPS_OF_A_CHAIN:
        return Severity.CRITICAL
    return max(map(severity_of_sign, signs), default=Severity.MEDIUM)


def severity_of_rare(signs: list[Sign], is_by_a_person: bool) -> Severity:
    """That of a finding which alerts only because the site does not do such things."""
    return Severity.LOW if is_by_a_person else min(severity_of(signs), Severity.MEDIUM)


def worst_sign(signs: list[Sign]) -> Sign | None:
    """The one to name in a title."""
    return max(signs, key=lambda sign: (severity_of_sign(sign), sign.grade == "strong"), default=None)
