"""Makes a run into a report: the sample's events, and an overview for the operator."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import cast, get_args

from msgspec.structs import replace

from feature_spec.event import TASK_SCOPE, Event, Kind, Report, Staged, base_name
from feature_spec.overview import TreeProcess
from feature_spec.sandbox.behaviours import behaviours_of
from feature_spec.sandbox.evasion import gap_in
from feature_spec.sandbox.footholds import installation_by
from feature_spec.sandbox.knowledge import forget_texts, path_tags, search_tags
from feature_spec.sandbox.lineage import Lineage
from feature_spec.sandbox.observables import observables_of
from feature_spec.sandbox.publishing import fit_to_publish
from feature_spec.sandbox.run import GuestEvent, GuestProcess, Run
from feature_spec.sandbox.signatures import signature_events

_EVENT_KINDS = frozenset(get_args(Kind))
_FILE_KINDS = frozenset({"file_create", "file_write", "file_read", "file_delete"})
# Whoever opens this many processes is listing them, and asks each for the same access.
_PROCESSES_OF_A_LISTING = 5
_MOST_OF_ONE_BEHAVIOUR = 8
_MOST_STAGED_FILES = 16


def assemble(run: Run, skipped: Counter[str]) -> Report:
    """The report of a run. What gives no event is counted in `skipped`."""
    lineage = Lineage(run)
    overview = replace(run.overview, gap=gap_in(lineage), observables=observables_of(lineage))
    overview.processes = list(_tree(run))
    overview.lacks_calls = run.records_calls and not any(process.calls for process in run.processes)
    installs = installation_by(lineage)
    shown: dict[GuestProcess, dict[str, GuestEvent]] = defaultdict(dict)
    counts: Counter[tuple[GuestProcess, str]] = Counter()
    for process, act in behaviours_of(lineage, is_installing=bool(installs)):
        sort = (process, " ".join(act.target.split()[:2]))
        if act.target not in shown[process] and counts[sort] < _MOST_OF_ONE_BEHAVIOUR:
            shown[process][act.target] = act
            counts[sort] += 1
    for process in lineage.members:
        process.start.host = TASK_SCOPE + run.sample.task
    matched = signature_events(lineage, bool(installs), skipped)
    events: list[Event] = []
    for process in run.processes:
        if process.role == "background":
            skipped["guest_background"] += process.calls or len(process.acts)
            continue
        start = _start_of(process)
        start.installs = installs if process.role != "injected" else ""
        staged: Staged = "path" if start.staged and start.image in lineage.staged else ""
        acts = list(_evidence(process, lineage))
        skipped["other_api_call"] += max(0, process.calls - len(acts))
        process.keep_acts([])
        events += [start] if start.image or start.command_line else []
        for act in (*acts, *shown[process].values()):
            actor = (max(act.time, start.time), start.host, start.uid, start.pid, start.image)
            events.append(Event(cast(Kind, act.kind), *actor, act.target, act.detail, staged=staged))
        events += matched.get(process, ())
    skipped += Counter()  # Drops the counts that are zero.
    events.sort(key=lambda event: (event.time, event.kind != "process_start", event.kind == "process_exit"))
    forget_texts()
    main = lineage.members[0].start if lineage.members else None
    return Report(run.sample, run.time, events, main, overview=fit_to_publish(overview))


def _start_of(process: GuestProcess) -> Event:
    start, parent = process.start, process.parent
    if parent:
        start.parent_uid, start.parent_image = parent.start.uid, parent.start.image
        start.parent_command_line = parent.start.command_line
    return start


def _evidence(process: GuestProcess, lineage: Lineage) -> Iterator[GuestEvent]:
    """Its acts that are events, without what would mislead a sign that was made for endpoints."""
    is_listing = len({act.pid for act in process.did("process_access")}) >= _PROCESSES_OF_A_LISTING
    staged = "|".join(map(re.escape, lineage.staged_paths[:_MOST_STAGED_FILES]))
    for act in process.acts:
        kind = act.kind
        if kind not in _EVENT_KINDS:
            continue
        if kind in _FILE_KINDS:
            tags = path_tags(act.target)
            if "device" in tags and "shared_memory" not in tags:
                continue
            # Whether that is theft has been decided already, with more to go on.
            if kind == "file_read" and "password_file" in search_tags(act.target):
                continue
        elif kind == "process_access":
            if not is_listing and (image := lineage.image_of(act.pid, act.time)):
                yield replace(act, target=image)
            continue
        elif kind == "registry_set" and staged and "\\" in act.detail:
            # A program that registers itself names the folder that the sandbox chose.
            act = replace(act, detail=re.sub(staged, lambda path: base_name(path[0]), act.detail, flags=re.IGNORECASE))
        yield act


def _tree(run: Run) -> Iterator[TreeProcess]:
    """Every process below its parent, the sample's first."""
    below: dict[GuestProcess | None, list[GuestProcess]] = defaultdict(list)
    in_order = sorted(run.processes, key=lambda process: (process.role == "background", process.start.time))
    for process in in_order:
        above = process.injector or process.parent
        is_apart = above and (above.role == "background") != (process.role == "background")
        below[None if is_apart else above].append(process)
    listed = set()
    # Forged parents can form a ring, which has no top.
    for top in (*below[None], *in_order):
        waiting = [(top, 0)]
        while waiting:
            process, depth = waiting.pop()
            start = process.start
            if process not in listed and (start.image or start.command_line or process.role != "background"):
                listed.add(process)
                yield TreeProcess(
                    start.uid, start.pid, start.parent_pid, depth, process.role, start.image, start.command_line
                )
                waiting += [(child, depth + 1) for child in reversed(below[process])]
