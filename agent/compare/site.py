"""What both sides of a comparison start from."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from agent.detection.model import Model
from agent.models.versions import MODELS_FOLDER, running_models
from agent.rules.files import default_cache_folder
from agent.rules.last_good import read_kept
from agent.rules.parsed import Parsed
from agent.state import open_state
from agent.store import rule_records
from agent.store.database import Database
from agent.store.settings import AGENT
from agent.store.site_copy import copy_of_site


class Site:
    """A state as it stands at one instant, without what it has found. With no folder, a new installation."""

    def __init__(self, folder: Path | None, refuse: Callable[[str], None]) -> None:
        self.folder = folder
        self.database = copy_of_site(folder, partial(_upgrade, folder)) if folder else Database(None)
        # The copy names the models, whose files stay where they are. Nothing else may know of the folder.
        self.database.folder = folder
        self.models: dict[str, Model] = running_models(self.database, refuse=refuse)
        self.database.folder = None

    def copy(self) -> Database:
        """One that a side may write to."""
        copy = Database(None)
        self.database.copy_to(copy)
        return copy

    def fleet_rules(self) -> Parsed:
        """On a fleet's member, the central Vedette's rules. Its own come after them."""
        release = AGENT.load(self.database).is_fleet_member and rule_records.whole_release(self.database)
        if not release:
            return Parsed()
        from agent.fleet.rule_releases import received_rules

        return received_rules(self.database, release)

    def own_rules(self) -> Parsed:
        """Those that its daemon last read."""
        return read_kept(self.database, default_cache_folder())


def _upgrade(folder: Path, scratch: Path) -> None:
    # An upgrade reads the site's models, to see whether they may still run.
    (scratch / MODELS_FOLDER).symlink_to(folder.absolute() / MODELS_FOLDER)
    open_state(scratch).close()
