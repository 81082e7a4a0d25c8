"""Which observables are safe to block."""

from collections.abc import Set
from typing import Literal

from msgspec.structs import asdict

from agent.store import report_index
from agent.store.database import Database
from agent.triage.samples.allow_list import AllowList
from agent.triage.samples.observables import host_in, host_term, term_of
from feature_spec.overview import Observable
from feature_spec.sandbox.knowledge import host_tags

Why = Literal["allow_list", "public_service", "harmless_sample", "no_process"]


class Withheld(Observable, frozen=True, kw_only=True):
    """An observable that is not exported, since blocking it could stop ordinary work."""

    why: Why
    # The allow-list's entry, the service, or the harmless report's task.
    because_of: str

    @property
    def why_in_words(self) -> str:
        """For an analyst."""
        return {
            "allow_list": f"the allow-list has {self.because_of}",
            "public_service": "a public service",
            "harmless_sample": f"also seen in the harmless run {self.because_of}",
            "no_process": "no process of the sample accounts for it",
        }[self.why]


def split_observables(
    database: Database, task: str, subject: Observable | None, observables: list[Observable], also_allowed: Set[str]
) -> tuple[list[Observable], list[Withheld]]:
    """Those that are safe to block, and the others. `subject` is the sample, which only the allow-list can withhold."""
    allow_list, safe, withheld = AllowList(database, also_allowed), [], []

    def objection_to(one: Observable) -> tuple[Why, str] | None:
        host, tags = host_in(one), host_tags(host_in(one))
        # Where anyone may publish, one page can be blocked though its host cannot.
        is_page = "shared" in tags and one.kind == "url" and bool(one.value.partition("://")[2].partition("/")[2])
        if entry := allow_list.entry_for(one):
            return "allow_list", entry
        if "own_address" in tags or ("shared" in tags and not is_page):
            return "public_service", host
        left = host_term(host) if host and not is_page else term_of(one)
        if other := report_index.harmless_task_with(database, left, task):
            return "harmless_sample", other
        # To block an address is to block each name that leads there.
        of_names = (objection_to(Observable("domain", name)) for name in one.domains)
        return next(filter(None, of_names), ("no_process", "") if one.kind == "address" and not one.process else None)

    if subject and (entry := allow_list.entry_for(subject)):
        withheld.append(Withheld(**asdict(subject), why="allow_list", because_of=entry))
    for one in observables:
        if objection := objection_to(one):
            withheld.append(Withheld(**asdict(one), why=objection[0], because_of=objection[1]))
        else:
            safe.append(one)
    return safe, withheld
