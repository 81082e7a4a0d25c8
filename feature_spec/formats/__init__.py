"""Every format that Vedette reads. The rest of the code knows them only by these tables, and by `logs.py`."""

from functools import cache
from importlib import import_module

from feature_spec.reading.reader import Reader

# The module and class of each reader, tried in order. A module is imported only when its turn comes.
_READERS = {
    "evtx": "windows.evtx_file.EvtxFile",
    "avro": "cdm.avro_file.AvroFile",
    "json_documents": "envelopes.json_documents.JsonDocuments",
    "xml_document": "envelopes.text_log.XmlDocument",
    "splunk_text": "windows.splunk_text.SplunkText",
    "csv": "envelopes.csv_export.CsvExport",
    "text_log": "envelopes.text_log.TextLog",
}
READERS = tuple(_READERS)
# It decides record by record, so it is given any text that no reader recognises by its first bytes.
FALLBACK_READER = "text_log"

# The readers that each name of `--format` allows. The last needs no recognising.
FORMATS = {
    "json": ("json_documents", "text_log"),
    "evtx": ("evtx",),
    "avro": ("avro",),
    "auditd": ("text_log",),
    "xml": ("xml_document", "text_log"),
    "csv": ("csv",),
}


@cache
def load_reader(name: str) -> type[Reader]:
    """The class of one of `READERS`."""
    module, _, attribute = _READERS[name].rpartition(".")
    reader: type[Reader] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return reader
