"""Why the broker or a notify target did not take a message, in terms that say what to do about it."""

import time
from collections.abc import Mapping
from enum import StrEnum

import msgspec

from agent.pace import seconds_in, time_in
from agent.store.outbox import TOPIC_FAULT


class Fault(StrEnum):
    """Where the cause lies."""

    # It takes nothing now, so all messages wait in their order.
    DESTINATION = "destination"
    # It will never take this one.
    MESSAGE = "message"
    # It takes nothing on this topic.
    TOPIC = TOPIC_FAULT
    # Either, as far as we can tell.
    UNCLEAR = "unclear"
    # The message went out and no answer came, so each further try may be one more copy.
    SILENCE = "silence"


class Refusal(msgspec.Struct, frozen=True):
    """`why` may be shown, and holds no secret."""

    why: str
    fault: Fault
    # How many more times the message is tried at the front of the line, before it is set aside.
    patience: int = 0
    # How long the destination has asked to be left alone.
    rest_seconds: float = 0.0
    # Those of a target's recipients that have the message, each as a word.
    reached: str = ""


def unclear(why: str) -> Refusal:
    """A failure that may well pass within seconds."""
    return Refusal(why, Fault.UNCLEAR, patience=2)


def of_status(status: int, headers: Mapping[str, str]) -> Refusal:
    """What an HTTP reply that is no success means."""
    why = f"it answered with status {status}"
    rest_seconds = seconds_in(headers.get("Retry-After", ""), time_in(headers.get("Date", "")) or time.time())
    if status in (400, 406, 409, 413, 414, 415, 422):
        refusal = Refusal(why, Fault.MESSAGE)
    elif status < 400 or status in (401, 405, 407, 429):
        refusal = Refusal(why, Fault.DESTINATION)
    elif status == 503:
        # Nearly always an outage. But some proxies say the same of a message that crashes what is behind them.
        refusal = Refusal(why, Fault.UNCLEAR, patience=7)
    elif status == 504:
        refusal = Refusal(why, Fault.SILENCE)
    else:
        # Among these is 403, with which a firewall turns away one message for its words.
        refusal = unclear(why)
    return msgspec.structs.replace(refusal, rest_seconds=rest_seconds)


def of_failure(error: BaseException) -> Refusal:
    """What it means that an HTTP request got no reply. `error` is urllib3's, or has that among its causes."""
    from urllib3 import exceptions

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, exceptions.SSLError):
            return Refusal("TLS failed, or its certificate is not trusted", Fault.DESTINATION)
        if isinstance(cause, exceptions.ConnectTimeoutError | exceptions.ProxyError):
            return Refusal("it cannot be reached", Fault.DESTINATION)
        if isinstance(cause, exceptions.ReadTimeoutError):
            return UNANSWERED
        cause = cause.__cause__ or cause.__context__
    return unclear("it hung up without an answer")


UNANSWERED = Refusal("it did not answer in time, and may have the message", Fault.SILENCE)
