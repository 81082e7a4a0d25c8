"""All that an analyst is shown about one case, in the terminal or the console."""

import math
from dataclasses import dataclass

from agent.detection.case import WHY, Case, decode_case
from agent.detection.explanation import describe
from agent.store.database import Database
from agent.store.labels import Label, select_labels
from feature_spec.process import Identity

_LABELS_COMPARED = 300


@dataclass
class Briefing:
    case: Case
    status: str
    is_finding: bool
    why: str
    covers: int
    hosts: int
    # Oldest ancestor first.
    ancestors: list[Identity]
    relatives: list[Case]
    towards_attack: list[tuple[str, float]]
    towards_benign: list[tuple[str, float]]
    labels: list[Label]
    nearest: list[tuple[Label, float]]


def brief(database: Database, case: Case) -> Briefing:
    row = database.row("SELECT status, is_finding FROM cases WHERE uid = ?", case.uid)
    covers, hosts = database.rows("SELECT count(*), count(DISTINCT host) FROM cases WHERE grp = ?", case.group)[0]
    query = "SELECT body FROM cases JOIN case_bodies USING (uid) WHERE tree = ? AND uid != ? LIMIT 12"
    relatives = [decode_case(body) for (body,) in database.rows(query, case.snapshot.tree, case.uid)]
    behaviours = set(case.behaviours)
    return Briefing(
        case,
        row["status"] if row else "new",
        bool(row and row["is_finding"]),
        WHY[case.why],
        max(covers, 1),
        max(hosts, 1),
        list(reversed(case.snapshot.ancestors)),
        sorted(relatives, key=lambda relative: relative.snapshot.time),
        [
            (describe(case, fact), push)
            for fact, push in case.pushes
            if push > 0.005 or (push >= 0 and fact in behaviours)
        ][:8],
        [(describe(case, fact), push) for fact, push in reversed(case.pushes) if push < -0.005][:5],
        select_labels(database, "uid = ?", case.uid),
        nearest_labels(database, case),
    )


def nearest_labels(database: Database, case: Case, most: int = 3) -> list[tuple[Label, float]]:
    recent = "id IN (SELECT id FROM labels WHERE slot = ? AND uid != ? AND NOT undone "
    recent += f"ORDER BY time DESC LIMIT {_LABELS_COMPARED})"
    labels = select_labels(database, recent, case.slot, case.uid, with_cases=True)
    scored = [(label, _similarity(case, label.case)) for label in labels if label.case]
    return sorted((pair for pair in scored if pair[1] > 0.2), key=lambda pair: -pair[1])[:most]


def _similarity(one: Case, other: Case) -> float:
    """The cosine of their facts on a log scale."""
    left, right = ({name: math.log1p(count) for name, count in case.snapshot.facts.items()} for case in (one, other))
    lengths = math.hypot(*left.values()) * math.hypot(*right.values())
    return sum(value * right.get(name, 0) for name, value in left.items()) / lengths if lengths else 0.0
