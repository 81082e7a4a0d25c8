"""A campaign as one picture: a row for each arrow, below the source or the host that it comes from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agent.presentation import counted, short_name, timestamp
from agent.severity import Severity
from agent.store.campaigns import Mark
from agent.store.database import Database
from agent.store.incidents import IncidentRecord
from agent.triage.incidents.campaigns import MAX_LINKS, listed_members, moves_in
from agent.triage.incidents.linking import Edge, Linker
from agent.triage.incidents.summary import IncidentSummary
from feature_spec.text.addresses import is_address

WIDTH, ROW, BOX = 900, 42, 26
# A long chain of moves gets narrower steps, so that its text keeps its room.
_INDENT, _ALL_INDENTS = 46, 330
_NAME_WIDTH, _TEXT_WIDTH = 7.9, 6.7
_ROWS_IN_SLICE = 18
_LONGEST_NAME, _VALUE_SHOWN = 30, 24


@dataclass
class Stop:
    """A source or an incident, and how the attack came to it."""

    name: str
    incident: IncidentRecord | None = None
    # The move that led here; or else what it shares with the stop above, if it has one.
    move: Mark | None = None
    shares: str = ""
    # Whether it stands earlier in the picture too, and is here only for a further arrow.
    is_repeat: bool = False
    above: "Stop | None" = field(default=None, repr=False)
    depth: int = 0
    x: float = 0.0
    y: float = 0.0

    @property
    def arrival(self) -> str:
        """When, as whom and how."""
        if move := self.move:
            return " · ".join(filter(None, (timestamp(move.time), move.account, move.how)))
        if not self.incident:
            return "a source with no incident of its own"
        return " · ".join(filter(None, (timestamp(self.incident.first_time), self.shares and f"shares {self.shares}")))

    @property
    def what(self) -> str:
        """What happened there."""
        return "as above" if self.is_repeat else self.incident.title if self.incident else ""

    @property
    def tone(self) -> str:
        """Its severity, or `context` for a source."""
        return str(Severity(self.incident.severity)) if self.incident else "context"

    @property
    def label(self) -> str:
        """Its name, as it fits in a box."""
        return _cut(self.name, _LONGEST_NAME)

    @property
    def width(self) -> int:
        """Of its box."""
        return round(18 + _NAME_WIDTH * len(self.label))

    def beside(self, text: str) -> str:
        """As much of a text as fits beside its box."""
        return _cut(text, int((WIDTH - self.x - self.width - 12) / _TEXT_WIDTH))


@dataclass
class Campaign:
    """`stops` are the picture's rows."""

    id: str
    stops: list[Stop]
    has_more: bool

    @property
    def title(self) -> str:
        """Such as `Campaign 0c5e21aa: 5 incidents on 4 hosts`."""
        found = {stop.incident.id: stop.name.lower() for stop in self.stops if stop.incident}
        size = f"{counted(len(found), 'incident')} on {counted(len(set(found.values())), 'host')}"
        return f"Campaign {self.id[:8]}: {'the first ' * self.has_more}{size}"

    @property
    def slices(self) -> Iterator[tuple[int, int, list[Stop], list[Stop]]]:
        """The top, height, stops and arrows of each part, so that a printer can break the page between them."""
        for start in range(0, len(self.stops), _ROWS_IN_SLICE):
            own, top = self.stops[start : start + _ROWS_IN_SLICE], start * ROW
            bottom = top + len(own) * ROW
            yield top, bottom - top, own, [one for one in self.stops[start:] if one.above and one.above.y < bottom]

    @property
    def lines(self) -> list[str]:
        """The same picture as text."""
        lines = []
        for stop in self.stops:
            arrow = "" if not stop.above else "--> " if stop.move else "... "
            name = f"{stop.name} ({stop.incident.id[:8]})" if stop.incident else stop.name
            lines.append(f"{' ' * min(2 * stop.depth, 10 + stop.depth // 3)}{arrow}{name}  {stop.arrival}")
        return lines


def campaigns_among(database: Database, incidents: Iterable[IncidentSummary]) -> list[Campaign]:
    """The campaign of each of these incidents, once."""
    ids = dict.fromkeys(one.campaign for one in incidents if one.campaign)
    return [_campaign(database, campaign_id) for campaign_id in ids]


