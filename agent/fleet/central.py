"""The central Vedette takes in its members' cases and status, and sends out signed labels and models."""

import logging
import time
from pathlib import Path
from urllib.parse import unquote

import msgspec

from agent.config import Fleet
from agent.detection.case import require_sound
from agent.detection.model_files import SHIPPED
from agent.engine import Engine
from agent.fleet.protocol import LABELS, MAX_MODEL_BYTES, MODELS, REVIEW, STATUS, pack_release
from agent.fleet.signing import load_signing_key, sign
from agent.store import models, outbox
from agent.store.labels import select_labels
from agent.store.ledger import FleetNews
from feature_spec.errors import InputError
from feature_spec.formats.batch import BadRecord
from feature_spec.formats.values import parse_time

log = logging.getLogger("vedette")

MAX_NEWS_BYTES = 2_000_000


class MemberStatus(msgspec.Struct):
    running: bool
    version: str = ""
    events: int = 0
    events_per_second: float = 0
    findings: int = 0
    rejected: int = 0
    outbox: int = 0
    models: dict[str, str] = {}
    problems: list[str] = []


class Central:
    topics = (f"{REVIEW}+", f"{STATUS}+")

    def __init__(self, fleet: Fleet) -> None:
        self._key = load_signing_key(Path(fleet.signing_key_file))

    def receive(self, engine: Engine, topic: str, payload: bytes) -> None:
        agent, database = unquote(topic.rpartition("/")[2]), engine.database
        if len(payload) > MAX_NEWS_BYTES:
            raise InputError(f"larger than the limit of {MAX_NEWS_BYTES:,} bytes")
        try:
            if topic.startswith(REVIEW):
                self._take_news(engine, msgspec.json.decode(payload, type=FleetNews), agent)
            elif not payload:
                database.execute("DELETE FROM agents WHERE name = ?", (agent,))
            else:
                status = msgspec.json.decode(payload, type=MemberStatus)
                if not status.models and (last := database.value("SELECT status FROM agents WHERE name = ?", agent)):
                    status = msgspec.structs.replace(
                        msgspec.json.decode(last, type=MemberStatus), running=status.running
                    )
                database.put("agents", name=agent, time=time.time(), status=msgspec.json.encode(status))
        except (ValueError, RecursionError, BadRecord) as error:
            raise InputError(f"not a message of a fleet member: {error}") from error

    def _take_news(self, engine: Engine, news: FleetNews, agent: str) -> None:
        cases = [news.case] if news.case else []
        for case in cases + (news.report.tree if news.report else []):
            require_sound(case)
        engine.ledger.record(cases, agent)
        if news.report:
            news.report.cases, news.report.time = [], parse_time(news.report.time)
            engine.ledger.record_report(news.report, agent)

    def announce(self, engine: Engine) -> None:
        """Send what has changed since the last call. Both kinds are retained, so an absent member catches up."""
        database = engine.database
        with database.transaction():
            for label in select_labels(database, "NOT announced"):
                topic = LABELS + label.id
                outbox.enqueue(
                    database, topic, sign(self._key, topic, msgspec.json.encode(label)), "labels", retain=True
                )
            database.execute("UPDATE labels SET announced = 1 WHERE NOT announced")
            announced = database.setting("announced_models", {})
            running = {slot: model.manifest.version for slot, model in engine.pipeline.models.items()}
            for slot in sorted(
                announced.keys() | {slot for slot, stack in models.promotions(database).items() if stack}
            ):
                version, last = running.get(slot), announced.get(slot, {"version": "", "release": 0})
                if version != last["version"]:
                    # By the clock, so that releases still rise if the central state is ever lost.
                    announced[slot] = {"version": version, "release": max(last["release"] + 1, int(time.time()))}
                    self._release(engine, slot, version, announced[slot]["release"])
                    database.set_setting("announced_models", announced)

    def _release(self, engine: Engine, slot: str, version: str | None, number: int) -> None:
        folder = version and models.folder_of(engine.database, version)
        if folder and not folder.exists():
            folder = SHIPPED / slot
        payload = sign(self._key, MODELS + slot, pack_release(number, folder or None))
        if len(payload) > MAX_MODEL_BYTES:
            log.error("%s is not sent to the fleet: it is over %s bytes", version, f"{MAX_MODEL_BYTES:,}")
            engine.database.count({"outbox.too_large": 1})
        else:
            outbox.enqueue(engine.database, MODELS + slot, payload, "models", retain=True)
