"""The central Vedette takes in its members' news and status, and sends out signed labels, models and history."""

import logging
import time
from pathlib import Path
from urllib.parse import unquote

import msgspec

from agent.config import Fleet
from agent.detection.case import ReportOutcome, require_sound, require_sound_snapshot
from agent.detection.pipeline import kept_source
from agent.engine import Engine
from agent.fleet.protocol import LABELS, MAX_MODEL_BYTES, MODELS, REVIEW, STATUS, pack_label, pack_release, unpack_news
from agent.fleet.signing import load_signing_key, sign
from agent.fleet.site_history import SummarySender, take_news
from agent.models import versions as model_versions
from agent.models.files import SHIPPED
from agent.store import counters, labels, members, outbox, site_sample
from agent.store.members import MemberStatus
from agent.store.settings import PROMOTIONS, SENT_MODELS, SentModel
from agent.triage.recording.announcer import FleetNews
from feature_spec.errors import InputError
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import parse_time
from feature_spec.sandbox.publishing import fit_to_publish

log = logging.getLogger("vedette")

MAX_NEWS_BYTES = 2_000_000


class Central:
    """The role of the Vedette at which a fleet's analysts answer."""

    topics: tuple[str, ...] = (f"{REVIEW}+", f"{STATUS}+")
    # The topics under which we check that we may read.
    probed: tuple[str, ...] = (REVIEW,)

    def __init__(self, fleet: Fleet) -> None:
        self._key = load_signing_key(Path(fleet.signing_key_file))
        self.history_sender = SummarySender(self._key)

    def receive(self, engine: Engine, topic: str, payload: bytes) -> None:
        """Take in a member's news or status."""
        agent, database = unquote(topic.rpartition("/")[2]), engine.database
        if len(payload) > MAX_NEWS_BYTES:
            raise InputError(f"larger than the limit of {MAX_NEWS_BYTES:,} bytes")
        try:
            if topic.startswith(REVIEW):
                self._take_news(engine, unpack_news(payload, agent), agent)
            elif not payload:
                members.remove(database, agent)
            else:
                status = msgspec.json.decode(payload, type=MemberStatus)
                # MQTT's last will says only that the agent has gone, so the rest of its last status is kept.
                if not status.models and (last := members.everyone(database, only=agent)):
                    status = msgspec.structs.replace(last[0], running=status.running, problems=status.problems)
                members.save(database, agent, status)
        except (ValueError, RecursionError, BadRecord) as error:
            raise InputError(f"not a message of a fleet member: {error}") from error

    def _take_news(self, engine: Engine, news: FleetNews, agent: str) -> None:
        for examined in news.sample:
            require_sound_snapshot(examined.snapshot)
            if not (0 < examined.count < 1e12 and 0 <= examined.passed_over < 1e12):
                raise ValueError("a count in its sample is out of range")
        site_sample.add(engine.database, news.sample, agent)
        if news.history:
            take_news(engine, news.history, agent)
        if news.case:
            require_sound(news.case)
            engine.recorder.record([news.case], agent)
        if report := news.report:
            for case in report.tree:
                require_sound(case)
            overview, source = fit_to_publish(report.overview), kept_source(report.source)
            outcome = ReportOutcome(report.sample, parse_time(report.time), [], report.tree, overview, source)
            engine.recorder.record_report(outcome, agent)

    def announce(self, engine: Engine) -> None:
        """Send what has changed since the last call. Both kinds are retained, so an absent member catches up."""
        database = engine.database
        with database.transaction():
            for label in labels.take_unsent(database):
                topic = LABELS + label.id
                outbox.enqueue(database, topic, sign(self._key, topic, pack_label(label)), "labels", retain=True)
            sent, running = SENT_MODELS.load(database), model_versions.versions_of(engine.pipeline.models)
            promoted = {slot for slot, versions in PROMOTIONS.load(database).items() if versions}
            for slot in sorted(sent.keys() | promoted):
                version, last = running.get(slot), sent.get(slot, SentModel("", 0))
                if version != last.version:
                    # Numbered by the clock, so that the numbers still rise if the central state is ever lost.
                    sent[slot] = SentModel(version, max(last.release + 1, int(time.time())))
                    self._release(engine, slot, version, sent[slot].release)
                    SENT_MODELS.save(database, sent)

    def _release(self, engine: Engine, slot: str, version: str | None, number: int) -> None:
        folder = version and model_versions.folder_of(engine.database, version)
        if folder and not folder.exists():
            folder = SHIPPED / slot
        payload = sign(self._key, MODELS + slot, pack_release(number, folder or None))
        if len(payload) > MAX_MODEL_BYTES:
            log.error("%s is not sent to the fleet: it is over %s bytes", version, f"{MAX_MODEL_BYTES:,}")
            counters.add(engine.database, {"outbox.too_large": 1})
        else:
            outbox.enqueue(engine.database, MODELS + slot, payload, "models", retain=True)
