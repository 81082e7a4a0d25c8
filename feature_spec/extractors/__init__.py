"""One module for each kind of evidence. `feature_spec.extractor` is their contract."""

from feature_spec.extractor import Extractor
from feature_spec.extractors.file_work.extractor import FileWork
from feature_spec.extractors.history import HistoryFacts
from feature_spec.extractors.indicators import Indicators
from feature_spec.extractors.provenance_views import ProvenanceViews
from feature_spec.extractors.report_columns import ReportColumns
from feature_spec.extractors.rules.extractor import Rules
from feature_spec.extractors.signatures import Signatures
from feature_spec.extractors.words.extractor import Words

# By the name of their section in a spec, in the order in which they see an event.
EXTRACTORS: dict[str, type[Extractor]] = {
    "history": HistoryFacts,
    "indicators": Indicators,
    "file_work": FileWork,
    "provenance_views": ProvenanceViews,
    "report_columns": ReportColumns,
    "rules": Rules,
    "signatures": Signatures,
    "words": Words,
}
