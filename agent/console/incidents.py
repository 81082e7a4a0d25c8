"""The pages of incidents and of their findings."""

from starlette.responses import Response

from agent.console import shown
from agent.console.rendering import Visit, download
from agent.report.campaign import campaigns_among
from agent.report.files import report_text
from agent.report.overview import overview_of_one, unread_in
from agent.report.story import story_of
from agent.store import cases, findings, incidents
from agent.store.cases import OPEN
from agent.store.filters import Filter
from agent.triage.cases.listing import parse_filter
from agent.triage.incidents.summary import incident_named, summary_of
from feature_spec.errors import InputError

_FINDINGS_ON_A_PAGE = 50


def _filter_of(visit: Visit) -> tuple[Filter | None, str]:
    """The filter in the query, or else what is wrong with it."""
    try:
        wanted = parse_filter(*map(visit.given, ("host", "since", "until", "severity", "technique", "search")))
    except InputError as error:
        return None, str(error)
    status = visit.given("status")
    wanted.statuses = {"": OPEN, "all": ()}.get(status, (status,))
    wanted.detector, wanted.incident = visit.given("detector"), visit.given("incident")
    return wanted, ""


def incident_list(visit: Visit) -> Response:
    """The front page."""
    database, (wanted, mistake) = visit.database, _filter_of(visit)
    numbers = incidents.matching(database, wanted, worst_first=visit.given("order") != "newest") if wanted else []
    paging = visit.paging(len(numbers))
    records = incidents.numbered(database, paging.of(numbers))
    summed_up = (summary_of(database, record) for record in records)
    rows = [(one, shown.of_incident(database, one.id, len(one.findings))) for one in summed_up]
    return visit.page("incidents", rows=rows, paging=paging, mistake=mistake)


def incident(visit: Visit) -> Response:
    """One incident's story, with the buttons that answer it."""
    story = story_of(visit.database, incident_named(visit.database, visit.given("incident")))
    token = shown.of_incident(visit.database, story.incident.id, len(story.incident.findings))
    campaigns = campaigns_among(visit.database, [story.incident])
    return visit.page("incident", story=story, campaigns=campaigns, token=token, unread=unread_in(visit.database))


def incident_report(visit: Visit) -> Response:
    """One incident's report, as a file."""
    database, as_markdown = visit.database, visit.given("format") == "md"
    overview = overview_of_one(database, incident_named(database, visit.given("incident")))
    kind, ending = ("text/markdown", "md") if as_markdown else ("text/html", "html")
    name = f"incident-{overview.incidents[0].host[:40]}-{overview.incidents[0].id[:8]}"
    return download(report_text(database, overview, as_markdown), kind, name, ending)


def finding_list(visit: Visit) -> Response:
    """Findings, newest first."""
    database, (wanted, mistake) = visit.database, _filter_of(visit)
    numbers = findings.matching(database, wanted) if wanted else []
    paging = visit.paging(len(numbers), _FINDINGS_ON_A_PAGE)
    with_cases = ((row, cases.body(database, row.case_id)) for row in findings.numbered(database, paging.of(numbers)))
    rows = [(row, case, shown.of_case(case)) for row, case in with_cases if case]
    return visit.page("findings", rows=rows, paging=paging, mistake=mistake)
