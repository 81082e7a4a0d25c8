"""Publishes the agent's status, in as much detail as the broker takes."""

import math
import time
from functools import partial
from typing import Any

from agent.mqtt.connection import TOO_LARGE
from agent.mqtt.link import Link
from agent.mqtt.publisher import CONNECTION_LOST, HANGS_UP, Outgoing
from agent.presentation import json_line

# After this long the whole status is tried again, since the broker's limit may have been raised.
_LIMIT_KEPT_SECONDS = 600.0
_DETAILS = ("counters", "drift", "history", "sources")
_ESSENTIALS = ("agent", "running", "state", "condition")


class StatusSender:
    """The status does not go through the outbox, since it must also tell that the state cannot be written."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._refused_bytes, self._limit_ends = math.inf, 0.0
        self.problem = ""

    def publish(self, status: dict[str, Any]) -> None:
        """Replace the retained status."""
        if time.monotonic() > self._limit_ends:
            self._refused_bytes = math.inf
        without_details = {name: value for name, value in status.items() if name not in _DETAILS}
        for form in (status, without_details, {name: status[name] for name in _ESSENTIALS}):
            payload = json_line(form)[:-1]
            if len(payload) < self._refused_bytes:
                answer = partial(self._take_reply, len(payload), form is status)
                self._link.send(Outgoing("status", self._link.plan.status_topic, payload, self._link.retains, answer))
                return

    def _take_reply(self, size: int, is_whole: bool, reason: str) -> None:
        if reason in (TOO_LARGE, HANGS_UP):
            # Its size wavers, and one that is a few bytes shorter would fare no better.
            self._refused_bytes, self._limit_ends = 0.9 * size, time.monotonic() + _LIMIT_KEPT_SECONDS
            self.problem = f"the broker refuses our status of {size:,} bytes ({reason}); a shorter one is sent"
        elif reason and reason != CONNECTION_LOST:
            self.problem = f"the broker refuses our status on {self._link.plan.status_topic} ({reason})"
        elif is_whole and not reason:
            self.problem = ""
