"""A sample's and an incident's exports, as files to save."""

import io
import time
from collections.abc import Callable
from functools import partial
from typing import IO

from starlette.responses import Response

from agent.console.rendering import Visit, download
from agent.outputs.timeline import write_timeline
from agent.presentation import json_line
from agent.store.cases import OPEN
from agent.store.filters import Filter
from agent.triage.exports import observables
from agent.triage.exports.techniques import navigator_layer
from agent.triage.exports.timeline import timeline_of
from agent.triage.incidents.summary import incident_named, summary_of
from agent.triage.samples import exports, summaries


def of_sample(visit: Visit) -> Response:
    """One report's observables."""
    report = summaries.summary_of(visit.database, summaries.report_named(visit.database, visit.given("task")))
    if visit.given("format") == "stix":
        return _stix(exports.stix_bundle([report], time.time()), report.task)
    return _for_a_spreadsheet(partial(exports.write_observables, [report]), report.task)


def of_incident(visit: Visit) -> Response:
    """One incident's observables or techniques, or its campaign's timeline."""
    database, wanted = visit.database, visit.given("format")
    record = incident_named(database, visit.given("incident"))
    incident, name = summary_of(database, record), f"incident-{record.host_name[:40]}-{record.id[:8]}"
    if wanted == "navigator":
        return download(json_line(navigator_layer(database, [incident])), "application/json", name, "layer.json")
    if wanted == "timeline":
        statuses = () if incident.status in ("dismissed", "suppressed") else OPEN
        write_timeline(timeline_of(database, Filter(statuses=statuses), [record]), text := io.StringIO())
        return download(text.getvalue(), "text/csv", name, "timeline.csv")
    exported = observables.observables_of(database, [incident])
    if wanted == "stix":
        return _stix(observables.stix_bundle(exported, time.time()), name)
    return _for_a_spreadsheet(partial(observables.write_observables, exported), name)


def _stix(bundle: object, name: str) -> Response:
    return download(json_line(bundle), "application/stix+json", name, "stix.json")


def _for_a_spreadsheet(write: Callable[[IO[str]], None], name: str) -> Response:
    write(text := io.StringIO())
    # The byte-order mark tells Excel that the text is UTF-8.
    return download(text.getvalue().encode("utf-8-sig"), "text/csv", name, "csv")
