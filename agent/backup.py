"""A whole state in one zip file, and back. Both work while the daemon runs."""

import os
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from agent.models.versions import MODELS_FOLDER, copy_into_state
from agent.outputs.findings_file import LOG_FILES, flush_findings
from agent.state import open_state
from agent.store import private_files, rule_files
from agent.store.database import DATABASE_FILE, DamagedState, Database
from agent.store.heartbeat import daemon_is_alive
from agent.store.settings import AGENT, FILE_SIZES, PROMOTIONS, RESTORED_AT
from agent.triage.labels.merging import keep_answers
from agent.triage.recording.incident_news import keep_sequences
from agent.triage.recording.recorder import recording
from feature_spec.errors import InputError

_MEMBER = re.compile(rf"{DATABASE_FILE}|{MODELS_FOLDER}/\w[\w.-]{{0,79}}/\w[\w.-]{{0,79}}", re.ASCII)


def back_up(database: Database, target: Path) -> None:
    """Write the database as it stands at one instant, and the model versions that it names."""
    if target.exists() and not _is_backup(target):
        raise InputError(f"{target} exists and is not a backup, so it is not overwritten")
    if not target.parent.is_dir():
        raise InputError(f"{target}: there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".vedette-backup-") as scratch:
        database.copy_to(Path(scratch, DATABASE_FILE))
        with closing(Database(Path(scratch))) as copy:
            if damage := copy.damage():
                raise InputError(f"the state database is damaged ({damage}), so no backup was made")
            versions = [version for versions in PROMOTIONS.load(copy).values() for version in versions]
        unfinished = Path(scratch, "backup.zip")
        with (
            os.fdopen(private_files.open_private(unfinished), "wb") as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
        ):
            archive.write(Path(scratch, DATABASE_FILE), DATABASE_FILE)
            for path in (path for version in versions for path in database.path(MODELS_FOLDER, version).glob("*")):
                archive.write(path, path.relative_to(database.path()))
        private_files.move_into_place(unfinished, target)


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return DATABASE_FILE in archive.namelist()
    except zipfile.BadZipFile:
        return False


def restore(source: Path, folder: Path) -> Path | None:
    """Make a backup the state, at one instant. Returns where the state that it replaced is kept, if there was one."""
    if not _is_backup(source):
        raise InputError(f"{source} is not a file that `vedette backup` wrote, or it is cut off")
    private_files.make_state_folder(folder)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".restore-") as scratch:
        _unpack(source, Path(scratch))
        try:
            restored = open_state(Path(scratch))
        except InputError as error:
            raise InputError(str(error).replace(scratch, str(source))) from error
        with closing(restored):
            if damage := restored.damage():
                raise InputError(f"the database in {source} is damaged ({damage})")
            for model in Path(scratch, MODELS_FOLDER).glob("*"):
                copy_into_state(folder, model, model.name)
            current, kept = _keep_current(folder)
            with closing(current):
                _prepare(restored, current)
                restored.copy_to(current)
    return kept


def _unpack(source: Path, scratch: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            members = [member for member in archive.infolist() if _MEMBER.fullmatch(member.filename)]
            # It is held three times at the worst: unpacked, in the write-ahead log, and in the database.
            needed = 3 * sum(member.file_size for member in members)
            if needed > shutil.disk_usage(scratch).free:
                raise InputError(f"restoring {source} needs {needed >> 20:,} MiB, and {scratch.parent} has less free")
            archive.extractall(scratch, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{source} is damaged: {error}") from error


def _keep_current(folder: Path) -> tuple[Database, Path | None]:
    """The database to overwrite, and the file in which what it holds has been kept."""
    if not (folder / DATABASE_FILE).exists():
        return Database(folder), None
    stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    try:
        current = open_state(folder)
    except DamagedState:
        if daemon_is_alive(folder):
            raise InputError(f"the database in {folder} cannot even be opened; stop the daemon, then restore") from None
        kept = folder / f"{DATABASE_FILE}.damaged-{stamp}"
        for ending in ("-wal", "-shm", ""):
            if (part := folder / f"{DATABASE_FILE}{ending}").exists():
                part.rename(f"{kept}{ending}")
        return Database(folder), kept
    if current.damage():
        kept = folder / f"{DATABASE_FILE}.damaged-{stamp}"
        current.copy_to(kept)
    else:
        flush_findings(current)
        kept = next(path for path in _names_for_kept(folder, stamp) if not path.exists())
        back_up(current, kept)
    return current, kept


def _names_for_kept(folder: Path, stamp: str) -> Iterator[Path]:
    yield folder / f"before-restore-{stamp}.zip"
    yield from (folder / f"before-restore-{stamp}-{number}.zip" for number in count(2))


def _prepare(restored: Database, current: Database) -> None:
    """The output files go on from where they are. So do the rule files' good versions, and a fleet's labels."""
    folder = current.path()
    sizes = {name: (folder / name).stat().st_size for name in LOG_FILES if (folder / name).exists()}
    with restored.transaction():
        if not current.damage():
            rule_files.copy(current, restored)
            outdated = keep_sequences(current, restored)
            if AGENT.load(current).is_fleet_central:
                keep_answers(current, restored)
            with recording(restored) as recorder:
                recorder.reconsider_incidents(outdated)
        FILE_SIZES.save(restored, sizes)
        RESTORED_AT.save(restored, time.time())
