"""A process's file work, burst by burst, together with what its children do for it."""

from functools import partial

import msgspec

from feature_spec.event import Event
from feature_spec.extractors.file_work.activity import (
    FILE_MEASURES,
    ROUTINE_MEASURES,
    FileActivity,
    is_from_security_log,
)
from feature_spec.extractors.file_work.handing_up import MOST_FILES, HandingUp, Share, is_routine
from feature_spec.extractors.file_work.memory import Count
from feature_spec.extractors.file_work.overwrites import is_peoples
from feature_spec.extractors.file_work.suspicion import HELD_MEASURES
from feature_spec.extractors.file_work.writers import TOOLS, Writer, chooser_of
from feature_spec.knowledge.file_names import File, parse
from feature_spec.process import Process
from feature_spec.processes.actors import is_persons
from feature_spec.processes.clock import LastSeen, sensor_of
from feature_spec.processes.host import is_session_root
from feature_spec.processes.observation import Observation, state_of
from feature_spec.processes.timeline import add_to_timeline
from feature_spec.text.kept_text import keep_text

# A long-lived program's file work is judged burst by burst, so that days of ordinary saves never add up to an attack.
BURST_GAP_SECONDS = 3600
# Where children do most of the work, a shorter pause ends a burst: a loop goes on at once, and a person does not.
CHILDREN_GAP_SECONDS = 60
CHANGES_TO_CONFIRM_PAUSE = 64
MAX_PAUSED_BURSTS = 2
STATE_KEY = "file_work"

# These are about one name or extension: the commonest so far.
_HIGHEST_ONLY = frozenset({"repeated_name_folders", "note_folders", "note_wording", "one_unknown_extension"})
# These move only together with a count of files, and the score can wait for that.
_CONTEXT = frozenset({"folders_changed", "user_folders_changed", "ordinary_files_created", "document_types_replaced"})
_LONGEST_LEAD = 8


class Counts(msgspec.Struct, array_like=True, gc=False):
    """Measures that are not a process's facts at present."""

    facts: dict[str, int] = {}
    examples: dict[str, str] = {}

    def count(self, name: str, value: int | None, example: str) -> None:
        """Set a measure, or add one to it."""
        before = self.facts.get(name, 0)
        value = before + 1 if value is None else value
        if name in _HIGHEST_ONLY and value <= before:
            return
        self.facts[name] = value
        if example and (not before or name in _HIGHEST_ONLY):
            self.examples[name] = keep_text(example)


class Burst(msgspec.Struct, array_like=True, gc=False):
    """A stretch of file work without a long pause."""

    activity: FileActivity = msgspec.field(default_factory=FileActivity)
    last_change: LastSeen = msgspec.field(default_factory=LastSeen)
    # What waits until the activity is suspect.
    held: Counts = msgspec.field(default_factory=Counts)
    # By how many of the latest changes its children's outnumber its own.
    childrens_lead: int = 0
    # Whether a child has made changes that it was not told of.
    has_busy_child: bool = False

    def observe(self, event: Event, file: File, share: Share | None, writer: Writer, count: Count) -> None:
        """Count one change: a child's, or with no `share` the process's own."""
        activity = self.activity
        activity.suspicion.writer = writer
        if share is not None:
            self.childrens_lead = min(self.childrens_lead + 1, _LONGEST_LEAD)
            self.has_busy_child |= share is not Share.CHANGE
        elif self.childrens_lead > -_LONGEST_LEAD:
            self.childrens_lead -= 1
        is_whole_view = share is None or not self.has_busy_child
        if share is Share.NEW_DOCUMENT:
            activity.observe_made_elsewhere(file)
        elif share is Share.OUTGROWN:
            return
        elif activity.suspicion.is_raised:
            activity.observe(event, file, count, is_whole_view)
        else:
            hold = self.held.count

            def count_or_hold(name: str, value: int | None, example: str) -> None:
                (hold if name in HELD_MEASURES else count)(name, value, example)

            activity.observe(event, file, count_or_hold, is_whole_view)
            if activity.suspicion.is_raised:
                self.release(count)

    def gap(self, process: Process) -> int:
        """The pause that ends it. A script that has each file encrypted by a child cannot hide by waiting."""
        if self.childrens_lead <= 0:
            return BURST_GAP_SECONDS
        is_slow_loop = self.activity.may_be_encrypting and not self.has_busy_child and not is_persons(process.who)
        return BURST_GAP_SECONDS if is_slow_loop else CHILDREN_GAP_SECONDS

    def release(self, count: Count) -> None:
        """Suspicion has been raised, so what was held back counts."""
        held, self.held = self.held, Counts()
        # These stood in for it, and would stay at their present counts.
        for name in self.activity.suspicion.shown:
            count(name, 0, "")
        for name, value in held.facts.items():
            count(name, value, held.examples.get(name, ""))


class PausedBurst(msgspec.Struct, array_like=True, gc=False):
    """A burst that seems to have ended. It is counted on for a while, in case the pause was only another clock."""

    burst: Burst
    counts: Counts
    changes_since: int = 0


class FileWorkState(msgspec.Struct, array_like=True, gc=False):
    """A process's present burst, whose measures are its facts, and those just before it."""

    burst: Burst = msgspec.field(default_factory=Burst)
    paused: tuple[PausedBurst, ...] = ()
    handing_up: HandingUp = msgspec.field(default_factory=HandingUp)


