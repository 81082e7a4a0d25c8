"""What a suppression hides."""

from agent.patterns import fits_pattern
from agent.store.suppressions import Suppression
from feature_spec.event import base_name
from feature_spec.process import Snapshot


def hides(suppression: Suppression, snapshot: Snapshot) -> bool:
    """Whether all of a suppression's patterns match."""
    parent = snapshot.ancestors[0].image if snapshot.ancestors else ""
    return (
        fits_pattern(suppression.host, snapshot.host)
        and fits_pattern(suppression.image, snapshot.who.image, base_name(snapshot.who.image))
        and fits_pattern(suppression.parent, parent, base_name(parent))
        and fits_pattern(suppression.command, snapshot.who.command_line)
    )
