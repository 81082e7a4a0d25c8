"""Telemetry as UTF-8, piece by piece. Bytes that are not text become U+FFFD, and are counted."""

import codecs
import json


def encoding_of(head: bytes) -> tuple[str, int]:
    """The name of the encoding that also works from the middle of the input, and the byte-order mark's length."""
    encoding: str = json.detect_encoding(head)
    mark_length = len("".encode(encoding))
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if head.startswith(b"\xff") else "-be"
    return encoding.removesuffix("-sig"), mark_length


def as_utf8(raw: bytes, encoding: str) -> tuple[bytes, int]:
    """The text as UTF-8, and the count of bytes at the end that are only part of a character."""
    if encoding == "utf-8":
        return raw, 0
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    return decoder.decode(raw).encode(), len(decoder.getstate()[0])


def count_bad_bytes(raw: bytes, length: int, encoding: str) -> int:
    """The places in the first `length` bytes where U+FFFD stands in for what is not text."""
    if encoding == "utf-8" and raw.isascii():
        return 0
    part = memoryview(raw)[:length]
    try:
        str(part, encoding)
    except UnicodeDecodeError:
        return len(str(part, encoding, "replace")) - len(str(part, encoding, "ignore"))
    return 0
