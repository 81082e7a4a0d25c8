"""The first page of a report, for somebody who does not read command lines."""

from dataclasses import dataclass, field

from agent.presentation import counted
from agent.severity import Severity
from agent.triage.incidents import IncidentSummary, by_severity
from agent.triage.summaries import ReportSummary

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


@dataclass
class Coverage:
    """What a replay read, so that a reader knows what the report cannot speak for."""

    files: int
    events: int
    questions: int
    # Each file with a record that could not be read, and the first reason.
    faulty: dict[str, str] = field(default_factory=dict)


@dataclass
class Overview:
    """`incidents` are the worst first."""

    incidents: list[IncidentSummary]
    verdicts: list[ReportSummary] = field(default_factory=list)
    coverage: Coverage | None = None

    @property
    def hosts(self) -> list[str]:
        """Those with an incident, the worst hit first."""
        return list(dict.fromkeys(one.host for one in self.incidents))

    @property
    def counts(self) -> dict[str, int]:
        """How many incidents have each severity."""
        levels = [level for level in reversed(Severity) if level > Severity.INFORMATIONAL]
        return {str(level): sum(one.severity_id == level for one in self.incidents) for level in levels}

    @property
    def headline(self) -> str:
        """The report in one sentence."""
        if not self.incidents:
            has_read = self.coverage is None or self.coverage.events or self.verdicts
            return "Vedette found no incident." if has_read else "Vedette could read no events, so it can say nothing."
        found = f"{counted(len(self.incidents), 'incident')} on {counted(len(self.hosts), 'host')}"
        return f"Vedette found {found}: {by_severity(self.incidents)}."

    @property
    def consequences(self) -> list[tuple[str, str, list[str]]]:
        """What happened, what to do first, and on which hosts. Incidents that proved harmless say nothing."""
        standing = [one for one in self.incidents if one.status not in ("dismissed", "suppressed")]
        hosts = {
            tactic: list(dict.fromkeys(one.host for one in standing if tactic in one.tactics))
            for tactic in _IN_PLAIN_WORDS
        }
        return [(*words, hosts[tactic]) for tactic, words in _IN_PLAIN_WORDS.items() if hosts[tactic]]
