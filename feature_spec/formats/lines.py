"""Splitting a log into lines."""

import io

from feature_spec.formats.batch import BadRecord
from feature_spec.formats.limits import MAX_LINE_BYTES


def too_long() -> BadRecord:
    return BadRecord("too_large", f"a record is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")


def split_lines(data: bytes) -> tuple[list[bytes], bytes]:
    """The finished lines with their newlines, and the unfinished tail."""
    # `readlines` scans with memchr, which is several times faster than `split` on lines this long.
    lines = io.BytesIO(data).readlines()
    return lines, lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
