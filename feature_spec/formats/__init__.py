"""Bytes to events. `decoder.Decoder` is the way in; this table lists what it can read."""

from importlib import import_module
from typing import Protocol, cast

from feature_spec.formats.batch import Batch
from feature_spec.formats.checkpoint import Checkpoint

# Tried in order. Each module is imported only when its turn comes.
FORMATS = {
    "json": "json_text",
    "evtx": "evtx_file",
    "avro": "avro_file",
    "auditd": "auditd",
    "xml": "windows_xml",
    "csv": "csv_export",
}


class Format(Protocol):
    """What a module in FORMATS provides."""

    def recognises(self, head: bytes) -> bool: ...

    def is_export(self, head: bytes) -> bool:
        """Whether this is a finished export, read whole and put in time order, rather than a log that may grow."""

    def read(self, data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
        """Put the complete records of `data` in `out`, and return how many bytes they took."""


def load_format(name: str) -> Format:
    return cast(Format, import_module(f"{__name__}.{FORMATS[name]}"))
