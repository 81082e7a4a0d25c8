"""The daemon's lasting link to the broker. It runs in a thread of its own, so detection never waits for the network."""

import asyncio
import logging
import random
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from agent.mqtt.connection import BrokerError, Connection, Message, connect
from agent.mqtt.probes import Probe

log = logging.getLogger("vedette")

# Past this much unprocessed payload we stop reading the socket, which pushes back on the broker.
MAX_INBOX_BYTES = 64 << 20
MAX_RETRY_SECONDS = 15.0
CONNECTION_LOST = "connection lost"
_MESSAGE_OVERHEAD = 400


@dataclass
class Plan:
    """What to do on each connection."""

    session: str
    event_topics: list[str]
    fleet_topics: list[str]
    # What an earlier config subscribed the session to.
    stale_topics: list[str]
    status_topic: str
    offline_status: bytes
    probes: list[Probe]


class Link:
    """Connects again and again, and passes messages both ways through queues."""

    def __init__(self, options: dict[str, Any], plan: Plan, wake: Callable[[], None]) -> None:
        self._options, self.plan, self._wake = options, plan, wake
        # None marks the start of a new session.
        self.inbox: deque[Message | None] = deque()
        self.inbox_bytes = 0
        # Outbox ids, each with the reason that it was not delivered, or an empty string.
        self.replies: deque[tuple[int, str]] = deque()
        self.problem = "connecting"
        self.connections = 0
        self._room = threading.Condition()
        self._connection: Connection | None = None
        self._unanswered: set[int] = set()
        self._closing = False
        self._loop = asyncio.new_event_loop()
        self._stop = self._loop.create_future()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._run(),), daemon=True)
        self._thread.start()

    @property
    def connected(self) -> bool:
        """Whether we are talking to the broker now."""
        return self._connection is not None

    def problems(self) -> list[str]:
        """What keeps messages from us, if anything does."""
        return [self.problem] if self.problem else [probe.problem for probe in self.plan.probes if probe.problem]

    async def _run(self) -> None:
        plan, delay = self.plan, 0.1
        while not self._closing:
            try:
                will = (plan.status_topic, plan.offline_status)
                async with connect(
                    self._options, self._receive, plan.session, partial(self.inbox.append, None), will
                ) as connection:
                    await connection.unsubscribe(plan.stale_topics)
                    await connection.subscribe(plan.event_topics, fresh_retained=False)
                    await connection.subscribe(plan.fleet_topics)
                    self._connection, self.problem, delay = connection, "", 0.1
                    self.connections += 1
                    log.info("connected to the broker at %s:%s", self._options["hostname"], self._options["port"])
                    self._wake()
                    await self._probe_until_stopped(connection)
                    await asyncio.wait(
                        [connection.publish(plan.status_topic, plan.offline_status, retain=True)], timeout=2
                    )
            except BrokerError as error:
                if str(error) != self.problem:
                    log.warning("%s; trying again, and detection goes on", error)
                self.problem = str(error)
            self._connection = None
            self.replies.extend((number, CONNECTION_LOST) for number in self._unanswered)
            self._unanswered.clear()
            await asyncio.wait([self._stop], timeout=delay * random.uniform(0.5, 1))
            delay = min(2 * delay, MAX_RETRY_SECONDS)

    async def _probe_until_stopped(self, connection: Connection) -> None:
        probing = asyncio.gather(*(probe.run(connection) for probe in self.plan.probes), return_exceptions=True)
        try:
            await connection.unless_lost(asyncio.shield(self._stop))
        finally:
            probing.cancel()
            with suppress(asyncio.CancelledError):
                await probing

    def _receive(self, message: Message) -> None:
        for probe in self.plan.probes:
            probe.notice(message.topic)
        with self._room:
            while self.inbox_bytes >= MAX_INBOX_BYTES and not self._closing:
                self._room.wait()
            self.inbox_bytes += len(message.payload) + _MESSAGE_OVERHEAD
        self.inbox.append(message)
        self._wake()

    def committed(self, count: int) -> None:
        """The first `count` entries of the inbox are safe in the database: acknowledge them, in order."""
        messages = [message for message in (self.inbox.popleft() for _ in range(count)) if message]
        with self._room:
            self.inbox_bytes -= sum(len(message.payload) + _MESSAGE_OVERHEAD for message in messages)
            self._room.notify()

        def acknowledge() -> None:
            # On a connection that has since ended this does nothing, and the broker sends the message again.
            for connection, its_own in groupby(messages, lambda message: message.connection):
                connection.acknowledge(its_own)

        self._loop.call_soon_threadsafe(acknowledge)

    def send(self, number: int | None, topic: str, payload: bytes, retain: bool) -> None:
        """A numbered message gets exactly one entry in `replies`."""

        def answered(reply: "asyncio.Future[str]") -> None:
            if number in self._unanswered:
                self._unanswered.remove(number)
                self.replies.append((number, reply.result()))
                self._wake()

        def publish() -> None:
            if self._connection is not None:
                self._unanswered.update([] if number is None else [number])
                self._connection.publish(topic, payload, retain).add_done_callback(answered)
            elif number is not None:
                self.replies.append((number, CONNECTION_LOST))

        self._loop.call_soon_threadsafe(publish)

    def close(self) -> None:
        """Say that we are going offline, and end the thread."""
        with self._room:
            self._closing = True
            self._room.notify()
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stop.set_result, None)
        self._thread.join(5)