def observe_change(event: Event, file: File, observation: Observation) -> None:
    """Count a change to a file for the process that made it, and for those of its ancestors that should hear of it."""
    process = observation.process
    process.notable = True
    state = state_of(process, STATE_KEY, FileWorkState)
    writer = chooser_of(process.who.image, file)
    _add(state, process, event, file, None, writer, observation)
    for who in process.ancestors:
        share = state.handing_up.share_of(event, file, state.burst.activity.suspicion.is_raised)
        if share is Share.NOTHING or is_session_root(who) or not (ancestor := observation.host.with_id(who.id)):
            return
        if STATE_KEY not in ancestor.states and is_routine(event, file):
            return
        state = state_of(ancestor, STATE_KEY, FileWorkState)
        observation.host.mark_changed(ancestor)
        if share is not Share.DELETED_DOCUMENT or state.burst.activity.first_copies:
            news = len(observation.news)
            # A tool's files are its own choice. Those of any other child may be the ancestor's.
            chooser = writer if writer in TOOLS else chooser_of(who.image, file)
            _add(state, ancestor, event, file, share, chooser, observation)
            # What one child alone could have handed up is that child's business.
            observation.news[news:] = [one for one in observation.news[news:] if ancestor.facts[one[1]] > MOST_FILES]
            if len(observation.news) > news:
                add_to_timeline(ancestor, event, observation.source, lasting=False)
        if share is not Share.CHANGE:
            state.handing_up.is_outgrown = True


def has_made(process: Process, file: File) -> bool:
    """Whether a process lately made a file, or had a child make it."""
    if STATE_KEY not in process.states:
        return False
    state = state_of(process, STATE_KEY, FileWorkState)
    return any(burst.activity.is_own(file) for burst in (state.burst, *(one.burst for one in state.paused)))


def has_staged(process: Process) -> bool:
    """Whether a process has lately had a child copy many documents."""
    if STATE_KEY not in process.states:
        return False
    return any(state_of(process, STATE_KEY, FileWorkState).burst.activity.staged.values())


def observe_read(event: Event, observation: Observation) -> None:
    """The Security log cannot tell a new file from an overwritten one, but it shows what was read first."""
    if is_from_security_log(event) and is_peoples(file := parse(event.target)):
        state_of(observation.process, STATE_KEY, FileWorkState).burst.activity.observe_read(file)


def observe_exit(observation: Observation) -> None:
    """No more files will come."""
    process = observation.process
    if "bare_note_folders" in process.facts:
        burst = state_of(process, STATE_KEY, FileWorkState).burst
        burst.activity.suspicion.end()
        if burst.activity.suspicion.is_raised:
            burst.release(partial(_count, observation, process, _CONTEXT))


def _add(
    state: FileWorkState,
    process: Process,
    event: Event,
    file: File,
    share: Share | None,
    writer: Writer,
    observation: Observation,
) -> None:
    gap = state.burst.gap(process)
    stamps, sensor = state.burst.last_change.stamps, sensor_of(event)
    if len(stamps) == 1 and stamps[0][0] == sensor and abs(event.time - stamps[0][1]) <= gap:
        stamps[0] = sensor, event.time  # The usual case, with one clock and no pause.
    else:
        if not state.burst.last_change.is_recent(event, gap):
            _choose_burst(state, process, event, gap, observation)
        state.burst.last_change.note(event, gap)
    # Children's routine work is all context, or a build would have `make` scored again and again.
    context = _CONTEXT if share is None else ROUTINE_MEASURES
    state.burst.observe(event, file, share, writer, partial(_count, observation, process, context))
    if state.paused:
        for paused in state.paused:
            paused.changes_since += 1
            paused.burst.last_change.note(event, gap)
            paused.burst.observe(event, file, share, writer, paused.counts.count)
        state.paused = tuple(one for one in state.paused if one.changes_since < CHANGES_TO_CONFIRM_PAUSE)


def _choose_burst(state: FileWorkState, process: Process, event: Event, gap: float, observation: Observation) -> None:
    """For a stamp that does not fit the present burst: go back to a paused one, begin a new one, or stay."""
    for place, paused in reversed(list(enumerate(state.paused))):
        if paused.burst.last_change.is_recent(event, gap):
            _take_measures(process)
            process.facts |= paused.counts.facts
            process.examples |= paused.counts.examples
            observation.news += [(process, name) for name in paused.counts.facts]
            state.burst, state.paused = paused.burst, state.paused[:place]
            return
    if state.burst.last_change.seems_past(event, gap):
        if len(state.paused) >= MAX_PAUSED_BURSTS:
            # The oldest is kept, since several wrong stamps may come in a row.
            state.paused = state.paused[:-1]
        state.paused += (PausedBurst(state.burst, _take_measures(process)),)
        state.burst = Burst()


def _take_measures(process: Process) -> Counts:
    """Remove the present burst's facts and examples from a process."""
    facts = {name: process.facts.pop(name) for name in FILE_MEASURES if name in process.facts}
    return Counts(facts, {name: process.examples.pop(name) for name in facts if name in process.examples})


def _count(
    observation: Observation, process: Process, context: frozenset[str], name: str, value: int | None, example: str
) -> None:
    """Set a fact. One that is only `context` calls for no score."""
    facts = process.facts
    if name in context:
        facts[name] = facts.get(name, 0) + 1
        return
    if name in _HIGHEST_ONLY:
        if (value or 0) <= facts.get(name, 0):
            return
        process.examples.pop(name, None)  # Another name may have taken the lead.
    observation.count(process, name, value, example)
