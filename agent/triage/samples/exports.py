"""What samples left to block or hunt for, as CSV and as a STIX 2.1 bundle."""

import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import IO, Any

import orjson

from agent import VERSION
from agent.presentation import write_csv
from agent.triage.samples.summaries import ReportSummary
from feature_spec.event import base_name
from feature_spec.knowledge.attack import technique_link
from feature_spec.overview import Observable
from feature_spec.sandbox.publishing import CUT_MARK
from feature_spec.text.masking import MASK

StixObject = dict[str, Any]

CSV_COLUMNS = ("task", "verdict", "sample", "kind", "value", "detail", "process", "sha256", "sha1", "md5")

# STIX fixes this namespace for observables, so that two producers give one file or address one id.
_OBSERVABLES = uuid.UUID("00abedb4-aa42-466c-9c01-fed23315a9b7")
_OURS = uuid.uuid5(uuid.NAMESPACE_OID, "vedette")
_RESULTS = {"alert": "malicious", "unsure": "suspicious", "quiet": "benign", "inconclusive": "unknown"}
_HIVES = {
    "HKLM": "HKEY_LOCAL_MACHINE",
    "HKCU": "HKEY_CURRENT_USER",
    "HKU": "HKEY_USERS",
    "HKCR": "HKEY_CLASSES_ROOT",
    "\\REGISTRY\\MACHINE": "HKEY_LOCAL_MACHINE",
    "\\REGISTRY\\USER": "HKEY_USERS",
}


def write_observables(reports: Iterable[ReportSummary], file: IO[str]) -> None:
    """One row for each sample and for each of its observables."""

    def rows() -> Iterator[tuple[object, ...]]:
        yield CSV_COLUMNS
        for report in reports:
            about = (report.task, report.verdict, report.name)
            if not report.is_allowed:
                yield *about, "sample", report.name, "", "", report.sha256, report.sha1, report.md5
            for one in report.observables:
                yield *about, one.kind, one.value, one.detail, one.process, one.sha256, one.sha1, one.md5

    write_csv(rows(), file)


def stix_bundle(reports: Iterable[ReportSummary], now: float) -> StixObject:
    """An analysis for each report, with what it observed. Only an `alert` gives indicators to block on."""
    objects = {one["id"]: one for report in reports for one in _StixReport(report, now).objects()}
    bundle: StixObject = {"type": "bundle", "id": f"bundle--{uuid.uuid4()}"}
    return bundle | {"objects": list(objects.values())} if objects else bundle


class _StixReport:
    """One report's objects. Their ids are the same in each export, so that a later one updates an earlier."""

    def __init__(self, report: ReportSummary, now: float) -> None:
        self._report, self._began, self._now = report, _stamp(min(report.time, now)), _stamp(now)

    def objects(self) -> Iterator[StixObject]:
        report, subject = self._report, self._report.subject
        sample = _observed(subject)
        assert sample is not None
        observed = {one["id"]: one for one in filter(None, map(_observed, report.observables))}
        yield from (sample, *observed.values())
        analysis = self._object(
            "malware-analysis",
            "",
            product="vedette",
            version=VERSION,
            analysis_started=self._began,
            result=_RESULTS[report.verdict],
            result_name=report.verdict,
            sample_ref=sample["id"],
            analysis_sco_refs=list(observed),
            external_references=[
                {"source_name": report.sandbox or "sandbox", "external_id": report.task}
                | ({"url": report.link} if report.link.startswith("https://") else {})
            ],
        )
        yield analysis
        if report.reasons:
            yield self._object("note", "", content="\n".join(report.reasons), object_refs=[analysis["id"]])
        if report.verdict == "alert":
            yield from self._accusation(subject, sample, analysis)

    def _accusation(self, subject: Observable, sample: StixObject, analysis: StixObject) -> Iterator[StixObject]:
        report = self._report
        malware = self._object(
            "malware",
            "",
            name=subject.value,
            is_family=False,
            malware_types=["ransomware" if "ransomware" in report.detectors else "unknown"],
            sample_refs=[sample["id"]] if sample["type"] == "file" else [],
        )
        yield from (malware, self._link(analysis, "dynamic-analysis-of", malware))
        for technique in report.techniques:
            reference = {"source_name": "mitre-attack", "external_id": technique, "url": technique_link(technique)}
            pattern = self._object("attack-pattern", technique, name=technique, external_references=[reference])
            yield from (pattern, self._link(malware, "uses", pattern))
        for one in report.observables if report.is_allowed else (subject, *report.observables):
            if comparison := _comparison(one):
                indicator = self._object(
                    "indicator",
                    comparison,
                    name=one.value,
                    description=" ".join(filter(None, (one.kind.replace("_", " "), one.detail and f"({one.detail})"))),
                    indicator_types=["malicious-activity"],
                    pattern=f"[{comparison}]",
                    pattern_type="stix",
                    valid_from=self._began,
                )
                yield from (indicator, self._link(indicator, "indicates", malware))

    def _object(self, kind: str, key: str, **properties: Any) -> StixObject:
        name = uuid.uuid5(_OURS, f"{self._report.task} {kind} {key}")
        common = {"type": kind, "spec_version": "2.1", "id": f"{kind}--{name}", "created": self._began}
        # STIX allows no empty list.
        return common | {"modified": self._now} | {key: value for key, value in properties.items() if value != []}

    def _link(self, source: StixObject, how: str, target: StixObject) -> StixObject:
        ends = {"source_ref": source["id"], "target_ref": target["id"]}
        return self._object("relationship", f"{source['id']} {target['id']}", relationship_type=how, **ends)


