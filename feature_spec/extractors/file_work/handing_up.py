"""Which of a process's changes also count for its parent, so that a loop with one process for each file adds up.

A process that works on many files is judged by itself. Its parent, which may be a login shell, hears only of the first
two, and of those that could pair with a sibling's: one child may copy documents, and the next delete them.
"""

from enum import Enum, auto

import msgspec

from feature_spec.event import Event
from feature_spec.knowledge.file_names import File, key_of, types

# Fewer than any measure needs to be evidence, so that one attack is not reported for its ancestors too.
MOST_FILES = 2
MOST_CHANGES = 32


class Share(Enum):
    """What the parent is told of one change."""

    NOTHING = auto()
    CHANGE = auto()
    # These come from a process with many files.
    OUTGROWN = auto()
    COPY = auto()
    NEW_DOCUMENT = auto()
    DELETED_DOCUMENT = auto()


class HandingUp(msgspec.Struct, array_like=True, gc=False):
    """The first files of a process, each by its folder and stem."""

    files: tuple[int, ...] = ()
    changes: int = 0
    is_outgrown: bool = False

    def share_of(self, event: Event, file: File, is_suspect: bool) -> Share:
        """What to tell the parent. A process that is suspect and has many files needs no help from it."""
        if self.is_outgrown and is_suspect:
            return Share.NOTHING
        if self.is_outgrown:
            return _share_of_many(event, file, Share.NOTHING)
        self.changes += 1
        key = key_of(file.folder, file.stem)
        if key not in self.files and not file.place.is_programs:
            self.files += (key,)
        self.is_outgrown = len(self.files) > MOST_FILES or self.changes > MOST_CHANGES
        if self.is_outgrown:
            return Share.OUTGROWN if is_suspect else _share_of_many(event, file, Share.OUTGROWN)
        return Share.NOTHING if file.place.is_programs else Share.CHANGE


def _share_of_many(event: Event, file: File, otherwise: Share) -> Share:
    if file.place.is_programs or not (file.is_document or file.is_copy):
        return otherwise
    if event.kind == "file_create":
        return Share.COPY if file.is_copy else Share.NEW_DOCUMENT
    return Share.DELETED_DOCUMENT if event.kind == "file_delete" and file.is_document else otherwise


def is_routine(event: Event, file: File) -> bool:
    """Whether a change could only be context for others. A parent begins no count for such a one."""
    return event.kind != "file_rename" and not file.inner and file.extension in types()["routine"]
