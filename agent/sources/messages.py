"""Turns MQTT messages into batches, once each."""

import hashlib
import time
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from urllib.parse import unquote

from agent.config import Shard
from agent.mqtt.connection import RECEIVE_MAXIMUM, Message
from agent.store import positions
from agent.store.database import Database
from feature_spec.cache import cached
from feature_spec.decoding.message_stream import MessageStream
from feature_spec.reading.batch import Batch
from feature_spec.reading.limits import MAX_HOST_CHARACTERS
from feature_spec.rules.kept_fields import KeptFields

EVENTS_TOPIC = "vedette/events/"
# More than can be unacknowledged, and fewer than the 65,535 ids after which a broker starts again.
_REMEMBERED = RECEIVE_MAXIMUM + 4096
_OPEN_EVENT_SECONDS = 5.0


class Redeliveries:
    """A message that was committed but not acknowledged comes again with the same packet id and content."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._order = deque(positions.message_digests(database)[-_REMEMBERED:])
        self._digests = set(self._order)
        self._unsaved: list[bytes] = []

    def is_repeat(self, message: Message) -> bool:
        """Whether this message has come before. It is remembered from now on."""
        if not message.qos:
            return False
        digest = hashlib.blake2b(
            f"{message.packet_id} {message.topic} ".encode() + message.payload,
            digest_size=positions.MESSAGE_DIGEST_BYTES,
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
        """Call it in the transaction that the messages were read in."""
        if self._unsaved:
            positions.add_message_digests(self._database, self._unsaved, _REMEMBERED)
            self._unsaved.clear()


def shard_of(host: str, shards: int) -> int:
    """Which of so many agents reads a host."""
    return zlib.crc32(host.lower().encode()) % shards


@cached(4096)
def _host_of(topic: str) -> str:
    return unquote(topic.removeprefix(EVENTS_TOPIC).partition("/")[0])[:MAX_HOST_CHARACTERS]


def _with_reporter(batch: Batch, topic: str) -> Batch:
    """A broker vouches only for the topic, so an event that names another host says who sent it."""
    # A topic that names no host must not be a way to speak for every host.
    sender = _host_of(topic) or topic
    own_name = sender.lower()
    for event in batch.all_events():
        event.line = 0  # Nobody could look it up, since the message is gone.
        if event.host.lower() != own_name:
            event.reporter = sender
    return batch


class EventMessages:
    """An event's records may span messages, so a topic that has left something open keeps its stream."""

    def __init__(self, database: Database, shard: Shard | None) -> None:
        self._database, self._shard = database, shard
        stored = positions.topic_states(database)
        self._streams = {topic: MessageStream(_host_of(topic), states) for topic, states in stored.items()}
        self._open_since = {topic: time.monotonic() for topic, one in self._streams.items() if one.has_open_records()}
        self._unsaved: set[str] = set()

    def read(self, message: Message, keep: KeptFields | None = None) -> Iterator[Batch]:
        """The batches in one message."""
        topic, host = message.topic, _host_of(message.topic)
        if self._shard and shard_of(host, self._shard.of) != self._shard.index:
            yield Batch(skipped=Counter(message_for_other_shard=1))
            return
        stream = self._streams.get(topic) or MessageStream(host, {})
        for batch in stream.read(message.payload, keep):
            yield _with_reporter(batch, topic)
        if stream.remembers or topic in self._streams:
            self._remember(topic, stream)

    def _remember(self, topic: str, stream: MessageStream) -> None:
        self._streams[topic] = stream
        self._unsaved.add(topic)
        self._open_since.pop(topic, None)
        if stream.has_open_records():
            self._open_since[topic] = time.monotonic()

    def overdue_topics(self) -> list[str]:
        """The topics that have been silent for too long in the middle of an event."""
        return [topic for topic, since in self._open_since.items() if time.monotonic() - since > _OPEN_EVENT_SECONDS]

    def close_overdue(self) -> Iterator[tuple[str, Batch]]:
        """The events whose last records never came, each batch with its topic."""
        for topic in self.overdue_topics():
            for batch in self._streams[topic].close_open_records():
                yield topic, _with_reporter(batch, topic)
            self._remember(topic, self._streams[topic])

    def save(self) -> None:
        """Call it in the transaction that the messages were read in."""
        for topic in self._unsaved:
            if self._streams[topic].remembers:
                positions.save_topic(self._database, topic, self._streams[topic].stored())
            else:
                positions.forget_topic(self._database, topic)
                del self._streams[topic]
        self._unsaved.clear()
