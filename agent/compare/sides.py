"""What the sides of a comparison judge with: the site that they share, and each one's models, rules and config."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent.config import Config, Tuning, load_config
from agent.detection.model import Model
from agent.models.files import load_model, require_runnable
from agent.models.versions import MODELS_FOLDER, running_models, shipped_model
from agent.rules.files import default_cache_folder, shown
from agent.rules.last_good import read_kept
from agent.rules.loading import Loaded, link, read_paths
from agent.rules.parsed import Parsed
from agent.state import open_state
from agent.store import rule_records
from agent.store.database import Database
from agent.store.settings import AGENT
from agent.store.site_copy import copy_of_site
from feature_spec.rules.rule_set import RuleSet


class Options(NamedTuple):
    """What the command line gives for one side. Each means what it means to `replay`."""

    models: list[Path] | None
    rules: list[Path] | None
    config: Path | None


@dataclass
class Side:
    """What judges. The `from` fields tell a person where each part came from."""

    models: dict[str, Model]
    models_from: dict[str, str]
    config: Config | None = None
    config_from: str = ""
    # Its own rules as they were read, and whether it was its config that named them.
    own_rules: Parsed = field(default_factory=Parsed)
    own_rules_from: str = ""
    has_rules_of_config: bool = False
    # The same, tuned and with the fleet's.
    loaded: Loaded = field(default_factory=lambda: link(Parsed()))
    rules_from: str = ""
    tunings: list[Tuning] = field(default_factory=list)

    @property
    def rules(self) -> RuleSet | None:
        """None if there is none to match."""
        rules = self.loaded.rules
        return rules if rules or rules.signature_levels else None


class Site:
    """A state as it stands at one instant, without what it has found. With no folder, a new installation."""

    def __init__(self, folder: Path | None, refuse: Callable[[str], None]) -> None:
        self.folder = folder
        self.database = copy_of_site(folder, partial(_upgrade, folder)) if folder else Database(None)
        # The copy names the models, whose files stay where they are. Nothing else may know of the folder.
        self.database.folder = folder
        self._models = running_models(self.database, refuse=refuse)
        self.database.folder = None

    def copy(self) -> Database:
        """One that a side may write to."""
        copy = Database(None)
        self.database.copy_to(copy)
        return copy

    def sides(self, old: Options, new: Options) -> tuple[Side, Side]:
        """Before and after. What `new` leaves alone is one object on both, down to the side itself."""
        origins = {
            slot: "shipped" if one is shipped_model(slot) else "the site's" for slot, one in self._models.items()
        }
        running = Side(self._models, origins)
        if self.folder and not old.rules:
            running.own_rules, running.own_rules_from = read_kept(self.database, default_cache_folder()), "the site"
        before = self._with_rules_loaded(_changed(running, old), None)
        return before, self._with_rules_loaded(_changed(before, new), before) if any(new) else before

    def _with_rules_loaded(self, side: Side, other: Side | None) -> Side:
        tunings = rule_records.tunings(self.database, side.config.tuning if side.config else None)
        if other and other.own_rules is side.own_rules and other.tunings == tunings:
            return side
        parsed = self._fleet_rules()
        origins = filter(None, ("the fleet" if parsed.rules else "", side.own_rules_from))
        parsed.add(side.own_rules)
        parsed.tunings = tunings
        return replace(side, loaded=link(parsed), rules_from=", ".join(origins), tunings=tunings)

    def _fleet_rules(self) -> Parsed:
        release = AGENT.load(self.database).is_fleet_member and rule_records.whole_release(self.database)
        if not release:
            return Parsed()
        from agent.fleet.rule_releases import received_rules

        return received_rules(self.database, release)


def _changed(side: Side, options: Options) -> Side:
    for folder in options.models or ():
        model = require_runnable(load_model(folder))
        slot = model.manifest.slot
        side = replace(side, models=side.models | {slot: model}, models_from=side.models_from | {slot: shown(folder)})
    config = load_config(options.config, rules=options.rules)
    # A config that names no rules takes away only those of the config that it replaces.
    if config.rules or (options.config and side.has_rules_of_config):
        side = replace(
            side,
            own_rules=read_paths(config.rule_paths, default_cache_folder()),
            own_rules_from=", ".join(shown(one.path) for one in config.rule_paths),
            has_rules_of_config=not options.rules,
        )
    return replace(side, config=config, config_from=shown(options.config)) if options.config else side


def _upgrade(folder: Path, scratch: Path) -> None:
    # An upgrade reads the site's models, to see whether they may still run.
    (scratch / MODELS_FOLDER).symlink_to(folder.absolute() / MODELS_FOLDER)
    open_state(scratch).close()
