"""The points of a finding: what makes people hear of its incident again, if the incident did not have it yet."""

from collections.abc import Iterator

from agent.detection.acts import acts_of
from agent.severity import Severity
from agent.triage.incidents.severity import severity_of_sign
from agent.triage.incidents.ties import user_of
from feature_spec.knowledge.attack import tactic_name
from feature_spec.process import Snapshot
from feature_spec.rules.rule import LIST_ID
from feature_spec.sign import Sign
from feature_spec.spec import load_spec


def points_of(snapshot: Snapshot, signs: list[Sign]) -> Iterator[str]:
    """Its tactics, critical acts, account and listed values, in words and each on one line."""
    points = [tactic_name(sign.attack_tactic) for sign in signs if sign.attack_tactic]
    points += [sign.says for sign in signs if severity_of_sign(sign) == Severity.CRITICAL]
    if snapshot.who.user:
        points.append(f"the account {user}" if (user := user_of(snapshot.who)) else "the system's account")
    shown = filter(None, map(load_spec(snapshot.spec).sign, acts_of(snapshot)))
    points += [f"the listed value {sign.example}" for sign in shown if sign.id.startswith(LIST_ID) and sign.example]
    return (" ".join(point.split()) for point in points)
