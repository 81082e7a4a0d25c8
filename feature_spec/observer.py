"""Shows each event to the extractors, and takes a snapshot when a process is worth scoring again."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain, islice, product
from typing import get_args

from msgspec.structs import replace

from feature_spec.event import Event, Kind, arguments_of
from feature_spec.extractor import Site
from feature_spec.extractors import EXTRACTORS
from feature_spec.process import Origin, Process, Snapshot
from feature_spec.processes import sessions
from feature_spec.processes.destinations import DESTINATION_KINDS, destination_of, with_destination
from feature_spec.processes.guessing import behaviours_in
from feature_spec.processes.host import Host
from feature_spec.processes.late_stamps import correct_host
from feature_spec.processes.logged_kinds import EVERYDAY_KINDS, Logged, logged_by
from feature_spec.processes.network import LEASE_SECONDS, NETWORK_KINDS, REACH_SECONDS
from feature_spec.processes.observation import Observation
from feature_spec.processes.plants import MAX_PLANTS_WITHOUT_A_SIGN, PLANTING_KINDS, note_plant
from feature_spec.processes.script_parts import ScriptParts
from feature_spec.processes.signs import begin
from feature_spec.processes.timeline import TARGETS_PER_KIND, add_to_timeline, is_new_sample
from feature_spec.processes.zones import SYSMON_MOMENT_KINDS
from feature_spec.spec import Spec, load_spec
from feature_spec.text.kept_text import keep_command, keep_script
from feature_spec.text.paths import command_in_one_form, one_form, other_spelling, start_in_one_form

# Of another process's image, features read only the name.
_PATH_IS_TARGET = frozenset({"file_create", "file_write", "file_read", "file_delete", "module_load"})
_KINDS_WITH_PATHS = _PATH_IS_TARGET | {"file_rename", "registry_set", "process_start"}
_KINDS_NOT_KEPT = frozenset({"process_start", "process_exit", "other"})
_KINDS_WITH_SESSIONS: tuple[Kind, ...] = (
    *("service_install", "task_create", "log_clear", "account_change", "group_change", "directory_access"),
    *("directory_change", "share_access", "ticket_request", "setting_change", "logon_elsewhere", "record"),
)
_EVENTS_AHEAD = 500
_MOST_TOLD_AGAIN = 100

_Observe = Callable[[Event, Observation], None]


class Observer:
    """Runs the extractors that some specs of processes read. What comes of that gathers in `snapshots` and `logged`."""

    def __init__(self, specs: Collection[Spec], site: Site, counters: Counter[str]) -> None:
        self.specs = specs
        self._script_parts = ScriptParts()
        self.snapshots: list[Snapshot] = []
        self.logged: set[Logged] = set()
        # The `id` of each prepared start that features see as it stands.
        self._plain_starts: set[int] = set()
        in_use = {name: extractor for spec in specs for name, extractor in spec.extractors.items()}
        extractors = [in_use[name] for name in EXTRACTORS if name in in_use]
        self._text_kinds = frozenset(kind for spec in specs for kind in spec.text_kinds)
        signs = [sign for one in extractors for sign in one.observed_signs.values()]
        self._observation = Observation(signs, counters)
        self._watchers = watchers = [watcher for one in extractors if (watcher := one.watcher(site))]
        self._by_kind: dict[str, list[_Observe]] = {
            kind: [one.observe for one in watchers if kind in one.kinds] for kind in get_args(Kind)
        }
        self._by_kind["process_start"][:0] = begin, sessions.note_start
        for kind in _KINDS_WITH_SESSIONS:
            self._by_kind[kind].insert(0, sessions.note_act)
        add_up = partial(_observe_behaviours, self._by_kind["behaviour"])
        for name in ("logon", "logon_failure"):
            self._by_kind[name] = [sessions.note_logon, *self._by_kind[name], add_up]
        self._by_kind["logon_elsewhere"].append(add_up)
        for name in SYSMON_MOMENT_KINDS:
            self._by_kind[name].append(_note_moment)

    def prepared(self, events: Iterable[Event], source: str) -> Iterator[Event]:
        """The same events, of one file or topic. The extractors hear of each start a little before it is given out."""
        self._observation.source = source
        rest = iter(events)
        return chain.from_iterable(map(self._prepare, iter(lambda: list(islice(rest, _EVENTS_AHEAD)), [])))

    def _prepare(self, events: list[Event]) -> list[Event]:
        """One job at a time on many starts is quicker, since what it reads stays in the processor's cache."""
        starts = [event for event in events if event.kind == "process_start"]
        for start in starts:
            keep_command(start.command_line)  # The host then finds it cached.
        seen = list(map(_as_features_see, starts))
        self._plain_starts = set(map(id, starts)).intersection(map(id, seen))
        for watcher in self._watchers if seen else ():
            watcher.prepare(seen)
        return events

    def observe(self, host: Host, process: Process, event: Event, repeated_start: bool) -> None:
        """Update `process` and its relatives with one of its events."""
        observation, kind = self._observation, event.kind
        observation.host = host
        observation.process = process
        observation.repeated_start = repeated_start
        observation.logged = event
        observation.known_ancestors = None
        # Extractors see each path in one spelling, while the timeline keeps the sensor's.
        seen = event
        if kind in _KINDS_WITH_PATHS:
            if kind in _PATH_IS_TARGET:
                if target := other_spelling(event.target):
                    seen = replace(event, target=target)
            elif "\\" in event.detail if kind == "registry_set" else id(event) not in self._plain_starts:
                seen = _as_features_see(event)
        elif event.part:
            seen = replace(event, detail=self._script_parts.joined(event))
        for observe in self._by_kind[kind]:
            observe(seen, observation)
        new_destination = new_text = False
        if event.target and kind not in _KINDS_NOT_KEPT:
            # Nearly every event fails this test, so it is made here, without a call.
            samples = process.sampled.get(kind, ())
            may_be_new = len(samples) < TARGETS_PER_KIND and event.target not in samples
            is_sampled = may_be_new and is_new_sample(process, event)
            lasting, new_text = is_sampled or observation.keep_event, is_sampled and kind in self._text_kinds
            if lasting or observation.news:
                add_to_timeline(process, event, observation.source, lasting)
                if kind in EVERYDAY_KINDS:
                    self.logged.add(logged_by(event, process))
            if kind in NETWORK_KINDS:
                new_destination = self._note_network(host, process, event)
                new_destination |= kind in DESTINATION_KINDS and _add_destination(process, event)
            elif kind in PLANTING_KINDS and (process.notable or len(process.planted) < MAX_PLANTS_WITHOUT_A_SIGN):
                note_plant(event, observation)
        observation.keep_event = False
        if observation.news or new_destination or new_text or kind == "process_start" or observation.with_contacts:
            self._take_snapshots(process, seen if event.part else event, new_destination, new_text)
            observation.news.clear()
            observation.with_contacts.clear()

    def _note_network(self, host: Host, process: Process, event: Event) -> bool:
        """True if the process has reached a computer anew."""
        network = host.state.network
        before = network.shared
        has_reached = network.note(event, process, self._observation.source)
        for other in filter(None, map(host.with_id, network.suspects_behind(event))) if has_reached else ():
            is_recent = abs(event.time - other.last_time) <= LEASE_SECONDS
            if is_recent and network.note(event, other, self._observation.source):
                host.mark_changed(other)
                self._observation.with_contacts.append(other)
        if network.shared is not before and network.shared.adds_to(before):
            # Findings of the last few minutes were raised without it.
            recent = (one for one in host.processes.values() if abs(event.time - one.last_time) <= REACH_SECONDS)
            ids, known = [one.who.id for one in recent if one.notable][-_MOST_TOLD_AGAIN:], len(self.snapshots)
            for other, spec in product(filter(None, map(host.with_id, ids)), self.specs):
                self._add_text_only(other, spec, other.last_time, other.origin)
            self._add_what_the_host_knows(self.snapshots[known:], process, event)
        return has_reached

    def _take_snapshots(self, process: Process, event: Event, new_destination: bool, new_text: bool) -> None:
        observation = self._observation
        origin = Origin(observation.source, event.line, event.record_id)
        with_contacts, snapshots, known = observation.with_contacts, self.snapshots, len(self.snapshots)
        own_facts = [fact for owner, fact in observation.news if owner is process] if observation.news else []
        is_start = event.kind == "process_start"
        if process.notable and not process.logon:
            sessions.look_for_logon(process, observation)
        has_contacts = bool(with_contacts) and any(one is process for one in with_contacts)
        if own_facts and not observation.dual_use.isdisjoint(own_facts):
            observation.host.state.network.note_suspect(process)
        for spec in self.specs:
            if (is_start and spec.scored_at_start) or (own_facts and spec.reads_any(own_facts)):
                snapshots.append(snapshot_of(process, spec.name, event.time, origin))
                if own_facts:
                    snapshots[-1].news = tuple(own_facts)
                # A command that fits holds its script already.
                if process.who.command_digest if is_start else event.kind == "script_block":
                    snapshots[-1].script = keep_script(event)
            elif new_destination or (new_text and spec.text_kinds) or has_contacts:
                self._add_text_only(process, spec, event.time, origin)
        if with_contacts or len(own_facts) < len(observation.news):
            self._take_relatives(process, event.time, origin)
        if len(snapshots) > known:
            self._add_what_the_host_knows(snapshots[known:], process, event)

    def _add_what_the_host_knows(self, snapshots: list[Snapshot], process: Process, event: Event) -> None:
        host = self._observation.host
        zones, network = host.state.clock.zones, host.state.network
        gaps, log = zones.gaps or None, zones.unchecked_log(event) if zones.logs else ""
        if not (log or gaps or network.has_anything):
            return
        for one in snapshots:
            owner = process if one.who is process.who else host.with_id(one.who.id)
            one.zone_gaps, one.unchecked_log, one.network = gaps, log, network.around(owner) if owner else None

    def _take_relatives(self, process: Process, time: float, origin: Origin) -> None:
        relatives: dict[str, tuple[Process, list[str]]] = {}
        for owner, fact in self._observation.news:
            if owner is not process:
                relatives.setdefault(owner.who.id, (owner, []))[1].append(fact)
        for relative, facts in relatives.values():
            for spec in self.specs:
                if spec.reads_any(facts):
                    self.snapshots.append(snapshot_of(relative, spec.name, time, origin))
                    self.snapshots[-1].news = tuple(facts)
        for other in self._observation.with_contacts:
            for spec in self.specs if other is not process else ():
                self._add_text_only(other, spec, time, origin)

    def _add_text_only(self, process: Process, spec: Spec, time: float, origin: Origin | None) -> None:
        if spec.applies_to(process.facts):
            self.snapshots.append(snapshot_of(process, spec.name, time, origin))
            self.snapshots[-1].text_only = True


