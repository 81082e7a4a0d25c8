"""What a file's path says: its type, the place that it is in, and whether it is named like a note."""

import re
import zlib
from functools import cache

import msgspec

from feature_spec.cache import cached
from feature_spec.knowledge.bundled import load_bundled

_USER_PLACE = re.compile(r"(?:^|/)(?:users|home|root|srv|mnt|media|data|shares?|vmfs)/|^//|^[d-z]:/|^<inode")
_HOME = re.compile(r"(?:/device/[^/]+|[a-z]:)?/(?:users|home|root)/")
_PROGRAM_PLACE = re.compile(r"/(?:appdata|node_modules|site-packages|\.[a-z]+)/")
_SYSTEM_PLACE = re.compile(
    r"c:/(?:windows|program ?(?:files|data)[^/]*)/|/(?:usr|etc|proc|sys|dev|run|var/(?:log|cache))/"
)
_SOFTWARE_PLACE = re.compile(
    r"/(?:node_modules|(?:site|dist)-packages|appdata/local/(?:programs|temp)|\.(?:cargo|nuget|m2))/"
)
_BIN = re.compile(r"/(?:\$recycle\.bin|recycler|\.local/share/trash)/")
TEMPORARY = re.compile(r"(?:/(?:var/)?tmp|.*/appdata/local/temp|.:/windows/temp)/")
_BACKUPS = r"back-?ups?|bkp|snapshots?|filehistory|veeam|sicherung(?:en)?"
_NAMES_BACKUPS = re.compile(rf"(?:{_BACKUPS})(?![a-z])")
_NAMES_COPIES = re.compile(rf"(?:{_BACKUPS}|(?<![a-z])(?:dumps?|sql|bak|staging))(?![a-z])")
_NAMES_A_JOBS_FILES = re.compile(rf"{_NAMES_COPIES.pattern}|(?<![a-z])(?:logs?|logfiles|archives?)(?![a-z])")
# A tree is the first folder below those that hold everything: a drive, a home, a share, Documents and the like.
_TREE = re.compile(
    r"<inode|(?:/device/[^/]+|//[^/]+/[^/]+|[a-z]:)?"
    r"(?:/(?:users|home|mnt|media|vmfs/volumes)/[^/]+|/(?:root|srv))?"
    r"(?:/(?:documents|desktop|downloads|pictures|music|videos|data|files|shares?|shared)(?![^/]))*"
    r"/?[^/]*"
)

_NOTE_WORDS = re.compile(r"decrypt|encrypt|recover|restore|ransom|unlock|how.?to|instruction|your.?files|back.?files|!")
# Ordinary files are called instructions or how-to, but hardly ever this, in folder after folder.
_RANSOM_WORDS = re.compile(
    r"ransom|(?:decrypt|recover|restore|unlock).{0,9}(?:files|data|instruction)|back.?(?:your.?)?files"
    r"|to.?(?:decrypt|unlock)|(?:files|data|network).{0,12}(?:encrypted|locked|stolen)|!!"
)
# Of those, what speaks to a victim. A job may write restore_instructions.txt or files_locked.txt, but not this.
_DEMAND = re.compile(
    r"ransom.?note|how.?to.?(?:decrypt|(?:recover|unlock|back).?files)|decrypt.?instruction"
    r"|(?:decrypt|recover|restore|unlock|back).?(?:my|your).?(?:files|data)"
    r"|(?:files|data|network).?(?:is|are|was|were|ha(?:s|ve).?been).?(?:encrypted|stolen)"
)
_README = re.compile(
    r"(?:read|open).?(?:me|this)|help|info|important|attention|warning|^note\.|leeme|leia.?me|lisez.?moi|lies.?mich|прочт"
    r"|my.?files"
)
# People put a language or a topic after `readme`. Ransomware puts its name, an id or a mark before it.
_TAGGED_README = re.compile(r"(?:[a-z].*|[_!#@])read.?me")
_ABOUT_RECOVERY = re.compile(r"decrypt|recover|restore|unlock|your.?files")
# Endings that tools make up for a moment: process ids, counters, dates and tmp names.
_TRANSIENT = re.compile(r"[\d_-]+|.*(?:tmp|temp|~).*|[0-9a-f-]{32,}|.*\s.*")
_KEY_OR_ID = re.compile(r"[0-9a-f]{32,}")


class Place(msgspec.Struct, frozen=True, gc=False):
    """Where a folder is. It and its tree are known by their hashes."""

    folder: int
    tree: int
    is_home: bool
    # Whether it is in a home or a share.
    is_users: bool
    # Whether programs or the system keep their own files there.
    is_programs: bool
    is_backups: bool
    # Whether it is in a recycle bin.
    is_bin: bool
    is_temporary: bool


class File(msgspec.Struct, frozen=True, gc=False):
    """A path in lower case, taken apart."""

    folder: str
    name: str
    extension: str
    # The type that the name shows under its last extension: "pdf" for a.pdf.locked.
    inner: str
    unknown: bool
    is_document: bool
    # Whether it is named as a document with an unknown extension added.
    is_copy: bool
    place: Place

    @property
    def stem(self) -> str:
        """The name without any extension."""
        return self.name.partition(".")[0]


