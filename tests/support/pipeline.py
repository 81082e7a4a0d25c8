"""Bytes or events through the pipeline, in this process."""

import io
import json
from functools import cache

from msgspec.structs import replace

from agent.engine import Engine
from agent.models.files import shipped_models
from agent.state import open_state
from agent.store import counters, outbox, processes
from agent.store.filters import Filter
from agent.store.settings import AGENT, AgentSettings
from agent.triage.cases import queue
from agent.triage.cases.findings import current_findings
from agent.triage.incidents.summary import summaries
from agent.triage.labels import answers
from agent.triage.labels.targets import find_target
from feature_spec.decoding.files import read_file
from feature_spec.reading.batch import Batch

models = cache(shipped_models)


def merged(batches, with_places=False):
    """Without their places, the events of two shapes of one log are equal."""
    whole = Batch()
    for batch in batches:
        whole.events += batch.events if with_places else [replace(one, line=0, record_id=0) for one in batch.events]
        whole.reports += batch.reports
        whole.skipped += batch.skipped
        whole.rejected += batch.rejected
        whole.explanations += batch.explanations
        whole.bad_bytes += batch.bad_bytes
    return whole


def decode(data, with_places=False, **options):
    return merged((batch for _, batch in read_file(io.BytesIO(data), **options)), with_places)


def without_origins(findings):
    """Findings apart from the file and the line that each was read from."""
    findings = json.loads(json.dumps(findings))
    for finding in findings:
        for part, name in (("metadata", "log_source"), ("metadata", "original_event_uid"), ("unmapped", "origin")):
            finding[part].pop(name, None)
    return findings


def processes_with(database, words):
    return processes.numbered(database, processes.matching(database, words))


class Bench:
    """An engine and its state."""

    def __init__(self, folder=None, running=None, notify=None, rules=None, **agent):
        self.database = open_state(folder, create=True)
        AGENT.save(self.database, AgentSettings(broker_url="mqtt://localhost", notify=notify or {}, **agent))
        self.engine = Engine(self.database, running or models(), publish=True, rules=rules)

    def feed(self, *inputs):
        keep = self.engine.pipeline.table.kept_fields
        for given in inputs:
            self.engine.take_up_labels()
            with self.database.transaction():
                self.engine.take(
                    "test",
                    decode(given, keep=keep)
                    if isinstance(given, bytes)
                    else Batch(list(getattr(given, "events", given))),
                )
                self.engine.save()
        return self

    @property
    def findings(self):
        return list(current_findings(self.database))

    @property
    def all_findings(self):
        return list(current_findings(self.database, Filter(statuses=())))

    @property
    def incidents(self):
        """The open ones, the worst first."""
        return list(summaries(self.database, Filter()))

    @property
    def detectors(self):
        return sorted({finding["finding_info"]["types"][0] for finding in self.findings})

    @property
    def finding_ids(self):
        return [finding["finding_info"]["uid"] for finding in self.findings]

    @property
    def hosts(self):
        """The host of each open finding."""
        return sorted(finding["device"]["hostname"] for finding in self.findings)

    @property
    def questions(self):
        return queue.ranked_cases(self.database, 1000)

    @property
    def counters(self):
        return counters.totals(self.database)

    def published(self, prefix="vedette/alerts"):
        messages = sorted(outbox.next_messages(self.database, 100_000), key=lambda message: message.id)
        return [json.loads(message.payload) for message in messages if message.topic.startswith(prefix)]

    def answer(self, name, verdict, analyst="ann", note=""):
        return answers.give(self.database, find_target(self.database, name), verdict, analyst, note)

    def close(self, name, verdict, analyst="ann", note=""):
        return answers.close(self.database, [find_target(self.database, name)], verdict, analyst, note)

    def delivered(self):
        """The notices that the target `chat` is owed, which it then no longer is."""
        messages = outbox.notices_for(self.database, "chat", float("inf"), 1000)
        outbox.remove(self.database, [message.id for message in messages])
        return [json.loads(message.payload) for message in messages]

    def covered(self, name, verdict="benign"):
        return answers.would_cover(self.database, find_target(self.database, name), verdict)
