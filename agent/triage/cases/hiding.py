"""What a suppression hides."""

from agent.detection.evidence import host_name
from agent.patterns import fits_host, fits_pattern, pattern_for
from agent.store.suppressions import Suppression
from feature_spec.cache import cached
from feature_spec.event import base_name
from feature_spec.process import Snapshot
from feature_spec.text.kept_text import keep_command


def hides(suppression: Suppression, snapshot: Snapshot) -> bool:
    """Whether all of a suppression's patterns match."""
    parent, command = _parent_of(snapshot), snapshot.who.command_line
    return (
        _fits_its_host(suppression.host, snapshot)
        and fits_pattern(suppression.image, snapshot.who.image, base_name(snapshot.who.image))
        and fits_pattern(suppression.parent, parent, base_name(parent))
        # A page shows the image in the place of a command that was not logged.
        and any(fits_pattern(form, command or snapshot.who.image) for form in _forms_of(suppression.command))
    )


def patterns_for(snapshot: Snapshot) -> dict[str, str]:
    """The patterns of a suppression that hides this program, with this parent and command, on this host."""
    who = snapshot.who
    texts = {"host": snapshot.host, "image": who.image, "parent": _parent_of(snapshot), "command": who.command_line}
    return {name: pattern_for(text) for name, text in texts.items()}


def _parent_of(snapshot: Snapshot) -> str:
    return snapshot.ancestors[0].image if snapshot.ancestors else ""


def _fits_its_host(pattern: str, snapshot: Snapshot) -> bool:
    if not snapshot.sample:
        return fits_host(pattern, snapshot.host) or fits_host(pattern, host_name(snapshot))
    # Whoever sends a sample chooses its name, so `build`, `build-*` and `*.com`, which mean hosts, must not fit it.
    spells_both_ends = pattern == pattern.strip("*?")
    return fits_pattern(pattern, snapshot.host) or (spells_both_ends and fits_pattern(pattern, host_name(snapshot)))


@cached(1024)
def _forms_of(command: str) -> frozenset[str]:
    """A case's command is masked and cut, and a pattern that was taken from the log itself is not."""
    return frozenset((command, keep_command(command)[0]))
