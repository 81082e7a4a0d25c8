"""Which process of an incident hangs below which."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from agent.report.story import Step
from feature_spec.process import MAX_ANCESTORS, Identity
from feature_spec.processes.host import is_session_root


@dataclass(eq=False)
class TreeProcess:
    """A process, with all its findings."""

    who: Identity
    # It started at this time or earlier.
    time: float
    steps: list[Step] = field(default_factory=list)
    started_by: "TreeProcess | None" = None
    # The nearest first, as far as any finding knows them.
    ancestors: list["TreeProcess"] = field(default_factory=list)
    # Its place in the picture, and why it hangs there if `parent` did not start it.
    parent: "TreeProcess | None" = None
    children: list["TreeProcess"] = field(default_factory=list)
    cause: str = ""

    def starters(self) -> Iterator["TreeProcess"]:
        """Itself, the process that started it, and so on."""
        process: TreeProcess | None = self
        while process:
            yield process
            process = process.started_by

    def path_up(self) -> Iterator["TreeProcess"]:
        """Itself, and all that it hangs below."""
        process: TreeProcess | None = self
        while process:
            yield process
            process = process.parent

    def branch(self) -> set["TreeProcess"]:
        """Itself, and all that hang below it."""
        found = [self]
        for process in found:
            found += process.children
        return set(found)

    def hang_below(self, parent: "TreeProcess") -> None:
        """Give it this place in the picture, instead of any other."""
        if self.parent:
            self.parent.children.remove(self)
        self.parent = parent
        parent.children.append(self)

    def may_descend_from(self, others: set["TreeProcess"]) -> bool:
        """A finding keeps only the nearest ancestors, so any process that started before those may be one too."""
        if self in others or not others.isdisjoint(self.ancestors):
            return True
        if len(self.ancestors) < MAX_ANCESTORS or is_session_root(self.ancestors[-1].who):
            return False
        return any((other.who.started or 0) <= self.ancestors[-1].time for other in others)


def roots_of(steps: list[Step]) -> list[TreeProcess]:
    """The trees, the oldest first. A process is moved below its cause only if it stays below its own ancestors."""
    processes: dict[str, TreeProcess] = {}

    def known(who: Identity, step: Step) -> TreeProcess:
        return processes.setdefault(who.id, TreeProcess(who, who.started or step.row.first_time))

    by_case = {step.case.id: known(step.case.snapshot.who, step) for step in steps}
    lines = []
    for step in steps:
        own = by_case[step.case.id]
        own.who = step.case.snapshot.who
        own.steps.append(step)
        lines.append([own, *(known(ancestor, step) for ancestor in reversed(step.case.ancestors))])
    _trace_ancestry(lines, list(processes.values()))
    for line in lines:
        _hang_up_to_session_root(line[0])
    for step in steps:
        if step.row.is_caused and step.row.tied_to in by_case:
            _hang_below_cause(by_case[step.case.id], by_case[step.row.tied_to], step.row.tied_by)
    roots = (one for one in processes.values() if not one.parent and (one.steps or one.children))
    return sorted(roots, key=lambda root: (root.time, len(root.ancestors)))


def _trace_ancestry(lines: list[list[TreeProcess]], processes: list[TreeProcess]) -> None:
    for line in lines:
        for child, parent in pairwise(line):
            # Telemetry may contradict itself, and make a process its own ancestor.
            if not child.started_by and child not in parent.starters():
                child.started_by = parent
    for process in processes:
        process.ancestors = list(process.starters())[1:]
        for ancestor in process.ancestors:
            ancestor.time = min(ancestor.time, process.time)


def _hang_up_to_session_root(process: TreeProcess) -> None:
    for child, parent in pairwise(process.starters()):
        if child.parent:
            return
        child.hang_below(parent)
        if is_session_root(parent.who):
            return


def _hang_below_cause(effect: TreeProcess, cause: TreeProcess, why: str) -> None:
    """What a task or a service ran goes below the process that created it, and not below svchost.exe."""
    top = next(one for one in effect.path_up() if one.cause or not one.parent or is_session_root(one.parent.who))
    if top.cause or cause in effect.path_up():
        return
    moved = top.branch()
    if not any(above.may_descend_from(moved) for above in cause.path_up()):
        top.hang_below(cause)
        top.cause = why
