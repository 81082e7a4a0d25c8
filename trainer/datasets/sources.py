"""Where a training row came from, and its words, which fine-tuning rehearses and validates on."""

from functools import partial

import msgspec
import numpy as np
from msgspec.structs import replace

from agent.detection.terms import Array, word_keys
from feature_spec.compression import zstd
from feature_spec.extractors.words.unstaging import unstaged
from feature_spec.process import Identity, Snapshot
from feature_spec.spec import load_spec
from feature_spec.text.kept_text import digest
from feature_spec.text.words import private_words, without_names
from trainer.recordings.reading import recorded_name


class Reference(msgspec.Struct, frozen=True, tag="reference", array_like=True, gc=False):
    """A snapshot of the public data, which may not be copied into a model."""

    recording: str
    process: str
    time: float
    # How many events the process had by then.
    events: int
    # The checksums of its words, which a site's model is rehearsed and validated on.
    words: tuple[int, ...] = ()


class Excerpt(msgspec.Struct, frozen=True, tag="excerpt", array_like=True, gc=False):
    """A snapshot of a user's own recording."""

    snapshot: Snapshot


Source = Reference | Excerpt

_MAX_PACKED_BYTES = 1 << 30


class Sources(msgspec.Struct):
    """Those of a model's memory, in the order of its rows."""

    rehearsal: list[tuple[Source, ...]]
    validation: list[Source | None]


def pack_sources(sources: Sources) -> Array:
    """As bytes for a memory file."""
    return np.frombuffer(zstd.compress(msgspec.json.encode(sources), level=10), np.uint8)


def unpack_sources(memory: dict[str, Array]) -> Sources:
    """A memory's sources, or ValueError. One of format 1 has none."""
    if "sources" not in memory:
        return Sources([()] * len(memory["rehearsal.labels"]), [None] * len(memory["validation.labels"]))
    try:
        packed = zstd.ZstdDecompressor().decompress(memory["sources"].tobytes(), _MAX_PACKED_BYTES)
    except zstd.ZstdError as error:
        raise ValueError(str(error)) from error
    return msgspec.json.decode(packed, type=Sources)


def words_of(source: Source | None) -> tuple[int, ...]:
    """The checksums of a source's words."""
    if isinstance(source, Excerpt):
        return _words_in(source.snapshot)
    return source.words if source else ()


def _words_in(snapshot: Snapshot) -> tuple[int, ...]:
    return word_keys(load_spec(snapshot.spec).words(snapshot))


def reference_to(snapshot: Snapshot, recording: str) -> Reference:
    """A reference that holds none of the recording's text."""
    process = digest(f"{recorded_name(snapshot)} {snapshot.who.image.lower()}")
    return Reference(recording, process, snapshot.time, snapshot.events, _words_in(snapshot))


def excerpt_of(snapshot: Snapshot) -> Excerpt:
    """The snapshot without its sample, and without the names of hosts and users, which may not enter a model."""
    snapshot = unstaged(snapshot)
    private = private_words(snapshot.host, *(one.user for one in (snapshot.who, *snapshot.ancestors)))
    nameless = partial(without_names, private=private)

    def anonymous(who: Identity) -> Identity:
        return replace(who, user="", image=nameless(who.image), command_line=nameless(who.command_line))

    return Excerpt(
        replace(
            snapshot,
            host="",
            reporter="",
            sample=None,
            origin=None,
            first_origin=None,
            start_origin=None,
            logon=None,
            network=None,
            who=anonymous(snapshot.who),
            ancestors=tuple(map(anonymous, snapshot.ancestors)),
            examples={fact: nameless(text) for fact, text in snapshot.examples.items()},
            timeline=tuple(
                replace(one, target=nameless(one.target), detail=nameless(one.detail), origin=None)
                for one in snapshot.timeline
            ),
            destinations=tuple(map(nameless, snapshot.destinations)),
        )
    )
