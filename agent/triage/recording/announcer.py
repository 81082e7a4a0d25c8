"""Tells the output files, the broker, the notify targets and the central Vedette what has changed."""

import msgspec

from agent.detection.case import Case, Examined, ReportOutcome
from agent.outputs.findings_file import FINDINGS_FILE, INCIDENTS_FILE, VERDICTS_FILE
from agent.outputs.ocsf import finding_of
from agent.presentation import json_line, topic_level
from agent.store import journal, outbox, site_sample
from agent.store.cases import OPEN, CaseRecord
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.history import HistoryNews
from agent.store.labels import Label
from agent.store.roll_calls import Held, Reply
from agent.store.settings import AGENT
from agent.triage.incidents.summary import IncidentSummary
from agent.triage.recording import notices
from agent.triage.samples.summaries import ReportSummary
from feature_spec.event import Sample
from feature_spec.overview import Overview

# Of all that a member and the central Vedette tell each other of cases, labels and history.
FLEET_FORMAT = 3
_HISTORY_LANE, _ROLL_LANE = "of history", "of the roll"
_MAX_TREE_SENT = 50
_MAX_SAMPLE_SENT, _SAMPLE_ROWS_A_MESSAGE = 100, 25


class ReportNews(msgspec.Struct):
    """A report whose cases have gone ahead, with some of its tree."""

    sample: Sample
    time: float
    tree: list[Case]
    overview: Overview = msgspec.field(default_factory=Overview)
    source: str = ""


class FleetNews(msgspec.Struct, omit_defaults=True):
    """What a member tells the central Vedette."""

    format: int
    case: Case | None = None
    # See `CaseRecord.known_since`. Both sides go by the member's, so that they give the case the same status.
    known_since: float | None = None
    report: ReportNews | None = None
    sample: list[Examined] = []
    history: HistoryNews | None = None
    reply: Reply | None = None
    held: Held | None = None
    # Signed copies that it gives back, each with its label's id.
    labels: list[tuple[str, bytes]] = []


