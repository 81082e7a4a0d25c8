"""The daemon's lasting link to the broker. It runs in a thread of its own, so detection never waits for the network."""

import asyncio
import logging
import random
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from agent.mqtt.connection import NO_RETAINING, BrokerError, Connection, Message, connect
from agent.mqtt.probes import Probe
from agent.mqtt.publisher import Outgoing, Publisher

log = logging.getLogger("vedette")

# Past this much unprocessed payload we stop reading the socket, which pushes back on the broker.
MAX_INBOX_BYTES = 64 << 20
_FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.1, 15.0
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
        self.problem = "connecting"
        self.connections = 0
        # Whether the broker keeps retained messages.
        self.retains = True
        self._room = threading.Condition()
        self._publisher = Publisher()
        self._closing = False
        self._loop = asyncio.new_event_loop()
        self._stop = self._loop.create_future()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(self._run(),), daemon=True)
        self._thread.start()

    @property
    def connected(self) -> bool:
        """Whether we are talking to the broker now."""
        return self._publisher.connection is not None

    def problems(self) -> list[str]:
        """What keeps messages from us, if anything does."""
        return [self.problem] if self.problem else [probe.problem for probe in self.plan.probes if probe.problem]

    async def _run(self) -> None:
        delay = _FIRST_RETRY_SECONDS
        while not self._closing:
            connections = self.connections
            try:
                await self._talk()
            except BrokerError as error:
                if str(error) != self.problem:
                    log.warning("%s; trying again, and detection goes on", error)
                self.problem = str(error)
            self._publisher.lose_connection()
            delay = delay if self.connections == connections else _FIRST_RETRY_SECONDS
            await asyncio.wait([self._stop], timeout=delay * random.uniform(0.5, 1))
            delay = min(2 * delay, MAX_RETRY_SECONDS)

    async def _talk(self) -> None:
        """A broker that retains nothing turns away a client whose last will is to be retained."""
        try:
            await self._talk_once(retain_will=True)
        except BrokerError as error:
            if NO_RETAINING not in str(error) or self.connected:
                raise
            await self._talk_once(retain_will=False)

    async def _talk_once(self, retain_will: bool) -> None:
        plan, on_new_session = self.plan, partial(self.inbox.append, None)
        will = (plan.status_topic, plan.offline_status)
        async with connect(self._options, self._receive, plan.session, on_new_session, will, retain_will) as connection:
            await connection.unsubscribe(plan.stale_topics)
            await connection.subscribe(plan.event_topics, fresh_retained=False)
            await connection.subscribe(plan.fleet_topics)
            self.retains = connection.retains = connection.retains and retain_will
            self._publisher.connection, self.problem = connection, ""
            self.connections += 1
            log.info("connected to the broker at %s:%s", self._options["hostname"], self._options["port"])
            self._wake()
            await self._probe_until_stopped(connection)
            await asyncio.wait([connection.publish(*will, retain=self.retains)], timeout=2)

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

    def send(self, message: Outgoing) -> None:
        """Its `answer` is called in the link's thread."""

        def answer(reason: str) -> None:
            message.answer(reason)
            self._wake()

        self._loop.call_soon_threadsafe(self._publisher.publish, replace(message, answer=answer))

    def close(self) -> None:
        """Say that we are going offline, and end the thread."""
        with self._room:
            self._closing = True
            self._room.notify()
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stop.set_result, None)
        self._thread.join(5)
