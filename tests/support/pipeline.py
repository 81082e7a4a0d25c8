"""Bytes or events through the pipeline, in this process."""

import io
from functools import cache

from agent.detection.model_files import shipped_models
from agent.engine import Engine
from agent.store.database import Database
from agent.store.findings import current_findings
from feature_spec.formats.batch import Batch
from feature_spec.formats.reading import read_file

models = cache(shipped_models)


def merged(batches):
    whole = Batch()
    for batch in batches:
        whole.events += batch.events
        whole.reports += batch.reports
        whole.skipped += batch.skipped
        whole.rejected += batch.rejected
        whole.explanations += batch.explanations
    return whole


def decode(data, **options):
    return merged(batch for _, batch in read_file(io.BytesIO(data), **options))


class Bench:
    """An engine and its state."""

    def __init__(self, folder=None, running=None):
        self.database = Database(folder)
        self.database.set_setting("has_broker", True)
        self.engine = Engine(self.database, running or models(), publish=True)

    def feed(self, *inputs):
        for given in inputs:
            self.engine.take_up_labels()
            with self.database.transaction():
                self.engine.take(
                    "test", decode(given) if isinstance(given, bytes) else Batch(list(getattr(given, "events", given)))
                )
                self.engine.save()
        return self

    @property
    def findings(self):
        return list(current_findings(self.database))

    @property
    def detectors(self):
        return sorted({finding["finding_info"]["types"][0] for finding in self.findings})
