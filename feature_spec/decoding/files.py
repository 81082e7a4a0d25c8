"""Reads finished inputs: a file, an archive or a message."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from feature_spec.decoding.decoder import Decoder
from feature_spec.decoding.rotation import Part, as_part, oldest_first, part_name
from feature_spec.errors import InputError
from feature_spec.reading.batch import BadRecord, Batch, rejection
from feature_spec.reading.checkpoint import Checkpoint
from feature_spec.reading.containers import members
from feature_spec.rules.kept_fields import KeptFields

# Small enough for a piece and its lines to stay in the processor's cache.
PIECE_BYTES = 1 << 19
LITE_REPORT = "lite.json"


def read_stream(read: Callable[[int], bytes], decoder: Decoder) -> Iterator[Batch]:
    """The batches of one stream, each as soon as its bytes have been read."""
    try:
        while not decoder.refused and (piece := read(PIECE_BYTES)):
            yield from decoder.feed(piece)
    except BadRecord as error:
        yield rejection(error.reason, str(error))
        if error.reason == "too_large":
            return
    yield from decoder.end()


def read_file(
    file: IO[bytes], forced_format: str | None = None, scope: str = "", keep: KeptFields | None = None
) -> Iterator[tuple[str, Batch]]:
    """Each batch, with the name of the archive member that it came from."""
    for member in members(file):
        decoder = Decoder(Checkpoint(scope=scope), forced_format, keep=keep)
        decoder.written = member.written
        for batch in read_stream(member.read, decoder):
            yield member.name, batch


def read_path(path: Path, keep: KeptFields | None = None) -> Iterator[Batch]:
    """The batches of one file."""
    try:
        with path.open("rb") as file:
            for _, batch in read_file(file, keep=keep):
                yield batch
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def files_under(paths: Iterable[Path]) -> list[Path]:
    """The given paths, with each folder replaced by the regular files in it, in name order.

    The parts of a rotated log come oldest first. What cannot be listed or looked at stays in the list, so that the
    attempt to read it names it.
    """
    files = [found for path in paths for found in (sorted(_walk(path)) if os.path.isdir(path) else [path])]  # noqa: PTH112
    places_by_log = defaultdict(list)
    for place, path in enumerate(files):
        places_by_log[part_name(os.fsencode(path)).log].append(place)
    for places in (places for places in places_by_log.values() if len(places) > 1):
        parts = {place: part for place in places if (part := _as_part(files[place]))}
        for place, part in zip(parts, oldest_first(list(parts.values())), strict=True):
            files[place] = Path(os.fsdecode(part.path))
    return files


def has_whole_report_beside(path: Path) -> bool:
    """Whether a file is CAPE's summary of a run whose whole report is there too. To read both would add nothing."""
    return path.name == LITE_REPORT and os.path.isfile(path.with_name("report.json"))  # noqa: PTH113


def _as_part(path: Path) -> Part | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return as_part(file, os.fsencode(path), path.stat())
    return None


def _walk(top: Path) -> Iterator[Path]:
    unlisted: list[OSError] = []
    for folder, _, names in os.walk(top, onerror=unlisted.append):
        for path in (Path(folder, name) for name in names):
            try:
                if path.is_file() and not has_whole_report_beside(path):
                    yield path
            except OSError:
                yield path
    yield from (Path(error.filename) for error in unlisted)