def _campaign(database: Database, campaign_id: str) -> Campaign:
    linker, members = Linker(database), listed_members(database, campaign_id)
    found = (linker.incident(member.incident_id) for member in members[: MAX_LINKS + 1])
    records = {record.id: record for record in found if record}
    edges = [
        edge for one in records for edge in linker.edges_of(one) if edge.first in records and edge.second in records
    ]
    # By the id of an incident, or the name of a source.
    below: dict[str, list[Stop]] = defaultdict(list)
    moves = moves_in(edges)
    for move in moves:
        below[move.first].append(_stop(records[move.second], move.mark))
    sources = _add_sources(linker, records, moves, below)
    shown = set[str]()
    stops = [stop for name in sources for stop in _walk(Stop(name), below, shown)]
    reached = {move.second for move in moves}
    # Those at which a line of moves begins come first.
    for record in sorted(records.values(), key=lambda record: record.id in reached):
        if record.id not in shown:
            _insert(stops, list(_walk(_stop(record), below, shown)), edges)
    _lay_out(stops)
    return Campaign(campaign_id, stops, len(members) > len(records))


def _stop(record: IncidentRecord, move: Mark | None = None) -> Stop:
    return Stop(short_name(record.host_name) + " and others" * record.is_rollout, record, move)


def _add_sources(
    linker: Linker, records: dict[str, IncidentRecord], moves: list[Edge], below: dict[str, list[Stop]]
) -> list[str]:
    """Add the arrows from computers that have no incident in the campaign. Returns their names, the earliest first."""
    from_hosts = {(move.second, one) for move in moves for one in (move.mark.value, move.mark.alias) if one}
    arrows: dict[tuple[str, str], Mark] = {}
    marks = (mark for one in records for mark in linker.marks_of(one) if mark.kind == "source")
    for mark in sorted(marks, key=lambda mark: (mark.is_weak, mark.time)):
        # A logon with both an address and a name has a mark for each.
        is_second_name = mark.alias and not is_address(mark.value)
        if not (is_second_name or (mark.incident_id, mark.value) in from_hosts or linker.is_everybodys(mark)):
            arrows.setdefault((mark.value, mark.incident_id), mark)
    in_order = sorted(arrows.values(), key=lambda mark: (mark.time, mark.incident_id))
    for mark in in_order:
        below[mark.value].append(_stop(records[mark.incident_id], mark))
    return list(dict.fromkeys(mark.value for mark in in_order))


def _walk(stop: Stop, below: dict[str, list[Stop]], shown: set[str]) -> Iterator[Stop]:
    key = stop.incident.id if stop.incident else stop.name
    stop.is_repeat = key in shown
    shown.add(key)
    yield stop
    for one in [] if stop.is_repeat else below[key]:
        one.above = stop
        yield from _walk(one, below, shown)


def _insert(stops: list[Stop], branch: list[Stop], edges: list[Edge]) -> None:
    """Put a branch to which no move leads at the end of one with which it shares something."""
    top = branch[0]
    assert top.incident is not None
    shared = defaultdict(list)
    for edge in edges:
        if top.incident.id in edge[:2]:
            shared[edge.first if edge.second == top.incident.id else edge.second].append(edge.mark.value)
    place = len(stops)
    for number, stop in enumerate(stops):
        if stop.incident and not stop.is_repeat and stop.incident.id in shared:
            top.shares = ", ".join(_cut(value, _VALUE_SHOWN) for value in dict.fromkeys(shared[stop.incident.id]))
            # Those that share one value stand side by side.
            top.above = stop.above if stop.shares == top.shares else stop
            ends = (later for later in range(number + 1, len(stops)) if not _is_below(stops[later], top.above))
            place = next(ends, len(stops))
            break
    stops[place:place] = branch


def _is_below(stop: Stop, other: Stop | None) -> bool:
    return stop.above is not None and (stop.above is other or _is_below(stop.above, other))


def _lay_out(stops: list[Stop]) -> None:
    for stop in stops:
        stop.depth = stop.above.depth + 1 if stop.above else 0
    indent = min(_INDENT, _ALL_INDENTS / max((stop.depth + 1 for stop in stops), default=1))
    for row, stop in enumerate(stops):
        stop.x, stop.y = round(1 + stop.depth * indent, 1), row * ROW + (ROW - BOX) / 2


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
