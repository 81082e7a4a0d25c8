"""Rotated logs: which files are parts of one log, and in what order."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import IO, NamedTuple

from feature_spec.decoding.recognition import recognise
from feature_spec.formats import load_reader
from feature_spec.formats.logs import first_events
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.containers import members
from feature_spec.reading.encoding import as_utf8, encoding_of
from feature_spec.reading.reader import HEAD_BYTES

_COMPRESSED = re.compile(rb"\.(?:gz|xz|bz2|zst)$")
_MARK = re.compile(
    rb"(?:(?:^|[-_.])(?P<date>(?:20\d\d-?[01]\d-?[0-3]\d|1\d{9})(?:[-_.T]?\d++)*+)|\.(?P<age>\d{1,9})|\.old|\.bak)"
    rb"(?P<extension>\.[A-Za-z]+)?$"
)
_ENDS_IN_ADDRESS = re.compile(rb"(?<!\d\.)(?<!\d)(?:\d{1,3}\.){3}\d{1,3}$")
_FIRST_LOOK_BYTES = 4096


class PartName(NamedTuple):
    """What a file's path says of its place in a log."""

    # The path without its date, number and compression: that of the live log, if there is one.
    log: bytes
    # The path without its compression.
    plain: bytes
    # It sorts older parts first, as logs are usually kept: the compressed ones, the other marked ones, the live one.
    rank: tuple[bool, bool, int, list[int]]
    # Whether the date or number follows the whole name, which is how rotation marks a file and little else does.
    is_suffixed: bool


def part_name(path: bytes) -> PartName:
    """Knows `a.log.1`, `a.log-20240610.gz`, `a.1.log`, `a-2024-06-10T12.log` and `a.log.old`."""
    plain = _COMPRESSED.sub(b"", path)
    name = plain.rpartition(b"/")[2]
    mark = _MARK.search(name)
    if mark is None or (mark["age"] and _ENDS_IN_ADDRESS.search(name[: mark.end("age")])):
        return PartName(plain, plain, (plain == path, plain == path, 0, []), False)
    log = plain.removesuffix(mark[0]) + (mark["extension"] or b"")
    rank = (False, plain == path, -int(mark["age"] or 0), list(map(int, re.findall(rb"\d+", mark["date"] or b""))))
    return PartName(log, plain, rank, not mark["extension"])


def head_of(file: IO[bytes], size: int) -> bytes:
    """The first bytes of a plain or compressed file. An archive has none."""
    member = next(members(file), None)
    return member.head(size) if member and not member.name else b""


class Beginning(NamedTuple):
    """The host and time of a log's first event."""

    host: str
    time: float


@dataclass
class Part:
    """A file that may be a part of a log."""

    path: bytes
    status: os.stat_result
    # Its first bytes, unpacked.
    head: bytes
    beginning: Beginning | None


def as_part(file: IO[bytes], path: bytes, status: os.stat_result) -> Part | None:
    """None for an export, a report or anything else that plainly is no log."""
    for size in (_FIRST_LOOK_BYTES, HEAD_BYTES):
        head, out = head_of(file, size), Batch()
        encoding, mark_length = encoding_of(head[:4])
        found = first_events(as_utf8(head[mark_length:], encoding)[0], out)
        if found or len(head) < size:
            break
    if out.reports or not (found or _may_be_half_a_line(head) or _reads_as_log(head)):
        return None
    return Part(path, status, head[:_FIRST_LOOK_BYTES], Beginning(*found[0]) if found else None)


def _may_be_half_a_line(head: bytes) -> bool:
    """Or the rest of one and the start of the next. An array or a binary file is neither."""
    return len(head) < HEAD_BYTES and head.count(b"\n") < 2 and not head.startswith(b"[") and b"\0" not in head


def _reads_as_log(head: bytes) -> bool:
    try:
        found = recognise(head, None, ended=True)
    except BadRecord:
        return False
    return found is None or not load_reader(found.reader).is_export


def oldest_first(parts: Sequence[Part]) -> list[Part]:
    """The parts of one log, by their names and the times of their last changes. Where those disagree, by content.

    A copy gets a new time, some programs number upwards, and a host's clock may be set back, so none will do alone.
    """
    by_name = sorted(parts, key=lambda part: part_name(part.path).rank)
    if all(earlier.status.st_mtime_ns < later.status.st_mtime_ns for earlier, later in pairwise(by_name)):
        return by_name
    ordered = sorted(by_name, key=lambda part: (part.path == part_name(part.path).log, part.status.st_mtime_ns))
    timed = [(part.beginning.time, place) for place, part in enumerate(ordered) if part.beginning]
    by_content = (ordered[place] for _, place in sorted(timed))
    return [next(by_content) if part.beginning else part for part in ordered]
