"""Says what a sandbox's reply is, where it is no report that Vedette reads."""

from typing import Any

from feature_spec.formats.refusals import OTHER_SANDBOX
from feature_spec.formats.sandbox.report_parts import values
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import dig, objects_at, text_of

_ANYRUN = "get the JSON report, at /v1/analysis/UUID"
_CAPE = "get each report, at /apiv2/tasks/get/report/ID/json/"
_CUCKOO = "get each report, at /tasks/report/ID/json"
_EXPORT = "give Vedette the sandbox's JSON report"
_TRIAGE = ("a report of Triage", OTHER_SANDBOX)
_LIST_OF_IOCS = ("ANY.RUN's list of IOCs, not a report", _ANYRUN)
_MISP = ("a MISP event, not a report", _EXPORT)
_STIX = ("a STIX bundle, not a report", f"{_EXPORT}, or give the bundle to `--rules`")
_HISTORY = ("ANY.RUN's history of tasks, not a report", _ANYRUN)
# The keys that lead to an object, or to a list of them; the keys that it has; what that is, and the remedy.
_REPLIES = (
    ((), "ioc category", _LIST_OF_IOCS),
    (("data",), "ioc category", _LIST_OF_IOCS),
    (("objects",), "type id", _STIX),
    (("data", "objects"), "type id", _STIX),
    ((), "Attribute info", _MISP),
    (("Event",), "Attribute", _MISP),
    (("Event",), "info uuid", _MISP),
    (("data", "Event"), "info", _MISP),
    (("response",), "Event", _MISP),
    (("data",), "tasks", _HISTORY),
    (("tasks",), "uuid", _HISTORY),
    ((), "uuid verdict date", ("an entry of ANY.RUN's history of tasks, not a report", _ANYRUN)),
    ((), "uuid public times", ("a task object of ANY.RUN's web application, not a report", "get the JSON report")),
    (("data",), "id status target", ("CAPE's list or view of tasks, not a report", _CAPE)),
    (("data",), "malscore info", ("CAPE's list of IOCs, not a report", _CAPE)),
    (("tasks",), "id status", ("Cuckoo's list of tasks, not a report", _CUCKOO)),
    (("task",), "id status", ("Cuckoo's view of a task, not a report", _CUCKOO)),
    ((), "sample analysis version", _TRIAGE),
    ((), "sample task version", _TRIAGE),
    ((), "sample tasks version", _TRIAGE),
    ((), "sample tasks score target", _TRIAGE),
    ((), "id status kind private submitted", ("Triage's view of a sample", OTHER_SANDBOX)),
)
# Many services answer with a `type`, an `id` and `attributes`. These types are VirusTotal's.
_OF_VIRUSTOTAL = ("file", "file_behaviour", "analysis", "url", "domain", "ip_address")
# What must be kept of a large reply to name it.
PARTS = values("sample version")


def refusal_of(record: object) -> BadRecord | None:
    """For a record that no reader could use: the refusal that names it, if it is such a reply."""
    if not isinstance(record, dict):
        return None
    if record.get("error") is True:
        return BadRecord("api_error", _error_in(record))
    for path, keys, (what, remedy) in _REPLIES:
        if (first := _object_at(record, *path)) and all(key in first for key in keys.split()):
            return BadRecord("not_a_report", f"{what}; {remedy}")
    if text_of(record.get("kind")).startswith("onemon."):
        return BadRecord("not_a_report", f"the log of a run in Triage; {OTHER_SANDBOX}")
    resource = _object_at(record, "data") or record
    if "attributes" in resource and resource.get("type") in _OF_VIRUSTOTAL:
        return BadRecord("not_a_report", f"a report of VirusTotal; {OTHER_SANDBOX}")
    return None


def _object_at(record: dict[str, Any], *path: str) -> dict[str, Any]:
    """Of a list, the first."""
    inner = dig(record, *path)
    return inner if isinstance(inner, dict) else next(iter(objects_at(record, *path)), {})


def _error_in(reply: dict[str, Any]) -> str:
    if "error_value" in reply or "errors" in reply:
        return f"a CAPE API error, not a report: {text_of(reply.get('error_value')) or 'it gives no text'}"
    said = text_of(reply.get("message") or reply.get("description"))
    return f"an ANY.RUN API error, not a report: {said}" if said else "an API's error, not a report"
