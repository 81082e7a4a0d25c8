"""Turns MQTT messages into batches, once each."""

import hashlib
import io
import time
import zlib
from collections import deque
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec

from agent.config import Shard
from agent.mqtt.connection import RECEIVE_MAXIMUM, Message
from agent.store import positions
from agent.store.database import Database
from feature_spec.formats.batch import Batch
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.containers import is_container
from feature_spec.formats.decoder import Decoder
from feature_spec.formats.limits import MAX_HOST_CHARACTERS
from feature_spec.formats.reading import read_file

EVENTS_TOPIC = "vedette/events/"
# More than can be unacknowledged, and fewer than the 65,535 ids after which a broker starts again.
_REMEMBERED = RECEIVE_MAXIMUM + 4096
_OPEN_EVENT_SECONDS = 5.0


class Redeliveries:
    """A message that was committed but not acknowledged comes again with the same packet id and content."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._order = deque(positions.message_digests(database))
        self._digests = set(self._order)
        self._unsaved: list[bytes] = []

    def is_repeat(self, message: Message) -> bool:
        if not message.qos:
            return False
        digest = hashlib.blake2b(
            f"{message.packet_id} {message.topic} ".encode() + message.payload, digest_size=12
        ).digest()
        if digest in self._digests:
            return True
        self._digests.add(digest)
        self._order.append(digest)
        self._unsaved.append(digest)
        if len(self._order) > _REMEMBERED:
            self._digests.discard(self._order.popleft())
        return False

    def forget(self) -> None:
        """A new session numbers its packets from the start."""
        for held in (self._order, self._digests, self._unsaved):
            held.clear()
        positions.forget_message_digests(self._database)

    def save(self) -> None:
        if self._unsaved:
            positions.add_message_digests(self._database, self._unsaved, _REMEMBERED)
            self._unsaved.clear()


def shard_of(host: str, shards: int) -> int:
    return zlib.crc32(host.lower().encode()) % shards


def _host_of(topic: str) -> str:
    return unquote(topic.removeprefix(EVENTS_TOPIC).partition("/")[0])[:MAX_HOST_CHARACTERS]


def _with_reporter(batch: Batch, topic: str) -> Batch:
    """A broker vouches only for the topic, so an event that names another host says who sent it."""
    # A topic that names no host must not be a way to speak for every host.
    sender = _host_of(topic) or topic
    own_name = sender.lower()
    for event in batch.all_events():
        if event.host.lower() != own_name:
            event.reporter = sender
    return batch


class EventMessages:
    """Audit events and provenance objects span messages, so each topic that sends them keeps a memory."""

    def __init__(self, database: Database, shard: Shard | None) -> None:
        self._database, self._shard = database, shard
        self._memories = positions.topic_checkpoints(database)
        self._open_since = {topic: time.monotonic() for topic, memory in self._memories.items() if memory.audit_events}
        self._unsaved: set[str] = set()

    def read(self, message: Message) -> Iterator[Batch]:
        """The batches in one message."""
        return (_with_reporter(batch, message.topic) for batch in self._decode(message))

    def _decode(self, message: Message) -> Iterator[Batch]:
        topic, host = message.topic, _host_of(message.topic)
        if self._shard and shard_of(host, self._shard.of) != self._shard.index:
            batch = Batch()
            batch.skipped["message_for_other_shard"] += 1
            yield batch
        elif is_container(message.payload[:512]):
            yield from (batch for _, batch in read_file(io.BytesIO(message.payload), scope=host))
        else:
            state = Checkpoint(scope=host)
            if memory := self._memories.get(topic):
                state.audit_events, state.provenance = memory.audit_events, memory.provenance
            yield Decoder(state).end(message.payload, more_may_follow=True)
            if memory or state.audit_events or state.provenance:
                self._remember(topic, state)

    def _remember(self, topic: str, state: Checkpoint) -> None:
        self._memories[topic] = Checkpoint(
            scope=state.scope, audit_events=state.audit_events, provenance=state.provenance
        )
        self._unsaved.add(topic)
        self._open_since.pop(topic, None)
        if state.audit_events:
            self._open_since[topic] = time.monotonic()

    def overdue_topics(self) -> list[str]:
        return [topic for topic, since in self._open_since.items() if time.monotonic() - since > _OPEN_EVENT_SECONDS]

    def close_overdue(self) -> Iterator[tuple[str, Batch]]:
        """Audit events whose last records never came."""
        for topic in self.overdue_topics():
            state = msgspec.structs.replace(self._memories[topic], format="auditd", encoding="utf-8")
            yield topic, _with_reporter(Decoder(state).end(), topic)
            self._remember(topic, state)

    def save(self) -> None:
        for topic in self._unsaved:
            memory = self._memories[topic]
            if memory.audit_events or memory.provenance:
                positions.save_topic(self._database, topic, memory)
            else:
                positions.forget_topic(self._database, topic)
                del self._memories[topic]
        self._unsaved.clear()
