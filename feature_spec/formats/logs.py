"""What is asked of a log that comes in parts or in messages, whatever its records are."""

from feature_spec.formats import syslog
from feature_spec.formats.cdm.records import KnownObjects
from feature_spec.formats.envelopes.json_lines import JsonLines, is_whole_record
from feature_spec.formats.envelopes.text_log import KINDS, TextLog, kind_of
from feature_spec.formats.linux.auditd import OpenAuditEvents
from feature_spec.formats.logins.connections import Connections
from feature_spec.reading.batch import Batch
from feature_spec.reading.checkpoint import Checkpoint, ResumeStates
from feature_spec.reading.dates import DateOrder
from feature_spec.reading.reader import HEAD_BYTES, Unread, read_guarded

# The name of the resume state that holds events whose records have not all arrived.
OPEN_EVENTS = OpenAuditEvents.name
# The resume states that one part of a rotated log leaves to the next.
PASSED_ON = (OPEN_EVENTS, KnownObjects.name, DateOrder.name, Connections.name)


def is_inside_event(place: Checkpoint, unfinished: bytes) -> bool:
    """Whether a log stops before the last record of an event that has several is whole."""
    return OPEN_EVENTS in place.states or kind_of(unfinished) == "auditd"


def is_rest_of(unfinished: bytes, head: bytes) -> bool:
    """Whether text begins with the rest of an unfinished record, and not with a record of its own."""
    line, line_end, _ = head.partition(b"\n")
    kind = kind_of(line)
    if kind is None:
        return not syslog.is_syslog(line)
    place = KINDS[kind].find(line) or 0
    if kind == "json" and not place and line_end and not is_whole_record(line):
        return True  # It is an object inside the record.
    # The cut may have fallen in what stands before the record: a syslog header, or a node's name.
    if line.startswith(b"node=") and not unfinished.endswith(b" "):
        return False
    return KINDS[kind].find(unfinished + line) == len(unfinished) + place


def first_events(head: bytes, out: Batch) -> list[tuple[str, float]]:
    """Read the start of a log. Returns the host and time of its first whole event, and then of each that is begun."""
    states = ResumeStates({})
    read_guarded(TextLog(states, None).read, Unread(head, 0, 0, ended=False), out)
    begun = states.of(OpenAuditEvents).events.values()
    return [(event.host, event.time) for event in out.events[:1]] + [(event.node, event.time) for event in begun]


def read_lone_record(line: bytes, states: ResumeStates, out: Batch) -> bool:
    """Read a message that is one line of JSON. False if it is anything else."""
    if not (line.startswith(b'{"') and line.endswith(b"}") and b"\n" not in line and len(line) < HEAD_BYTES):
        return False
    unread = Unread(line, offset=0, line=0, ended=True)
    read_guarded(JsonLines(states).read, unread, out)
    return unread.position > 0
