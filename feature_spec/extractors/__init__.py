"""One module for each kind of evidence. `feature_spec.extractor` is their contract. To add one:

1. Subclass `Extractor`, name its `kinds` and `signs`, and `show` them in `observe`. If only the telemetry names the
   signs, subclass `ImportedSigns`. tests/feature_spec/test_signs.py has a small one of each kind.
2. Keep its state in `state_of`, bound it, and pass any text that it keeps through `keep_text`.
3. Add it to `EXTRACTORS`, give a spec a section for it, and name it in that spec's `evidence_from`.
4. Add an entry to `SHOWING` in tests/feature_spec/test_extractors.py, which then holds it to the contract.

Its signs count at once, by grade and tactic. Any other feature counts once the model is trained again.
"""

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
