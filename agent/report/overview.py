"""The first page of a report, for somebody who does not read command lines."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from agent.presentation import counted, timestamp
from agent.severity import Severity, by_severity
from agent.store import rejections
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.incidents import IncidentRecord
from agent.triage.incidents.summary import IncidentSummary, summaries, summary_of
from agent.triage.samples.summaries import ReportSummary

# A report counts resolved incidents as attacks too.
ATTACK_STATUSES = ("new", "confirmed", "resolved")
# For each tactic: what it means, and the first thing to do about it. The most pressing come first.
_IN_PLAIN_WORDS = {
    "impact": ("files, backups or services were attacked", "check that backups are whole and out of the host's reach"),
    "credential_access": (
        "passwords or keys were sought",
        "change the passwords and keys that were used on these hosts",
    ),
    "exfiltration": ("data was sent out", "find out what was sent, and whether that must be reported"),
    "lateral_movement": ("an attacker reached from one computer to another", "examine the computers at the other end"),
    "command_and_control": ("a program fetched tools or orders", "block the addresses and domains that are listed"),
    "persistence": ("a way to come back was set up", "remove the accounts, tasks, services and keys that were added"),
    "privilege_escalation": ("higher privileges were sought", "treat the host's administrator accounts as taken"),
    "defense_impairment": ("defences or logs were tampered with", "turn them on again, and expect gaps in the logs"),
    "collection": ("data was gathered", "find out what the host's users could read"),
    "initial_access": ("a way in was used", "close it, and look for the same weakness elsewhere"),
    "stealth": ("activity was disguised", "read the decoded commands for what they hid"),
    "execution": ("suspect code was run", "ask the host's owner whether it was meant"),
    "discovery": ("the host or its network was explored", "ask the host's owner whether it was meant"),
}
# A sandbox's guest is thrown away after the run. What matters is whether the sample has reached a real computer.
_OF_A_SAMPLE = {
    "impact": ("a sample attacks files, backups or services", "check the backups of any computer that has run it"),
    "credential_access": ("a sample seeks passwords or keys", "change those of anybody who has run it"),
    "exfiltration": ("a sample sends data out", "search your network logs for its addresses and domains"),
    "lateral_movement": ("a sample spreads to other computers", "isolate any computer that has run it"),
    "command_and_control": ("a sample fetches tools or orders", "block the addresses and domains that are listed"),
    "persistence": ("a sample sets itself up to come back", "search your computers for its files, tasks and keys"),
}
_OF_ANY_SAMPLE = (
    "a sample acted as malware in the sandbox",
    "do not release it; block its hash, and find out who else got it",
)


@dataclass
class Coverage:
    """How much a replay read, and how many questions it left open."""

    files: int
    events: int
    questions: int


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

    @property
    def consequences(self) -> list[tuple[str, str, list[str]]]:
        """What happened, what to do first, and with which hosts or samples."""
        on_hosts, runs = self.on_hosts, [one for one in self.attacks if one.task]
        rows = [
            *((words, [one for one in on_hosts if tactic in one.tactics]) for tactic, words in _IN_PLAIN_WORDS.items()),
            (_OF_ANY_SAMPLE, runs),
            *((words, [one for one in runs if tactic in one.tactics]) for tactic, words in _OF_A_SAMPLE.items()),
        ]
        return [
            (*words, list(dict.fromkeys(name for one in found for name in one.hosts))) for words, found in rows if found
        ]


def overview_of(database: Database, wanted: Filter) -> Overview:
    """The incidents that a listing would show. If that is the open ones, the resolved attacks are added."""
    statuses = ATTACK_STATUSES if wanted.statuses else ()
    return Overview(list(summaries(database, replace(wanted, statuses=statuses))), unread_in(database))


def overview_of_one(database: Database, record: IncidentRecord) -> Overview:
    """One incident, whatever its status."""
    return Overview([summary_of(database, record)], unread_in(database))
