"""Documents that are packed under a password and then deleted, and what tells that from a backup job.

A script has one child pack, another delete and a third leave the note, in any order and with long waits between. So
this is counted for a process together with all below it, and apart from its bursts.
"""

import re
from collections.abc import Iterator

import msgspec

from feature_spec.event import Event, program_name
from feature_spec.extractors.file_work.activity import FEW_NEW_FILES
from feature_spec.extractors.file_work.bursts import BURST_GAP_SECONDS, has_made, has_staged
from feature_spec.extractors.file_work.memory import Recent
from feature_spec.extractors.file_work.overwrites import is_peoples
from feature_spec.extractors.file_work.writers import TOOLS, writer_of
from feature_spec.knowledge.file_names import (
    File,
    is_note_type,
    is_office_document,
    names_a_jobs_files,
    names_backups,
    names_copies,
    note_name,
    parse,
    types,
)
from feature_spec.knowledge.programs import is_a
from feature_spec.process import Process
from feature_spec.processes.clock import LastSeen
from feature_spec.processes.host import is_session_root
from feature_spec.processes.observation import Observation, state_of
from feature_spec.processes.timeline import add_to_timeline
from feature_spec.text.kept_text import keep_text

STATE_KEY = "packing"
# The indicators that it builds on.
PASSWORD, ENCRYPTION = "archive_with_password", "encryption_tool"
DOCUMENTS, MOVES, NOTE, BACKUPS = MEASURES = (
    "documents_packed",
    "packing_moves",
    "packing_note",
    "packing_without_backups",
)
# With so many documents and another part, a process answers for them itself, and its ancestors hear no more.
_ENOUGH_DOCUMENTS = 6
# A nightly job drops its one oldest backup.
_LEAST_BACKUPS = 2

# It stands for what a command does not name: all of the present folder, or a list in a file.
_ANYTHING = "*"
_MOST_NAMES = 64
_MOVES = re.compile(r"^\s*mf?\s|\s(?:-sdel|-d[fw]|--move|-[qrjye\d]*m[qrjye]*P?)(?!\S)")
_JOBS_REPORT = re.compile(r"(?<![a-z])(?:back-?up|archive|log|test|report|list|status|summary|manifest)s?(?![a-z])")
# A renamed archiver is known by its verb. A shell that only hands the command on has none.
_VERB = re.compile(r"\s*[am]\s")
_BY_AGE = re.compile(r"\s-[acm](?:time|min)\s|\s[/-]d\s+-\d|\.add(?:days|months|hours)|\bolder", re.IGNORECASE)


class Packing(msgspec.Struct, array_like=True, gc=False):
    """What a process and those below it have done since their last long pause."""

    last_act: LastSeen = msgspec.field(default_factory=LastSeen)
    # What archivers were given: as "locked" if with a password, and as "packed" if an encryption tool must follow.
    # And as "staged", the trees whose documents were copied there to be packed.
    names: Recent = msgspec.field(default_factory=Recent)
    encrypts: bool = False
    # The process's own deletions, since a sensor may log one several times.
    deleted: Recent = msgspec.field(default_factory=Recent)
    documents: int = 0
    # Commands that pack and delete at once. They count only while the sensor shows none of their deletions.
    moves: int = 0
    shows_deletions: bool = False
    note: str = ""
    backups: int = 0
    first_backup: str = ""
    # A job that adds to the backups is only making room when it deletes some.
    adds_backups: bool = False
    # Office documents in a folder named like Archive or Logs. A job that packs those may well leave a read-me or prune
    # its backups, so beside them only a note that speaks to a victim counts, or an act against recovery.
    archived: int = 0
    demand: str = ""

    @property
    def lost_backups(self) -> bool:
        """Whether backups were deleted, and none made."""
        return self.backups >= _LEAST_BACKUPS and not self.adds_backups

    def has_locked(self, names: list[str]) -> bool:
        """Whether one of these was packed under a password."""
        has = self.names.has
        return any(has("locked", name) or (self.encrypts and has("packed", name)) for name in names)


