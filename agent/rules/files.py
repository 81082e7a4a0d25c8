"""The rules under one path: a file, a folder or an archive. What has been compiled once is taken from a cache."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from agent import VERSION
from agent.rules.faults import marks_its_end, why_empty, why_no_rules
from agent.rules.parsed import (
    EMPTY_ON_PURPOSE,
    MAX_ARCHIVE_BYTES,
    MAX_LIST_FILE_BYTES,
    MAX_RULES,
    RULES_FORMAT,
    Note,
    Parsed,
)
from feature_spec.errors import InputError
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.containers import is_container, members

_RULE_ENDINGS = (
    *(".yml", ".yaml", ".txt", ".list", ".lst", ".ioc", ".csv", ".tsv"),
    *(".json", ".stix", ".stix2", ".netset", ".ipset", ".hosts", "/hosts"),
)
_COMPRESSED_ENDINGS = (".gz", ".xz", ".bz2", ".zst")
_ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".txz", ".tbz2")
_CACHED_PATHS = 32
_TOO_MANY_RULES = f"it holds more than the limit of {MAX_RULES:,} rules"


def default_cache_folder() -> Path:
    """Where commands keep compiled rules. The daemon keeps them in its state folder."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "vedette" / "rules"  # noqa: PTH111


Stamp = tuple[int, int, int] | None


class RuleFile(NamedTuple):
    """One file, or a folder that could not be listed. Its rules and notes name only their member of an archive."""

    path: Path
    # From before it was read.
    stamp: Stamp
    data: bytes
    parsed: Parsed


def require_path(path: Path) -> None:
    """Raise InputError unless the path exists."""
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"the rules at {path} cannot be read: {error.strerror}") from error


def read_files(path: Path, cache: "Cache") -> Iterator[RuleFile]:
    """Each file under a path, compiled."""
    count = 0
    unlisted: list[OSError] = []
    for file in _files_under(path, unlisted) if os.path.isdir(path) else [path]:  # noqa: PTH112
        if count > MAX_RULES:
            yield RuleFile(path, stamp_of(path), b"", Parsed.failed(_TOO_MANY_RULES))
            break
        stamp, data = stamp_of(file), b""
        try:
            data = _content(file)
            parsed = cache.parsed(file.name, data)
        except (OSError, ValueError) as error:
            parsed = Parsed.failed(getattr(error, "strerror", None) or str(error))
        count += len(parsed.rules)
        yield RuleFile(file, stamp, data, parsed)
    for failure in unlisted:
        folder = Path(failure.filename)
        yield RuleFile(folder, stamp_of(folder), b"", Parsed.failed(str(failure.strerror)))


def placed(file: Path, parsed: Parsed) -> Parsed:
    """A file's rules and notes, which now name it."""
    name = shown(file)
    for rule in parsed.rules:
        rule.file = f"{name}/{rule.file}" if rule.file else name
    for note in parsed.notes:
        note.file = f"{name}/{note.file}" if note.file else name
    return parsed


def shown(name: Path | str) -> str:
    """A file's name as text, whatever its bytes."""
    return os.fsencode(name).decode(errors="replace")


def stamp_of(file: Path) -> Stamp:
    """It changes when the file or its permissions do."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _content(file: Path) -> bytes:
    with file.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        # A pipe has no size, so the limit applies to what is read too.
        data = stream.read(size + 1 if size else MAX_ARCHIVE_BYTES + 1) if size <= MAX_ARCHIVE_BYTES else b""
    if max(size, len(data)) > MAX_ARCHIVE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_ARCHIVE_BYTES >> 20} MiB")
    return data


def _files_under(top: Path, unlisted: list[OSError]) -> Iterator[Path]:
    seen = set()
    for folder, folders, names in os.walk(top, onerror=unlisted.append, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if real not in seen and _may_hold_rules(name)):
            # A dangling link is named when it fails to open, but a pipe would be waited on.
            if os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113
                yield path
        seen.add(real)


def _may_hold_rules(name: str) -> bool:
    """In a folder or an archive. Others are licences, scripts, pictures and editors' litter."""
    is_hidden = any(part.startswith(".") and part not in (".", "..") for part in name.split("/"))
    return not is_hidden and f"/{_uncompressed(name).lower()}".endswith(_RULE_ENDINGS + _ARCHIVE_ENDINGS)


