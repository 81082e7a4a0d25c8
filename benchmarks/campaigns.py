"""How many attacks on several hosts come out as one story, and how many unrelated attacks are joined.

Each recording is taken for one attack, and a story is what `links` connect. The recordings are halved by a digest of
their names: `design` was in view while the linking was written, and `held_out` was not. For a baseline, copy this file
into an earlier checkout.

- Alone: a recording counts if it has incidents on several hosts. It is one story if one connects all those hosts.
- Together: all go into one state, as recorded. Two are joined if a link, direct or not, connects their incidents.
  Recordings of one lab (a data set's Windows domain) really share an attacker, so they are counted apart.
- Crowded: the same, but each is moved to 20 seconds after the last, on hosts that are renamed to be its own.

`trial` replays all of the MITRE logs into one state, and follows the address of their attacker.
"""

from benchmarks.common import DATA, print_table, run_parts  # isort: skip

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from statistics import median_low

from msgspec.structs import replace

from agent.detection.case import digest
from agent.engine import Engine
from agent.models.files import shipped_models
from agent.replay.inputs import read_input
from agent.store import cases
from agent.store.database import Database
from agent.store.filters import Filter
from agent.triage.incidents.summary import IncidentSummary, summaries
from feature_spec.event import Event
from feature_spec.reading.batch import Batch

_CROWDED_FROM, _SECONDS_APART = 1_700_000_000, 20
_MITRES_ATTACKER = "10.23.123.11"
_MODELS = shipped_models()


def _recordings() -> dict[str, list[Path]]:
    linux = Path(__file__).parents[1] / "trainer/recordings/linux/logs"
    return {
        "OTRF": sorted(DATA.glob("sysmon/otrf/*/*.xz")),
        "MITRE": sorted(DATA.glob("sysmon/mitre/*.xz")),
        "Splunk": sorted(DATA.glob("sysmon/splunk/*/*.xz")),
        "Linux": [path.with_suffix(".log.xz") for path in sorted(linux.glob("*.pids"))],
    }


class _State:
    def __init__(self) -> None:
        self.database = Database(None)
        self._engine = Engine(self.database, _MODELS, publish=False)

    def take(self, name: str, events: list[Event]) -> "_State":
        with self.database.transaction():
            self._engine.take(name, Batch(events))
            self._engine.save()
        return self

    def stories(self) -> list[list[IncidentSummary]]:
        waiting, stories = {one.id: one for one in summaries(self.database, Filter())}, []
        linked = defaultdict(set)
        for one in waiting.values():
            for link in one.links:
                linked[one.id].add(link.id)
                linked[link.id].add(one.id)
        while waiting:
            stories.append([waiting.popitem()[1]])
            for one in stories[-1]:
                stories[-1] += [waiting.pop(other) for other in sorted(linked[one.id]) if other in waiting]
        return stories

    def recordings_in(self, incident: IncidentSummary) -> set[str]:
        found = (cases.body(self.database, one) for one in incident.findings)
        return {case.snapshot.origin.source for case in found if case and case.snapshot.origin}


def _events(path: Path) -> list[Event]:
    return [event for _, batch in read_input(path, None) for event in batch.events]


def _hosts(incidents: Iterable[IncidentSummary]) -> set[str]:
    return {one.host_id.lower() for one in incidents}


def _moved(events: list[Event], number: int) -> list[Event]:
    """By the middle stamp, since a few may be hours off."""
    shift = _CROWDED_FROM + number * _SECONDS_APART - median_low(event.time for event in events)
    return [replace(event, time=event.time + shift, host=f"r{number}-{event.host}") for event in events]


def _joined(state: _State, labs: dict[str, str]) -> tuple[int, int, int, str]:
    """How many recordings have an incident, are joined within their lab, and to another; and what the stories share."""
    seen, within, across, shared = set(), set(), set(), Counter[str]()
    for story in state.stories():
        each = list(map(state.recordings_in, story))
        seen.update(*each)
        pairs = {(a, b) for one, other in combinations(each, 2) for a in one - other for b in other - one}
        for pair in pairs:
            (within if labs[pair[0]] == labs[pair[1]] else across).update(pair)
        shared.update(value[:24] for one in story if pairs for value in {v for link in one.links for v in link.shares})
    return len(seen), len(within), len(across), ", ".join(value for value, _ in shared.most_common(8))


def _measure(half: int) -> None:
    together, crowded, labs = _State(), _State(), dict[str, str]()
    rows, split = [], []
    for data_set, paths in _recordings().items():
        counts = Counter[str]()
        for path in paths:
            if int(digest(path.name), 16) % 2 != half or not (events := _events(path)):
                continue
            name = f"{data_set}/{path.name}"
            domain = Counter(event.host.lower().partition(".")[2] for event in events).most_common(1)[0][0]
            labs[name] = f"{data_set} {domain}"
            stories = _State().take(name, events).stories()
            together.take(name, events)
            crowded.take(name, _moved(events, len(labs)))
            hosts = _hosts(one for story in stories for one in story)
            is_whole = any(_hosts(story) == hosts for story in stories)
            counts.update(all=1, found=bool(hosts), several=len(hosts) > 1, whole=len(hosts) > 1 and is_whole)
            split += [(name, len(hosts))] if hosts and not is_whole else []
        rows.append((data_set, *(counts[one] for one in ("all", "found", "several", "whole"))))
    print_table(("Alone", "Recordings", "With an incident", "On several hosts", "One story"), rows)
    print_table(("Not one story", "Hosts"), split)
    columns = ("Replayed", "With an incident", "Joined within their lab", "Joined to another lab", "Most shared")
    print_table(columns, (("Together", *_joined(together, labs)), ("Crowded", *_joined(crowded, labs))))


def design(scratch: Path) -> None:
    """The half that was in view."""
    _measure(0)


def held_out(scratch: Path) -> None:
    """The other half."""
    _measure(1)


def trial(scratch: Path) -> None:
    """The stories of the incidents from the logs in which the attacker's address logs on or opens a share."""
    state, attackers = _State(), set()
    for path in _recordings()["MITRE"]:
        state.take(path.name, events := _events(path))
        if any(_MITRES_ATTACKER in (one.address, one.detail.rpartition(" ")[2]) for one in events):
            attackers.add(path.name)
    stories = ([one for one in story if state.recordings_in(one) & attackers] for story in state.stories())
    rows = sorted(((len(one), len(_hosts(one)), one[0].title[:70]) for one in stories if one), reverse=True)
    print_table(("Incidents in a story", "Hosts", "One of them"), rows)


if __name__ == "__main__":
    run_parts(design, held_out, trial)
