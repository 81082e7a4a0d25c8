"""OpenSSH for Windows, which writes each of sshd's messages as an event of its own channel."""

from feature_spec.event import Event
from feature_spec.formats.logins.connections import Connections
from feature_spec.formats.logins.messages import attempt_in, events_of
from feature_spec.formats.windows.acts import WRITER, Values
from feature_spec.reading.checkpoint import ResumeStates


def logons_in(values: Values, time: float, states: ResumeStates) -> list[Event]:
    """Nothing for a message that is not the one event of its attempt."""
    attempt = attempt_in(values["process"].lower() or "sshd", values["payload"])
    pid = values[WRITER][:10]
    return events_of(attempt, time, values["hostname"], pid, states.of(Connections)) if attempt else []
