"""The processes of an ANY.RUN report: their starts, libraries and mutexes, and which injected which."""

from typing import Any

from feature_spec.event import Event, Kind
from feature_spec.formats.sandbox.anyrun_table import SCORE_PARTS
from feature_spec.formats.sandbox.report_parts import Parts, joined, values
from feature_spec.formats.sandbox.report_values import hashes_in, is_set, time_or, word_in
from feature_spec.reading.batch import Batch
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import dig, objects_at, parse_guid, parse_id, text_of
from feature_spec.sandbox.lineage import first_of_sample
from feature_spec.sandbox.run import Clue, GuestEvent, GuestProcess, Run, is_crash
from feature_spec.text.paths import true_path

PROCESS_PARTS: Parts = values("pid ppid uuid parentUUID image fileName commandLine mainProcess exitCode threatName") | {
    "times": values("start terminate"),
    "context": values("userName"),
    "modules": values("time image"),
    "synchronization": values("time name type operation"),
    "hashes": values("md5 sha1 sha256"),
    "scores": joined(SCORE_PARTS, values("injected monitoringReason"), {"specs": values("injects crashedApps")}),
}
_MOST_INJECTORS = 16


def act_of(kind: Kind | Clue, entry: dict[str, Any], target: str, detail: object = "") -> GuestEvent:
    """What one entry of a report says was done."""
    return GuestEvent(kind, time_or(entry.get("time"), 0.0), target, text_of(detail))


def mutex_in(entry: dict[str, Any]) -> GuestEvent | None:
    """The mutex that an entry says was made. One that was only opened is another program's."""
    is_made = (word_in(entry.get("type")), word_in(entry.get("operation"))) == ("mutex", "create")
    name = bound_field(text_of(entry.get("name")))
    return act_of("mutex", entry, name) if is_made and name else None


class Actors:
    """The run's processes, by the id that its entries name them with."""

    def __init__(self, run: Run, entries: list[dict[str, Any]], out: Batch) -> None:
        self._run, self._out = run, out
        self._by_uid: dict[str, GuestProcess] = {}
        self._scores: dict[GuestProcess, object] = {}
        for entry in entries:
            process = GuestProcess(_start(entry, run.time), _own_acts(entry))
            if self._by_uid.setdefault(process.start.uid, process) is not process:
                continue
            run.processes.append(process)
            self._scores[process] = entry.get("scores")
            if is_set(entry.get("mainProcess")):
                run.main = run.main or process
        run.main = run.main or first_of_sample(run)
        self._add_injections()

    def listed(self, entry: dict[str, Any]) -> GuestProcess | None:
        """The process that an entry names, if the report lists it."""
        process = self._by_uid.get(parse_guid(text_of(entry.get("process"))))
        return process if process in self._scores else None

    def flagged(self, flag: str) -> list[GuestProcess]:
        """The processes that have one of ANY.RUN's `specs`."""
        return [process for process, scores in self._scores.items() if is_set(dig(scores, "specs", flag))]

    def add(self, entry: dict[str, Any], act: GuestEvent) -> None:
        """Give an act to the process that its entry names. One that the report does not list has no start."""
        uid = parse_guid(text_of(entry.get("process")))
        process = self._by_uid.get(uid) if uid else self._run.main
        if process is None and uid:
            process = self._by_uid[uid] = GuestProcess(Event("process_start", self._run.time, uid=uid))
            self._run.processes.append(process)
        if process is None:
            self._out.skipped["report_entry_without_process"] += 1
        else:
            process.acts.append(act)

    def _add_injections(self) -> None:
        """ANY.RUN marks those that injected and those that were injected, and does not pair them."""
        injected = dict.fromkeys(process for process, scores in self._scores.items() if _was_injected(scores))
        injectors = self.flagged("injects")
        # One that was injected itself comes last, so that the chain begins with the sample.
        likely = sorted(injectors, key=lambda one: (one in injected, one.start.time))[:_MOST_INJECTORS]
        marked = set(injectors)
        for other in injected:
            parent = self._by_uid.get(other.start.parent_uid)
            candidates = (parent if parent in marked else None, *likely, self._run.main)
            if injector := next((one for one in candidates if one and one is not other), None):
                time = max(injector.start.time, other.start.time)
                injector.acts.append(GuestEvent("tamper", time, "inject", other.start.uid, other.start.pid))
        for process in injectors if not injected else ():
            process.acts.append(GuestEvent("tamper", process.start.time, "inject"))
        for child in self._scores:
            if (parent := self._by_uid.get(child.start.parent_uid)) and parent in injected:
                start = child.start
                parent.acts.append(GuestEvent("spawn", start.time, start.command_line, start.image, start.pid))


def _was_injected(scores: object) -> bool:
    return is_set(dig(scores, "injected")) or word_in(dig(scores, "monitoringReason")).startswith("injected")


def _own_acts(entry: dict[str, Any]) -> list[GuestEvent]:
    acts = [act_of("module_load", one, bound_field(text_of(one.get("image")))) for one in objects_at(entry, "modules")]
    acts += filter(None, map(mutex_in, objects_at(entry, "synchronization")))
    stopped, code = time_or(dig(entry, "times", "terminate"), 0.0), entry.get("exitCode")
    if isinstance(code, int) and is_crash(code):
        acts.append(GuestEvent("crash", stopped, hex(code & 0xFFFFFFFF)))
    return [*acts, GuestEvent("process_exit", stopped)] if stopped else acts


def _start(process: dict[str, Any], created: float) -> Event:
    pid = parse_id(text_of(process.get("pid")))
    return Event(
        "process_start",
        time_or(dig(process, "times", "start"), created),
        uid=parse_guid(text_of(process.get("uuid"))) or f"pid-{pid}",
        pid=pid,
        image=true_path(bound_field(text_of(process.get("image") or process.get("fileName")))),
        command_line=text_of(process.get("commandLine")),
        user=text_of(dig(process, "context", "userName")),
        parent_uid=parse_guid(text_of(process.get("parentUUID"))),
        parent_pid=parse_id(text_of(process.get("ppid"))),
        hashes=hashes_in(dig(process, "hashes")),
    )
