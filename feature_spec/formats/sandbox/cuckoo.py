"""Cuckoo and CAPE reports: whole, stripped of their calls, or as CAPE's lite.json."""

import hashlib
from typing import Any

from feature_spec.event import Report, Sample
from feature_spec.formats.sandbox import hooks, traced_calls
from feature_spec.formats.sandbox.cuckoo_notes import (
    NOTE_PARTS,
    configurations_in,
    dropped_files_in,
    errors_in,
    launches_in,
    opinion_in,
    traffic_in,
)
from feature_spec.formats.sandbox.cuckoo_signatures import SIGNATURE_PARTS, signatures_in
from feature_spec.formats.sandbox.cuckoo_summary import SUMMARY_PARTS, processes_in_tree, summary_acts, tree_parts
from feature_spec.formats.sandbox.hooked_calls import HookedCalls
from feature_spec.formats.sandbox.hooks import Call
from feature_spec.formats.sandbox.report_parts import Condensed, Entries, Parts, values
from feature_spec.formats.sandbox.report_values import pid_in, sample_text, time_or
from feature_spec.knowledge.programs import is_a
from feature_spec.overview import Overview
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import dig, objects_at, text_of
from feature_spec.sandbox.assembly import assemble
from feature_spec.sandbox.commands import program_of
from feature_spec.sandbox.knowledge import search_tags
from feature_spec.sandbox.lineage import first_of_sample
from feature_spec.sandbox.publishing import fit_to_publish
from feature_spec.sandbox.run import GuestProcess, Run
from feature_spec.text.paths import true_path


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is a report of either sandbox."""
    return isinstance(record.get("info"), dict) and ("behavior" in record or "target" in record or "debug" in record)


def read(record: dict[str, Any], out: Batch) -> Report:
    """The report of one run. One that failed may have no `behavior` at all."""
    info, number = record["info"], text_of(record["info"].get("id"))[:32]
    # Some releases of CAPE keep a Linux guest's processes apart.
    behavior = record.get("strace") if objects_at(record, "strace", "processes") else record.get("behavior")
    if not (number or isinstance(behavior, dict)):
        raise BadRecord("missing_field", "a Cuckoo or CAPE report without `info.id` and `behavior.processes`")
    is_cape = "CAPE" in record or "CAPE" in text_of(info.get("version"))
    submitted = text_of(dig(record, "target", "file", "name") or dig(record, "target", "url"))[:2048]
    sha256 = text_of(dig(record, "target", "file", "sha256"))[:64].lower()
    machine = text_of(dig(info, "machine", "name") or info.get("machine"))
    sample = Sample("", "CAPE" if is_cape else "Cuckoo", sample_text(submitted, 255), sha256)
    overview = Overview(
        number, machine, errors=errors_in(record, with_log=False), configurations=configurations_in(record)
    )
    overview.md5, overview.sha1 = (text_of(dig(record, "target", "file", name)) for name in ("md5", "sha1"))
    run = Run(sample, time_or(info.get("started"), 0.0), overview, submitted)
    run.dropped, run.traffic = dropped_files_in(record), traffic_in(record)
    run.signatures = signatures_in(record)
    overview.opinion = opinion_in(record, run)
    _read_processes(behavior, run)
    _add_lost_parents(record, run)
    _find_new_names(run)
    task = "-".join(filter(None, (sample.sandbox.lower(), number, sha256[:12], _digest_of(run, info))))
    run.sample = Sample(task, sample.sandbox, sample.name, sha256)
    report = assemble(run, out.skipped)
    if text_of(record.get("malstatus")).lower() == "failed":
        report.overview.gap = report.overview.gap or "failed"
    if report.overview.gap and not report.overview.errors:
        report.overview.errors = fit_to_publish(Overview(errors=errors_in(record, with_log=True))).errors
    return report


def _digest_of(run: Run, info: dict[str, Any]) -> str:
    """Task numbers start again with each database, and repeat between the hosts of a cluster. This tells runs apart."""
    marks: list[object] = [run.time, time_or(info.get("ended"), 0.0), run.overview.machine, run.submitted]
    # A run's report.json and lite.json tell its processes differently, so these count only if nothing dates the run.
    if not run.time:
        marks += [(one.start.pid, one.start.time, one.start.command_line, one.calls) for one in run.processes]
    return hashlib.blake2b(ascii(marks).encode(), digest_size=4).hexdigest()


def _read_processes(behavior: object, run: Run) -> None:
    summaries = {text_of(entry.get("pid")): entry.get("summary") for entry in objects_at(behavior, "generic")}
    listed: list[tuple[dict[str, Any], dict[str, Any] | None]]
    listed = [(entry, None) for entry in objects_at(behavior, "processes")] or list(processes_in_tree(behavior))
    tracer = traced_calls.TracedCalls(run)
    for entry, parent in listed:
        process = _new_process(entry, parent, run)
        calls, process.calls = _calls_of(entry)
        if run.follows_only_sample or 2 * sum(call[0].startswith("linux ") for call in calls[:16]) > len(calls[:16]):
            run.follows_only_sample = True
            tracer.read(process, calls)
        elif process.calls:
            reader = HookedCalls(process, run.programs)
            for call in calls:
                reader.read(hooks.UNREADABLE if call[0].startswith("linux ") else call)
        else:
            summary = summaries.get(str(process.start.pid)) or entry.get("file_activities")
            process.acts = summary_acts(summary, process.start.time)
    if not any(process.calls for process in run.processes):
        _read_whole_summary(dig(behavior, "summary"), run, has_own_summaries=any(summaries.values()))


def _read_whole_summary(summary: object, run: Run, has_own_summaries: bool) -> None:
    """All that is not known to be another process's doing goes to the sample's first."""
    has_lists = isinstance(summary, dict) and any(summary.get(name) for name in SUMMARY_PARTS)
    run.is_summary = has_lists or any(process.acts for process in run.processes)
    main = first_of_sample(run)
    if main is None or has_own_summaries:
        return
    acts = summary_acts(summary, main.start.time, is_of_whole_guest=True)
    if any(is_a("browser", process.program) for process in run.processes):
        # Whoever looked into a browser's profile was most likely the browser.
        acts = [act for act in acts if not any(tag.startswith("browser:") for tag in search_tags(act.target))]
    known = {(act.kind, act.target) for process in run.processes for act in process.acts}
    main.keep_acts(main.acts + [act for act in acts if (act.kind, act.target) not in known])


def _add_lost_parents(record: dict[str, Any], run: Run) -> None:
    """A process whose log was too large or broken is left out of a report, though what it started is there."""
    listed = {process.start.pid for process in run.processes}
    orphans = {one.start.parent_pid: one for one in reversed(run.processes) if one.start.parent_pid not in listed}
    for pid, (image, arguments) in launches_in(record).items():
        if pid in orphans:
            run.new_process(orphans[pid].start.time - 0.001, pid, true_path(image), f'"{image}" {arguments}', None)


def _new_process(entry: dict[str, Any], parent: dict[str, Any] | None, run: Run) -> GuestProcess:
    command = text_of(entry.get("command_line") or dig(entry, "environ", "CommandLine"))
    image = text_of(entry.get("process_path") or entry.get("module_path"))
    if not image:
        image = text_of(entry.get("process_name") or entry.get("name"))
        # Cuckoo's tree has only a name, and CAPE names a Linux process by its whole command.
        if program_of(command).lower().endswith("\\" + image.lower()):
            image = program_of(command)
        elif image.startswith("/") and not command:
            image, command = image.partition(" ")[0], image
    parent_pid = _pid(entry, "ppid", "parent_id") or (_pid(parent, "pid") if parent else None)
    time = traced_calls.time_in_run(traced_calls.time_of(entry.get("first_seen")), run.time)
    process = run.new_process(
        time, _pid(entry, "pid", "process_id"), true_path(bound_field(image)), command, parent_pid
    )
    # Cuckoo also watches lsass.exe, to read TLS keys, and marks it as not tracked.
    process.is_watched = entry.get("track") is not False
    return process


def _pid(entry: dict[str, Any], *names: str) -> int | None:
    return next((pid_in(text_of(entry[name])) for name in names if name in entry), None)


def _calls_of(process: dict[str, Any]) -> tuple[list[Call], int]:
    """The calls that may show something, and the count of all. A large report's are condensed already."""
    given = process.get("calls")
    if isinstance(given, Entries):
        # They are needed no longer, and must not be held beside the events.
        calls = [call for call in given if isinstance(call, tuple)]
        process["calls"] = None
        return calls, len(calls) + given.unused
    entries = objects_at(process, "calls")
    return list(filter(None, map(_condense, entries))), len(entries)


