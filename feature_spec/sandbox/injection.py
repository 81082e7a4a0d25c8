"""Code put into another process. No one call shows it: Windows, debuggers and browsers use each for their own ends."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from feature_spec.sandbox.knowledge import path_tags
from feature_spec.sandbox.run import GuestProcess

Manner = Literal["hollowed", "injected code into", "wrote into"]

_CONTENT = frozenset({"write", "write_program", "map_code"})
_EXECUTION = frozenset({"thread", "apc", "context"})


@dataclass
class Injection:
    """All that one process did to one other."""

    # The other's PID, if the report tells it.
    pid: int | None
    began: float
    ended: float
    steps: set[str] = field(default_factory=set)
    manner: Manner = "wrote into"


def injections_by(process: GuestProcess) -> Iterator[Injection]:
    """What it did to other processes, where that is more than starting one takes."""
    found: dict[int | str, Injection] = {}
    for act in process.did("tamper"):
        injection = found.setdefault(act.pid or act.detail, Injection(act.pid, act.time, act.time))
        injection.steps.add(act.target)
        injection.ended = act.time
    if not found:
        return
    children: dict[int | None, str]
    children = {act.pid: act.detail or act.target for act in process.did("spawn") if act.pid}
    children |= {child.start.pid: child.start.image for child in process.children if child.start.pid}
    for injection in found.values():
        manner: Manner | None
        is_twin = process.name.lower() in children.get(injection.pid, "").lower()
        if "inject" in injection.steps:
            is_confining = is_twin and "installed" in path_tags(process.start.image)
            manner = "injected code into" if injection.pid and not is_confining else "wrote into"
        elif injection.pid and injection.pid in children:
            manner = _in_own_child(injection.steps, is_twin)
        else:
            manner = _in_stranger(injection.steps, is_known=injection.pid is not None)
        if manner:
            injection.manner = manner
            yield injection


def _in_own_child(steps: set[str], is_twin: bool) -> Manner | None:
    """Windows writes into each new process, and browsers and PDF readers patch code in the twins that they confine."""
    if steps.isdisjoint(_CONTENT):
        return None
    if not steps.isdisjoint(("write_program", "unmap", "context")):
        return "hollowed"
    if not steps.isdisjoint(_EXECUTION) or ("map_code" in steps and not is_twin):
        return "injected code into"
    return "wrote into" if "make_code" in steps and not is_twin else None


def _in_stranger(steps: set[str], is_known: bool) -> Manner | None:
    has_content, is_run = not steps.isdisjoint(_CONTENT), not steps.isdisjoint(_EXECUTION)
    if not is_known:
        # The handle may be one more to the process itself, so only a whole chain counts.
        return "injected code into" if has_content and is_run else None
    if is_run or not steps.isdisjoint(("write_program", "map_code")) or steps >= {"write", "make_code"}:
        return "injected code into"
    return "wrote into" if has_content else None
