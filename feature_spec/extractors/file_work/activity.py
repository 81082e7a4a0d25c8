"""Counts the measures of one burst of changes to files."""

import msgspec

from feature_spec.event import OVERWRITTEN, Event, base_name, program_name
from feature_spec.extractors.file_work.memory import RECENT_LIMIT, TALLY_LIMIT, Count, Recent, tally
from feature_spec.extractors.file_work.overwrites import Overwrites, is_peoples
from feature_spec.extractors.file_work.suspicion import HELD_MEASURES, Suspicion
from feature_spec.knowledge.file_names import (
    File,
    is_note_type,
    is_office_document,
    key_of,
    note_name,
    parse,
    renamed_to,
    tally_key,
    types,
)
from feature_spec.knowledge.programs import is_a

# Originals may be deleted only after all are copied, and by then `Recent` has forgotten the first copies.
FIRST_COPIES = 64
# Among more new files than this, one name says nothing.
FEW_NEW_FILES = 8
# So many documents may be turned into another type before it matters how varied they are.
_FIRST_PAIRS = 3

# The measures that ordinary work moves too.
ROUTINE_MEASURES = frozenset(
    {
        "files_created",
        "files_overwritten",
        "files_renamed",
        "files_deleted",
        "folders_changed",
        "user_folders_changed",
        "ordinary_files_created",
        "documents_replaced",
        "document_types_replaced",
        "known_extension_added",
    }
)
# Every measure that is counted here.
FILE_MEASURES = (
    *sorted(ROUTINE_MEASURES | HELD_MEASURES),
    "documents_made_unknown",
    "ransom_named_files",
    "bare_note_folders",
    "bare_copies",
    "documents_written_over",
    "documents_rewritten",
    "documents_renamed_unseen",
    "documents_overwritten_and_renamed",
)


