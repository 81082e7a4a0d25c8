"""The rules under one path: a file, a folder or an archive. What has been compiled once is taken from a cache."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from agent import VERSION
from agent.rules.parsed import MAX_ARCHIVE_BYTES, MAX_LIST_FILE_BYTES, MAX_RULES, RULES_FORMAT, Note, Parsed
from feature_spec.errors import InputError
from feature_spec.formats.batch import BadRecord
from feature_spec.formats.containers import is_container, members

_RULE_ENDINGS = (".yml", ".yaml", ".txt", ".list", ".lst", ".ioc", ".csv", ".tsv")
_COMPRESSED_ENDINGS = (".gz", ".xz", ".bz2", ".zst")
_ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".txz", ".tbz2")
_CACHED_PATHS = 32


def default_cache_folder() -> Path:
    """Where commands keep compiled rules. The daemon keeps them in its state folder."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "vedette" / "rules"  # noqa: PTH111


def read_rules(path: Path, cache_folder: Path) -> Parsed:
    """All that a path holds. It is an error if there is no such path."""
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"the rules at {path} cannot be read: {error.strerror}") from error
    cache, whole = _Cache(cache_folder, path), Parsed()
    for file in _files_under(path, whole.notes) if path.is_dir() else [path]:
        if len(whole.rules) > MAX_RULES:
            whole.notes.append(Note("broken", str(path), f"it holds more than the limit of {MAX_RULES:,} rules"))
            break
        try:
            parsed = cache.parsed(file.name, _content(file))
        except (OSError, ValueError) as error:
            parsed = Parsed(notes=[Note("broken", "", getattr(error, "strerror", None) or str(error))])
        shown = os.fsencode(file).decode(errors="replace")
        for rule in parsed.rules:
            rule.file = f"{shown}/{rule.file}" if rule.file else shown
        for note in parsed.notes:
            note.file = f"{shown}/{note.file}" if note.file else shown
        whole.add(parsed)
    cache.save()
    return whole


def _content(file: Path) -> bytes:
    with file.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        # A pipe has no size, so the limit applies to what is read too.
        data = stream.read(size + 1 if size else MAX_ARCHIVE_BYTES + 1) if size <= MAX_ARCHIVE_BYTES else b""
    if max(size, len(data)) > MAX_ARCHIVE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_ARCHIVE_BYTES >> 20} MiB")
    return data


def _files_under(top: Path, notes: list[Note]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        notes.append(Note("broken", str(error.filename), str(error.strerror)))

    seen = set()
    for folder, folders, names in os.walk(top, onerror=note, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names) if real not in seen and _may_hold_rules(name)):
            # A dangling link is named when it fails to open, but a pipe would be waited on.
            if path.is_file() or not path.exists():
                yield path
        seen.add(real)


def _may_hold_rules(name: str) -> bool:
    """In a folder or an archive. Others are licences, scripts, pictures and editors' litter."""
    is_hidden = any(part.startswith(".") and part not in (".", "..") for part in name.split("/"))
    return not is_hidden and _uncompressed(name).lower().endswith(_RULE_ENDINGS + _ARCHIVE_ENDINGS)


def _uncompressed(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(_COMPRESSED_ENDINGS) else name


def _parse(name: str, data: bytes) -> Parsed:
    # pySigma is slow to import, and is needed only for what is not in the cache.
    from agent.rules.documents import parse_file

    whole = Parsed()
    try:
        for inner, content in _contents(data):
            if isinstance(content, str):
                parsed = Parsed(notes=[Note("broken", "", content)])
            else:
                parsed = parse_file(_uncompressed(inner or name), content)
            for found in (*parsed.rules, *parsed.notes):
                found.file = inner  # type: ignore[attr-defined]
            whole.add(parsed)
            if len(whole.rules) > MAX_RULES:
                raise ValueError(f"it holds more than the limit of {MAX_RULES:,} rules")
    except ValueError as error:
        return Parsed(notes=[Note("broken", "", str(error))])
    return whole


def _contents(data: bytes) -> list[tuple[str, bytes | str]]:
    """Each file in an archive, in name order, with its bytes or with why it cannot be read."""
    too_large = f"it is larger than the limit of {MAX_LIST_FILE_BYTES >> 20} MiB"
    if not is_container(data[:512]):
        return [("", too_large if len(data) > MAX_LIST_FILE_BYTES else data)]
    found: list[tuple[str, bytes | str]] = []
    total = 0
    for member in members(io.BytesIO(data)):
        name = os.fsencode(member.name).decode(errors="replace")
        try:
            content = member.read(MAX_LIST_FILE_BYTES + 1)
            # Damage is raised only once the bytes before it have been given.
            member.read(1)
        except BadRecord as error:
            found.append((name, str(error)))
            continue
        total += len(content)
        if total > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it expands past the limit of {MAX_ARCHIVE_BYTES >> 20} MiB")
        if not name or _may_hold_rules(name):
            found.append((name, too_large if len(content) > MAX_LIST_FILE_BYTES else content))
    return sorted(found, key=lambda pair: pair[0])


class _Cache:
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
        key = xxh3_128_hexdigest(os.fsencode(name) + b"\0" + data)
        if key in self._stored:
            with suppress(msgspec.DecodeError):
                self._used[key] = self._stored[key]
                return _decode_parsed(self._stored[key])
        parsed = _parse(os.fsencode(name).decode(errors="replace"), data)
        self._used[key], self._has_news = msgspec.Raw(msgspec.msgpack.encode(parsed)), True
        return parsed

    def save(self) -> None:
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
