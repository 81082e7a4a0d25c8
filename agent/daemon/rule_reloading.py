"""The daemon's rules: those that its config names, over those of its fleet."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agent.config import Config, Tuning
from agent.grouping import grouped
from agent.presentation import counted
from agent.rules.files import Stamp, stamp_of
from agent.rules.last_good import Fault, Kept, Reading, read_with_last_good, require_paths
from agent.rules.loading import link
from agent.rules.parsed import Parsed
from agent.sources.children import Child, ChildFailed
from agent.store import rule_records
from agent.store.database import Database
from agent.store.settings import SENT_RULES
from feature_spec.rules.rule_set import RuleSet

if TYPE_CHECKING:
    from agent.fleet.rule_releases import Packed

log = logging.getLogger("vedette")

CACHE_FOLDER = "compiled-rules"
LOOK_SECONDS = 2.0
_LOGGED = 20
_FAULTS_SHOWN = 5
_HELD = "the last good version stays in force"


def reader_of(config: Config, database: Database) -> Callable[[], Reading]:
    """What reads the config's rule files. It needs no database, so a child can call it."""
    kept = [Kept.load(database, given) for given in config.rule_paths]
    return lambda: read_with_last_good(kept, Path(config.state, CACHE_FOLDER), time.time())


class DaemonRules:
    """Making one reads the config's rules unless they are given, or raises InputError. `take_up` puts them in force."""

    def __init__(self, config: Config, database: Database, own: Reading | None = None) -> None:
        self._config, self._database = config, database
        self._own_problems: list[str] = []
        self._why_not_sent: list[str] = []
        self._tunings: list[Tuning] = []
        self._reading: Child[Reading] | None = None
        self._packing: Child[Packed] | None = None
        self.problems: list[str] = []
        self.in_force: RuleSet | None = None
        if config.fleet.role == "central":
            from agent.fleet.signing import load_signing_key

            self._key = load_signing_key(Path(config.fleet.signing_key_file))
        if own is None:
            require_paths(database, config.rule_paths)
        self._use(own or reader_of(config, database)())

    def read(self) -> None:
        """Read the files at once, for `take_up` to put in force."""
        self.close()
        self._use(reader_of(self._config, self._database)())

    def _use(self, own: Reading) -> None:
        self._own = own
        self._stamps: dict[Path, Stamp] = self._own.watched
        self._next_look = time.monotonic() + LOOK_SECONDS
        # The fleet's release that is in use, or None while none of these rules are.
        self._release: int | None = None

    def keep_up(self, may_read: bool) -> bool:
        """Begin or end the work that children do. True if there is something new for `take_up`."""
        if self._reading and not may_read:
            self._reading.close()
            self._reading = None
        if self._reading and self._reading.has_ended():
            child, self._reading = self._reading, None
            self._end_reading(child)
            return True
        if may_read and not self._reading and self._may_be_mended():
            self._reading = Child(reader_of(self._config, self._database), "reading the rules")
        if self._packing and self._packing.has_ended():
            packing, self._packing = self._packing, None
            self._send_to_fleet(packing)
            return True
        return False

    def close(self) -> None:
        """End the children."""
        for child in (self._reading, self._packing):
            if child:
                child.close()
        self._reading = self._packing = None

    def _end_reading(self, child: Child[Reading]) -> None:
        try:
            with closing(child):
                self._use(child.result())
        except ChildFailed as error:
            self._own.watched, self._own.removal_time = self._stamps, float("inf")
            self._own_problems.append(f"{error}; reload to try again")

    def _may_be_mended(self) -> bool:
        """Whether a file with a fault has changed and come to rest, or has been missing long enough to be removed."""
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + LOOK_SECONDS
        before, self._stamps = self._stamps, {file: stamp_of(file) for file in self._stamps}
        return before == self._stamps != self._own.watched or time.time() >= self._own.removal_time

    def take_up(self, again: bool = False) -> bool:
        """Renew `in_force` if rules or tunings are new, or if the state may have lost track of them. True if it did."""
        database, is_member = self._database, self._config.fleet.role == "member"
        release = rule_records.whole_release(database) if is_member else 0
        tunings = [*self._config.tuning, *rule_records.OWN_TUNINGS.load(database)]
        is_needed = again or (release, tunings) != (self._release, self._tunings)
        if is_needed:
            self._put_in_force(release, tunings)
        from_central = rule_records.CENTRAL_PROBLEMS.load(database).problems if is_member else []
        from_central = [f"on the central Vedette: {problem}" for problem in from_central]
        self._show(self._own_problems + self._why_not_sent + from_central, is_needed)
        return is_needed

    def _put_in_force(self, release: int, tunings: list[Tuning]) -> None:
        database, own, everything = self._database, self._own, Parsed()
        if release:
            from agent.fleet.rule_releases import received_rules

            everything.add(received_rules(database, release))
        from_fleet, ours = list(everything.tunings), replace(own.parsed, tunings=tunings)
        everything.add(ours)
        loaded = link(everything)
        problems = _described(own.held, _HELD)
        with database.transaction():
            own.save(database)
            rule_records.follow(database, loaded.rules)
            rule_records.FLEET_TUNINGS.save(database, from_fleet)
            rule_records.CONFIG_TUNINGS.save(database, self._config.tuning)
        own.unsaved.clear()
        if self._config.fleet.role == "central":
            self._pack_for_fleet(ours)
        self.in_force = loaded.rules
        broken = loaded.broken
        if (release, tunings) != (self._release, self._tunings) and (everything.rules or loaded.notes):
            log.info("%s in force", counted(rule_records.count_in_force(database), "rule"))
            for note in loaded.idle_tunings[:_LOGGED]:
                log.warning("%s", note)
            for note in broken[:_LOGGED]:
                log.error("not loaded: %s", note)
            for file in own.removed[:_LOGGED] if self._release is None else ():
                log.info("%s was moved or removed", file)
        if broken:
            problems.append(f"{counted(len(broken), 'rule')} did not load, such as {broken[0]}")
        self._own_problems, self._release, self._tunings = problems, release, tunings

    def _pack_for_fleet(self, ours: Parsed) -> None:
        from agent.fleet.rule_releases import pack

        if self._packing:
            self._packing.close()
        last_digest = SENT_RULES.load(self._database).digest
        self._packing = Child(lambda: pack(ours, last_digest), "packing the rules")

    def _send_to_fleet(self, packing: "Child[Packed]") -> None:
        from agent.fleet.rule_releases import send_problems, send_rules

        database, own = self._database, self._own
        with closing(packing), database.transaction():
            try:
                gap = send_rules(database, self._key, packing.result(), own.gaps)
                reason = f"until {gap.file} is mended or removed" if gap else ""
            except ChildFailed as error:
                reason = f"until a reload, since {error}"
            self._why_not_sent = [f"the fleet is sent no change of rules {reason}"] if reason else []
            if own.paths or rule_records.SENT_PROBLEMS.load(database).number:
                faults = _described(own.held, _HELD) + _described(own.gaps, "there is no good version")
                send_problems(database, self._key, faults + self._why_not_sent)

    def _show(self, problems: list[str], is_state_stale: bool) -> None:
        if problems == self.problems and not is_state_stale:
            return
        for problem in problems:
            if problem not in self.problems:
                log.error("%s", problem)
        if not problems and rule_records.PROBLEMS.load(self._database):
            log.info("the rules have no problem any more")
        rule_records.PROBLEMS.save(self._database, problems)
        self.problems = problems


def _described(faults: list[Fault], outcome: str) -> list[str]:
    """A few lines, however many files have faults."""
    alike = list(grouped(faults, lambda fault: fault.reason).values())
    lines = [
        f"{outcome} for {first.file}{f' and {len(rest):,} more' if rest else ''}: {first.reason}"
        for first, *rest in alike[:_FAULTS_SHOWN]
    ]
    if others := sum(map(len, alike[_FAULTS_SHOWN:])):
        lines.append(f"{outcome} for {counted(others, 'more file')}; `vedette rules check` says what is wrong")
    return lines