class NoteName(msgspec.Struct, frozen=True, gc=False):
    """How much a name is like a ransom note's."""

    # 2 for the name of a ransom note, 1 for that of a read-me, and otherwise 0.
    wording: int
    asks_ransom: bool
    # Whether it opens with a double click anywhere, as a note must. Markdown does not.
    is_plain_text: bool
    # Whether it is such text, under a name that no project would repeat.
    is_telling: bool
    # Whether one such file is a sign, beside documents that were overwritten.
    is_about_recovery: bool
    # The words with which such text speaks to a victim, if it does.
    demand: str


@cache
def types() -> dict[str, frozenset[str]]:
    """The lists of specs/file_types.yaml, and three that are derived: `known`, `routine` and `office`."""
    lists = {kind: frozenset(text.split()) for kind, text in load_bundled("file_types").items()}
    telling = lists["documents"] | lists["notes"] | lists["wrappers"]
    office = lists["documents"] - lists["also_in_sources"]
    return lists | {"known": telling | lists["ordinary"], "routine": lists["ordinary"] - telling, "office": office}


def parse(path: str) -> File:
    """A Windows or POSIX path."""
    folder, _, name = path.lower().replace("\\", "/").rpartition("/")
    name = name.partition(":")[0]
    parts = name.split(".")
    lists = types()
    known, documents = lists["known"], lists["documents"]
    extension = parts[-1][:40] if len(parts) > 1 else ""
    # A leading dot marks a hidden file, such as rsync's .report.pdf.Xb3kQz.
    unknown = bool(extension and parts[0]) and extension not in known and not _TRANSIENT.fullmatch(extension)
    inner = ""
    for part in parts[1:-1]:
        if part in known and len(part) > 1:
            inner = part
    is_copy = unknown and inner in documents
    return File(folder, name, extension, inner, unknown, extension in documents, is_copy, _place_of(folder))


def renamed_to(old: File, path: str) -> File:
    """Tools give their own new files a random ending for a moment. On a file that was there before, it is no such."""
    new = parse(path)
    if new.name.startswith(f"{old.name}.") and _KEY_OR_ID.fullmatch(new.extension):
        return msgspec.structs.replace(new, unknown=True, is_copy=old.is_document)
    return new


@cached(1024)
def _place_of(folder: str) -> Place:
    tree = _TREE.match(folder)
    inside = folder + "/"
    is_programs = bool(_PROGRAM_PLACE.search(inside))
    is_users = not is_programs and bool(_USER_PLACE.search(inside))
    return Place(
        folder=key_of(folder),
        tree=key_of(tree[0] if tree else ""),
        is_home=bool(_HOME.match(inside)),
        is_users=is_users,
        is_programs=is_programs or bool(_SYSTEM_PLACE.match(inside)),
        is_backups=bool(_NAMES_BACKUPS.search(folder)),
        is_bin=bool(_BIN.search(inside)),
        is_temporary=bool(TEMPORARY.match(inside)),
    )


def is_in_software(file: File) -> bool:
    """Whether it is where installers and package managers put what they unpack."""
    return bool(_SYSTEM_PLACE.match(file.folder + "/") or _SOFTWARE_PLACE.search(file.folder + "/"))


def names_backups(text: str) -> bool:
    """Whether a path or a command speaks of backups."""
    return bool(_NAMES_BACKUPS.search(text.lower()))


def names_a_jobs_files(text: str) -> bool:
    """Whether a path or a command speaks of what ordinary jobs pack, or of where they keep it."""
    return bool(_NAMES_A_JOBS_FILES.search(text.lower()))


def names_copies(text: str) -> bool:
    """Whether it speaks of those of a job's files that are only copies. An archive may hold the originals."""
    return bool(_NAMES_COPIES.search(text.lower()))


def is_office_document(file: File) -> bool:
    """Whether it is of a type that people make, and neither source trees nor jobs are full of."""
    return file.is_document and file.extension in types()["office"] and file.extension not in types()["made_by_jobs"]


def is_note_type(file: File) -> bool:
    """Whether a note could be written as this file."""
    return file.extension in types()["notes"] or (not file.extension and bool(_NOTE_WORDS.search(file.name)))


@cached(256)
def note_name(name: str, extension: str) -> NoteName:
    """What the name of a file of a note's type says."""
    name = name[:255]
    wording = 2 if _NOTE_WORDS.search(name) else 1 if _README.search(name) else 0
    asks_ransom, is_plain_text = bool(_RANSOM_WORDS.search(name)), not extension or extension in types()["plain_notes"]
    is_telling = is_plain_text and (asks_ransom or bool(wording and _TAGGED_README.search(name)))
    is_about_recovery = is_telling or (is_plain_text and bool(_ABOUT_RECOVERY.search(name)))
    demand = _DEMAND.search(name) if asks_ransom and is_plain_text else None
    return NoteName(wording, asks_ransom, is_plain_text, is_telling, is_about_recovery, demand[0] if demand else "")


def key_of(*parts: str) -> int:
    """The hash by which something is remembered, so that no unmasked text is kept."""
    return zlib.crc32("\0".join(parts).encode())


def tally_key(name: str) -> str:
    """The hash by which a name is tallied."""
    return f"{zlib.crc32(name.encode()):x}"
