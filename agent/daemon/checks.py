"""What can be wrong with the daemon's config, short of its rules and lists, found before any of it is applied."""

from pathlib import Path

from agent.config import Config
from agent.sources.watches import Watches
from feature_spec.errors import InputError


def require_usable(config: Config) -> Config:
    """The config, or an error that names the key."""
    if not (config.folders or config.sandboxes or config.mqtt):
        raise InputError("there is nothing to read: give --watch DIR or --broker URL, or a --config that does")
    for folder in Watches(config.folders).roots:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"`watch`: {folder} is not a folder")
        if folder.is_relative_to(Path(config.state).resolve()):
            raise InputError(f"`watch`: {folder} is inside the state folder, which is never read as telemetry")
    if config.sandboxes:
        from agent.sources.sandboxes.client import load_clients

        load_clients(config.sandboxes)
    if config.mqtt:
        from agent.daemon.broker_side import fleet_role
        from agent.mqtt.connection import client_options

        client_options(config.mqtt)
        fleet_role(config)
    if config.notify_targets:
        from agent.outputs.target import load_targets

        load_targets(config.notify_targets)
    return config
