"""What a process does to files, in bounded memory. The measures are described in specs/ransomware.yaml."""

import re
import zlib
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import msgspec

from feature_spec.bundled import load_bundled
from feature_spec.event import Event, base_name

RECENT_LIMIT = 1024
TALLY_LIMIT = 48

# Every measure that is counted here.
FILE_MEASURES = (
    "files_created",
    "files_overwritten",
    "files_renamed",
    "files_deleted",
    "folders_changed",
    "user_folders_changed",
    "ordinary_files_created",
    "documents_replaced",
    "document_types_replaced",
    "repeated_name_folders",
    "note_folders",
    "lone_note_folders",
    "note_wording",
    "ransom_note_folders",
    "extension_added",
    "extension_added_types",
    "documents_made_unknown",
    "one_unknown_extension",
    "unknown_extension_folders",
    "unknown_extensions",
    "known_extension_added",
)

_USER_PLACE = re.compile(r"(?:^|/)(?:users|home|root|srv|mnt|media|data|shares?|vmfs)/|^//|^[d-z]:/|^<inode")
_PROGRAM_PLACE = re.compile(r"/(?:appdata|node_modules|site-packages|\.[a-z]+)/")
_NOTE_WORDS = re.compile(r"decrypt|encrypt|recover|restore|ransom|unlock|how.?to|instruction|your.?files|back.?files|!")
# Ordinary files are called instructions or how-to, but hardly ever this, in folder after folder.
_RANSOM_WORDS = re.compile(
    r"ransom|(?:decrypt|recover|restore|unlock|back).{0,9}(?:files|data|instruction)|to.?(?:decrypt|unlock)|!!"
)
_README = re.compile(r"read.?me|help|info|important|attention|warning")
# Endings that tools make up for a moment: process ids, counters, dates and tmp names.
_TRANSIENT = re.compile(r"[\d_-]+|.*(?:tmp|temp|~).*|[0-9a-f-]{32,}|.*\s.*")

# Sets a measure (or adds one to it, given None), with an example.
Count = Callable[[str, int | None, str], None]


class _Name(NamedTuple):
    folder: str
    name: str
    extension: str
    # The type that the name shows under its last extension: "pdf" for a.pdf.locked.
    inner: str
    unknown: bool


@cache
def _types() -> dict[str, frozenset[str]]:
    types = {kind: frozenset(text.split()) for kind, text in load_bundled("file_types").items()}
    return types | {"known": types["documents"] | types["notes"] | types["wrappers"] | types["ordinary"]}


@lru_cache(maxsize=1024)
def _parse(path: str) -> _Name:
    folder, _, name = path.lower().replace("\\", "/").rpartition("/")
    name = name.partition(":")[0]
    parts = name.split(".")
    known = _types()["known"]
    extension = parts[-1][:40] if len(parts) > 1 else ""
    # A leading dot marks a hidden file, such as rsync's .report.pdf.Xb3kQz.
    unknown = bool(extension and parts[0]) and extension not in known and not _TRANSIENT.fullmatch(extension)
    inner = next((part for part in reversed(parts[1:-1]) if part in known and len(part) > 1), "")
    return _Name(folder, name, extension, inner, unknown)


def _key(*parts: str) -> int:
    return zlib.crc32("\0".join(parts).encode())


