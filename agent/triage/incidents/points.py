"""The points of a finding: what makes people hear of its incident again, if the incident did not have it yet."""

from collections.abc import Iterator

from agent.detection.acts import acts_of
from agent.detection.deeds import Deed
from agent.severity import Severity
from agent.triage.incidents.severity import severity_of_deed
from agent.triage.incidents.ties import user_of
from feature_spec.knowledge.attack import tactic_name
from feature_spec.process import Snapshot
from feature_spec.rules.facts import match_in


def points_of(snapshot: Snapshot, deeds: list[Deed]) -> Iterator[str]:
    """Its tactics, critical acts, account and listed values, in words and each on one line."""
    points = [tactic_name(deed.tactic) for deed in deeds if deed.tactic]
    points += [deed.says for deed in deeds if severity_of_deed(deed) == Severity.CRITICAL]
    if snapshot.who.user:
        points.append(f"the account {user}" if (user := user_of(snapshot.who)) else "the system's account")
    matches = filter(None, (match_in(act.fact, act.example) for act in acts_of(snapshot)))
    points += [f"the listed value {match.listed_value}" for match in matches if match.listed_value]
    return (" ".join(point.split()) for point in points)
