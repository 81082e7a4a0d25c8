"""The marks by which incidents are linked, the sources that many use, and the campaigns that come of both."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from agent.store.database import Database

# A sandbox run's marks are all of the kind `run`.
MarkKind = Literal["tool", "destination", "source", "reach", "host", "run"]
MAX_MARKS_OF_A_KIND = 100


class Mark(NamedTuple):
    """`agent.triage.incidents.marks` works them out."""

    value: str
    kind: MarkKind
    time: float
    # For how long before and after `time` it says anything.
    seconds: float
    # For a source or a reach, its other name: the computer's or the address. For a host's address, its name.
    alias: str = ""
    account: str = ""
    how: str = ""
    # Whether it says less than others of its kind: a tool's name beside its hash, a bare connection, a failed logon, or
    # a host that everybody uses.
    is_weak: bool = False
    incident_id: str = ""


_MARK = ", ".join(Mark._fields)


class SourceUse(NamedTuple):
    """What the site's history says of the logons from one source."""

    source: str
    hosts: int
    accounts: int
    # Whether several have used it day after day, and whether it is new at a site that has a history.
    is_established: bool
    is_new: bool


class Member(NamedTuple):
    """An incident in a campaign. `shares` has a line for each value that links it to another."""

    incident_id: str
    campaign_id: str
    place: int
    shares: str
    host_name: str = ""


def add_marks(database: Database, incident_id: str, marks: Iterable[Mark]) -> None:
    """Note those that are not much like one that the incident has, up to the limit."""

    def likeness(mark: Mark) -> tuple[object, ...]:
        return mark.value, mark.kind, mark.account, mark.is_weak, mark.time // (mark.seconds / 4)

    known = {likeness(mark): mark for mark in marks_of(database, incident_id)}
    counts = Counter(mark.kind for mark in known.values())
    for mark in marks:
        if likeness(mark) not in known and counts[mark.kind] < MAX_MARKS_OF_A_KIND:
            known[likeness(mark)] = mark
            counts[mark.kind] += 1
            database.execute(
                f"REPLACE INTO marks ({_MARK}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*mark[:-1], incident_id)
            )


def remove_marks(database: Database, incident_id: str) -> None:
    """Forget all of an incident's."""
    database.execute("DELETE FROM marks WHERE incident_id = ?", (incident_id,))


def marks_of(database: Database, incident_id: str) -> list[Mark]:
    """An incident's, the earliest first."""
    query = f"SELECT {_MARK} FROM marks WHERE incident_id = ? ORDER BY time, kind, value"
    return list(map(Mark._make, database.execute(query, (incident_id,))))


_NEAREST = f"""SELECT * FROM (
    SELECT {_MARK} FROM marks WHERE value = ?1 AND kind = ?2 AND (time, incident_id) {{0}} (?3, ?4)
    ORDER BY time {{1}}, incident_id {{1}} LIMIT ?5
)"""
_AROUND = f"{_NEAREST.format('<=', 'DESC')} UNION ALL {_NEAREST.format('>', 'ASC')}"


def marks_around(database: Database, value: str, kind: MarkKind, ours: Mark, most: int) -> list[Mark]:
    """Up to `most` such marks on each side of ours in time, each side from the nearest on."""
    return list(map(Mark._make, database.execute(_AROUND, (value, kind, ours.time, ours.incident_id, most))))


def with_source(database: Database, source: str) -> list[str]:
    """The incidents that came from it."""
    return database.column("SELECT DISTINCT incident_id FROM marks WHERE value = ? AND kind = 'source'", source)


def attacked_from(database: Database, source: str) -> tuple[int, int]:
    """How many hosts and accounts are in the incidents that came from it, as far as a thousand marks tell."""
    some = "SELECT * FROM marks WHERE value = ? AND kind = 'source' AND NOT is_weak LIMIT 1000"
    counts = "count(DISTINCT lower(host)), count(DISTINCT lower(account))"
    hosts, accounts = database.rows(f"SELECT {counts} FROM ({some}) JOIN incidents ON id = incident_id", source)[0]
    return hosts, accounts


def sharing_with_runs(database: Database, incident_id: str, is_run: bool, most: int) -> list[tuple[str, str, str]]:
    """The id, host and shared value of the sandbox runs that are like an incident, or of all that are like a run."""
    query = f"""SELECT id, host_name, theirs.value FROM marks AS ours
        CROSS JOIN marks AS theirs ON theirs.value = ours.value CROSS JOIN incidents ON id = theirs.incident_id
        WHERE ours.incident_id = ? AND ours.kind IN ('run', 'tool', 'destination') AND id != ours.incident_id
        AND theirs.kind IN ('run'{", 'tool', 'destination'" * is_run}) LIMIT ?"""
    return list(dict.fromkeys(map(tuple, database.rows(query, incident_id, most))))


def use_of(database: Database, source: str) -> SourceUse | None:
    """None for one that few use."""
    row = database.row("SELECT * FROM source_uses WHERE source = ?", source)
    return SourceUse._make(row) if row else None


def save_use(database: Database, source: str, use: SourceUse | None) -> None:
    """Store it, replace it or forget it."""
    if use:
        database.put("source_uses", **use._asdict())
    else:
        database.execute("DELETE FROM source_uses WHERE source = ?", (source,))


_MEMBERS = "SELECT campaign_members.*, host_name FROM campaign_members CROSS JOIN incidents ON id = incident_id"


def member(database: Database, incident_id: str) -> Member | None:
    """None for an incident that is in no campaign."""
    row = database.row(f"{_MEMBERS} WHERE incident_id = ?", incident_id)
    return Member._make(row) if row else None


def members(database: Database, campaign_id: str, most: int = -1) -> list[Member]:
    """In their order."""
    query = f"{_MEMBERS} WHERE campaign_id = ? ORDER BY place, incident_id LIMIT ?"
    return list(map(Member._make, database.rows(query, campaign_id, most)))


def has_twin(database: Database, one: Member) -> bool:
    """Whether another incident of its campaign, which still has its marks, shares just what this one does."""
    query = """SELECT 1 FROM campaign_members AS twin WHERE campaign_id = ? AND shares = ? AND incident_id != ?
        AND EXISTS (SELECT 1 FROM marks WHERE incident_id = twin.incident_id) LIMIT 1"""
    return bool(database.value(query, one.campaign_id, one.shares, one.incident_id))


def last_place(database: Database, campaign_id: str) -> int:
    """It is no less than the campaign's size."""
    return database.value("SELECT max(place) FROM campaign_members WHERE campaign_id = ?", campaign_id) or 0


def save_member(database: Database, one: Member) -> None:
    """Put an incident into a campaign, and so out of any other."""
    database.execute("REPLACE INTO campaign_members VALUES (?, ?, ?, ?)", one[:-1])


def remove_member(database: Database, incident_id: str) -> None:
    """Take an incident out of its campaign."""
    database.execute("DELETE FROM campaign_members WHERE incident_id = ?", (incident_id,))


def append(database: Database, campaign_id: str, other_id: str) -> None:
    """Put all of another campaign's incidents at the end of this one."""
    statement = "UPDATE campaign_members SET campaign_id = ?, place = place + ? WHERE campaign_id = ?"
    database.execute(statement, (campaign_id, last_place(database, campaign_id), other_id))
