"""DARPA CDM in an Avro container, read block by block."""

import io
import json
from functools import lru_cache
from typing import Any

from feature_spec.formats import cdm
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.limits import MAX_DOCUMENT_BYTES

_SYNC_BYTES = 16
_MAX_BLOCK_BYTES = MAX_DOCUMENT_BYTES // 8
_MAX_BLOCK_RECORDS = 1_000_000
_HEADER_SCHEMA = {
    "type": "record",
    "name": "Header",
    "fields": [
        {"name": "magic", "type": {"type": "fixed", "name": "Magic", "size": 4}},
        {"name": "meta", "type": {"type": "map", "values": "bytes"}},
        {"name": "sync", "type": {"type": "fixed", "name": "Sync", "size": _SYNC_BYTES}},
    ],
}


def recognises(head: bytes) -> bool:
    return head.startswith(b"Obj\x01")


def is_export(head: bytes) -> bool:
    return False


def read(data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
    position = 0
    if not state.binary_header:
        position = _header_length(data)
        if not position:
            return 0
        state.binary_header = data[:position]
    # Every block ends with the header's marker, so reading picks up again after a damaged one.
    marker = state.binary_header[-_SYNC_BYTES:]
    while (end := data.find(marker, position)) >= 0:
        try:
            for record in _records(state.binary_header, data[position:end]):
                try:
                    cdm.read(record, state, out)
                except BadRecord as error:
                    out.reject(error.reason, str(error))
        except BadRecord as error:
            out.reject(error.reason, str(error))
        position = end + _SYNC_BYTES
    if len(data) - position > _MAX_BLOCK_BYTES:
        out.reject("too_large", f"an Avro block is larger than the limit of {_MAX_BLOCK_BYTES >> 20} MiB")
        return len(data)
    return position


def _header_length(data: bytes) -> int:
    """Zero until the whole header is there."""
    from fastavro import schemaless_reader

    stream = io.BytesIO(data)
    try:
        schemaless_reader(stream, _HEADER_SCHEMA)
    except Exception:  # fastavro raises many types on damaged input
        return 0
    return stream.tell()


@lru_cache(maxsize=4)
def _schema_and_codec(header: bytes) -> tuple[Any, bytes]:
    from fastavro import parse_schema, schemaless_reader

    parsed: Any = schemaless_reader(io.BytesIO(header), _HEADER_SCHEMA)
    return parse_schema(json.loads(parsed["meta"]["avro.schema"])), parsed["meta"].get("avro.codec", b"null")


def _records(header: bytes, block: bytes) -> list[Any]:
    import zlib

    from fastavro import schemaless_reader

    try:
        schema, codec = _schema_and_codec(header)
        stream = io.BytesIO(block)
        count: Any = schemaless_reader(stream, "long")
        payload: Any = schemaless_reader(stream, "bytes")
        if codec == b"deflate":
            payload = zlib.decompressobj(-zlib.MAX_WBITS).decompress(payload, _MAX_BLOCK_BYTES)
        elif codec != b"null":
            raise ValueError(f"the {codec.decode()} codec is not supported; use null or deflate")
        if count > min(len(payload), _MAX_BLOCK_RECORDS):
            raise ValueError("its record count is impossible")
        body = io.BytesIO(payload)
        options: dict[str, Any] = {"return_record_name": True, "handle_unicode_errors": "replace"}
        return [schemaless_reader(body, schema, **options) for _ in range(count)]
    except Exception as error:  # fastavro raises many types on damaged input
        raise BadRecord("damaged_chunk", f"an Avro block cannot be read: {error}") from error
