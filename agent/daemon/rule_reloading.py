"""The daemon's rules: those that its config names, over those of its fleet."""

import logging
import time
from pathlib import Path

from msgspec.structs import replace

from agent.config import Config, Tuning
from agent.grouping import grouped
from agent.presentation import counted
from agent.rules.files import Stamp, stamp_of
from agent.rules.last_good import Fault, read_with_last_good, require_paths
from agent.rules.loading import link
from agent.rules.parsed import Parsed
from agent.store import rule_records
from agent.store.database import Database
from feature_spec.rules.rule_set import RuleSet

log = logging.getLogger("vedette")

CACHE_FOLDER = "compiled-rules"
LOOK_SECONDS = 2.0
_LOGGED = 20
_FAULTS_SHOWN = 5


class DaemonRules:
    """Making one reads the config's rules, or raises InputError. Nothing changes until `take_up`."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database = config, database
        self._own_problems: list[str] = []
        self._tunings: list[Tuning] = []
        self.problems: list[str] = []
        self.in_force: RuleSet | None = None
        if config.fleet.role == "central":
            from agent.fleet.signing import load_signing_key

            self._key = load_signing_key(Path(config.fleet.signing_key_file))
        require_paths(database, config.rule_paths)
        self.read()

    def read(self) -> None:
        """Read the files, for `take_up` to put in force."""
        cache_folder = Path(self._config.state, CACHE_FOLDER)
        self._own = read_with_last_good(self._database, self._config.rule_paths, cache_folder, time.time())
        self._stamps: dict[Path, Stamp] = self._own.watched
        self._next_look = time.monotonic() + LOOK_SECONDS
        # The fleet's release that is in use, or None while none of these rules are.
        self._release: int | None = None

    def may_be_mended(self) -> bool:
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
        self._show(self._own_problems + [f"on the central Vedette: {problem}" for problem in from_central], is_needed)
        return is_needed

    def _put_in_force(self, release: int, tunings: list[Tuning]) -> None:
        database, own, everything = self._database, self._own, Parsed()
        if release:
            from agent.fleet.rule_releases import received_rules

            everything.add(received_rules(database, release))
        from_fleet, ours = list(everything.tunings), replace(own.parsed, tunings=tunings)
        everything.add(ours)
        loaded = link(everything)
        problems = _described(own.held, "the last good version stays in force")
        with database.transaction():
            own.save(database)
            rule_records.follow(database, loaded.rules)
            rule_records.FLEET_TUNINGS.save(database, from_fleet)
            rule_records.CONFIG_TUNINGS.save(database, self._config.tuning)
            if self._config.fleet.role == "central":
                problems += self._send_to_fleet(ours, problems + _described(own.gaps, "there is no good version"))
        own.unsaved.clear()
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

    def _send_to_fleet(self, ours: Parsed, faults: list[str]) -> list[str]:
        """Returns why the rules were not sent, if they were not."""
        from agent.fleet.rule_releases import send_problems, send_rules

        gap = send_rules(self._database, self._key, ours, self._own.gaps)
        withheld = [f"the fleet is sent no change of rules until {gap.file} is mended or removed"] if gap else []
        if self._own.paths or rule_records.SENT_PROBLEMS.load(self._database).number:
            send_problems(self._database, self._key, faults + withheld)
        return withheld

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
