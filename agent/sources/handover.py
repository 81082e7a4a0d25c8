"""What one part of a rotated log leaves to the next: a record that the rotation cut, and what its reader has learnt.

The earlier part's position keeps these until the later part saves its own first one, so that no restart loses them.
"""

from dataclasses import dataclass, field

from msgspec.structs import replace

from agent.sources.cursors import WINDOW_BYTES, cursors_in, followed_after
from agent.store import positions
from agent.store.database import Database
from agent.store.positions import Cursor, Fingerprint
from feature_spec.decoding.decoder import Decoder
from feature_spec.formats import FALLBACK_READER
from feature_spec.formats.logs import OPEN_EVENTS, PASSED_ON, is_rest_of
from feature_spec.reading.checkpoint import Checkpoint
from feature_spec.reading.containers import Member
from feature_spec.reading.reader import BLANK, HEAD_BYTES


@dataclass
class Handover:
    """How a part ends."""

    decoder: Decoder
    # What has been read of it, without and with the record that is unfinished.
    read: Fingerprint
    whole: Fingerprint
    # What it had itself taken over, if it was too short to get a position.
    unconfirmed: "Takeover | None"
    # The positions in it and its copies, if the next part is known to be the same host's log going on.
    rotated_from: list[Cursor] | None = None


@dataclass
class Takeover:
    """How a part begins."""

    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    follows: list[int] = field(default_factory=list)
    # The start of the record that it completes.
    unfinished: bytes = b""
    handover: Handover | None = None

    @property
    def holds_records(self) -> bool:
        """Whether it begins in the middle of a record or of an event that has several."""
        return bool(self.unfinished) or OPEN_EVENTS in self.checkpoint.states

    def decoder(self) -> Decoder:
        """One that is ready for the part's first byte."""
        if not self.unfinished:
            return Decoder(self.checkpoint)
        start = replace(self.checkpoint, offset=-len(self.unfinished), reader=FALLBACK_READER, encoding="utf-8")
        return Decoder(start, unfinished=self.unfinished)

    def confirm(self, database: Database) -> None:
        """The part has a position now, so the one before it, under each of its names, gives up what was taken over."""
        earlier = self.handover
        if earlier is None or not self.holds_records:
            return
        if earlier.unconfirmed:
            earlier.unconfirmed.confirm(database)
        checkpoint, read = earlier.decoder.checkpoint(), earlier.read
        checkpoint.states.pop(OPEN_EVENTS, None)
        checkpoint.offset += len(self.unfinished)
        for cursor in positions.cursors_with_head(database, read.heads[-1]) if read.heads else []:
            if (cursor.fingerprint.length, cursor.fingerprint.checksum) == (read.length, read.checksum):
                cursor.fingerprint = earlier.whole if self.unfinished else read
                positions.save_cursor(database, cursor, checkpoint)


def take_over(database: Database, member: Member, handover: Handover | None) -> Takeover:
    """How to begin a stream that has no position."""
    for longer in cursors_in(database, member.head(WINDOW_BYTES)):
        if (known := positions.checkpoint_of(database, longer)) and known.reader == FALLBACK_READER:
            # It is a short copy, whose events are known again only if they get the same host.
            return Takeover(Checkpoint(scope=known.scope), longer.fingerprint.follows)
    if handover is None:
        return Takeover()
    end, unfinished = handover.decoder.checkpoint(), handover.decoder.unfinished
    states = {name: state for name, state in end.states.items() if name in PASSED_ON}
    takeover = Takeover(Checkpoint(states=states), handover=handover)
    if handover.rotated_from is not None:
        takeover.checkpoint.scope = end.scope
        takeover.follows = followed_after(handover.rotated_from) or handover.read.follows
    if end.encoding in ("", "utf-8") and unfinished.strip(BLANK) and is_rest_of(unfinished, member.head(HEAD_BYTES)):
        takeover.unfinished = unfinished
    return takeover
