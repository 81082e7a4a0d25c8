"""A sandbox's own signatures. Those that describe behaviour become events, and the others its second opinion."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from feature_spec.event import Event
from feature_spec.knowledge.programs import is_a
from feature_spec.sandbox.commands import program_of
from feature_spec.sandbox.knowledge import file_key, signature_tags
from feature_spec.sandbox.launch import is_guests_program
from feature_spec.sandbox.lineage import Lineage
from feature_spec.sandbox.run import GuestProcess, Run, Signature
from feature_spec.sign import LEVELS, Level

_MOST_OF_A_PROCESS = 48
_MOST_WITH_A_PID = 8
_SHORTEST_FAMILY = 4


def second_opinion_in(signatures: list[Signature], families: Iterable[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The report's families, and the titles of the signatures that name a threat, which are taken out of the list.

    A signature often mistakes one family for another, so its word counts only where the report names none.
    """
    named = _distinct(families)
    words = "|".join(re.escape(name[:64]) for name in named[:16] if len(name) >= _SHORTEST_FAMILY)
    naming, behaviours = list[Signature](), list[Signature]()
    for one in signatures:
        is_naming = one.names_a_threat or bool(one.families) or "names_a_threat" in _tags(one)
        (naming if is_naming or (words and re.search(rf"\b({words})\b", one.title, re.I)) else behaviours).append(one)
    signatures[:] = behaviours
    telling = [one for one in _highest_first(naming) if LEVELS.index(one.level) >= LEVELS.index("medium")]
    return named or _distinct(name for one in telling for name in one.families), _distinct(one.title for one in telling)


def signature_events(lineage: Lineage, is_installing: bool, skipped: Counter[str]) -> dict[GuestProcess, list[Event]]:
    """By the sample's process: an event for each signature that it matched."""
    owners, found = _Owners(lineage), dict[GuestProcess, dict[str, Event]]()
    launches = {process for process in lineage.members if _opens(process, lineage)}
    commands = {process.start.command_line.strip() for process in launches}
    for signature in _highest_first(lineage.run.signatures):
        process, is_sure = owners.of(signature)
        if process is None:
            skipped["guest_background"] += 1
            continue
        name, shown = _id_of(signature, lineage.run), found.setdefault(process, {})
        if name not in shown and len(shown) == _MOST_OF_A_PROCESS:
            skipped["signature_past_limit"] += 1
        elif name not in shown:
            level = _level_in(process, signature, is_installing, process in launches)
            # The sandbox also matches its signatures on the command by which it launched the sample.
            is_sure = is_sure and signature.subject.strip() not in commands
            start, time = process.start, signature.time or (process.acts[-1].time if process.acts else 0.0)
            actor = (max(time, start.time), start.host, start.uid, start.pid, start.image)
            described = " ".join([level if is_sure else lower(level), name, *signature.techniques])
            shown[name] = Event("signature", *actor, signature.title, signature.subject, signature=described)
    return {process: list(shown.values()) for process, shown in found.items()}


def lower(level: Level) -> Level:
    """The level of a match that is in doubt. Below `medium`, none is a reason for a case anyway."""
    return LEVELS[LEVELS.index(level) - 1] if LEVELS.index(level) >= LEVELS.index("medium") else level


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    by_spelling: dict[str, str] = {}
    for name in filter(None, map(str.strip, names)):
        by_spelling.setdefault(name.lower(), name)
    return tuple(by_spelling.values())


def _highest_first(signatures: list[Signature]) -> list[Signature]:
    return sorted(signatures, key=lambda one: -LEVELS.index(one.level))


def _tags(signature: Signature) -> frozenset[str]:
    return signature_tags(signature.name)


def _id_of(signature: Signature, run: Run) -> str:
    name = re.sub(r"\W+", "-", signature.name.lower()).strip("-")[:100]
    return f"{run.sample.sandbox}/{name or 'unnamed'}"


def _opens(process: GuestProcess, lineage: Lineage) -> bool:
    """Whether it is a program of the guest that the sandbox told to open the sample."""
    start = process.start
    is_launched = start.staged == "command" and process.role != "injected" and bool(start.command_line.strip())
    return is_launched and program_of(start.command_line) not in lineage.staged


def _level_in(process: GuestProcess, signature: Signature, is_installing: bool, is_launch: bool) -> Level:
    """The sandbox's level, but no higher than harmless samples allow that match the signature too."""
    tags = _tags(signature)
    is_browser = is_a("browser", process.program) and is_guests_program(process) and not process.injector
    applies = {"routine": True, "installers": is_installing, "browsers": is_browser, "launches": is_launch}
    if any(map(applies.get, tags)):
        return min(signature.level, "low", key=LEVELS.index)
    return min(signature.level, "medium", key=LEVELS.index) if "installers" in tags else signature.level


class _Owners:
    """CAPE and Cuckoo match their signatures on the whole guest, and often do not say on which process."""

    def __init__(self, lineage: Lineage) -> None:
        self._lineage = lineage
        own = (process for process in lineage.members if process.role == "sample")
        self._main = next(own, None) or next(iter(lineage.members), None)
        self._is_guest_busy = lineage.run.records_calls and any(
            process.role == "background" and process.acts for process in lineage.run.processes
        )

    def of(self, signature: Signature) -> tuple[GuestProcess | None, bool]:
        """The sample's process that matched it, and whether that is sure. None if only the guest's own did."""
        named = [signature.process] if signature.process else self._with_pids(signature.pids)
        # Going through all acts is worth it only for a signature that can raise a case.
        if not named and self._is_guest_busy and lower(signature.level) != signature.level:
            named = [self._actors[key] for key in map(file_key, signature.mentions) if key in self._actors]
        if named:
            return next((process for process in named if process.role != "background"), None), True
        return self._main, not self._is_guest_busy

    def _with_pids(self, pids: list[int]) -> list[GuestProcess]:
        return [process for pid in pids for process in self._lineage.all_with_pid(pid)[:_MOST_WITH_A_PID]]

    @cached_property
    def _actors(self) -> dict[str, GuestProcess]:
        """By each command, file, key and host: who ran or touched it, the sample's processes before the guest's."""
        found: dict[str, GuestProcess] = {}
        for process in sorted(self._lineage.run.processes, key=lambda process: process.role != "background"):
            texts = {process.start.command_line, *(act.target for act in process.acts)}
            found |= {file_key(text): process for text in texts if text}
        return found
