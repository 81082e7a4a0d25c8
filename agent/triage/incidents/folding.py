"""An incident's findings as an analyst is shown them: repeats are folded into one, with a count."""

from collections.abc import Iterable

from agent.grouping import grouped
from agent.presentation import hosts_in_words
from agent.store.cases import OPEN
from agent.store.findings import FindingRow

MOST_FOLDS_SHOWN = 100

# True repeats that stand alike, the earliest first.
Fold = list[FindingRow]


def folds_of(rows: Iterable[FindingRow]) -> list[Fold]:
    """In the order in which they began."""
    in_order = sorted(rows, key=lambda row: (row.first_time, row.place))
    return list(grouped(in_order, lambda row: (row.repeat_id, row.status)).values())


def hosts_in(rows: Iterable[FindingRow]) -> list[str]:
    """Each host once, whatever the letter case of its name."""
    return list({row.host_name.lower(): row.host_name for row in rows}.values())


def where_it_ran(fold: Fold) -> str:
    """For a fold of a rollout, in which a command that only one host has run must stand out."""
    hosts = hosts_in(fold)
    return f"{'on' if hosts[1:] else 'only on'} {hosts_in_words(hosts)}"


def shown_folds(rows: Iterable[FindingRow]) -> list[Fold]:
    """Those that fit on a page: the open ones before the others, then one of each kind, then the worst."""
    folds = folds_of(rows)
    first_of_kind = {(first.title, first.techniques, first.status): first.case_id for first, *_ in reversed(folds)}

    def rank(fold: Fold) -> tuple[bool, bool, int, int]:
        first = fold[0]
        is_first_of_kind = first_of_kind[first.title, first.techniques, first.status] == first.case_id
        return first.status not in OPEN, not is_first_of_kind, -first.severity, first.place

    shown = {fold[0].case_id for fold in sorted(folds, key=rank)[:MOST_FOLDS_SHOWN]}
    return [fold for fold in folds if fold[0].case_id in shown]


def shown_rows(rows: list[FindingRow]) -> list[FindingRow]:
    """The findings of `shown_folds`, in the given order."""
    shown = {row.case_id for fold in shown_folds(rows) for row in fold}
    return [row for row in rows if row.case_id in shown]
