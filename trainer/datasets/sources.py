"""Where a training row came from, so that a later extractor can read its text and events again."""

import msgspec
from msgspec.structs import replace

from feature_spec.event import base_name, names_a_host
from feature_spec.kept_text import digest
from feature_spec.process import Process, Snapshot


class Reference(msgspec.Struct, frozen=True, tag="reference", array_like=True, gc=False):
    """A snapshot of the public data, which may not be copied into a model. `corpus.look_up` finds it."""

    recording: str
    process: str
    time: float
    # How many events the process had by then.
    events: int


class Excerpt(msgspec.Struct, frozen=True, tag="excerpt", array_like=True, gc=False):
    """A snapshot of a user's own recording."""

    snapshot: Snapshot


Source = Reference | Excerpt


def recorded_name(process: Process | Snapshot) -> str:
    """A process as its recording names it: by GUID and PID, or else by host, PID and program."""
    who = process.who
    host = process.host if names_a_host(process.host) else ""
    parts = (who.uid, who.pid) if who.uid else (host, who.pid, base_name(who.image))
    return " ".join(str(part).lower() for part in parts if part not in ("", None))


def reference_to(snapshot: Snapshot, recording: str) -> Reference:
    """A reference that holds none of the recording's text."""
    process = digest(f"{recorded_name(snapshot)} {snapshot.who.image.lower()}")
    return Reference(recording, process, snapshot.time, snapshot.events)


def excerpt_of(snapshot: Snapshot) -> Excerpt:
    """The snapshot without its host, accounts and sample, which no feature may rest on."""
    who, *ancestors = (replace(one, user="") for one in (snapshot.who, *snapshot.ancestors))
    return Excerpt(replace(snapshot, host="", reporter="", sample=None, who=who, ancestors=tuple(ancestors)))