def _uncompressed(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(_COMPRESSED_ENDINGS) else name


def _parse(name: str, data: bytes) -> Parsed:
    # pySigma is slow to import, and is needed only for what is not in the cache.
    from agent.rules.documents import parse_file

    if reason := why_empty(data) or _why_no_archive(name, data):
        return Parsed.failed(reason)
    whole = Parsed()
    try:
        for inner, content in _contents(data):
            if isinstance(content, str):
                parsed = Parsed.failed(content)
            elif reason := why_no_rules(content):
                parsed = Parsed.failed(reason)
            else:
                parsed = parse_file(_uncompressed(inner or name), content)
                if parsed.is_empty_without_a_word and marks_its_end(content):
                    parsed.notes = [Note("unused", "", EMPTY_ON_PURPOSE)]
            for found in (*parsed.rules, *parsed.notes):
                found.file = inner  # type: ignore[attr-defined]
            whole.add(parsed)
            if parsed.failure and not inner:
                whole.failure = parsed.failure
            if len(whole.rules) > MAX_RULES:
                raise ValueError(_TOO_MANY_RULES)
    except ValueError as error:
        return Parsed.failed(str(error))
    return whole


def _why_no_archive(name: str, data: bytes) -> str:
    if is_container(data[:512]) or not _uncompressed(name).lower().endswith(_ARCHIVE_ENDINGS):
        return ""
    return why_no_rules(data) or "it is not an archive, or only the start of one"


def _contents(data: bytes) -> list[tuple[str, bytes | str]]:
    """Each file in an archive, in the order of a folder's, with its bytes or with why it cannot be read."""
    too_large = f"it is larger than the limit of {MAX_LIST_FILE_BYTES >> 20} MiB"
    if not is_container(data[:512]):
        return [("", too_large if len(data) > MAX_LIST_FILE_BYTES else data)]
    found: list[tuple[str, bytes | str]] = []
    total = 0
    for member in members(io.BytesIO(data)):
        name = shown(member.name)
        try:
            content = member.read(MAX_LIST_FILE_BYTES + 1)
            # Damage is raised only once the bytes before it have been given.
            member.read(1)
        except BadRecord as error:
            # Past a limit of the whole archive, no further member is read.
            found.append(("" if error.reason == "too_large" else name, str(error)))
            continue
        total += len(content)
        if total > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it expands past the limit of {MAX_ARCHIVE_BYTES >> 20} MiB")
        if not name or _may_hold_rules(name):
            found.append((name, too_large if len(content) > MAX_LIST_FILE_BYTES else content))
    return sorted(found, key=lambda pair: reading_order(pair[0]))


def reading_order(name: Path | str) -> tuple[tuple[str, ...], str]:
    """A folder's own files come first, by name, and then its folders. Of two rules with one id, the later is used."""
    return Path(name).parent.parts, Path(name).name


class Cache:
    """What each file under one path compiled to, by a digest of its name and content. It only ever saves time."""

    def __init__(self, folder: Path, path: Path) -> None:
        self._file = folder / f"{xxh3_64_hexdigest(os.fsencode(path.resolve()))}.msgpack"
        self._stored: dict[str, msgspec.Raw] = {}
        self._used: dict[str, msgspec.Raw] = {}
        self._has_news = False
        with suppress(OSError, msgspec.DecodeError):
            checksum, body = (content := self._file.read_bytes())[:16], content[16:]
            if checksum == _checksum(body):
                self._stored = msgspec.msgpack.decode(body, type=dict[str, msgspec.Raw])

    def parsed(self, name: str, data: bytes) -> Parsed:
        """A file's rules and notes."""
        key = xxh3_128_hexdigest(os.fsencode(name) + b"\0" + data)
        if key in self._stored:
            with suppress(msgspec.DecodeError):
                self._used[key] = self._stored[key]
                return _decode_parsed(self._stored[key])
        parsed = _parse(shown(name), data)
        self._used[key], self._has_news = msgspec.Raw(msgspec.msgpack.encode(parsed)), True
        return parsed

    def save(self) -> None:
        """Keep what `parsed` was asked for, and nothing else."""
        if not self._has_news:
            return
        folder, body = self._file.parent, msgspec.msgpack.encode(self._used)
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder, suffix=".msgpack", delete=False) as file:
                file.write(_checksum(body) + body)
            Path(file.name).replace(self._file)
            for old in sorted(folder.glob("*.msgpack"), key=os.path.getmtime)[:-_CACHED_PATHS]:
                old.unlink()


def _checksum(body: bytes) -> bytes:
    """It fails too for what another release compiled."""
    return xxh3_64_hexdigest(f"{VERSION} {RULES_FORMAT} ".encode() + body).encode()


_decode_parsed = msgspec.msgpack.Decoder(Parsed).decode
