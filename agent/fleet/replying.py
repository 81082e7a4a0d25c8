"""A member's side of the roll call: it compares itself with the call, and gives back what the central Vedette lacks."""

import time
from itertools import pairwise

from agent.engine import Engine
from agent.fleet.protocol import CENTRAL, Wanted, decode_message
from agent.fleet.shared_suppressions import digest_of
from agent.models.versions import versions_of
from agent.presentation import counted
from agent.store import label_copies, labels, rule_records, suppressions
from agent.store.database import Database
from agent.store.label_copies import VERSIONS
from agent.store.roll_calls import IN_STEP, LAST_CALL, Difference, Held, Reply, RollCall
from agent.store.settings import AGENT, RECEIVED_RELEASES, RESTORED_AT
from agent.triage.recording.announcer import Announcer

# A broker sends what it retains in any order, so a member compares once nothing has come for this long.
SETTLE_SECONDS = 1.0
# It asks again after this long, and then after twice as long each time that nothing has changed.
RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5.0, 600.0
_VERSIONS_A_MESSAGE, _BYTES_A_MESSAGE = 20_000, 500_000
_PATIENT_TRIES = 3


class Replier:
    """Compares after each call and each change, and again and again while something differs."""

    def __init__(self) -> None:
        self._due: float | None = time.monotonic() + SETTLE_SECONDS
        self._replied = Reply(0)
        # What we had when we last asked, how often we have asked with that, and when we may ask again.
        self._asked_with: object = None
        self._tries, self._next_asking = 0, 0.0
        self.problems: list[str] = []
        # Whether the central Vedette has all our labels, or waiting for that has not helped.
        self.are_labels_settled = False

    def compare_soon(self, after_the_rest: bool = False) -> None:
        """Something may have changed. With `after_the_rest`, more of it may be on its way."""
        due = time.monotonic() + SETTLE_SECONDS
        self._due = due if after_the_rest or self._due is None else min(due, self._due)

    def take_call(self, database: Database, signed_body: bytes) -> bool:
        """Keep a checked call, unless a later one has come. True if the central Vedette may have lost our news."""
        call, last = decode_message(signed_body, RollCall, CENTRAL), LAST_CALL.load(database)
        if call.number <= last.number:
            return False
        LAST_CALL.save(database, call)
        if call.era == last.era:
            return False
        self._asked_with, self.are_labels_settled = None, False
        return True

    def run(self, engine: Engine) -> None:
        """Call it often, outside any transaction."""
        database, now = engine.database, time.monotonic()
        if self._due is None or now < self._due:
            return
        call, running = LAST_CALL.load(database), versions_of(engine.pipeline.models)
        if not call.number:
            self._due = None
            return
        shared = [one for one in suppressions.everything(database) if one.is_central]
        ours = (label_copies.tally(database), running, rule_records.whole_release(database), digest_of(shared))
        differences = _differences(database, call, *ours)
        self.problems = list(differences.values())
        if ours != self._asked_with:
            self._asked_with, self._tries, self._next_asking = ours, 0, 0.0
        can_be_mended, announcer = bool(differences.keys() - {"own answers"}), Announcer(database, publish=True)
        reply = Reply(call.number, list(differences))
        if can_be_mended and now >= self._next_asking and not announcer.has_reply_waiting():
            taken, slots = RECEIVED_RELEASES.load(database), sorted(running.keys() | call.models.keys())
            reply.releases = {slot: taken.get(slot, 0) for slot in slots if running.get(slot) != call.models.get(slot)}
            reply.asks, self._tries = True, self._tries + 1
            self._next_asking = now + min(RETRY_SECONDS * 2 ** min(self._tries - 1, 16), _LONGEST_RETRY_SECONDS)
        if reply.asks or (reply.number, reply.differences) != (self._replied.number, self._replied.differences):
            _send(database, announcer, reply)
        if not can_be_mended:
            self._asked_with = None
        self._replied, self.are_labels_settled = reply, "labels" not in differences or self._tries > _PATIENT_TRIES
        self._due = max(self._next_asking, now + RETRY_SECONDS) if can_be_mended else None


def _differences(
    database: Database, call: RollCall, tally: label_copies.Tally, running: dict[str, str], rules: int, shared: str
) -> dict[Difference, str]:
    """Each in words."""
    found: dict[Difference, str] = {}
    if tally != call.labels:
        found["labels"] = f"the labels here ({tally.copies:,}) differ from those of {CENTRAL} ({call.labels.copies:,})"
    if running != call.models:
        ours, theirs = (
            ", ".join(sorted({*one.values()} - {*other.values()})) or "no such model"
            for one, other in ((running, call.models), (call.models, running))
        )
        found["models"] = f"{ours} runs here, but {CENTRAL} runs {theirs}"
    if rules != call.rules:
        found["rules"] = f"the fleet's rules here differ from those of {CENTRAL}"
    if shared != call.suppressions:
        found["suppressions"] = f"the fleet's suppressions here differ from those of {CENTRAL}"
    if own := labels.count_answers_not_from_fleet(database):
        found["own answers"] = (
            f"the fleet does not know of {counted(own, 'answer')} given here; "
            f"`vedette queue export` here and `queue import` on {CENTRAL} share them"
        )
    return found


def _send(database: Database, announcer: Announcer, reply: Reply) -> None:
    with database.transaction():
        IN_STEP.save(database, [] if "labels" in reply.differences else [RESTORED_AT.load(database)])
        announcer.reply_to_central(reply)
        if reply.asks and "labels" in reply.differences:
            versions = label_copies.versions(database)
            bounds = [0, *versions[_VERSIONS_A_MESSAGE::_VERSIONS_A_MESSAGE], VERSIONS]
            for number, (start, end) in enumerate(pairwise(bounds)):
                first = number * _VERSIONS_A_MESSAGE
                announcer.held_to_central(Held(start, end, versions[first : first + _VERSIONS_A_MESSAGE]))


def give_back(database: Database, signed_body: bytes) -> None:
    """Send the labels that the central Vedette has asked this member for."""
    wanted, announcer = decode_message(signed_body, Wanted, CENTRAL), Announcer(database, publish=True)
    if wanted.member != AGENT.load(database).name:
        return
    copies, size = list[tuple[str, bytes]](), 0
    for copy in filter(None, (label_copies.find(database, version) for version in wanted.versions)):
        if copies and size + len(copy[1]) > _BYTES_A_MESSAGE:
            announcer.labels_to_central(copies)
            copies, size = [], 0
        copies.append(copy)
        size += len(copy[1])
    if copies:
        announcer.labels_to_central(copies)
