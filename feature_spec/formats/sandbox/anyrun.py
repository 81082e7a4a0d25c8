"""ANY.RUN's JSON report, in each envelope. The sandbox's own verdicts and signatures never become events."""

from typing import Any, Literal

from feature_spec.event import Event, Kind, Report, Sample
from feature_spec.formats.sandbox.anyrun_table import COUNTER_PARTS, SCORE_PARTS, table_row
from feature_spec.formats.sandbox.report_parts import Parts, values
from feature_spec.formats.sandbox.report_values import hashes_in, sample_text, score_in, texts_at, time_or
from feature_spec.overview import Overview, SecondOpinion
from feature_spec.reading.batch import BadRecord, Batch, quoted
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import dig, objects_at, parse_guid, parse_id, text_of
from feature_spec.sandbox.assembly import assemble
from feature_spec.sandbox.commands import host_of
from feature_spec.sandbox.lineage import first_of_sample
from feature_spec.sandbox.network import is_foreign
from feature_spec.sandbox.run import Clue, DroppedFile, GuestEvent, GuestProcess, Run
from feature_spec.text.paths import true_path

_UNFINISHED = ("progress", "running", "queue", "pending", "prepar", "start", "wait")
_FAILED = ("fail", "error")
_Said = Literal["malicious", "suspicious", "clean"]
_VERDICTS: dict[str, _Said] = {"malicious": "malicious", "suspicious": "suspicious", "no threats": "clean"}
_LEVELS: dict[str, _Said] = {"2": "malicious", "1": "suspicious", "0": "clean"}

_HASHES = values("md5 sha1 sha256")
_BODY: dict[str, Parts] = {
    "status": {},
    "analysis": values("uuid creation permanentUrl")
    | {"content": {"mainObject": values("filename url") | {"hashes": _HASHES}}}
    | {"scores": {"verdict": values("score threatLevel threatLevelText")}},
    "environments": {"os": values("title")},
    "processes": values("pid ppid uuid parentUUID image fileName commandLine mainProcess")
    | {"times": values("start terminate"), "context": values("userName"), "modules": values("time image")}
    | {"hashes": _HASHES, "scores": SCORE_PARTS},
    "modified": {
        "files": values("process time filename size type") | {"hashes": _HASHES},
        "registry": values("process time operation key name value"),
    },
    "network": {
        "connections": values("process time ip port reputation"),
        "httpRequests": values("process time url reputation"),
        "dnsRequests": values("process time domain ips reputation reputationNumber"),
    },
    "counters": COUNTER_PARTS,
    "incidents": values("count threatLevel"),
    "malconf": values("family"),
}
# All that this module and `anyrun_table` read of a report, in each envelope.
PARTS = _BODY | values("error message uuid public times") | {"data": _BODY, "reports": _BODY | {"data": _BODY}}


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is a report, or something that ANY.RUN gives in a report's place."""
    if record.get("error") is True or "analysis" in record or "reports" in record or _is_task(record):
        return True
    body = record.get("data")
    return isinstance(body, dict) and ("analysis" in body or "status" in body or "processes" in body)


def _is_task(record: dict[str, Any]) -> bool:
    return "uuid" in record and "public" in record and "times" in record


def read(record: dict[str, Any], out: Batch) -> list[Report]:
    """The reports in an envelope."""
    if record.get("error") is True:
        raise BadRecord("api_error", f"an ANY.RUN API error, not a report: {text_of(record.get('message'))}")
    if _is_task(record):
        raise BadRecord("not_a_report", "a task object of ANY.RUN's web application, not a report; get the JSON report")
    inner = record.get("reports", record)
    bodies = [
        body.get("data", body) for body in (inner if isinstance(inner, list) else [inner]) if isinstance(body, dict)
    ]
    if not bodies:
        raise BadRecord("missing_field", "an ANY.RUN envelope with no report in it")
    return [_report(body, out) for body in bodies]


def _report(body: Any, out: Batch) -> Report:
    status = text_of(dig(body, "status")).lower()
    has_failed = any(word in status for word in _FAILED)
    if not has_failed and (any(word in status for word in _UNFINISHED) or (status.isdigit() and status != "100")):
        raise BadRecord("unfinished_report", f"an unfinished ANY.RUN report (its status is {quoted(status)})")
    task = text_of(dig(body, "analysis", "uuid"))[:128]
    if not task:
        raise BadRecord("missing_field", f"an ANY.RUN report without `analysis.uuid` (its status is {quoted(status)})")
    subject = dig(body, "analysis", "content", "mainObject")
    submitted = text_of(dig(subject, "filename") or dig(subject, "url"))[:2048]
    sample = Sample(
        task,
        "ANY.RUN",
        name=sample_text(submitted, 255),
        sha256=text_of(dig(subject, "hashes", "sha256"))[:64].lower(),
        link=sample_text(dig(body, "analysis", "permanentUrl"), 512),
    )
    errors = [f"the task's status is {status}"] if has_failed else []
    machine = text_of(dig(body, "environments", "os", "title"))
    overview = Overview(task, machine, errors=errors, opinion=_opinion(body))
    overview.md5, overview.sha1 = (text_of(dig(subject, "hashes", name)) for name in ("md5", "sha1"))
    run = Run(sample, time_or(dig(body, "analysis", "creation"), 0.0), overview, submitted, records_calls=False)
    actors = _Actors(run, objects_at(body, "processes"), out)
    _read_changes(body, run, actors)
    _read_network(dig(body, "network"), run, actors)
    report = assemble(run, out.skipped)
    report.whole_report_facts = table_row(body)
    if has_failed:
        report.overview.gap = report.overview.gap or "failed"
    return report


