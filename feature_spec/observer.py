"""Turns an event into facts about its process, and decides when the process is worth scoring again."""

from collections.abc import Collection, Iterable

from feature_spec.destinations import DESTINATION_KINDS, destination_of, with_destination
from feature_spec.event import FILE_CHANGES, Event, base_name
from feature_spec.file_activity import FileActivity
from feature_spec.host import Host, is_session_root
from feature_spec.indicators import Indicator, all_indicators
from feature_spec.kept_text import keep_action, keep_text
from feature_spec.matching import Rule, bundled_matcher
from feature_spec.process import MAX_PROVENANCE_FACTS, MAX_TIMELINE, Process, Snapshot, shorten
from feature_spec.spec import load_spec

# A long-lived program's file work is judged burst by burst, so that days of ordinary saves never add up to an attack.
FILE_BURST_GAP_SECONDS = 3600
DELEGATION_GAP_SECONDS = 600

# A count is scored when it reaches one of these: often while an alert can still save files, then ever more rarely.
STEPS = frozenset({1, 2, 4, 6, 8, 10, 12, 16, 20, 24} | {base << power for base in (32, 48) for power in range(24)})
_HIGHEST_ONLY = frozenset({"repeated_name_folders", "note_folders", "note_wording", "one_unknown_extension"})
_BACKGROUND = {
    "registry_set": "registry_values_set",
    "network_connect": "connections_made",
    "dns_query": "connections_made",
}
# These never call for a snapshot themselves; they are there when something else does.
_QUIET_FACTS = frozenset({*_BACKGROUND.values(), "children_started"})

WATCHED_KINDS = frozenset({*FILE_CHANGES, *_BACKGROUND, "process_start", "process_exit"})


