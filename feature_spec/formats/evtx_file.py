"""Windows event log files, one chunk at a time, so that a damaged chunk costs only itself."""

import io
import struct
from typing import Any

import orjson

from feature_spec.formats import windows, windows_shapes
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import Checkpoint

_HEADER_BYTES = 4096
_CHUNK_BYTES = 65536
_CHUNK_COUNT = struct.Struct("<42xH")


def recognises(head: bytes) -> bool:
    return head.startswith(b"ElfFile\0")


def is_export(head: bytes) -> bool:
    return True


def read(data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
    position = 0
    if not state.binary_header:
        if len(data) < _HEADER_BYTES:
            return 0
        state.binary_header, position = data[:_HEADER_BYTES], _HEADER_BYTES
    (chunks_in_use,) = _CHUNK_COUNT.unpack_from(state.binary_header)
    while position + _CHUNK_BYTES <= len(data):
        chunk = data[position : position + _CHUNK_BYTES]
        number = (state.offset + position) // _CHUNK_BYTES
        position += _CHUNK_BYTES
        if chunk.startswith(b"ElfChnk\0"):
            _read_chunk(state.binary_header + chunk, number, out)
        elif number < chunks_in_use or chunk.strip(b"\0"):
            out.reject("damaged_chunk", f"chunk {number} is damaged")
    return position


def _read_chunk(image: bytes, number: int, out: Batch) -> None:
    from evtx import PyEvtxParser

    records: list[Any] = []
    try:
        records.extend(PyEvtxParser(io.BytesIO(image), number_of_threads=1).records_json())
    except (RuntimeError, OSError, ValueError) as error:
        records.append(error)
    for record in records:
        try:
            if isinstance(record, Exception):
                raise BadRecord("damaged_chunk", str(record).partition("\n")[0])
            windows.read(windows_shapes.unwrap(_parse(record["data"])), out)
        except BadRecord as error:
            out.reject(error.reason, f"chunk {number}: {error}")


def _parse(text: str) -> dict[str, Any]:
    try:
        record = orjson.loads(text)
    except orjson.JSONDecodeError:
        record = None
    if not isinstance(record, dict):
        raise BadRecord("damaged_chunk", "a record is damaged")
    return record
