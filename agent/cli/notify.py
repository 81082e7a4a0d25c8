"""`vedette notify`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.running import tell
from agent.presentation import json_line
from feature_spec.errors import InputError


def notify(config: Annotated[Path, typer.Option("--config", metavar="FILE", help="The daemon's config file.")]) -> None:
    """Send a trial message to each target under `notify:`, and say which accepted it.

    A notice that is too long for its service loses lines. With `overflow=split` in the URL it is sent in parts instead.
    """
    from agent.config import load_config
    from agent.outputs.notices import Notice, defanged
    from agent.outputs.target import Target, load_targets

    settings = load_config(config)
    targets = load_targets(settings.notify_targets)
    if not targets:
        raise InputError(f"{config} has no `notify`; see docs/notifications.md")
    has_failed = False
    for target in targets:
        if isinstance(target, Target):
            lines = [f"Incidents and verdicts from {target.severity} up will come here. Nothing has happened."]
            refusal = target.send(Notice(target.severity, f"A trial from Vedette on {defanged(settings.name)}", lines))
        else:
            refusal = target.send(json_line({"trial": True, "agent": settings.name})[:-1])
        tell(f"{target.name}: failed ({refusal.why})" if refusal else f"{target.name}: sent")
        has_failed = has_failed or bool(refusal)
    if has_failed:
        raise typer.Exit(1)
