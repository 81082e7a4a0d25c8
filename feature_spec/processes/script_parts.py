"""PowerShell logs a long script in parts, and cuts it anywhere. Each part is read with its neighbours."""

from feature_spec.event import Event

MAX_JOINED_CHARACTERS = 64 << 10
_MAX_HELD_CHARACTERS = 4 << 20
_PART_OVERHEAD = 200


class ScriptParts:
    """The latest parts, in any order. They are not masked, so they are held in memory only."""

    def __init__(self) -> None:
        self._parts: dict[tuple[str, str, str, int], str] = {}
        self._held = 0

    def joined(self, event: Event) -> str:
        """An event's part, with as many of the parts around it as have arrived and fit."""
        script, _, digits = event.part.rpartition(" ")
        if not (digits.isascii() and digits.isdigit() and len(digits) < 9):
            return event.detail
        number, key = int(digits), (event.host, event.reporter, script)
        self._hold((*key, number), event.detail)
        text, before, after = event.detail, number - 1, number + 1
        for _ in range(64):
            length = len(text)
            if (part := self._parts.get((*key, before))) and len(text) + len(part) <= MAX_JOINED_CHARACTERS:
                text, before = part + text, before - 1
            if (part := self._parts.get((*key, after))) and len(text) + len(part) <= MAX_JOINED_CHARACTERS:
                text, after = text + part, after + 1
            if len(text) == length:
                break
        return text

    def _hold(self, key: tuple[str, str, str, int], text: str) -> None:
        if key not in self._parts:
            self._parts[key] = text
            self._held += _PART_OVERHEAD + len(text)
        while self._held > _MAX_HELD_CHARACTERS:
            self._held -= _PART_OVERHEAD + len(self._parts.pop(next(iter(self._parts))))
