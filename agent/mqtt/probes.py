"""Notices subscriptions that bring nothing.

Mosquitto accepts a subscription that its ACL does not let us read, and then stays silent. So while nothing arrives
under a topic, we publish an empty message there and expect it back.
"""

import asyncio
import time
from dataclasses import dataclass

from agent.mqtt.connection import Connection

PROBE_LEVEL = "vedette-probe/"
ECHO_SECONDS = 3
# A running broker's ACL can change, so a silent topic is probed again: seldom if all was well, and otherwise soon.
REPEAT_SECONDS = 60
RETRY_SECONDS = 5


@dataclass
class Probe:
    """Watches over the topics under `root`. If `expects_traffic`, a silence that cannot be tested is a problem too."""

    root: str
    agent: str
    expects_traffic: bool = False
    problem: str = ""
    _heard: int = 0
    _next_allowed: float = 0.0

    @property
    def topic(self) -> str:
        """Where the empty message goes."""
        return f"{self.root}{PROBE_LEVEL}{self.agent}"

    def notice(self, topic: str) -> None:
        """Any message under the root shows that we may read there."""
        if topic.startswith(self.root):
            self._heard, self.problem = self._heard + 1, ""

    async def run(self, connection: Connection) -> None:
        """Probe until cancelled."""
        await connection.subscribe_if_allowed(self.topic)
        heard_before = self._heard
        # Some brokers hang up on what they refuse. The outbox must get its turn on the next connection.
        await asyncio.sleep(self._next_allowed - time.monotonic())
        while True:
            if self._heard == heard_before:
                self._next_allowed = time.monotonic() + RETRY_SECONDS
                refusal = await connection.publish(self.topic, b"", expires_in=2 * ECHO_SECONDS)
                await asyncio.sleep(ECHO_SECONDS)
                if self._heard == heard_before:
                    self.problem = self._problem_after_silence(refusal)
            heard_before = self._heard
            await asyncio.sleep(RETRY_SECONDS if self.problem else REPEAT_SECONDS)

    def _problem_after_silence(self, refusal: str) -> str:
        read_line = f"`topic read {self.root}#`"
        if not refusal:
            return f"the broker does not deliver our own probe on {self.topic}; its ACL must have {read_line}"
        if self.expects_traffic and not self._heard:
            return (
                f"nothing has come from the broker under {self.root}, and it refuses the probe that would tell why; "
                f"its ACL must have {read_line} and `topic write {self.topic}`"
            )
        return ""


def is_probe(topic: str, payload: bytes) -> bool:
    """Whether a message is some agent's probe."""
    return not payload and f"/{PROBE_LEVEL}" in topic
