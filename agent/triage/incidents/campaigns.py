"""Keeps the campaigns: the incidents that are linked, however indirectly, in the order of the moves."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial

from agent.detection.case import digest
from agent.store import campaigns
from agent.store.campaigns import Member
from agent.store.database import Database
from agent.triage.incidents.linking import Edge, Linker

# An incident names so many others. A campaign with more is only added to, unless it may have come apart.
MAX_LINKS = 50
# An incident itself, those that it names, and one that shows that there are more.
_LISTED = MAX_LINKS + 2


def listed_members(database: Database, campaign_id: str) -> list[Member]:
    """The first incidents of a campaign: all that any of them tells of."""
    return campaigns.members(database, campaign_id, _LISTED)


def relink(database: Database, changed: Collection[str]) -> set[str]:
    """Bring the campaigns of these incidents up to date. Returns the incidents whose links may have changed."""
    return _Relinking(database).run(changed)


def moves_in(edges: Iterable[Edge]) -> list[Edge]:
    """One for each two incidents, the earliest first. A logon says more than a command, and that than a connection."""
    best: dict[frozenset[str], Edge] = {}
    moves = (edge for edge in edges if edge.is_move)
    for edge in sorted(moves, key=lambda edge: (edge.mark.is_weak, edge.mark.kind != "source", edge.mark.time, edge)):
        best.setdefault(frozenset(edge[:2]), edge)
    return sorted(best.values(), key=lambda edge: (edge.mark.time, edge))


class _Relinking:
    def __init__(self, database: Database) -> None:
        self._database, self._linker = database, Linker(database)
        # As they were before. Each is read before anything is written.
        self._member = cache(partial(campaigns.member, database))
        self._listed = cache(partial(listed_members, database))
        self._edges: dict[str, list[Edge]] = {}
        # The campaigns that are worked out afresh.
        self._opened: set[str] = set()

    def run(self, changed: Collection[str]) -> set[str]:
        self._explore({*changed, *(other for one in changed for other in self._linker.may_lead_to(one))})
        shares = defaultdict(set)
        for edge in (edge for edges in self._edges.values() for edge in edges):
            shares[edge.first].add(edge.mark.value)
            shares[edge.second].add(edge.mark.value)
        groups, before = self._groups(), {one: self._member(one) for one in self._edges}
        for one, member in before.items():
            if member and (member.campaign_id in self._opened or one not in shares):
                campaigns.remove_member(self._database, one)
        news = {one for one, member in before.items() if member and one not in shares}
        touched = {member.campaign_id for member in before.values() if member}
        # The largest part of a campaign keeps its id.
        for group in sorted(groups, key=lambda group: (-len(group), min(group))):
            campaign_id = self._id_for(group)
            touched.add(campaign_id)
            self._listed(campaign_id)
            place = campaigns.last_place(self._database, campaign_id)
            for one in self._in_order([one for one in group if one in self._edges]):
                kept, place = campaigns.member(self._database, one), place + 1
                now = Member(one, campaign_id, kept.place if kept else place, "\n".join(sorted(shares[one])))
                campaigns.save_member(self._database, now)
                news.update(
                    [] if (old := before[one]) and (old.campaign_id, old.shares) == (campaign_id, now.shares) else [one]
                )
        for campaign_id in touched:
            if (listed := listed_members(self._database, campaign_id)) != self._listed(campaign_id):
                news.update(member.incident_id for member in listed)
        return news

    def _explore(self, waiting: set[str]) -> None:
        """Find the edges of these incidents, and of all that they lead to outside a large campaign."""
        while waiting:
            one = waiting.pop()
            edges = self._edges[one] = list(self._linker.edges_of(one))
            for other in {one, *(end for edge in edges for end in edge[:2])}:
                member, more = self._member(other), [other]
                if member and member.campaign_id not in self._opened:
                    more = self._open(member.campaign_id) if self._must_open(member, other == one) else []
                waiting.update(each for each in more if each not in self._edges)

    def _must_open(self, member: Member, has_changed: bool) -> bool:
        if len(self._listed(member.campaign_id)) < _LISTED:
            return True
        shared, has = member.shares.split("\n"), {mark.value for mark in self._linker.marks_of(member.incident_id)}
        has_lost_links = has_changed and not (self._edges[member.incident_id] and has.intersection(shared))
        # One that was linked by a single value, or just as another is, held no two others together.
        return has_lost_links and len(shared) > 1 and not campaigns.has_twin(self._database, member)

    def _open(self, campaign_id: str) -> list[str]:
        self._opened.add(campaign_id)
        return [member.incident_id for member in campaigns.members(self._database, campaign_id)]

    def _large_campaign(self, incident_id: str) -> str:
        member = self._member(incident_id)
        return member.campaign_id if member and member.campaign_id not in self._opened else ""

    def _groups(self) -> list[set[str]]:
        """The incidents that the edges hold together. Those of one large campaign are together already."""
        neighbours, anchors = defaultdict(set), dict[str, str]()
        pairs = [edge[:2] for edges in self._edges.values() for edge in edges]
        ends = {end for pair in pairs for end in pair}
        pairs += [(one, anchors.setdefault(large, one)) for one in ends if (large := self._large_campaign(one))]
        for first, second in pairs:
            neighbours[first].add(second)
            neighbours[second].add(first)
        groups = []
        while neighbours:
            group, waiting = set(), {next(iter(neighbours))}
            while waiting:
                group.add(one := waiting.pop())
                waiting |= neighbours.pop(one) - group
            groups.append(group)
        return groups

    def _id_for(self, group: set[str]) -> str:
        """That of the largest campaign in it, to which any other large ones are added."""
        size = partial(campaigns.last_place, self._database)
        if large := sorted(set(filter(None, map(self._large_campaign, group))), key=lambda one: (-size(one), one)):
            for other in large[1:]:
                campaigns.append(self._database, large[0], other)
            return large[0]
        earlier = {member.campaign_id for member in filter(None, map(self._member, group))}
        return next(one for one in self._ids(earlier, min(group, key=self._began)) if not size(one))

    def _ids(self, earlier: set[str], first: str) -> Iterator[str]:
        yield from sorted(earlier, key=lambda one: (-len(self._listed(one)), one))
        while True:
            yield (first := digest("campaign", first))

    def _began(self, incident_id: str) -> tuple[float, str]:
        record = self._linker.incident(incident_id)
        return record.first_time if record else 0.0, incident_id

    def _in_order(self, ids: list[str]) -> list[str]:
        """By time, but none before the one from which the attack came to it."""
        moves = moves_in(edge for one in ids for edge in self._edges[one])
        origins = {edge.second: edge.first for edge in reversed(moves) if edge.first in self._edges}
        placed: dict[str, None] = {}
        for one in sorted(ids, key=self._began):
            line: dict[str, None] = {}
            while one and one not in placed and one not in line:
                line[one], one = None, origins.get(one, "")
            placed |= dict.fromkeys(reversed(line))
        return list(placed)
