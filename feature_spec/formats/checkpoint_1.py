"""Reads the checkpoints of state format 1, in which one record held the fields of every format."""

from typing import Any

import msgspec

from feature_spec.formats.cdm.avro_file import AvroState
from feature_spec.formats.cdm.records import KnownObjects, ProvenanceObject
from feature_spec.formats.envelopes.csv_export import CsvState
from feature_spec.formats.envelopes.text_log import LogState
from feature_spec.formats.linux.auditd import OpenAuditEvents
from feature_spec.formats.linux.auditd_calls import AuditEvent
from feature_spec.formats.windows.evtx_file import EvtxState
from feature_spec.reading.checkpoint import Checkpoint, ResumeStates
from feature_spec.reading.reader import HEAD_BYTES

_READERS = {"json": "text_log", "auditd": "text_log", "xml": "text_log", "csv": "csv", "evtx": "evtx", "avro": "avro"}


def upgrade_checkpoint(stored: bytes) -> Checkpoint | None:
    """The same place in the input, or None if its format was never recognised, so that nothing of it was read."""
    old = msgspec.msgpack.decode(stored)
    name = old.get("format", "")
    if name == "refused" and not old.get("encoding"):
        return None
    reader = "json_documents" if old.get("json_documents") else _READERS.get(name, "")
    states = _spanning_states(old)
    if reader == "text_log":
        states.of(LogState).kind = name
    elif reader == "csv":
        states.of(CsvState).header = old.get("csv_header", [])
        states.of(CsvState).separator = old.get("csv_separator", "")
    elif reader == "evtx":
        states.of(EvtxState).header = old.get("binary_header", b"")
    elif reader == "avro":
        states.of(AvroState).header = old.get("binary_header", b"")
    return Checkpoint(
        offset=old.get("offset", 0),
        line=old.get("line", 0),
        reader=reader,
        encoding="" if reader in ("evtx", "avro") else old.get("encoding", ""),
        scope=old.get("scope", ""),
        refused=name == "refused",
        discarding=old.get("discarding", False),
        # A log that was taken for an export is judged anew by what follows. Any other stays in arrival order.
        trend_bytes=0 if old.get("export") else HEAD_BYTES,
        states=states.stored(),
    )


def was_export(stored: bytes) -> bool:
    """Whether the input was read whole, as a finished export."""
    return bool(msgspec.msgpack.decode(stored).get("export"))


def upgrade_stream_states(stored: bytes) -> dict[str, bytes]:
    """What a topic's messages had left for its next one."""
    return _spanning_states(msgspec.msgpack.decode(stored)).stored()


def _spanning_states(old: dict[str, Any]) -> ResumeStates:
    states = ResumeStates({})
    states.of(OpenAuditEvents).events = msgspec.convert(old.get("audit_events", {}), dict[str, AuditEvent])
    states.of(KnownObjects).objects = msgspec.convert(old.get("provenance", {}), dict[str, ProvenanceObject])
    return states
