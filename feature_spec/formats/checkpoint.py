"""All that a decoder must remember to go on after a restart."""

import msgspec


class AuditEvent(msgspec.Struct, omit_defaults=True):
    """An audit event whose records have not all arrived."""

    node: str
    time: float
    call: dict[str, str] = {}
    arguments: str | None = None
    title: str = ""
    directory: str = ""
    paths: dict[int, tuple[str, str, str]] = {}
    address: str | None = None
    open_flags: int | None = None
    closed: bool = False


class ProvenanceObject(msgspec.Struct, array_like=True, gc=False):
    """A CDM subject, file, key or flow that later events name only by its id."""

    kind: str
    name: str = ""
    number: int | None = None
    parent: str = ""


class Checkpoint(msgspec.Struct, omit_defaults=True):
    offset: int = 0
    line: int = 0
    format: str = ""
    encoding: str = ""
    export: bool = False
    # The host of events that name none.
    scope: str = ""
    # True inside a line that is past the limit.
    discarding: bool = False
    json_documents: bool = False
    csv_header: list[str] = []
    csv_separator: str = ""
    binary_header: bytes = b""
    audit_events: dict[str, AuditEvent] = {}
    provenance: dict[str, ProvenanceObject] = {}
