"""The table of live processes on every host: events in, snapshots out.

Every start gets its process at once. Keeping it as an event would save up to a quarter on starts alone, but nothing on
mixed logs, and the state and a site's model need the process anyway.
"""

from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from feature_spec.event import Event, Report, Sensor
from feature_spec.extractor import Listener, Site
from feature_spec.observer import Observer, snapshot_of
from feature_spec.process import MAX_STORED_TEXT, Identity, Origin, Process, Snapshot
from feature_spec.processes.clock import MAX_TRUST, sensor_of
from feature_spec.processes.host import Host, HostState, host_key
from feature_spec.processes.late_stamps import correct_host
from feature_spec.processes.logged_kinds import Logged
from feature_spec.processes.packing import Packed, whole
from feature_spec.processes.zones import log_of
from feature_spec.rules.correlation import SharedWindows
from feature_spec.rules.kept_fields import fields_for
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import SPEC_NAMES, Spec, load_spec
from feature_spec.text.kept_text import keep_name
from feature_spec.text.paths import true_path

MAX_PROCESSES = 120_000
MAX_HOSTS = 20_000
# Of the processes that have done more than start, all but the latest so many are packed.
MAX_UNPACKED = 5000


class ProcessTable:
    """The processes of all hosts, within one bound on their number."""

    def __init__(
        self,
        specs: Collection[str],
        max_processes: int = MAX_PROCESSES,
        listener: Listener | None = None,
        rules: RuleSet | None = None,
    ) -> None:
        self._listener = listener
        self.hosts: dict[str, Host] = {}
        self.size = 0
        self.max_processes = max_processes
        # What a store must write to keep up: None marks a removal.
        self.changed: dict[str, Process | None] = {}
        self.changed_hosts: dict[str, HostState | None] = {}
        self.correlations = SharedWindows()
        # The processes that expired or were evicted since `forget_changes`.
        self.forgotten: list[Process] = []
        self.counters: Counter[str] = Counter()
        self._seen = 0
        # By id, the one that acted longest ago first.
        self._unpacked: OrderedDict[str, Process] = OrderedDict()
        self._specs: list[Spec] = []
        self.match_with(rules)
        self.use_specs(specs)

    def match_with(self, rules: RuleSet | None) -> None:
        """From now on, match these rules. The decoders of its events must keep `kept_fields`."""
        self.rules, self.kept_fields = rules, fields_for(rules)
        self.use_specs([spec.name for spec in self._specs])

    def use_specs(self, specs: Collection[str]) -> None:
        """From now on, take snapshots for these specs."""
        self._specs = [load_spec(name) for name in SPEC_NAMES if name in specs]
        site = Site(self.rules, self._listener, self.correlations)
        self._observer = Observer([spec for spec in self._specs if not spec.whole_report], site, self.counters)

    def restore(self, hosts: Iterable[HostState], processes: Iterable[Process]) -> None:
        """Go on from what a store has kept of `changed_hosts` and `changed`."""
        for state in hosts:
            self.hosts[host_key(state.name, state.reporter)] = Host(state, self.changed)
            self._seen = max(self._seen, state.seen)
        for process in processes:
            self.hosts[host_key(process.host, process.reporter)].add(process)
            self.size += 1
            if process.timeline:
                self._make_room_for(process)

    def forget_changes(self) -> None:
        """Empty `changed`, `changed_hosts` and `forgotten`. They grow, and nothing is packed, until this is called."""
        for process in self.changed.values():
            if process and process.timeline:
                self._make_room_for(process)
        self.changed.clear()
        self.changed_hosts.clear()
        self.correlations.changed.clear()
        self.forgotten.clear()

    def _make_room_for(self, process: Process) -> None:
        self._unpacked[process.who.id] = process
        self._unpacked.move_to_end(process.who.id)
        if len(self._unpacked) > MAX_UNPACKED:
            _, oldest = self._unpacked.popitem(last=False)
            host = self.hosts.get(host_key(oldest.host, oldest.reporter))
            # A replay on many workers passes their tables' changes through this one.
            if host and host.processes.get(oldest.who.id) is oldest:
                host.pack(oldest)

    def observe(self, events: Iterable[Event], source: str = "") -> list[Snapshot]:
        """Update the table, and return the snapshots that are worth scoring, in the events' order."""
        # This loop runs once for every event, so it does as little as it can for one that shows nothing.
        observer, changed, seen = self._observer, self.changed, self._seen
        observe = observer.observe
        guid_sensor: Sensor = "guid"
        name = reporter = None
        for event in observer.prepared(events, source):
            if event.host != name or event.reporter != reporter:
                name, reporter = event.host, event.reporter
                host = self._host(keep_name(name), keep_name(reporter))
                state, index, clock = host.state, host.index, host.state.clock
            if event.log_ahead and event.kind == "network_connect":
                event = replace(event, time=event.time - clock.zones.drift(event, source, clock.time))
            # Most events have the stamp of the one before, which tells a clock that is fully trusted nothing.
            if (event.time != clock.time or clock.trust < MAX_TRUST) and not clock.believes(event.time):
                event = replace(event, time=clock.time)
                self.counters["times.replaced"] += 1
            seen += 1
            kind = event.kind
            process = index.get(event.uid)
            if type(process) is Packed:
                process = host.unpack(process)
            repeated, sensor = False, guid_sensor
            # Sysmon's stamps need no correcting, and only its starts say anything of the other logs'.
            ahead = 0.0
            if (process is None or event.pid is None or kind == "process_start") and event.image[:1] != "/":
                if ahead := clock.zones.correction(event, source):
                    event = replace(event, time=event.time - ahead)
                if clock.zones.late:
                    correct_host(host)
            if process is None or process.who.pid != event.pid or kind == "process_start" or not process.events:
                if true_path(event.image) != event.image or true_path(event.parent_image) != event.parent_image:
                    event = replace(event, image=true_path(event.image), parent_image=true_path(event.parent_image))
                before, sensor = len(host.processes), sensor_of(event)
                process, repeated = host.resolve(event, seen, ahead)
                if clock.zones.late:
                    # This start has shown its own log's zone.
                    event = replace(event, time=event.time - clock.zones.late.get(log_of(event), 0.0))
                    correct_host(host)
                self.size += len(host.processes) - before
                process.origin = process.origin or Origin(source, event.line, event.record_id)
                if kind == "process_start" and (event.uid or not repeated):
                    process.start_origin = process.origin_of(event, source)
            process.seen = state.seen = seen
            process.last_time, process.last_sensor = event.time, sensor
            process.events += 1
            changed[process.who.id] = process
            if kind == "process_exit":
                process.exited = True
            observe(host, process, event, repeated)
            state.events += 1
            if state.events >= state.next_sweep:
                self._forget(host, host.expired(), "processes.expired")
            if self.size > self.max_processes:
                self._evict()
                name = None
        self._seen = seen
        snapshots, observer.snapshots = observer.snapshots, []
        return snapshots

    def take_logged(self) -> set[Logged]:
        """Which kinds of event have been observed since the last call, and on which days."""
        logged, self._observer.logged = self._observer.logged, set()
        return logged

    def observe_report(self, report: Report, source: str = "") -> tuple[list[Snapshot], list[Snapshot]]:
        """A report's snapshots, and the last state of each of the sample's processes. Nothing of it is kept."""
        table = ProcessTable([spec.name for spec in self._specs], self.max_processes, rules=self.rules)
        snapshots = table.observe(report.events, source)
        self.counters += table.counters
        reporter = keep_name(report.events[0].reporter) if report.events else ""
        host = table.hosts.get(host_key(keep_name(report.scope), reporter))
        main = host.with_key(keep_name(report.main.uid)) if host and report.main else None
        tree = list(map(whole, host.processes.values())) if host else []
        last = [
            snapshot_of(process, spec.name, process.last_time)
            for process in tree
            for spec in sorted(self._observer.specs, key=lambda spec: spec.name)
            if process.events and spec.applies_to(process.facts)
        ]
        of_report = list(self._whole_report_snapshots(report, main, reporter))
        snapshots, last = snapshots + of_report, last + of_report
        for snapshot in (*snapshots, *last):
            snapshot.sample, snapshot.origin = report.sample, Origin(source)
        return snapshots, last

    def uncut_commands(self, snapshot: Snapshot) -> dict[str, str]:
        """By id, the whole commands of those ancestors whose copies in the snapshot were cut."""
        host = self.hosts.get(host_key(snapshot.host, snapshot.reporter))
        cut = (who for who in snapshot.ancestors if len(who.command_line) >= MAX_STORED_TEXT - 1)
        return {who.id: host.processes[who.id].who.command_line for who in cut if host and who.id in host.processes}

    def _whole_report_snapshots(self, report: Report, main: Process | None, reporter: str) -> Iterator[Snapshot]:
        who, tree = (main.who, main.tree) if main else (Identity(report.scope), report.scope)
        for spec in self._specs:
            if spec.whole_report:
                facts: dict[str, float] = {}
                for extractor in spec.extractors.values():
                    facts.update(extractor.observe_report(report))
                if facts:
                    yield Snapshot(
                        spec.name, report.scope, who, tree, report.time, spec.select(facts), reporter=reporter
                    )

    def _host(self, name: str, reporter: str) -> Host:
        key = host_key(name, reporter)
        host = self.hosts.get(key)
        if host is None:
            if len(self.hosts) >= MAX_HOSTS:
                self._drop_hosts()
            host = self.hosts[key] = Host(HostState(name, reporter=reporter), self.changed)
        self.changed_hosts[key] = host.state
        return host

    def _forget(self, host: Host, ids: list[str], counter: str) -> None:
        for process_id in ids:
            self.forgotten.append(host.remove(process_id))
            self._unpacked.pop(process_id, None)
        self.size -= len(ids)
        self.counters[counter] += len(ids)

    def _evict(self) -> None:
        """The largest hosts lose processes first, so one noisy host cannot push out the others."""
        wanted = self.max_processes - max(1, self.max_processes // 20)
        while self.size > wanted:
            by_size = sorted(
                self.hosts.values(), key=lambda host: (-len(host.processes), host.state.name, host.state.reporter)
            )
            floor = len(by_size[0].processes) * 9 // 10
            for host in by_size:
                excess = min(len(host.processes) - floor, self.size - wanted)
                if excess <= 0:
                    break
                self._forget(host, host.first_to_evict(excess), "processes.evicted")

    def _drop_hosts(self) -> None:
        """Hosts with nothing notable go first, so a flood of made-up names pushes out only itself."""

        def worth(key: str) -> tuple[bool, int]:
            host = self.hosts[key]
            return any(process.notable for process in host.processes.values()), host.state.seen

        for key in sorted(self.hosts, key=worth)[: MAX_HOSTS // 10]:
            host = self.hosts.pop(key)
            self._forget(host, list(host.processes), "processes.evicted")
            self.changed_hosts[key] = None
            self.counters["hosts.evicted"] += 1
