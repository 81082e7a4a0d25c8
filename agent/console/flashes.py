"""What an action has to tell the next page. It is kept here, since a note may be too long for a cookie."""

import secrets
from dataclasses import dataclass, field

_MOST_KEPT = 200


@dataclass
class Flash:
    """A notice, and what was typed into a form that must be shown again."""

    notice: str = ""
    is_refusal: bool = False
    typed: dict[str, str] = field(default_factory=dict)


class Flashes:
    """Notices that wait for their page. Each is shown once, and the oldest are dropped when there are too many."""

    def __init__(self) -> None:
        self._kept: dict[str, Flash] = {}

    def keep(self, flash: Flash) -> str:
        """Returns the key to take it by."""
        key = secrets.token_hex(8)
        self._kept[key] = flash
        for old in list(self._kept)[:-_MOST_KEPT]:
            self._kept.pop(old, None)
        return key

    def take(self, key: str) -> Flash:
        """The flash with this key, or an empty one."""
        return self._kept.pop(key, None) or Flash()