def _condense(call: dict[str, Any]) -> Call | None:
    api = call.get("api")
    if not isinstance(api, str):
        return None
    hook = hooks.hook_of(api)
    kept = hooks.condense(call, hook) if hook else hooks.UNREADABLE
    # Both systems have a `connect`, and its arguments say whose it is.
    if kept is hooks.UNREADABLE and api in traced_calls.CALLS:
        return traced_calls.condense(call, api)
    return kept if hook else None


def _find_new_names(run: Run) -> None:
    """Cuckoo logs a rename by handle without the new name, but keeps the file under it."""
    by_old_name = {}
    for dropped in run.dropped:
        stem = dropped.path
        for _ in range(4):
            stem = stem.rpartition(".")[0]
            by_old_name[stem.lower()] = dropped.path
    for process in run.processes:
        for act in process.acts:
            if act.kind == "file_rename" and not act.detail:
                act.detail = by_old_name.get(act.target.lower(), "")
                act.kind = "file_rename" if act.detail else "file_write"


_ARGUMENTS = values(" ".join(["name value", *hooks.ARGUMENT_NAMES, *traced_calls.ARGUMENT_NAMES]))
_CALL = values(" ".join(["status timestamp", *hooks.CALL_KEYS])) | {"time": values("$date")}
_PROCESS = values("pid process_id ppid parent_id process_path module_path process_name name command_line track") | {
    "environ": values("CommandLine"),
    "first_seen": values("$date"),
}
_BEHAVIOR: Parts = {
    "processes": _PROCESS
    | {"file_activities": SUMMARY_PARTS}
    | {"calls": Condensed(_CALL | {"arguments": _ARGUMENTS | {"inargs": values("CommandLine")}}, _condense)},
    "processtree": tree_parts(_PROCESS),
    "generic": {"pid": {}, "summary": SUMMARY_PARTS},
    "summary": SUMMARY_PARTS,
}
# All that is read of a report.
PARTS: dict[str, Parts] = (
    NOTE_PARTS
    | SIGNATURE_PARTS
    | {
        "info": values("id version score")
        | {"started": values("$date"), "ended": values("$date"), "machine": values("name")},
        "target": {"file": values("name md5 sha1 sha256 cape_type"), "url": {}},
        "behavior": _BEHAVIOR,
        "strace": _BEHAVIOR,
    }
)
