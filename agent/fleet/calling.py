"""The central Vedette's side of the roll call: it says what it has sent, and mends what the replies show to differ."""

import time
from collections import defaultdict

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.engine import Engine
from agent.fleet import signed_labels
from agent.fleet.model_releases import send_models_again
from agent.fleet.protocol import CALL, WANTED, Wanted
from agent.fleet.shared_suppressions import digest_of, send_suppressions
from agent.fleet.signing import sign
from agent.models.versions import versions_of
from agent.presentation import short_name
from agent.store import label_copies, members, outbox, suppressions
from agent.store.database import Database
from agent.store.label_copies import VERSIONS
from agent.store.roll_calls import CONFIRMED_RESTORE, LAST_CALL, SESSION_BEGAN, Difference, Held, Reply, RollCall
from agent.store.settings import AGENT, RESTORED_AT, SENT_RULES, STATE_ID
from agent.triage.recording.announcer import FLEET_FORMAT

# The shortest time between two calls.
PAUSE_SECONDS = 0.5
_MEMBERS_NAMED = 5


class Caller:
    """Calls the roll after each change, and on each connection."""

    def __init__(self, key: Ed25519PrivateKey) -> None:
        self._key, self._due = key, 0.0
        self._last: RollCall | None = None
        self._first_number = 0
        self._differences: dict[str, list[Difference]] = {}
        self._is_restore_unconfirmed = False
        self.may_have_changed = True
        # Set when a member lacks our rules. Whoever sends them again clears it.
        self.are_rules_wanted = False

    def start_again(self) -> None:
        """Call even if nothing has changed, since the broker may have lost the last call."""
        self._last, self.may_have_changed = None, True

    def run(self, engine: Engine) -> None:
        """A call waits until the broker has all that it counts, so that a member gets it last."""
        database = engine.database
        if not self.may_have_changed or time.monotonic() < self._due:
            return
        if outbox.has_any_in(database, signed_labels.LANE) or outbox.has_any_in(database, "models"):
            return
        self._due = time.monotonic() + PAUSE_SECONDS
        with database.transaction():
            call = RollCall(
                format=FLEET_FORMAT,
                number=LAST_CALL.load(database).number,
                era=f"{STATE_ID.load(database)} {RESTORED_AT.load(database)} {SESSION_BEGAN.load(database)}",
                labels=label_copies.tally(database),
                models=versions_of(engine.pipeline.models),
                rules=SENT_RULES.load(database).release,
                suppressions=digest_of(suppressions.everything(database)),
            )
            if call != self._last:
                if self._last is None or call.suppressions != self._last.suppressions:
                    send_suppressions(database, self._key)
                # Numbered by the clock, so that the numbers still rise if the state is restored or lost.
                call.number = max(call.number + 1, time.time_ns())
                payload = sign(self._key, CALL, msgspec.json.encode(call))
                outbox.enqueue(database, CALL, payload, "models", retain=True, subject=CALL)
                LAST_CALL.save(database, call)
        self._last, self._first_number, self.may_have_changed = call, self._first_number or call.number, False

    def take_reply(self, engine: Engine, reply: Reply, member: str) -> None:
        """Note how a member differs, and send it what it asks for."""
        database = engine.database
        # Its reply to one of our own calls is still to come.
        if not self._first_number or reply.number < self._first_number:
            return
        self._differences[member] = reply.differences
        if "labels" not in reply.differences:
            CONFIRMED_RESTORE.save(database, RESTORED_AT.load(database))
            self._is_restore_unconfirmed = False
        if reply.asks:
            send_models_again(database, self._key, versions_of(engine.pipeline.models), reply.releases)
            if "suppressions" in reply.differences:
                send_suppressions(database, self._key)
            if "rules" in reply.differences:
                self._want_rules(database, reply)

    def _want_rules(self, database: Database, reply: Reply) -> None:
        sent = SENT_RULES.load(database)
        # A member may differ from an earlier call only because it has later rules already.
        if self._last and (reply.number, sent.release) == (self._last.number, self._last.rules):
            # With a release on record, even an empty set of rules is sent.
            SENT_RULES.save(database, msgspec.structs.replace(sent, digest="", release=sent.release or 1))
            self.are_rules_wanted = True

    def take_held(self, database: Database, held: Held, member: str) -> None:
        """Send the labels that a member lacks, and ask for those that we lack."""
        if not 0 <= held.start <= held.end <= VERSIONS:
            raise ValueError("its labels' versions are out of range")
        ours, theirs = set(label_copies.versions(database, held.start, held.end)), set(held.versions)
        # What is on its way goes to every member. One that still lacks some will ask again.
        if not outbox.has_any_in(database, signed_labels.LANE):
            signed_labels.send_again(database, ours - theirs)
        if wanted := sorted(theirs - ours):
            body = msgspec.json.encode(Wanted(FLEET_FORMAT, member, wanted))
            outbox.enqueue(database, WANTED, sign(self._key, WANTED, body), "models", subject=f"{member} {held.start}")

    def forget(self, database: Database, member: str) -> None:
        """It has left the fleet."""
        self._differences.pop(member, None)
        self.look_for_restore(database)

    def look_for_restore(self, database: Database) -> None:
        """After a restore, the members that we know of may have labels that we lack, until one says otherwise."""
        is_unconfirmed = CONFIRMED_RESTORE.load(database) != RESTORED_AT.load(database)
        known = {one.agent for one in members.everyone(database)} if is_unconfirmed else set()
        self._is_restore_unconfirmed = bool(known - {AGENT.load(database).name})

    @property
    def problems(self) -> list[str]:
        """Which members differ from us."""
        alike = defaultdict(list)
        for member, differences in sorted(self._differences.items()):
            if differences:
                alike[", ".join(dict.fromkeys(differences))].append(member)
        problems = [f"the fleet does not agree: {what} differ on {_named(who)}" for what, who in alike.items()]
        if self._is_restore_unconfirmed:
            problems.append("a backup was restored, and no member has yet confirmed that it has the same labels")
        return problems


def _named(names: list[str]) -> str:
    rest = len(names) - _MEMBERS_NAMED
    return ", ".join(map(short_name, names[:_MEMBERS_NAMED])) + (f" and {rest:,} more" if rest > 0 else "")