class Announcer:
    """All that it sends is written in the caller's transaction, and delivered after the commit."""

    def __init__(self, database: Database, publish: bool) -> None:
        agent = AGENT.load(database)
        self._database, self._publish = database, publish and bool(agent.broker_url)
        self._member_name = agent.name if self._publish and agent.is_fleet_member else ""
        self._targets = agent.notify if publish else {}
        self._verdict_hooks = agent.verdict_hooks if publish else {}

    def finding(self, case: Case, record: CaseRecord, row: FindingRow, label: Label | None) -> None:
        """Send one revision of a finding. A replay that keeps nothing has nobody to tell."""
        if not (self._database.folder or self._publish):
            return
        line, host = json_line(finding_of(case, record, row, label)), case.snapshot.host
        if self._database.folder:
            journal.add(self._database, FINDINGS_FILE, line)
        if self._publish:
            topic = f"vedette/alerts/{topic_level(host)}/{case.detector}"
            outbox.enqueue(self._database, topic, line[:-1], host, about=f"finding {case.id}")

    def incident(self, incident: IncidentSummary) -> None:
        """Send one revision of an incident, in a lane of its own, so that a broker that refuses it delays no alert."""
        line = json_line(incident)
        if self._database.folder:
            journal.add(self._database, INCIDENTS_FILE, line)
        if self._publish:
            topic = f"vedette/incidents/{topic_level(incident.host_id)}"
            outbox.enqueue(self._database, topic, line[:-1], "incidents", subject=incident.id)

    def incident_to_people(self, incident: IncidentSummary, latest_news: str, is_news: bool) -> None:
        """Owe a notice if there is news for people. Otherwise only bring one that still waits up to date."""
        # People hear of a sandbox run through its verdict.
        for target, lowest in () if incident.task else self._targets.items():
            if incident.status not in OPEN:
                outbox.withdraw(self._database, incident.id, target)
            elif incident.severity_id >= lowest:
                owe = outbox.enqueue_notice if is_news else outbox.update_notice
                owe(
                    self._database, target, incident.id, msgspec.json.encode(notices.of_incident(incident, latest_news))
                )

    def verdict(self, report: ReportSummary, is_ours: bool) -> None:
        """Send a report's verdict. A fleet member publishes those of its own reports itself."""
        line, subject = json_line(report), f"task {report.task}"
        if self._database.folder and is_ours:
            journal.add(self._database, VERDICTS_FILE, line)
        if self._publish and is_ours:
            topic = f"vedette/verdicts/{topic_level(report.task)}"
            outbox.enqueue(self._database, topic, line[:-1], "verdicts", about=subject)
        for hook, lowest in self._verdict_hooks.items():
            # Whoever has acted on a verdict must hear that it has changed, though it is now less severe.
            if report.severity_id >= lowest or report.sequence:
                outbox.enqueue_verdict(self._database, hook, subject, line[:-1])
        for target, lowest in self._targets.items():
            notice = notices.of_verdict(report)
            outbox.withdraw(self._database, subject, target)
            if notice.severity >= lowest:
                outbox.enqueue_notice(self._database, target, subject, msgspec.json.encode(notice))

    def case_to_central(self, case: Case, known_since: float) -> None:
        """On a fleet member, pass a case on."""
        news = FleetNews(FLEET_FORMAT, case=case, known_since=known_since)
        self._to_central(news, case.snapshot.host, about=f"case {case.id}")

    def report_to_central(self, report: ReportOutcome) -> None:
        """On a fleet member, pass a report on."""
        brief = ReportNews(report.sample, report.time, report.tree[:_MAX_TREE_SENT], report.overview, report.source)
        self._to_central(FleetNews(FLEET_FORMAT, report=brief), report.sample.task)

    def sample_to_central(self) -> None:
        """On a fleet member, pass on a draw from what it has lately examined, for the central Vedette to train with."""
        drawn = site_sample.take_unsent(self._database, _MAX_SAMPLE_SENT) if self._member_name else []
        for start in range(0, len(drawn), _SAMPLE_ROWS_A_MESSAGE):
            self._to_central(FleetNews(FLEET_FORMAT, sample=drawn[start : start + _SAMPLE_ROWS_A_MESSAGE]), "sample")

    def history_to_central(self, news: HistoryNews) -> None:
        """On a fleet member, pass on part of its history."""
        self._to_central(FleetNews(FLEET_FORMAT, history=news), _HISTORY_LANE)

    def has_history_waiting(self) -> bool:
        """Whether the broker has yet to take some of that."""
        return outbox.has_any_in(self._database, f"review {_HISTORY_LANE}")

    def reply_to_central(self, reply: Reply) -> None:
        """On a fleet member, answer a roll call."""
        self._to_central(FleetNews(FLEET_FORMAT, reply=reply), _ROLL_LANE)

    def held_to_central(self, held: Held) -> None:
        """On a fleet member, say which labels it holds."""
        self._to_central(FleetNews(FLEET_FORMAT, held=held), _ROLL_LANE)

    def labels_to_central(self, copies: list[tuple[str, bytes]]) -> None:
        """On a fleet member, give labels back."""
        self._to_central(FleetNews(FLEET_FORMAT, labels=copies), _ROLL_LANE)

    def has_reply_waiting(self) -> bool:
        """Whether the broker has yet to take some of these three."""
        return outbox.has_any_in(self._database, f"review {_ROLL_LANE}")

    def has_waiting_for_central(self) -> bool:
        """Whether the broker has yet to take any news at all."""
        return outbox.has_any_in_lanes(self._database, "review ")

    def _to_central(self, news: FleetNews, lane: str, about: str = "") -> None:
        if self._member_name:
            topic = f"vedette/review/{topic_level(self._member_name)}"
            outbox.enqueue(self._database, topic, msgspec.json.encode(news), f"review {lane}", about=about)
