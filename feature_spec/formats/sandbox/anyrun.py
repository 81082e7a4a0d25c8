"""ANY.RUN's JSON report, in each envelope. The sandbox's own verdicts never become events."""

from typing import Any, Literal

from feature_spec.event import Report, Sample, base_name
from feature_spec.formats.sandbox.anyrun_changes import MODIFIED_PARTS, read_changes
from feature_spec.formats.sandbox.anyrun_processes import PROCESS_PARTS, Actors, act_of
from feature_spec.formats.sandbox.anyrun_signatures import INCIDENT_PARTS, signatures_in
from feature_spec.formats.sandbox.anyrun_table import COUNTER_PARTS, table_row
from feature_spec.formats.sandbox.configurations import CONFIGURATION_PARTS, configuration_of
from feature_spec.formats.sandbox.report_parts import Parts, values
from feature_spec.formats.sandbox.report_values import is_set, sample_text, score_in, texts_at, time_or
from feature_spec.overview import GapKind, Overview, SecondOpinion
from feature_spec.reading.batch import BadRecord, Batch, quoted
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import dig, objects_at, text_of
from feature_spec.sandbox.assembly import assemble
from feature_spec.sandbox.commands import host_of
from feature_spec.sandbox.network import is_foreign
from feature_spec.sandbox.run import Run
from feature_spec.sandbox.signatures import second_opinion_in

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
    | {
        "scores": {
            "verdict": values("score threatLevel threatLevelText"),
            "specs": values("notStarted crashedTask crashedApps"),
        }
    },
    "environments": {"os": values("title")},
    "processes": PROCESS_PARTS,
    "modified": MODIFIED_PARTS,
    "network": {
        "connections": values("process time ip port reputation"),
        "httpRequests": values("process time url reputation"),
        "dnsRequests": values("process time domain ips reputation reputationNumber"),
    },
    "counters": COUNTER_PARTS,
    "incidents": INCIDENT_PARTS,
    "malconf": {"family": {}, "config": CONFIGURATION_PARTS},
}
# All that is read of a report, in each envelope.
PARTS = _BODY | {"data": _BODY, "reports": _BODY | {"data": _BODY}}


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is a report, finished or not."""
    if "analysis" in record or "reports" in record:
        return True
    body = record.get("data")
    return isinstance(body, dict) and ("analysis" in body or "status" in body or "processes" in body)


def read(record: dict[str, Any], out: Batch) -> list[Report]:
    """The reports in an envelope."""
    inner = record.get("reports", record)
    bodies = [
        body.get("data", body) for body in (inner if isinstance(inner, list) else [inner]) if isinstance(body, dict)
    ]
    if not bodies:
        raise BadRecord("missing_field", "not a report that Vedette reads: its `reports` or `data` holds none")
    return [_report(body, out) for body in bodies]


def _report(body: Any, out: Batch) -> Report:
    status = text_of(dig(body, "status")).lower()
    has_failed = any(word in status for word in _FAILED)
    if not has_failed and (any(word in status for word in _UNFINISHED) or (status.isdigit() and status != "100")):
        raise BadRecord("unfinished_report", f"an unfinished ANY.RUN report (its status is {quoted(status)})")
    task = text_of(dig(body, "analysis", "uuid"))[:128]
    if not task:
        lacks = f"one of ANY.RUN's would have `analysis.uuid` (its status is {quoted(status)})"
        raise BadRecord("missing_field", f"not a whole report that Vedette reads: {lacks}")
    subject = dig(body, "analysis", "content", "mainObject")
    submitted = text_of(dig(subject, "filename") or dig(subject, "url"))[:2048]
    # Newer reports give the file's whole path in the guest.
    submitted = submitted if "://" in submitted else base_name(submitted)
    sample = Sample(
        task,
        "ANY.RUN",
        name=sample_text(submitted, 255),
        sha256=text_of(dig(subject, "hashes", "sha256"))[:64].lower(),
        link=sample_text(dig(body, "analysis", "permanentUrl"), 512),
    )
    errors = [f"the task's status is {status}"] if has_failed else []
    machine = text_of(dig(body, "environments", "os", "title"))
    overview = Overview(task, machine, errors=errors)
    overview.configurations = [
        configuration_of(one.get("family"), one.get("config")) for one in objects_at(body, "malconf") if one
    ]
    overview.md5, overview.sha1 = (text_of(dig(subject, "hashes", name)) for name in ("md5", "sha1"))
    run = Run(sample, time_or(dig(body, "analysis", "creation"), 0.0), overview, submitted, records_calls=False)
    actors = Actors(run, objects_at(body, "processes"), out)
    read_changes(body, run, actors)
    _read_network(dig(body, "network"), run, actors)
    run.signatures = signatures_in(body, actors)
    overview.opinion = _opinion(body, run)
    report = assemble(run, out.skipped)
    report.whole_report_facts = table_row(body)
    report.overview.gap = _gap(dig(body, "analysis", "scores", "specs"), has_failed, report.overview, actors)
    return report


def _gap(specs: object, has_failed: bool, overview: Overview, actors: Actors) -> GapKind | None:
    """What ANY.RUN says of the task comes before what its processes show."""
    if is_set(dig(specs, "notStarted")):
        return "not_started"
    if has_failed or is_set(dig(specs, "crashedTask")):
        return overview.gap or "failed"
    if overview.opinion is None:
        return "unfinished"
    crashed = actors.flagged("crashedApps")
    is_samples = any(one.role != "background" for one in crashed) if crashed else is_set(dig(specs, "crashedApps"))
    return overview.gap or ("crashed" if is_samples else None)


def _opinion(body: Any, run: Run) -> SecondOpinion | None:
    verdict = dig(body, "analysis", "scores", "verdict")
    level, words = text_of(dig(verdict, "threatLevel")), text_of(dig(verdict, "threatLevelText")).lower()
    said = next((name for start, name in _VERDICTS.items() if words.startswith(start)), None) or _LEVELS.get(level)
    families = [one.family for one in run.overview.configurations]
    families += [name for process in objects_at(body, "processes") for name in texts_at(process, "threatName")]
    named = second_opinion_in(run.signatures, families)
    return SecondOpinion(said, score_in(dig(verdict, "score")), *named) if said else None


def _whitelisted(network: object) -> set[str]:
    """The names, addresses and URLs that ANY.RUN knows as harmless. A URL that it has not rated goes by its host."""

    def rated(entries: str, key: str, reputation: str) -> set[str]:
        found = objects_at(network, entries)
        return {text_of(one.get(key)) for one in found if text_of(one.get("reputation")).lower() == reputation}

    urls = rated("httpRequests", "url", "whitelisted")
    hosts = rated("dnsRequests", "domain", "whitelisted") | rated("connections", "ip", "whitelisted")
    hosts = {*map(str.lower, hosts), *map(host_of, urls)}
    return hosts | urls | {url for url in rated("httpRequests", "url", "") if host_of(url) in hosts}


def _read_network(network: object, run: Run, actors: Actors) -> None:
    traffic = run.traffic
    traffic.harmless = _whitelisted(network)
    callers: dict[str, dict[str, Any]] = {}
    for entry in objects_at(network, "connections"):
        address = bound_field(text_of(entry.get("ip")))
        callers.setdefault(address, entry)
        # One that names no process is the kernel's.
        if entry.get("process"):
            actors.add(entry, act_of("network_connect", entry, address, entry.get("port")))
    for entry in objects_at(network, "httpRequests"):
        if entry.get("process"):
            actors.add(entry, act_of("url", entry, text_of(entry.get("url"))))
        else:
            traffic.urls.append(text_of(entry.get("url")))
    for entry in objects_at(network, "dnsRequests"):
        name, addresses = bound_field(text_of(entry.get("domain"))).lower(), texts_at(entry, "ips")
        traffic.names.setdefault(name, []).extend(addresses)
        # Windows looks names up on the caller's behalf, so a name goes to whoever then used its address.
        caller = entry if entry.get("process") else next((callers[one] for one in addresses if one in callers), {})
        if caller.get("process") or (is_foreign(name) and name not in traffic.harmless):
            actors.add(caller, act_of("dns_query", entry, name))
            if not addresses and "ips" in entry:
                actors.add(caller, act_of("unresolved", entry, name))
