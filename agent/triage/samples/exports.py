"""What samples left to block or hunt for, as CSV and as a STIX 2.1 bundle."""

from collections.abc import Iterable, Iterator
from typing import IO

from agent import VERSION
from agent.outputs.observables import OBSERVABLE_COLUMNS, StixObject, StixWriter, bundle_of, cells_of, observed
from agent.presentation import write_csv
from agent.triage.samples.summaries import ReportSummary

_RESULTS = {"alert": "malicious", "unsure": "suspicious", "quiet": "benign", "inconclusive": "unknown"}


def write_observables(reports: Iterable[ReportSummary], file: IO[str]) -> None:
    """One row for each sample and for each of its observables."""

    def rows() -> Iterator[tuple[object, ...]]:
        yield "task", "verdict", "sample", *OBSERVABLE_COLUMNS
        for report in reports:
            about = (report.task, report.verdict, report.name)
            if not report.is_allowed:
                yield *about, "sample", report.name, "", "", report.sha256, report.sha1, report.md5
            for one in report.observables:
                yield *about, *cells_of(one)

    write_csv(rows(), file)


def stix_bundle(reports: Iterable[ReportSummary], now: float) -> StixObject:
    """An analysis for each report, with what it observed. Only an `alert` gives indicators to block on."""
    return bundle_of(one for report in reports for one in _objects_of(report, now))


def _objects_of(report: ReportSummary, now: float) -> Iterator[StixObject]:
    stix, subject = StixWriter(report.task, report.time, now), report.subject
    sample = observed(subject)
    assert sample is not None
    seen = {one["id"]: one for one in filter(None, map(observed, report.observables))}
    yield from (sample, *seen.values())
    analysis = stix.object(
        "malware-analysis",
        "",
        product="vedette",
        version=VERSION,
        analysis_started=stix.began,
        result=_RESULTS[report.verdict],
        result_name=report.verdict,
        sample_ref=sample["id"],
        analysis_sco_refs=list(seen),
        external_references=[
            {"source_name": report.sandbox or "sandbox", "external_id": report.task}
            | ({"url": report.link} if report.link.startswith("https://") else {})
        ],
    )
    yield analysis
    if report.reasons:
        yield stix.object("note", "", content="\n".join(report.reasons), object_refs=[analysis["id"]])
    if report.verdict == "alert":
        malware = stix.object(
            "malware",
            "",
            name=subject.value,
            is_family=False,
            malware_types=["ransomware" if "ransomware" in report.detectors else "unknown"],
            sample_refs=[sample["id"]] if sample["type"] == "file" else [],
        )
        yield from (malware, stix.link(analysis, "dynamic-analysis-of", malware))
        yield from stix.accusation(malware, report.techniques, report.exported)
