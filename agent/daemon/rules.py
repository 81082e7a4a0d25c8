"""The daemon's rules: those that its config names, over those of its fleet."""

import logging
from pathlib import Path

from agent.config import Config
from agent.presentation import counted
from agent.rules.loading import link, read_paths
from agent.rules.parsed import Parsed
from agent.store import rules
from agent.store.database import Database
from feature_spec.rules.rule_set import use_rules

log = logging.getLogger("vedette")

CACHE_FOLDER = "compiled-rules"
_BROKEN_LOGGED = 20


class DaemonRules:
    """Making one reads the config's rules, or raises InputError. Nothing changes until `take_up`."""

    def __init__(self, config: Config) -> None:
        self._fleet = config.fleet
        self._own = read_paths(config.rule_paths, Path(config.state, CACHE_FOLDER))
        # The fleet's release that is in use, or None while none of these rules are.
        self._release: int | None = None
        self.problems: list[str] = []

    def take_up(self, database: Database, again: bool = False) -> bool:
        """Put the rules in use if they are new, or if the state may have lost track of them. True if it did."""
        release = rules.whole_release(database) if self._fleet.role == "member" else 0
        if release == self._release and not again:
            return False
        everything = Parsed()
        if release:
            from agent.fleet.rules import received_rules

            everything.add(received_rules(database, release))
        everything.add(self._own)
        loaded = link(everything)
        rules.follow(database, loaded.rules.rules.values())
        if self._fleet.role == "central":
            from agent.fleet.rules import send_rules
            from agent.fleet.signing import load_signing_key

            send_rules(database, load_signing_key(Path(self._fleet.signing_key_file)), self._own)
        use_rules(loaded.rules)
        broken = loaded.broken
        if release != self._release and (everything.rules or broken):
            log.info("%s in force", counted(len(loaded.rules.rules), "rule"))
            for note in broken[:_BROKEN_LOGGED]:
                log.error("not loaded: %s", note)
        self.problems = [f"{counted(len(broken), 'rule')} did not load, such as {broken[0]}"] if broken else []
        self._release = release
        return True
