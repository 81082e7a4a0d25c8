"""Chooses the reader for an input by its first bytes."""

from typing import NamedTuple

from feature_spec.formats import FALLBACK_READER, FORMATS, READERS, load_reader
from feature_spec.formats.refusals import UNKNOWN_FORMAT, what_it_seems
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.encoding import as_utf8, encoding_of
from feature_spec.reading.reader import HEAD_BYTES, Reader


class Recognised(NamedTuple):
    """A reader's name, the encoding of text (nothing for a binary format), and the byte-order mark's length."""

    reader: str
    encoding: str = ""
    mark_length: int = 0


def recognise(raw: bytes, forced_format: str | None, ended: bool) -> Recognised | None:
    """None until enough has arrived to tell. Raises BadRecord for what no reader can read."""
    allowed = FORMATS[forced_format] if forced_format else READERS
    for name in allowed:
        signature = load_reader(name).signature
        if not signature:
            break  # The binary formats come first.
        if forced_format or raw.startswith(signature):
            return Recognised(name)
    encoding, mark_length = encoding_of(raw[:4])
    head, _ = as_utf8(raw[mark_length:], encoding)
    if len(raw) < HEAD_BYTES and not head.strip():
        return None
    is_enough = ended or len(raw) >= HEAD_BYTES
    for name in allowed:
        found = load_reader(name).recognises(head, ended)
        if found is None or (found and not is_enough and load_reader(name).is_export):
            return None
        if found:
            break
    else:
        if not is_enough:
            return None
        # Text has no zeros, except in the long runs that a crash leaves.
        if not forced_format and b"\0" in head[:HEAD_BYTES].replace(bytes(64), b"")[:512].rstrip(b"\0"):
            raise BadRecord("unknown_format", what_it_seems(raw) or UNKNOWN_FORMAT)
        name = allowed[-1] if forced_format else FALLBACK_READER
    if not load_reader(name).is_export and b"\n" not in head and b"\r" in head.strip():
        raise BadRecord("unknown_format", "lines end in a carriage return alone; save it with LF or CRLF")
    return Recognised(name, encoding, mark_length)


def unwritten_zeros(head: bytes) -> bytes:
    """The run of zeros that, in an input which begins so, can only be room that is not filled yet."""
    binary = (reader for reader in map(load_reader, READERS) if reader.signature and head.startswith(reader.signature))
    return next(binary, Reader).unwritten
