"""Windows event log files, one chunk at a time, so that a damaged chunk costs only itself."""

import io
import struct
from typing import Any, ClassVar

import orjson

from feature_spec.formats.windows import records as windows_records
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.reader import Ending, Reader, Unread

_HEADER_BYTES = 4096
_CHUNK_BYTES = 65536
_CHUNK_COUNT = struct.Struct("<42xH")
_FREE_SPACE_OFFSET = struct.Struct("<48xI")


class EvtxState(ResumeState):
    """The file's header, which each chunk is parsed under."""

    name: ClassVar[str] = "evtx"
    header: bytes = b""


class EvtxFile(Reader):
    """Chunks are padded with zeros, and a log that was in use ends in whole chunks of them."""

    signature = b"ElfFile\0"
    unwritten = b""
    is_export = True

    def read(self, unread: Unread, out: Batch) -> None:
        """Take the header, and then whole chunks."""
        data, state = unread.data, self.states.of(EvtxState)
        if not state.header:
            if len(data) < _HEADER_BYTES:
                return
            state.header, unread.position = data[:_HEADER_BYTES], _HEADER_BYTES
            self._ending = Ending.CUT_OFF if _CHUNK_COUNT.unpack_from(data)[0] else Ending.DOUBTFUL
        (chunks_in_use,) = _CHUNK_COUNT.unpack_from(state.header)
        while unread.position + _CHUNK_BYTES <= len(data):
            chunk = data[unread.position : unread.position + _CHUNK_BYTES]
            number = (unread.offset + unread.position) // _CHUNK_BYTES
            unread.position += _CHUNK_BYTES
            is_empty = chunk == bytes(_CHUNK_BYTES)
            if chunk.startswith(b"ElfChnk\0"):
                _read_chunk(state.header + chunk, number, self.states, out)
            elif number < chunks_in_use or not is_empty:
                out.reject("damaged_chunk", f"chunk {number} is damaged")
            if not is_empty and _is_half_written(chunk):
                self._ending = Ending.UNFILLED
            elif not is_empty:
                self._ending = Ending.CUT_OFF if number + 1 < chunks_in_use else Ending.BETWEEN_RECORDS
            elif self._ending is not Ending.UNFILLED:
                # The header of a log that was in use counts too few chunks, so only waiting can tell.
                self._ending = Ending.UNFILLED if number < chunks_in_use else Ending.DOUBTFUL


def _is_half_written(chunk: bytes) -> bool:
    """A chunk says where its records end, and a record ends in its size, which is never zero."""
    (end,) = _FREE_SPACE_OFFSET.unpack_from(chunk)
    return len(chunk.rstrip(b"\0")) < min(max(end - 3, _FREE_SPACE_OFFSET.size), _CHUNK_BYTES) and end <= _CHUNK_BYTES


def _read_chunk(image: bytes, number: int, states: ResumeStates, out: Batch) -> None:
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
            known, parsed = len(out.events), _parse(record["data"])
            windows_records.read(parsed, states, out)
            # A filtered export numbers its records anew, so this counts only for one with no number inside.
            out.place(known, record_id=record["event_record_id"] % (1 << 63))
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