class FileActivity(msgspec.Struct, array_like=True, gc=False):
    """One burst of a process's changes to files. It holds hashes and well-known extensions, and no other text."""

    # Hashes of what was counted lately, oldest first, so that repeats count once.
    recent: dict[int, bool] = {}
    folders_by_name: dict[str, int] = {}
    files_by_extension: dict[str, int] = {}
    document_types: list[str] = []
    inner_types: list[str] = []
    lone_notes: int = 0

    def observe(self, event: Event, count: Count) -> None:
        """Report to `count` each measure that one change to a file moves."""
        path = event.target
        file = _parse(path)
        if self._is_new("folder", file.folder):
            count("folders_changed", None, "")
            if _USER_PLACE.search(file.folder + "/") and not _PROGRAM_PLACE.search(file.folder + "/"):
                count("user_folders_changed", None, "")
        own = _key("made", file.folder, file.name) in self.recent
        if event.kind == "file_create":
            if self._is_new("made", file.folder, file.name):
                count("files_created", None, path)
                self._appeared(file, path, count)
        elif event.kind == "file_rename":
            self._renamed(file, own, event, count)
        elif event.kind == "file_delete":
            if self._is_new("gone", file.folder, file.name):
                count("files_deleted", None, path)
                if not own:
                    self._replaced(file, path, count)
                    self._pair(file, "original", "copy", path, count)
        elif not own and self._is_new("written", file.folder, file.name):
            count("files_overwritten", None, path)
            self._replaced(file, path, count)

    def _is_new(self, *parts: str) -> bool:
        """Whether this has not been counted lately. From now on it has."""
        key = _key(*parts)
        first = self.recent.pop(key, True)
        self.recent[key] = False
        if len(self.recent) > RECENT_LIMIT:
            self.recent = dict.fromkeys(list(self.recent)[RECENT_LIMIT // 4 :], False)
        return first

    def _renamed(self, old: _Name, own: bool, event: Event, count: Count) -> None:
        new = _parse(event.detail)
        if not self._is_new("made", new.folder, new.name):
            return
        example = f"{event.target} to {base_name(event.detail)}"
        count("files_renamed", None, example)
        if not own:
            self._replaced(old, event.target, count)
        if new.extension != old.extension or own:
            self._appeared(new, example, count)
        is_document = old.extension in _types()["documents"]
        if new.unknown and is_document and self._is_new("paired", old.folder, _stem(old)):
            count("documents_made_unknown", None, example)

    def _replaced(self, file: _Name, path: str, count: Count) -> None:
        if file.extension in _types()["documents"] and self._is_new("replaced", file.folder, file.name):
            count("documents_replaced", None, path)
            if file.extension not in self.document_types:
                self.document_types.append(file.extension)
                count("document_types_replaced", None, "")

    def _pair(self, file: _Name, side: str, other_side: str, example: str, count: Count) -> None:
        """A deleted document and a new file of an unknown type with the same stem, in either order."""
        if side == "original" and file.extension not in _types()["documents"]:
            return
        stem = _stem(file)
        self._is_new(side, file.folder, stem)
        if _key(other_side, file.folder, stem) in self.recent and self._is_new("paired", file.folder, stem):
            count("documents_made_unknown", None, example)

    def _appeared(self, file: _Name, example: str, count: Count) -> None:
        if file.unknown:
            self._unknown_appeared(file, example, count)
            return
        if file.inner and file.extension in _types()["wrappers"]:
            count("known_extension_added", None, example)
        folders = _tally(self.folders_by_name, tally_key(file.name[:80]))
        is_note = file.extension in _types()["notes"] or (not file.extension and bool(_NOTE_WORDS.search(file.name)))
        if folders > 1:
            count("repeated_name_folders", folders, "")
        if is_note and folders > 1 and file.name not in _types()["per_folder_names"]:
            count("note_folders", folders, base_name(example))
            count("note_wording", _note_wording(file.name), "")
            if _RANSOM_WORDS.search(file.name):
                count("ransom_note_folders", folders, base_name(example))
            if _key("busy", file.folder) not in self.recent and self._is_new("noted", file.folder):
                self.lone_notes += 1
                count("lone_note_folders", self.lone_notes, "")
            return
        if folders == 1:
            count("ordinary_files_created", None, "")
        if self._is_new("busy", file.folder) and _key("noted", file.folder) in self.recent:
            self.lone_notes -= 1
            count("lone_note_folders", self.lone_notes, "")

    def _unknown_appeared(self, file: _Name, example: str, count: Count) -> None:
        files = _tally(self.files_by_extension, tally_key(file.extension))
        if files == 1:
            count("unknown_extensions", None, "")
        count("one_unknown_extension", files, "." + file.extension)
        if self._is_new("unknown", file.folder):
            count("unknown_extension_folders", None, "")
        if file.inner in _types()["documents"]:
            count("extension_added", None, example)
        if file.inner and file.inner not in self.inner_types:
            self.inner_types.append(file.inner)
            count("extension_added_types", None, "")
        self._pair(file, "copy", "original", example, count)


def tally_key(name: str) -> str:
    """The hash by which a name is tallied, so that no unmasked text is kept."""
    return f"{_key(name):x}"


def _note_wording(name: str) -> int:
    """2 for the name of a ransom note, 1 for that of a read-me, and otherwise 0."""
    if _NOTE_WORDS.search(name):
        return 2
    return 1 if _README.search(name) else 0


def _stem(file: _Name) -> str:
    return file.name.partition(".")[0]


def _tally(counts: dict[str, int], key: str) -> int:
    """Count `key`. When the tally is full, the rarer half is forgotten, oldest first."""
    counts[key] = count = counts.get(key, 0) + 1
    if len(counts) > TALLY_LIMIT:
        for rare in sorted(counts, key=counts.__getitem__)[: TALLY_LIMIT // 2]:
            del counts[rare]
    return count