def _stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _registry_key(one: Observable) -> tuple[str, str] | None:
    """The key and the value's name, if a persistence entry is in the registry. A service's entry is a whole key."""
    path = one.value
    for short, hive in _HIVES.items():
        if path.upper().startswith(short + "\\"):
            path = hive + path[len(short) :]
    if one.kind != "persistence" or not path.upper().startswith("HKEY_"):
        return None
    key, _, name = path.rpartition("\\")
    return (path, "") if key.lower().endswith("\\services") or not key else (key, name)


def _observed(one: Observable) -> StixObject | None:
    """The cyber-observable object. `identity` holds the properties that its id is made from."""
    more: StixObject = {}
    if one.kind == "extension":
        return None
    if entry := _registry_key(one):
        kind, identity = "windows-registry-key", dict[str, Any](key=entry[0])
        identity |= {"values": [{"name": entry[1]} | ({"data": one.detail} if one.detail else {})]} if entry[1] else {}
    elif one.kind in ("file", "ransom_note", "persistence"):
        kind, identity = "file", {"name": base_name(one.value) or one.value}
        hashes = {
            name: digest for name, digest in (("MD5", one.md5), ("SHA-1", one.sha1), ("SHA-256", one.sha256)) if digest
        }
        if hashes:
            identity["hashes"], more = dict([next(iter(hashes.items()))]), {"hashes": hashes}
    else:
        kind, identity = _network_type(one), {"name" if one.kind == "mutex" else "value": one.value}
    name = uuid.uuid5(_OBSERVABLES, orjson.dumps(identity, option=orjson.OPT_SORT_KEYS).decode())
    return {"type": kind, "spec_version": "2.1", "id": f"{kind}--{name}"} | identity | more


def _network_type(one: Observable) -> str:
    if one.kind == "address":
        return "ipv6-addr" if ":" in one.value else "ipv4-addr"
    return "domain-name" if one.kind == "domain" else one.kind


def _comparison(one: Observable) -> str:
    """The inside of a STIX pattern, or nothing where one would match nothing or far too much."""
    if one.kind == "file":
        return f"file:hashes.'SHA-256' = '{one.sha256}'" if one.sha256 else ""
    if MASK in one.value or one.value.endswith(CUT_MARK):
        return ""
    if entry := _registry_key(one):
        name = f" AND windows-registry-key:values[*].name = {_quoted(entry[1])}" if entry[1] else ""
        # Windows has keys such as Winlogon\Shell too. It is the data that is the sample's.
        data = f" AND windows-registry-key:values[*].data = {_quoted(one.detail)}" if entry[1] and one.detail else ""
        return f"windows-registry-key:key = {_quoted(entry[0])}{name}{data}"
    if one.kind == "extension":
        return f"file:name LIKE {_quoted('%' + one.value)}" if "%" not in one.value else ""
    if one.kind == "ransom_note":
        return f"file:name = {_quoted(one.value)}"
    if one.kind == "persistence":
        return ""
    return f"{_network_type(one)}:{'name' if one.kind == 'mutex' else 'value'} = {_quoted(one.value)}"


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
