"""DARPA CDM in an Avro container, read block by block."""

import io
import json
import zlib
from collections.abc import Iterator
from typing import Any, ClassVar

from feature_spec.cache import cached
from feature_spec.formats.cdm import records as cdm
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeState
from feature_spec.reading.limits import MAX_DOCUMENT_BYTES
from feature_spec.reading.reader import Reader, Unread

_SYNC_BYTES = 16
_MAX_BLOCK_BYTES = MAX_DOCUMENT_BYTES // 8
_MAX_BLOCK_RECORDS = 1_000_000
_RECORDS_HELD = 10_000
_HEADER_SCHEMA = {
    "type": "record",
    "name": "Header",
    "fields": [
        {"name": "magic", "type": {"type": "fixed", "name": "Magic", "size": 4}},
        {"name": "meta", "type": {"type": "map", "values": "bytes"}},
        {"name": "sync", "type": {"type": "fixed", "name": "Sync", "size": _SYNC_BYTES}},
    ],
}


class AvroState(ResumeState):
    """The container's header: its schema, its codec, and the marker that ends each block."""

    name: ClassVar[str] = "avro"
    header: bytes = b""
    records: int = 0


class AvroFile(Reader):
    """Every block ends with the header's marker, so reading picks up again after a damaged one."""

    signature = b"Obj\x01"
    unwritten = bytes(4096)

    def read(self, unread: Unread, out: Batch) -> None:
        """Take the header, and then whole blocks."""
        data, state, objects = unread.data, self.states.of(AvroState), self.states.of(cdm.KnownObjects)
        if not state.header:
            unread.position = _header_length(data)
            if not unread.position and len(data) > _MAX_BLOCK_BYTES:
                raise BadRecord("damaged_file", "the Avro header cannot be read")
            if not unread.position:
                return
            state.header = data[: unread.position]
        self.stopped_early = False
        while (end := data.find(state.header[-_SYNC_BYTES:], unread.position)) >= 0:
            if len(out.events) >= _RECORDS_HELD and not unread.ended:
                self.stopped_early = True
                return
            try:
                for record in _records(state.header, data[unread.position : end]):
                    known, state.records = len(out.events), state.records + 1
                    try:
                        cdm.read(record, objects, out)
                        out.place(known, record_id=state.records)
                    except BadRecord as error:
                        out.reject(error.reason, str(error))
            except BadRecord as error:
                out.reject(error.reason, str(error))
            unread.position = end + _SYNC_BYTES
        if len(data) - unread.position > _MAX_BLOCK_BYTES:
            out.reject("too_large", f"an Avro block is larger than the limit of {_MAX_BLOCK_BYTES >> 20} MiB")
            unread.position = len(data)


def _header_length(data: bytes) -> int:
    """Zero until the whole header is there."""
    from fastavro import schemaless_reader

    stream = io.BytesIO(data)
    try:
        schemaless_reader(stream, _HEADER_SCHEMA)
    except Exception:  # fastavro raises many types on damaged input
        return 0
    # A header that runs into zeros parses too, where a copy has made room for the rest.
    return 0 if data.endswith(bytes(4), 0, stream.tell()) else stream.tell()


@cached(4)
def _schema_and_codec(header: bytes) -> tuple[Any, bytes]:
    from fastavro import parse_schema, schemaless_reader

    parsed: Any = schemaless_reader(io.BytesIO(header), _HEADER_SCHEMA)
    return parse_schema(json.loads(parsed["meta"]["avro.schema"])), parsed["meta"].get("avro.codec", b"null")


def _records(header: bytes, block: bytes) -> Iterator[Any]:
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
        # A damaged block gives nothing, unless it is too large to be held whole.
        for start in range(0, count, _RECORDS_HELD):
            yield from [schemaless_reader(body, schema, **options) for _ in range(min(_RECORDS_HELD, count - start))]
    except Exception as error:  # fastavro raises many types on damaged input
        raise BadRecord("damaged_chunk", f"an Avro block cannot be read: {error}") from error
