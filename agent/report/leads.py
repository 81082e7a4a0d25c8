"""The questions of a replay that are most likely to be an attack. The queue ranks by what an answer would teach."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agent.detection.case import Case
from agent.detection.evidence import host_name
from agent.detection.explanation import main_reasons, program
from agent.grouping import grouped
from agent.presentation import counted
from agent.store import cases, queue
from agent.store.database import Database
from agent.store.queue import Waiting
from agent.triage.incidents.summary import IncidentSummary

MOST_LEADS, _MOST_COMMANDS = 20, 3
# These are added to a question's score, as a share of the score that alerts. Most such shares are near 0.15.
_FOR_GRADE = {"strong": 0.5, "medium": 0.25}
_FOR_BEING_NEAR = 0.25


@dataclass
class Lead:
    """The questions on one program with the same signs, the likeliest first. Each stands for its true repeats."""

    questions: list[tuple[Case, Waiting]]
    # An attack on the first one's host at about its time.
    near: IncidentSummary | None

    @property
    def case(self) -> Case:
        """The likeliest."""
        return self.questions[0][0]

    @property
    def says(self) -> str:
        """The program, and what counts against it."""
        return f"{program(self.case.snapshot.who)} {'; '.join(main_reasons(self.case))}"

    @property
    def details(self) -> list[str]:
        """Who ran the likeliest, and where to find it."""
        snapshot = self.case.snapshot
        who = "" if snapshot.sample else snapshot.logon.text if snapshot.logon else snapshot.who.user
        parents = (f"started by {program(parent)}" for parent in snapshot.ancestors[:1])
        return list(filter(None, (who, *parents, f"question {self.case.id[:8]}", str(snapshot.origin or ""))))

    @property
    def how_often(self) -> str:
        """Nothing, if it ran once."""
        runs, hosts = (
            sum(one.cases for _, one in self.questions),
            {host for _, one in self.questions for host in one.hosts},
        )
        where = f" in {len(hosts):,} places" if self.case.snapshot.sample else f" on {len(hosts):,} hosts"
        return f"{runs:,} times{where if len(hosts) > 1 else ''}" if runs > 1 else ""

    @property
    def _all_commands(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (case.snapshot.who.command_line for case, _ in self.questions))))

    @property
    def commands(self) -> list[str]:
        """The first few that differ."""
        return self._all_commands[:_MOST_COMMANDS]

    @property
    def commands_left_out(self) -> int:
        """How many more there are."""
        return len(self._all_commands) - len(self.commands)


@dataclass
class Leads:
    """The best first."""

    best: list[Lead] = field(default_factory=list)
    # Questions, counted as the queue counts them.
    left_out: int = 0

    @property
    def in_words(self) -> str:
        """What they are, and how many are not listed."""
        said = "Vedette was unsure of these, and many will be harmless. The likeliest attack comes first."
        rest = f"{counted(self.left_out, 'less likely question is', 'less likely questions are')} left out"
        how = "a replay with --state keeps them for review"
        return " ".join(filter(None, (said if self.best else "", f"{rest}: {how}." if self.left_out else "")))


def leads_in(database: Database, stored_since: float, attacks: list[IncidentSummary]) -> Leads:
    """Of the questions that have come up since then. One that was only drawn by lot, and shows nothing, is no lead."""
    waiting, near = queue.waiting_since(database, stored_since), _finder_of_near(attacks)
    bodies = ((cases.body(database, one.case_id), one) for one in waiting)
    questions = [(case, one) for case, one in bodies if case and (case.why != "audit" or case.evidence)]
    questions.sort(
        key=lambda pair: (-_likelihood(pair[0], near(pair[0]) is not None), pair[0].snapshot.time, pair[0].id)
    )
    folds = list(grouped(questions, lambda pair: pair[1].kind).values())[:MOST_LEADS]
    return Leads([Lead(fold, near(fold[0][0])) for fold in folds], len(waiting) - sum(map(len, folds)))


def _likelihood(case: Case, is_near_an_attack: bool) -> float:
    for_signs = max((_FOR_GRADE.get(sign.grade, 0) for sign in case.signs), default=0)
    return case.score / max(case.threshold, 0.01) + for_signs + _FOR_BEING_NEAR * is_near_an_attack


def _finder_of_near(attacks: list[IncidentSummary]) -> Callable[[Case], IncidentSummary | None]:
    on_host = grouped(((host.lower(), one) for one in attacks for host in one.hosts), lambda pair: pair[0])

    def near(case: Case) -> IncidentSummary | None:
        time, there = case.snapshot.time, on_host[host_name(case.snapshot).lower()]
        return next((one for _, one in there if one.is_near(time)), None)

    return near
