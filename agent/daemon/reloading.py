"""A new config on its way into force. The old one works on while a child reads the files that it names."""

import time
from functools import cached_property

from agent.config import Config
from agent.daemon.rule_reloading import reader_of
from agent.rules.last_good import Reading, require_paths
from agent.sources.children import Child, ChildFailed
from agent.store.database import Database
from agent.triage.samples.allow_list import read_allow_lists
from feature_spec.errors import InputError

# So that a small change is in force for the very next event.
_WAIT_SECONDS = 0.2


def allowed_by(config: Config) -> str:
    """The entries of its allow-lists, one a line. As one text they are small, and quick to pass on and to compare."""
    return "\n".join(sorted(read_allow_lists(config.allow_lists)))


class Reload:
    """Making one raises InputError if the config cannot replace the former."""

    def __init__(self, former: Config, config: Config, database: Database) -> None:
        if config.state != former.state:
            raise InputError("`state` cannot change while the daemon runs")
        require_paths(database, config.rule_paths)
        self.former, self.config = former, config
        read_rules = reader_of(config, database)
        self._child = Child(lambda: (allowed_by(config), read_rules()), "reading the rules and lists")
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self.is_ready and time.monotonic() < deadline:
            time.sleep(0.005)

    @property
    def is_ready(self) -> bool:
        """Whether `files` can be had."""
        return self._child.has_ended()

    @cached_property
    def files(self) -> tuple[str, Reading]:
        """What is allowed, and the rules. Raises InputError."""
        try:
            return self._child.result()
        except ChildFailed as error:
            raise InputError(str(error)) from error

    def close(self) -> None:
        """End the child, if it is still at work."""
        self._child.close()
