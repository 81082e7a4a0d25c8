"""Wake-ups from watchdog. They make reading prompt; the periodic scan is what makes it complete."""

import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

log = logging.getLogger("vedette")

# Opens and closes are left out, or our own reading would wake us.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_MAX_PATHS = 10_000


class Notifications(events.FileSystemEventHandler):
    """Collects the paths that changed, on watchdog's thread. Only those that are watched wake anybody."""

    def __init__(self, wake: Callable[[], None], is_watched: Callable[[bytes], bool]) -> None:
        self._wake, self._is_watched = wake, is_watched
        self._lock = threading.Lock()
        self._paths: set[bytes] = set()
        self._scan_wanted = False
        self._watches: dict[Path, tuple[int, ObservedWatch | None]] = {}
        self._observer = Observer()
        self._observer.start()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Note one change."""
        paths = set(filter(self._is_watched, map(os.fsencode, filter(None, (event.src_path, event.dest_path)))))
        is_lost = isinstance(event, events.EventsLostEvent)
        root = Path(os.fsdecode(event.src_path)) if isinstance(event, events.DirDeletedEvent) else None
        if not (paths or is_lost or root in self._watches):
            return
        with self._lock:
            if event.is_directory or is_lost or len(self._paths) > _MAX_PATHS:
                self._scan_wanted = True
            else:
                self._paths |= paths
            if root is not None and root in self._watches:
                self._watches[root] = (-1, self._watches[root][1])
        self._wake()

    def take(self) -> tuple[set[bytes], bool]:
        """The files that changed, and whether only a scan can tell what else did."""
        with self._lock:
            taken = self._paths, self._scan_wanted
            self._paths, self._scan_wanted = set(), False
        return taken

    def keep_watching(self, root: Path) -> bool:
        """Watch a folder anew if it was removed and made again, which silently ends a watch. True if it did."""
        try:
            inode = root.stat().st_ino
        except OSError:
            inode = 0
        known, watch = self._watches.get(root, (None, None))
        if inode == known:
            return False
        if watch is not None:
            self._observer.unschedule(watch)
        try:
            watch = self._observer.schedule(self, str(root), recursive=True, event_filter=_WANTED) if inode else None
        except OSError as error:
            log.warning("%s: no notifications (%s); it is polled instead", root, error.strerror)
            watch = None
        self._watches[root] = (inode, watch)
        return True

    def close(self) -> None:
        """Stop watching."""
        self._observer.stop()