def observe_start(event: Event, observation: Observation) -> None:
    """An archiver's command says what it packs."""
    process = observation.process
    is_locking, encrypts = PASSWORD in process.facts, ENCRYPTION in process.facts
    is_archiver = is_a("unpacker", program_name(process.who.image))
    if not (is_locking or encrypts or is_archiver):
        return
    arguments = process.who.arguments
    names = _names_in(arguments) if is_locking or is_archiver else []
    adds_backups = is_locking and names_backups(arguments)
    line = _line(observation)
    is_moving = is_locking and (is_archiver or _VERB.match(arguments)) and _MOVES.search(arguments)
    moves = is_moving and not names_a_jobs_files(arguments) and not any(map(has_staged, line))
    for packing in _telling(line, event, observation):
        for name in names:
            packing.names.is_new("locked" if is_locking else "packed", name)
        packing.encrypts |= encrypts
        packing.adds_backups |= adds_backups
        packing.moves += bool(moves)


def observe_change(event: Event, file: File, observation: Observation) -> None:
    """A change may be a part of the attack, or speak against one."""
    if event.kind == "file_delete":
        if file.is_document or _is_backup(file) or file.folder.startswith("<inode"):
            _deleted(event, file, observation)
        if PASSWORD in observation.process.facts and not _packing_of(observation.process, event).shows_deletions:
            for packing in _telling(_line(observation), event, observation):
                packing.shows_deletions = True
        return
    if event.kind == "file_rename":
        file = parse(event.detail)
    # A picture or a PDF that is only written to was there before.
    if file.extension in types()["plain_notes"] or (event.kind != "file_write" and is_note_type(file)):
        _text_appeared(event, file, observation)
    elif _is_backup(file) and file.extension and not _packing_of(observation.process, event).adds_backups:
        for packing in _telling(_line(observation), event, observation):
            packing.adds_backups = True


def _is_backup(file: File) -> bool:
    if file.place.is_backups:
        return file.extension not in types()["beside_backups"]
    return file.extension in types()["backups"]


def _text_appeared(event: Event, file: File, observation: Observation) -> None:
    process = observation.process
    if file.place.is_programs or not (name := note_name(file.name, file.extension)).wording:
        return
    if not name.asks_ransom and (not name.is_plain_text or _JOBS_REPORT.search(file.name)):
        return
    is_note, is_demand = not names_a_jobs_files(file.folder), bool(name.demand) and not names_copies(file.folder)
    if writer_of(process.who.image) in TOOLS or not (is_note or is_demand):
        return
    own = _packing_of(process, event)
    if (own.note or not is_note) and (own.demand or not is_demand):
        return
    # A child that copies a tree may copy a read-me with it.
    is_one_of_many = process.facts.get("ordinary_files_created", 0) > FEW_NEW_FILES and not name.is_about_recovery
    for packing in _telling([process] if is_one_of_many else _line(observation), event, observation):
        path = keep_text(event.detail if event.kind == "file_rename" else event.target)
        packing.note = packing.note or (path if is_note else "")
        packing.demand = packing.demand or (path if is_demand else "")