def _observe_behaviours(observers: list[_Observe], event: Event, observation: Observation) -> None:
    for behaviour in behaviours_in(event, observation):
        observation.logged = behaviour
        for observe in observers:
            observe(behaviour, observation)


def snapshot_of(process: Process, spec: str, time: float, origin: Origin | None = None) -> Snapshot:
    """A process as it is now, with the facts that one spec reads."""
    return Snapshot(
        spec,
        process.host,
        process.who,
        process.tree,
        time,
        load_spec(spec).select(process.facts),
        process.ancestors,
        process.examples.copy(),
        process.timeline,
        process.events,
        destinations=process.destinations,
        reporter=process.reporter,
        planted=process.planted,
        origin=origin or process.origin,
        acts=process.acts and tuple(act for act in process.acts if load_spec(spec).reads_any((act.fact,))),
        has_lost_acts=process.has_lost_acts,
        citations=process.citations,
        logon=process.logon,
        first_origin=process.origin,
        start_origin=process.start_origin,
    )


def _note_moment(event: Event, observation: Observation) -> None:
    if event.uid and ("\\Tasks\\" in event.target or event.target.endswith("\\ImagePath")):
        zones = observation.host.state.clock.zones
        zones.note_moment(event)
        if zones.late:
            correct_host(observation.host)


def _as_features_see(event: Event) -> Event:
    if event.kind == "file_rename":
        return replace(event, target=one_form(event.target), detail=one_form(event.detail))
    if event.kind == "registry_set":
        value = command_in_one_form(event.detail)
        return event if value == event.detail else replace(event, detail=value)
    return start_in_one_form(_without_staging(event) if event.staged else event)


def _without_staging(start: Event) -> Event:
    """A start without what a sandbox chose for the sample."""
    command = f"sample {arguments_of(start.command_line)}" if start.staged == "path" else ""
    return replace(start, image="", original_name="", command_line=command)


def _add_destination(process: Process, event: Event) -> bool:
    known = process.destinations
    process.destinations = with_destination(
        known, destination_of(event.kind, event.target, event.detail), process.who.id
    )
    return process.destinations is not known
