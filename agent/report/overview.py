"""The first page of a report, for somebody who does not read command lines."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from agent.presentation import counted, timestamp
from agent.report.leads import Leads
from agent.severity import Severity, by_severity
from agent.store import rejections
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.incidents import IncidentRecord
from agent.triage.incidents.summary import IncidentSummary, summaries, summary_of
from agent.triage.samples.summaries import ReportSummary

# A report counts resolved incidents as attacks too.
ATTACK_STATUSES = ("new", "confirmed", "resolved")


@dataclass
class Coverage:
    """How much a replay read."""

    files: int
    events: int


@dataclass
class Unread:
    """The files and topics that could not be read in full, each with a reason."""

    reasons: dict[str, str] = field(default_factory=dict)
    # True if the state has dropped older rejections to keep within its limit.
    may_be_more: bool = False

    @property
    def in_words(self) -> str:
        """How many, and what follows from that. Empty if there are none."""
        count = f"{'At least ' if self.may_be_more else ''}{counted(len(self.reasons), 'input')}"
        return f"{count} could not be read in full, so something may be missing here." if self.reasons else ""


def unread_in(database: Database) -> Unread:
    """From a state's rejections. A file may have been mended since, so each reason has its time."""
    last = rejections.last_of_each_source(database)
    reasons = {one.source: f"at {timestamp(one.time)} UTC, {one.explanation}" for one in last}
    return Unread(reasons, rejections.may_have_forgotten_sources(database))


@dataclass
class Overview:
    """`incidents` are the worst first."""

    incidents: list[IncidentSummary]
    unread: Unread = field(default_factory=Unread)
    verdicts: list[ReportSummary] = field(default_factory=list)
    coverage: Coverage | None = None
    leads: Leads = field(default_factory=Leads)

    @property
    def attacks(self) -> list[IncidentSummary]:
        """The incidents that are neither dismissed nor suppressed. The counts and the advice go by these alone."""
        return [one for one in self.incidents if one.status in ATTACK_STATUSES]

    @property
    def is_of_samples(self) -> bool:
        """Whether it is about sandbox runs, and about no host."""
        has_hosts = any(not one.task for one in self.incidents)
        return bool(self.incidents or self.verdicts) and not has_hosts

    @property
    def title(self) -> str:
        """What to call the report."""
        return "Sample report" if self.is_of_samples else "Incident report"

    @property
    def place(self) -> str:
        """The heading of a column that says what each incident was on."""
        has_samples = any(one.task for one in self.incidents)
        return "Sample" if self.is_of_samples else "Host or sample" if has_samples else "Host"

    @property
    def on_hosts(self) -> list[IncidentSummary]:
        """The attacks that did not happen in a sandbox."""
        return [one for one in self.attacks if not one.task]

    @property
    def in_order(self) -> list[IncidentSummary]:
        """The attacks, and then the rest."""
        return sorted(self.incidents, key=lambda one: one.status not in ATTACK_STATUSES)

    @property
    def counts(self) -> dict[str, int]:
        """How many attacks on hosts have each severity."""
        levels = [level for level in reversed(Severity) if level > Severity.INFORMATIONAL]
        return {str(level): sum(one.severity_id == level for one in self.on_hosts) for level in levels}

    @property
    def headline(self) -> str:
        """The report in a sentence or two."""
        if not self.incidents:
            if self.verdicts:
                counts = sorted(Counter(one.verdict for one in self.verdicts).items())
                judged = ", ".join(f"{count:,} {verdict}" for verdict, count in counts)
                return f"Vedette found no incident. It judged {counted(len(self.verdicts), 'sample')}: {judged}."
            if self.leads.best:
                return f"Vedette found no incident, but has {counted(len(self.leads.best), 'lead')} to look into."
            has_read = self.coverage is None or self.coverage.events
            return "Vedette found no incident." if has_read else "Vedette could read no events, so it can say nothing."
        attacks, statuses, said = self.attacks, Counter[str](one.status for one in self.incidents), []
        if on_hosts := self.on_hosts:
            hosts = {host for one in on_hosts for host in one.hosts}
            found = f"{counted(len(on_hosts), 'incident')} on {counted(len(hosts), 'host')}"
            said.append(f"Vedette found {found}: {by_severity(one.severity_id for one in on_hosts)}.")
        if runs := {one.task for one in attacks if one.task}:
            said.append(f"{counted(len(runs), 'sample')} acted as malware in a sandbox.")
        if resolved := statuses["resolved"]:
            said.append(f"{counted(resolved, 'has', 'have') if attacks[1:] else 'It has'} been resolved.")
        noun = "other incident" if attacks else "incident"
        for status, fate in (("dismissed", "dismissed as harmless"), ("suppressed", "hidden by a suppression")):
            if statuses[status]:
                said.append(f"{counted(statuses[status], f'{noun} was', f'{noun}s were')} {fate}.")
        return " ".join(said)


def overview_of(database: Database, wanted: Filter) -> Overview:
    """The incidents that a listing would show. If that is the open ones, the resolved attacks are added."""
    statuses = ATTACK_STATUSES if wanted.statuses else ()
    return Overview(list(summaries(database, replace(wanted, statuses=statuses))), unread_in(database))


def overview_of_one(database: Database, record: IncidentRecord) -> Overview:
    """One incident, whatever its status."""
    return Overview([summary_of(database, record)], unread_in(database))
