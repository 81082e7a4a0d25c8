"""The one way from an event's raw text to text that is kept: mask its secrets first, then cut it to size.

Cutting first could leave a secret without the word that gives it away.
"""

import hashlib

from feature_spec.cache import cached
from feature_spec.event import Event
from feature_spec.process import MAX_STORED_COMMAND, MAX_STORED_SCRIPT, MAX_STORED_TEXT, KeptEvent, Origin, shorten
from feature_spec.text.masking import mask_secrets, mask_value
from feature_spec.text.masking.encoded_commands import script_in

_mask_value = cached(2048)(mask_value)
_HASHER = hashlib.blake2b(digest_size=10)


# Telemetry repeats itself, and masking is costly.
@cached(8192)
def keep_text(text: str, limit: int = MAX_STORED_TEXT) -> str:
    """A path, name or other short text, masked and cut."""
    return shorten(mask_secrets(text), limit)


@cached(1024)
def keep_command(command: str) -> tuple[str, str]:
    """A command line, masked and cut, and a digest of all of it if it had to be cut."""
    masked = mask_secrets(command)
    if len(masked) <= MAX_STORED_COMMAND:
        return masked, ""
    return shorten(masked, MAX_STORED_COMMAND), digest(masked)


def kept_event(event: Event, origin: Origin | None = None) -> KeptEvent:
    """What an event did, masked and cut."""
    detail = (
        shorten(_mask_value(event.target, event.detail)) if event.kind == "registry_set" else keep_text(event.detail)
    )
    return KeptEvent(event.time, event.kind, keep_text(event.target), detail, origin)


def keep_script(event: Event) -> str:
    """A script block's text, or what an encoded command holds, masked and cut."""
    script = mask_secrets(event.detail) if event.kind == "script_block" else script_in(mask_secrets(event.command_line))
    return shorten(script, MAX_STORED_SCRIPT)


def keep_name(name: str) -> str:
    """An id or a host's name, which must stay distinct: one that is too long ends in a digest of itself."""
    return name if len(name) <= MAX_STORED_TEXT else f"{name[:32]}…{digest(name)}"


def digest(text: str, key: bytes = b"") -> str:
    """Twenty hexadecimal digits that stand for a text."""
    # A copy costs half as much as a new one.
    hasher = hashlib.blake2b(digest_size=10, key=key) if key else _HASHER.copy()
    hasher.update(text.encode("utf-8", "replace"))
    return hasher.hexdigest()
