"""One message through one of Apprise's services, and what came of it.

Apprise says only whether all went well. It does not say what the server answered, and it forgets between calls which
recipients have a message. Both are put right here, which is why pyproject.toml holds it to a tested version.
"""

import hashlib
import logging
import time
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any

import apprise
import requests
from apprise.plugins.base import _delivery_tracker
from msgspec.structs import replace

from agent.outputs.refusals import Fault, Refusal, of_failure, of_status, unclear

# The mail server took the message, but not for each `cc` or `bcc`. Apprise cannot send to those alone.
_MAILED_IN_PART = "SMTP recipient "
# Of several refusals in one call, the first of these decides what is done.
_PRECEDENCE = (Fault.SILENCE, Fault.DESTINATION, Fault.UNCLEAR, Fault.MESSAGE)


@dataclass
class _Call:
    """Apprise uses it as its set of the recipients that have the message. They may be secret, so we keep hashes."""

    reached: set[str]
    refusals: list[Refusal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rests_until: float = 0.0

    def __contains__(self, recipient: object) -> bool:
        return _word_for(recipient) in self.reached

    def add(self, recipient: object) -> None:
        self.reached.add(_word_for(recipient))


def _word_for(recipient: object) -> str:
    return hashlib.sha256(repr(recipient).encode()).hexdigest()[:8]


_current: ContextVar[_Call | None] = ContextVar("call", default=None)
_send_unwatched = requests.Session.send


def _send_watched(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> requests.Response:
    if (call := _current.get()) is None:
        return _send_unwatched(session, request, **options)
    if time.monotonic() < call.rests_until:
        raise requests.ConnectionError("the server has asked for a rest")
    try:
        response = _send_unwatched(session, request, **options)
    except requests.RequestException as error:
        call.refusals.append(of_failure(error))
        raise
    if response.status_code >= 300:
        call.refusals.append(of_status(response.status_code, response.headers))
        call.rests_until = time.monotonic() + call.refusals[-1].rest_seconds
    return response


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if call := _current.get():
            call.warnings.append(record.getMessage())


# The services make their own sessions, and requests has no hook for all of them.
requests.Session.send = _send_watched  # type: ignore[method-assign,assignment]
# Apprise's log quotes URLs, so it goes no further than this.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(_Warnings(logging.WARNING))


def fits(service: apprise.NotifyBase, title: str, body: str) -> bool:
    """Whether this is one message within the service's limits, once it is in the service's own markup."""
    pieces = service._build_send_calls(
        body, title, overflow=apprise.OverflowMode.SPLIT, body_format=apprise.NotifyFormat.TEXT
    )
    return len(list(pieces)) == 1


def send(service: apprise.NotifyBase, title: str, body: str, kind: apprise.NotifyType, reached: str) -> Refusal | None:
    """Send to the recipients that are not among those `reached`. The refusal's words may quote the URL."""
    call = _Call(set(reached.split()))

    def notify() -> bool:
        _current.set(call)
        _delivery_tracker.set(call)  # type: ignore[arg-type]
        return service.notify(body=body, title=title, notify_type=kind, body_format=apprise.NotifyFormat.TEXT)

    if copy_context().run(notify) or service.optional:
        return None
    if mailed := [warning for warning in call.warnings if warning.startswith(_MAILED_IN_PART)]:
        return Refusal(mailed[0], Fault.MESSAGE, reached=" ".join(sorted({*call.reached, "some"})))
    refusal = min(
        call.refusals or [unclear(next(iter(call.warnings), "it did not say why"))],
        key=lambda refusal: _PRECEDENCE.index(refusal.fault),
    )
    refusal = replace(refusal, rest_seconds=max(0.0, call.rests_until - time.monotonic()))
    if not call.reached:
        return refusal
    # The recipients that do take messages must not wait for the others.
    fault = Fault.UNCLEAR if refusal.fault == Fault.DESTINATION else refusal.fault
    why = f"only some of its recipients have it; for another, {refusal.why}"
    return replace(refusal, why=why, fault=fault, patience=0, reached=" ".join(sorted(call.reached)))