class Observer:
    def __init__(self, specs: Collection[str]) -> None:
        self.matcher = bundled_matcher()
        self.snapshots: list[Snapshot] = []
        self.tracks_provenance = "provenance" in specs
        self._specs = [load_spec(name) for name in ("ransomware", "intrusion") if name in specs]
        self._signs = frozenset(name for name, indicator in all_indicators().items() if indicator.grade != "context")
        self._file_facts = load_spec("ransomware").measures.keys() - _QUIET_FACTS
        self._stepped: set[str] = set()
        self._process: Process
        self.gained_destination = False
        self._first_of_event = 0

    def observe(
        self, host: Host, process: Process, event: Event, rules: Iterable[Rule], repeated: bool
    ) -> list[Process]:
        """Update `process`, and return the relatives that changed with it."""
        self._process, stepped, kind = process, self._stepped, event.kind
        stepped.clear()
        shown = self.matcher.for_actor(rules, process.who.image) if rules else []
        relatives = []
        if kind == "process_start":
            parent_image = process.ancestors[0].image if process.ancestors else event.parent_image
            shown = self.matcher.at_start(event, parent_image)
            relatives = [] if repeated else self._inherit(host, process, event.time)
        elif kind == "process_exit":
            process.exited = True
        elif kind in FILE_CHANGES:
            self._file_activity(process, event.time).observe(event, self._count_file_work)
        elif kind in _BACKGROUND:
            process.facts[_BACKGROUND[kind]] = process.facts.get(_BACKGROUND[kind], 0) + 1
            if kind in DESTINATION_KINDS and event.target:
                known = process.destinations
                destination = destination_of(kind, event.target, event.detail)
                process.destinations = with_destination(known, destination, process.who.id)
                self.gained_destination, self._first_of_event = process.destinations != known, len(self.snapshots)
        new = [indicator for indicator in shown if indicator.name not in process.facts]
        for indicator in new:
            self._count(indicator.name, 1, "" if kind == "process_start" else keep_action(event).text)
        if event.target and (stepped or (kind in WATCHED_KINDS and len(process.timeline) < MAX_TIMELINE // 3)):
            process.timeline.append(keep_action(event))
            if len(process.timeline) > MAX_TIMELINE:
                del process.timeline[MAX_TIMELINE // 3]
        if kind == "process_start":
            self._take_snapshots(process, event.time, [spec.name for spec in self._specs if spec.name == "intrusion"])
        elif stepped:
            self._take_snapshots(process, event.time)
        if new:
            relatives += self._delegate(host, process, new, event.time)
        return relatives

    def announce_destination(self, process: Process, time: float) -> None:
        """Give each spec a snapshot with the new destination, unless this event has already done so."""
        self.gained_destination = False
        taken = {one.spec for one in self.snapshots[self._first_of_event :] if one.who.id == process.who.id}
        names = [spec.name for spec in self._specs]
        if self.tracks_provenance and process.provenance:
            names.append("provenance")
        for name in names:
            if name not in taken:
                self.snapshots.append(snapshot_of(process, name, time))
                self.snapshots[-1].destination_only = True

    def _count_file_work(self, name: str, value: int | None, example: str) -> None:
        wanted = name in _HIGHEST_ONLY or not self._process.facts.get(name)
        self._count(name, value, keep_text(example) if wanted else "")

    def _count(self, name: str, value: int | None, example: str) -> None:
        facts = self._process.facts
        before = facts.get(name, 0)
        value = before + 1 if value is None else value
        if value == before or (value < before and name in _HIGHEST_ONLY):
            return
        facts[name] = value
        if example and (not before or name in _HIGHEST_ONLY):
            self._process.examples[name] = shorten(example)
        if value > before and (value in STEPS or not before):
            self._stepped.add(name)
            self._process.notable |= name in self._signs or name in self._file_facts

    def _file_activity(self, process: Process, time: float) -> FileActivity:
        if process.files is None or time - process.files.last_time > FILE_BURST_GAP_SECONDS:
            process.files = FileActivity(time)
            for name in self._file_facts & process.facts.keys():
                del process.facts[name]
                process.examples.pop(name, None)
        return process.files

    def _close_ancestors(self, host: Host, process: Process) -> list[Process]:
        """The parent and grandparent, since work is often handed on through a shell."""
        found = []
        for who in process.ancestors[:2]:
            ancestor = host.processes.get(who.id)
            if ancestor is None or is_session_root(who):
                break
            found.append(ancestor)
        return found

    def _inherit(self, host: Host, process: Process, time: float) -> list[Process]:
        ancestors = self._close_ancestors(host, process)
        for ancestor in ancestors:
            if time - ancestor.last_delegation > DELEGATION_GAP_SECONDS:
                ancestor.facts = {name: n for name, n in ancestor.facts.items() if not name.startswith("children.")}
            for name in ancestor.facts:
                if name in self._signs:
                    process.facts[f"ancestors.{name}"] = 1
                elif name.startswith("children.") and name[9:] not in ancestors[0].facts:
                    process.facts[f"siblings.{name[9:]}"] = 1
        if ancestors:
            ancestors[0].facts["children_started"] = ancestors[0].facts.get("children_started", 0) + 1
        return ancestors

    def _delegate(self, host: Host, process: Process, shown: list[Indicator], time: float) -> list[Process]:
        # `sh -c X` and X itself both show what X does; the ancestors hear of it once.
        parent = host.processes.get(process.ancestors[0].id) if process.ancestors else None
        signs = [one.name for one in shown if one.name in self._signs and not (parent and one.name in parent.facts)]
        ancestors = self._close_ancestors(host, process) if signs else []
        for ancestor in ancestors:
            self._process, ancestor.last_delegation = ancestor, time
            self._stepped.clear()
            for name in signs:
                self._count(f"children.{name}", None, process.who.command_line)
            self._take_snapshots(ancestor, time)
        return ancestors

    def _take_snapshots(self, process: Process, time: float, always: Collection[str] = ()) -> None:
        for spec in self._specs:
            if spec.name in always or not spec.fact_names.isdisjoint(self._stepped):
                self.snapshots.append(snapshot_of(process, spec.name, time))

    def observe_provenance(self, process: Process, event: Event) -> None:
        facts = process.provenance = process.provenance or {}
        names = [f"event:{keep_text(event.operation)}"]
        for view, who in (("exec", process.who), *(("parent", parent) for parent in process.ancestors[:1])):
            # ADAPT's tables name a program by its file name on Unix, and by its command line on Windows.
            names += [f"{view}:{name}" for name in (base_name(who.image), who.command_line.lower()[:260]) if name]
        if event.target and event.kind in ("network_connect", "other"):
            names += [f"net:{keep_text(event.target)}", f"net:{keep_text(event.detail)}"]
        known = len(facts)
        if known < MAX_PROVENANCE_FACTS:
            facts.update(dict.fromkeys(names, 1))
        if len(facts) > known:
            self.snapshots.append(snapshot_of(process, "provenance", event.time))


def snapshot_of(process: Process, spec: str, time: float) -> Snapshot:
    known = load_spec(spec).fact_names
    facts = process.provenance or {} if spec == "provenance" else process.facts
    return Snapshot(
        spec,
        process.host,
        process.who,
        process.tree,
        time,
        {name: count for name, count in facts.items() if count and (name in known or spec == "provenance")},
        process.ancestors,
        process.examples.copy(),
        tuple(process.timeline),
        process.events,
        destinations=process.destinations,
        reporter=process.reporter,
    )
