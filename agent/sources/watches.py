"""The entries of `watch`: each a folder, or a pattern for some of the paths in one."""

import os
import re
from pathlib import Path

from feature_spec.decoding.rotation import part_name

_ANY_FOLDERS = "**"


class Watch:
    """`*` and `?` stand for characters of one name, and `**` for any folders. A folder that fits is read whole."""

    def __init__(self, entry: Path) -> None:
        plain = next(path for path in (entry, *entry.parents) if not _has_wildcard(path) or os.path.lexists(path))
        # The folder that is watched, and the names that must follow it.
        self.root, self._names = plain.resolve(), entry.relative_to(plain).parts
        self._prefix = os.fsencode(self.root).rstrip(b"/") + b"/"
        steps = [_step(name) for name in self._names]
        self._fits = re.compile(b"".join(steps), re.DOTALL)
        leading = b""
        for name, step in zip(self._names[::-1], steps[::-1], strict=True):
            leading = b".*" if name == _ANY_FOLDERS else b"(?:%s%s)?" % (step, leading)
        self._leads_on = re.compile(leading, re.DOTALL)

    def __str__(self) -> str:
        return str(self.root.joinpath(*self._names))

    def covers(self, path: bytes) -> bool:
        """Whether this file, or all in this folder, is read. The rotated parts of a log that fits are read too."""
        if not self._names:
            return path.startswith(self._prefix) or path + b"/" == self._prefix
        return self._matches(path) or self._matches(part_name(path).log)

    def leads_through(self, folder: bytes) -> bool:
        """Whether anything in this folder may be read."""
        path = folder + b"/"
        if not path.startswith(self._prefix):
            return False
        return self._matches(folder) or bool(self._leads_on.fullmatch(path, len(self._prefix)))

    def _matches(self, path: bytes) -> bool:
        path += b"/"
        return path.startswith(self._prefix) and bool(self._fits.match(path, len(self._prefix)))


class Watches:
    """All the entries together."""

    def __init__(self, entries: list[Path]) -> None:
        self._watches = list(map(Watch, entries))
        self.roots = list(dict.fromkeys(watch.root for watch in self._watches))

    def covers(self, path: bytes) -> bool:
        """Whether any entry does."""
        return any(watch.covers(path) for watch in self._watches)

    def lead_through(self, folder: bytes) -> bool:
        """Whether any entry does."""
        return any(watch.leads_through(folder) for watch in self._watches)


def _has_wildcard(path: Path) -> bool:
    return "*" in str(path) or "?" in str(path)


def _step(name: str) -> bytes:
    """The expression for one name of a pattern, with the slash after it."""
    if name == _ANY_FOLDERS:
        return rb"(?:[^/]+/)*"
    # A character may take several bytes.
    wildcards = {b"*": rb"[^/]*", b"?": rb"[^/][\x80-\xbf]*+"}
    pieces = re.split(rb"([*?])", re.sub(rb"\*+", b"*", os.fsencode(name)))
    return b"".join(wildcards.get(piece) or re.escape(piece) for piece in pieces) + b"/"