def _opinion(body: Any) -> SecondOpinion | None:
    verdict = dig(body, "analysis", "scores", "verdict")
    level, words = text_of(dig(verdict, "threatLevel")), text_of(dig(verdict, "threatLevelText")).lower()
    said = next((name for start, name in _VERDICTS.items() if words.startswith(start)), None) or _LEVELS.get(level)
    families = tuple(dict.fromkeys(filter(None, (text_of(one.get("family")) for one in objects_at(body, "malconf")))))
    return SecondOpinion(said, score_in(dig(verdict, "score")), families) if said else None


class _Actors:
    """The run's processes, by the id that its entries name them with."""

    def __init__(self, run: Run, entries: list[dict[str, Any]], out: Batch) -> None:
        self._run, self._out = run, out
        self._by_uid: dict[str, GuestProcess] = {}
        for entry in entries:
            process = GuestProcess(_start(entry, run.time))
            if self._by_uid.setdefault(process.start.uid, process) is not process:
                continue
            run.processes.append(process)
            if entry.get("mainProcess") is True:
                run.main = run.main or process
            for module in objects_at(entry, "modules"):
                process.acts.append(_act("module_load", module, bound_field(text_of(module.get("image")))))
            if stopped := dig(entry, "times", "terminate"):
                process.acts.append(GuestEvent("process_exit", time_or(stopped, 0.0)))
        run.main = run.main or first_of_sample(run)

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


def _act(kind: Kind | Clue, entry: dict[str, Any], target: str, detail: object = "") -> GuestEvent:
    return GuestEvent(kind, time_or(entry.get("time"), 0.0), target, text_of(detail))


def _read_changes(body: Any, run: Run, actors: _Actors) -> None:
    # The list of modified files names no operation. Like Sysmon's FileCreate, an entry is a new or rewritten file.
    for entry in objects_at(body, "modified", "files"):
        path = true_path(bound_field(text_of(entry.get("filename"))))
        actors.add(entry, _act("file_create", entry, path))
        hashes, is_program = hashes_in(entry.get("hashes")), entry.get("type") == "executable"
        if hashes or is_program:
            run.dropped.append(DroppedFile(path, hashes, is_program))
    for entry in objects_at(body, "modified", "registry"):
        kind: Kind = "registry_delete" if "delete" in text_of(entry.get("operation")).lower() else "registry_set"
        key = "\\".join(filter(None, (text_of(entry.get("key")), text_of(entry.get("name")))))
        actors.add(entry, _act(kind, entry, key, entry.get("value")))


def _whitelisted(network: object) -> set[str]:
    """The names, addresses and URLs that ANY.RUN knows as harmless. A URL that it has not rated goes by its host."""

    def rated(entries: str, key: str, reputation: str) -> set[str]:
        found = objects_at(network, entries)
        return {text_of(one.get(key)) for one in found if text_of(one.get("reputation")).lower() == reputation}

    urls = rated("httpRequests", "url", "whitelisted")
    hosts = rated("dnsRequests", "domain", "whitelisted") | rated("connections", "ip", "whitelisted")
    hosts = {*map(str.lower, hosts), *map(host_of, urls)}
    return hosts | urls | {url for url in rated("httpRequests", "url", "") if host_of(url) in hosts}


def _read_network(network: object, run: Run, actors: _Actors) -> None:
    traffic = run.traffic
    traffic.harmless = _whitelisted(network)
    callers: dict[str, dict[str, Any]] = {}
    for entry in objects_at(network, "connections"):
        address = bound_field(text_of(entry.get("ip")))
        callers.setdefault(address, entry)
        # One that names no process is the kernel's.
        if entry.get("process"):
            actors.add(entry, _act("network_connect", entry, address, entry.get("port")))
    for entry in objects_at(network, "httpRequests"):
        if entry.get("process"):
            actors.add(entry, _act("url", entry, text_of(entry.get("url"))))
        else:
            traffic.urls.append(text_of(entry.get("url")))
    for entry in objects_at(network, "dnsRequests"):
        name, addresses = bound_field(text_of(entry.get("domain"))).lower(), texts_at(entry, "ips")
        traffic.names.setdefault(name, []).extend(addresses)
        # Windows looks names up on the caller's behalf, so a name goes to whoever then used its address.
        caller = entry if entry.get("process") else next((callers[one] for one in addresses if one in callers), {})
        if caller.get("process") or (is_foreign(name) and name not in traffic.harmless):
            actors.add(caller, _act("dns_query", entry, name))
            if not addresses and "ips" in entry:
                actors.add(caller, _act("unresolved", entry, name))