def _deleted(event: Event, file: File, observation: Observation) -> None:
    process = observation.process
    # auditd may give only a folder's number. Then the command is all that says where the file was.
    command = process.who.arguments if file.folder.startswith("<inode") else ""
    is_backup = _is_backup(file) or bool(command and names_backups(command))
    if is_backup and _packing_of(process, event).backups >= _LEAST_BACKUPS:
        return
    line = _line(observation)
    known = [_packing_of(one, event) for one in line if STATE_KEY in one.states]
    if not is_backup and not any(packing.names.keys for packing in known):
        return
    own = _packing_of(process, event)
    if not own.deleted.is_new(file.folder, file.name):
        return
    names = _names_in(command) or [part.rpartition(" ")[2] for part in (*file.folder.split("/"), file.name)]
    is_named = PASSWORD in process.facts or any(packing.has_locked(names) for packing in known)
    if is_backup:
        if not is_named and not any(_BY_AGE.search(one.who.command_line) for one in line[:2]):
            for packing in _telling(line, event, observation):
                packing.backups += 1
                packing.first_backup = packing.first_backup or keep_text(command.strip() or event.target)
    elif is_named or any(packing.has_locked([_ANYTHING, f"*.{file.extension}"]) for packing in known):
        is_staged = any(has_made(one, file) for one in line)
        if is_staged and file.extension in types()["office"]:
            # Whoever made it may have forgotten the rest by the time that the last archive is written.
            for packing in _telling(line, event, observation):
                packing.names.is_new("staged", str(file.place.tree))
        is_staged = is_staged or any(packing.names.has("staged", str(file.place.tree)) for packing in known)
        if not is_staged and _is_a_loss(file, command):
            is_archived = names_a_jobs_files(command or file.folder)
            for packing in _telling(line, event, observation):
                packing.archived += is_archived
                packing.documents += not is_archived


def _is_a_loss(file: File, command: str) -> bool:
    """Ordinary jobs pack and delete logs, dumps, other archives, and copies in a temporary folder."""
    if is_office_document(file):
        is_of_a_job = names_copies(command or file.folder)
    else:
        named_by = command or f"{file.folder}/{file.name}"
        is_of_a_job = file.extension in types()["made_by_jobs"] or names_a_jobs_files(named_by)
    return is_peoples(file) and not is_of_a_job and not file.place.is_temporary


def _names_in(arguments: str) -> list[str]:
    """The last part of each path. A name may have lost its quotes, so only its last word is compared."""
    names = []
    for word in arguments.lower().replace("\\", "/").split()[:_MOST_NAMES]:
        word = word.strip("\"',;").removesuffix("*.*").removesuffix("/*").removesuffix("/.").rstrip("/")
        if word in ("", ".") or word.startswith(("@", "-@")):
            names.append(_ANYTHING)
        elif not word.startswith("-"):
            names.append(word.rpartition("/")[2])
    return names


def _line(observation: Observation) -> list[Process]:
    """The process and its ancestors, nearest first."""
    line = [observation.process]
    for who in observation.process.ancestors:
        if is_session_root(who) or not (ancestor := observation.host.with_id(who.id)):
            break
        line.append(ancestor)
    return line


def _packing_of(process: Process, event: Event) -> Packing:
    packing = state_of(process, STATE_KEY, Packing)
    if packing.last_act.seems_past(event, BURST_GAP_SECONDS):
        packing = process.states[STATE_KEY] = Packing()
        for name in MEASURES:
            process.facts.pop(name, None)
            process.examples.pop(name, None)
    return packing


def _telling(line: list[Process], event: Event, observation: Observation) -> Iterator[Packing]:
    """Yields each one's state to be changed, and then sets its facts."""
    for process in line:
        packing, news = _packing_of(process, event), len(observation.news)
        packing.last_act.note(event, BURST_GAP_SECONDS)
        observation.host.mark_changed(process)
        yield packing
        # The first command's deletions may be still to come.
        moves = packing.moves if packing.moves > 1 and not packing.shows_deletions else 0
        is_archiving = packing.archived > 0 and packing.documents < _ENOUGH_DOCUMENTS
        is_packing = bool(moves or (packing.documents and not is_archiving))
        note = packing.note if is_packing else packing.demand if is_archiving else ""
        observation.count(process, DOCUMENTS, packing.documents + packing.archived, event.target)
        observation.count(process, MOVES, moves)
        observation.count(process, NOTE, int(bool(note)), note)
        observation.count(process, BACKUPS, int(is_packing and packing.lost_backups), packing.first_backup)
        if len(observation.news) > news and event.target and process is not observation.process:
            add_to_timeline(process, event, observation.source, lasting=False)
        has_another_part = note or (is_packing and packing.lost_backups)
        if packing.documents + packing.archived >= _ENOUGH_DOCUMENTS and has_another_part:
            return
