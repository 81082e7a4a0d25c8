"""Which watched files are parts of one log, and which of them must be read in one run.

A part is begun only when those before it have been read to their ends. So nothing that lies before a begun part is
waited for: it is a copy of what was read, or it came too late.
"""

import os
import time
from bisect import bisect_left
from collections.abc import Container, Iterable
from itertools import islice, takewhile

from feature_spec.decoding.rotation import Part, oldest_first, part_name


class LogParts:
    """The known files of each log, and those of them that have changed."""

    def __init__(self, paths: Iterable[bytes]) -> None:
        self._rotated: dict[bytes, set[bytes]] = {}
        self._changed: dict[bytes, set[bytes]] = {}
        # By folder: when it was listed, its time of change, and its names in order.
        self._listings: dict[bytes, tuple[float, int, list[bytes]]] = {}
        for path in paths:
            if (log := part_name(path).log) != path:
                self._rotated.setdefault(log, set()).add(path)

    def note_change(self, path: bytes) -> None:
        """The file has something to be read."""
        log = part_name(path).log
        self._changed.setdefault(log, set()).add(path)
        if log != path:
            self._rotated.setdefault(log, set()).add(path)

    def note_finished(self, path: bytes) -> None:
        """The file has been read."""
        _discard(self._changed, path)
        if not self._changed:
            self._listings.clear()

    def note_gone(self, path: bytes) -> None:
        """The file is no longer there."""
        _discard(self._rotated, path)

    def has_other_changes(self, path: bytes) -> bool:
        """Whether another file of the same log has something to be read."""
        return any(other != path for other in self._changed.get(part_name(path).log, ()))

    def has_other_parts(self, path: bytes) -> bool:
        """Whether any other file of the same log is known, or the file's own name says that it was rotated."""
        return part_name(path).log in self._rotated

    def files_of(self, path: bytes, changed_at: float) -> set[bytes]:
        """The files of a rotated log as the folder has them now, since word of a rotation may still be on its way.

        Of files that are only named by date there may be very many, so only those that are known to have changed count.
        """
        log = part_name(path).log
        known = self._changed.get(log, set()) | {path}
        if not is_rotated(path):
            return known
        folder, name = os.path.split(log)
        names, stem = self._names_in(folder, changed_at), name.partition(b".")[0]
        alike = takewhile(lambda one: one.startswith(stem), islice(names, bisect_left(names, stem), None))
        return known | {other for one in alike if part_name(other := os.path.join(folder, one)).log == log}  # noqa: PTH118

    def _names_in(self, folder: bytes, not_before: float) -> list[bytes]:
        """One listing serves all the logs that were rotated before it."""
        try:
            now, folder_time = time.monotonic(), os.stat(folder).st_ctime_ns  # noqa: PTH116
            known = self._listings.get(folder)
            if known is None or known[0] <= not_before or known[1] != folder_time:
                known = self._listings[folder] = (now, folder_time, sorted(os.listdir(folder)))  # noqa: PTH208
        except OSError:
            return []  # The scan names it.
        return known[2]


def _discard(by_log: dict[bytes, set[bytes]], path: bytes) -> None:
    log = part_name(path).log
    paths = by_log.get(log, set())
    paths.discard(path)
    if not paths:
        by_log.pop(log, None)


def is_rotated(path: bytes) -> bool:
    """Whether a file's log is one that is written under one name and then moved aside."""
    name = part_name(path)
    return name.is_suffixed or path == name.log or os.path.lexists(name.log)


def runs_for(path: bytes, parts: list[Part], begun: Container[bytes], changed: Container[bytes]) -> list[list[Part]]:
    """The parts to read for the sake of one file. In a run, each part takes over from the one before it."""
    by_path = {part.path: part for part in parts}
    originals = {part.path: _original_of(part, by_path) for part in parts}
    ordered = oldest_first([part for part in parts if originals[part.path] == part.path])
    place = [part.path for part in ordered].index(originals[path])
    starts = [number for number, part in enumerate(ordered) if part.path in begun]
    first = max((number for number in starts if number <= place), default=0)
    end = min((number for number in starts if number > place), default=len(ordered))
    unread = [number for number in range(first, end) if ordered[number].path in changed]
    runs = [ordered[max(first, unread[0] - 1) : unread[-1] + 1]] if unread else []
    return runs + [[part] for part in parts if part.path == path != originals[path]]


def _original_of(part: Part, by_path: dict[bytes, Part]) -> bytes:
    """A file that is being compressed is not waited for while the original is there."""
    plain = by_path.get(part_name(part.path).plain, part)
    return plain.path if plain.head.startswith(part.head) else part.path
