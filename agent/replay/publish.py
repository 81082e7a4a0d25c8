"""`replay --to`: sends recordings to a broker, as a sensor would."""

import asyncio
import gzip
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from agent.grouping import grouped
from agent.mqtt.connection import BrokerError, connect
from agent.presentation import topic_level
from agent.sources.messages import EVENTS_TOPIC
from feature_spec.formats.own_records import REPORT_KEY
from feature_spec.reading.batch import Batch

_MESSAGE_BYTES = 512 << 10
_IN_FLIGHT = 16


def _messages(batch: Batch) -> Iterator[tuple[str, bytes]]:
    for host, events in grouped(batch.events, lambda event: event.host).items():
        lines = bytearray()
        for number, event in enumerate(events, 1):
            lines += msgspec.json.encode(event) + b"\n"
            if len(lines) >= _MESSAGE_BYTES or number == len(events):
                yield host, bytes(lines)
                lines.clear()
    for report in batch.reports:
        yield report.scope, gzip.compress(msgspec.json.encode({REPORT_KEY: report}), mtime=0)


async def publish(batches: Iterable[Batch], options: dict[str, Any]) -> None:
    """Send each host's events on its own topic. Raises BrokerError if the broker refuses any."""
    remaining = iter(batches)
    async with connect(options) as connection:
        # Reading and pacing block, so they run beside the loop that keeps the connection alive.
        while batch := await asyncio.to_thread(next, remaining, None):
            messages = list(_messages(batch))
            for start in range(0, len(messages), _IN_FLIGHT):
                sent = [
                    connection.publish(EVENTS_TOPIC + topic_level(host), payload)
                    for host, payload in messages[start : start + _IN_FLIGHT]
                ]
                if refusal := next(filter(None, await connection.unless_lost(asyncio.gather(*sent))), None):
                    raise BrokerError(f"it refused the events ({refusal})")