class FileActivity(msgspec.Struct, array_like=True, gc=False):
    """One burst of a process's changes to files. It holds hashes and well-known extensions, and no other text."""

    recent: Recent = msgspec.field(default_factory=Recent)
    folders_by_name: dict[str, int] = {}
    files_by_extension: dict[str, int] = {}
    document_types: list[str] = []
    inner_types: list[str] = []
    lone_notes: int = 0
    # Documents that are gone, each with a file of an unknown type in its place.
    pairs: int = 0
    suspicion: Suspicion = msgspec.field(default_factory=Suspicion)
    overwrites: Overwrites = msgspec.field(default_factory=Overwrites)
    first_copies: list[int] = []
    # The documents that a busy child has made, and past the bound their trees. `Recent` would forget them too soon.
    # Each is true unless it is text or an archive, which the child may have written as a note or as its output.
    staged: dict[int, bool] = {}
    # The folders of the commonest name.
    most_folders: int = 1
    # Most changes are in the folder of the one before.
    last_folder: int | None = None
    # The folder of the latest new file that was no note.
    last_busy_folder: int | None = None

    @property
    def may_be_encrypting(self) -> bool:
        """Whether documents have become files of a made-up type. A converter's documents are all of one type."""
        is_varied = self.pairs < _FIRST_PAIRS or len(self.inner_types) > 1
        return bool(self.pairs and self.suspicion.made_up_copies) and is_varied

    def observe(self, event: Event, file: File, count: Count, is_whole_view: bool) -> None:
        """Report to `count` each measure that one change moves. The view is not whole if other changes go untold."""
        path, kind, recent = event.target, event.kind, self.recent
        by_security_log = is_from_security_log(event)
        if by_security_log and kind == "file_create":
            folder = f"{file.folder}/{file.name}".rstrip("/")
            if key_of(folder) == self.last_folder or recent.has("folder", folder):
                self.overwrites.folder_written(folder, path, recent, count)
                return
        if file.place.is_bin and _empties_bin(event, file):
            self.suspicion.bin_emptied()
        if file.place.folder != self.last_folder and self._enters_new_folder(file):
            count("folders_changed", None, "")
            if file.place.is_users:
                count("user_folders_changed", None, "")
        if kind == "file_create" and not (file.is_document and self._was_there(file, event, by_security_log)):
            self._created(file, event, by_security_log, count, is_whole_view)
            return
        own = self.is_own(file)
        if kind == "file_rename":
            self._renamed(file, own, event, count, is_whole_view)
        elif kind == "file_delete":
            self._deleted(file, own, by_security_log, path, count)
        elif not own and recent.is_new("written", file.folder, file.name):
            count("files_overwritten", None, path)
            self._replaced(file, path, count)
            self.overwrites.certain(file, path, recent, count)

    def observe_read(self, file: File) -> None:
        """A document that is read before it is written to was there before."""
        self.recent.is_new("read", file.folder, file.name)

    def observe_made_elsewhere(self, file: File) -> None:
        """A document that the process had another one make is its own, and no loss when it goes."""
        if len(self.staged) < RECENT_LIMIT:
            self.staged[key_of(file.folder, file.name)] = is_office_document(file)
        elif len(self.staged) < RECENT_LIMIT + TALLY_LIMIT and file.extension in types()["office"]:
            self.staged[file.place.tree] = True

    def is_own(self, file: File) -> bool:
        """Whether the process made the file, or had it made."""
        if self.recent.has("made", file.folder, file.name):
            return True
        return bool(self.staged) and (key_of(file.folder, file.name) in self.staged or file.place.tree in self.staged)

    def _enters_new_folder(self, file: File) -> bool:
        self.last_folder = file.place.folder
        return self.recent.is_new("folder", file.folder)

    def _was_there(self, file: File, event: Event, by_security_log: bool) -> bool:
        """Whether a document that is logged as created was in fact overwritten."""
        if event.detail != OVERWRITTEN and not (by_security_log and self.recent.has("read", file.folder, file.name)):
            return False
        # A ransom note may be left twice. And Windows gives a new file the creation time of one just deleted.
        is_note = is_note_type(file) and note_name(file.name, file.extension).is_telling
        return not is_note and not self.recent.has("gone", file.folder, file.name)

    def _created(self, file: File, event: Event, by_security_log: bool, count: Count, is_whole_view: bool) -> None:
        recent, path = self.recent, event.target
        if by_security_log and file.is_document and self._has_copy(file):
            return  # An original that is wiped after it was copied must not pass for the process's own file.
        if not recent.is_new("made", file.folder, file.name):
            return
        count("files_created", None, path)
        is_back = file.is_document and recent.has("gone", file.folder, file.name)
        if is_back:
            self._came_back(file, count)
        self._appeared(file, event, path, count, is_whole_view)
        if is_back or by_security_log:
            self.overwrites.possible(file, path, recent, count)

    def _came_back(self, file: File, count: Count) -> None:
        """Builds and checkouts delete a document before they write it again. It has not become another file."""
        self.recent.forget("original", file.folder, file.stem)
        self.suspicion.restoration(file)
        if self.recent.forget("paired", file.folder, file.stem):
            self.pairs -= 1
            count("documents_made_unknown", self.pairs, "")

    def _deleted(self, file: File, own: bool, by_security_log: bool, path: str, count: Count) -> None:
        if not self.recent.is_new("gone", file.folder, file.name):
            return
        count("files_deleted", None, path)
        if own and file.is_document and self._has_copy(file):
            self.overwrites.only_staged(file, self.recent, count)
        elif by_security_log and is_peoples(file):
            # This log shows a write in place just as it shows a new file.
            self.overwrites.deleted_or_renamed(file, path, self.recent, count)
            own = False
        if not own:
            self._replaced(file, path, count)
            self._original_gone(file, path, count)

    def _renamed(self, old: File, own: bool, event: Event, count: Count, is_whole_view: bool) -> None:
        new = parse(event.detail) if own else renamed_to(old, event.detail)
        if not self.recent.is_new("made", new.folder, new.name):
            return
        example = f"{event.target} to {base_name(event.detail)}"
        count("files_renamed", None, example)
        if not own:
            self._replaced(old, event.target, count)
        if new.extension != old.extension or own:
            self._appeared(new, event, example, count, is_whole_view)
        if own:
            self.overwrites.possible(new, event.detail, self.recent, count)
        if new.unknown and old.is_document:
            self._count_pair(old.folder, old.stem, example, count)
        elif new.unknown and not own and old.extension in types()["ordinary"]:
            self._destroyed(old)
        elif not own and not new.extension:
            self._original_gone(old, example, count)  # As shred does, before it deletes.

    def _replaced(self, file: File, path: str, count: Count) -> None:
        if file.is_document and self.recent.is_new("replaced", file.folder, file.name):
            count("documents_replaced", None, path)
            if file.extension not in self.document_types:
                self.document_types.append(file.extension)
                count("document_types_replaced", None, "")
            self._destroyed(file)

    def _destroyed(self, file: File) -> None:
        if not self.suspicion.is_raised:
            recent = self.recent
            recent.is_new("lost", file.folder)
            self.suspicion.destruction(file)
            may_be_beside = self.files_by_extension or self.most_folders > 1
            if may_be_beside and (recent.has("unknown", file.folder) or recent.has("noted", file.folder)):
                self.suspicion.weigh_destruction(file)

    def _original_gone(self, file: File, example: str, count: Count) -> None:
        """A document pairs with a file of an unknown type that has its stem beside it, or its whole name anywhere."""
        if file.is_document:
            recent, stem = self.recent, file.stem
            recent.is_new("original", file.folder, stem)
            if self.files_by_extension and (recent.has("copy", file.folder, stem) or self._has_copy(file)):
                self._count_pair(file.folder, stem, example, count)

    def _has_copy(self, document: File) -> bool:
        name = document.stem, document.extension
        return bool(self.first_copies) and (key_of(*name) in self.first_copies or self.recent.has("copy of", *name))

    def _copy_appeared(self, file: File, example: str, count: Count) -> None:
        recent, stem = self.recent, file.stem
        if recent.has("gone", file.folder, file.name):
            return  # It was there before, and is only brought up to date.
        recent.is_new("copy", file.folder, stem)
        if recent.has("original", file.folder, stem):
            self._count_pair(file.folder, stem, example, count)
        elif file.is_copy and len(self.first_copies) < FIRST_COPIES:
            self.first_copies.append(key_of(stem, file.inner))
        elif file.is_copy:
            recent.is_new("copy of", stem, file.inner)

    def _count_pair(self, folder: str, stem: str, example: str, count: Count) -> None:
        if self.recent.is_new("paired", folder, stem):
            self.pairs += 1
            count("documents_made_unknown", self.pairs, example)
            self.suspicion.pair(self.pairs)

    def _appeared(self, file: File, event: Event, example: str, count: Count, is_whole_view: bool) -> None:
        suspicion, recent = self.suspicion, self.recent
        if file.unknown:
            if not suspicion.is_raised:
                suspicion.unknown_file(file, example, count, is_whole_view)
                self._weigh_if_beside_a_loss(file)
            self._unknown_appeared(file, example, count)
            return
        if file.inner and file.extension in types()["wrappers"]:
            count("known_extension_added", None, example)
        name = note_name(file.name, file.extension) if is_note_type(file) else None
        # A ransom note may have another number or id in each folder.
        demand = f"{name.demand}.{file.extension}" if name and name.demand else ""
        tallied = demand if demand and recent.is_new("demand", file.folder, demand) else file.name[:80]
        folders = tally(self.folders_by_name, tally_key(tallied))
        if folders > self.most_folders:
            self.most_folders = folders
            count("repeated_name_folders", folders, "")
        if name and file.name not in types()["per_folder_names"]:
            if name.is_about_recovery and suspicion.appeared < FEW_NEW_FILES and event.detail != OVERWRITTEN:
                count("ransom_named_files", None, example)
            if folders > 1:
                self._note_appeared(file, folders, base_name(example), count)
                if is_whole_view and not suspicion.is_raised:
                    suspicion.note(file, name, folders, event.time, base_name(example), count)
                    self._weigh_if_beside_a_loss(file)
                return
        if folders == 1:
            count("ordinary_files_created", None, "")
        if not suspicion.is_raised:
            suspicion.own_file(file, count)
        if file.place.folder != self.last_busy_folder:
            self.last_busy_folder = file.place.folder
            if recent.is_new("busy", file.folder) and recent.has("noted", file.folder):
                self.lone_notes -= 1
                count("lone_note_folders", self.lone_notes, "")

    def _weigh_if_beside_a_loss(self, file: File) -> None:
        if self.suspicion.destroyed and self.recent.has("lost", file.folder):
            self.suspicion.weigh_destruction(file)

    def _note_appeared(self, file: File, folders: int, example: str, count: Count) -> None:
        name = note_name(file.name, file.extension)
        count("note_folders", folders, example)
        count("note_wording", name.wording, "")
        if name.asks_ransom:
            count("ransom_note_folders", folders, example)
        is_busy = file.place.folder == self.last_busy_folder or self.recent.has("busy", file.folder)
        if not is_busy and self.recent.is_new("noted", file.folder):
            self.lone_notes += 1
            count("lone_note_folders", self.lone_notes, "")

    def _unknown_appeared(self, file: File, example: str, count: Count) -> None:
        files = tally(self.files_by_extension, tally_key(file.extension))
        if files == 1:
            count("unknown_extensions", None, "")
        count("one_unknown_extension", files, "." + file.extension)
        if self.recent.is_new("unknown", file.folder):
            count("unknown_extension_folders", None, "")
        if file.is_copy:
            count("extension_added", None, example)
        if file.inner and file.inner not in self.inner_types:
            self.inner_types.append(file.inner)
            count("extension_added_types", None, "")
        self._copy_appeared(file, example, count)


def _empties_bin(event: Event, file: File) -> bool:
    """Where deletions are not logged, all that shows is that Windows sets up each drive's bin anew."""
    is_emptying = event.kind == "file_delete" or file.name == "desktop.ini"
    return is_emptying and not is_a("file_manager", program_name(event.image))


def is_from_security_log(event: Event) -> bool:
    """On Windows, only the Security log names a process by its PID alone."""
    return not event.uid and event.pid is not None and "\\" in event.target and not event.target.startswith("/")
