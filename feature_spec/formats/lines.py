"""Splitting a log into lines."""

from feature_spec.formats.batch import BadRecord
from feature_spec.formats.limits import MAX_LINE_BYTES


def too_long() -> BadRecord:
    return BadRecord("too_large", f"a record is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")


def split_lines(data: bytes) -> tuple[list[bytes], bytes]:
    """The finished lines, and the unfinished tail."""
    # `find` scans with memchr, which is several times faster than `split` on lines this long.
    lines = []
    find = data.find
    start = 0
    while (end := find(b"\n", start)) >= 0:
        lines.append(data[start:end])
        start = end + 1
    return lines, data[start:]
