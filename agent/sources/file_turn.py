"""One file's turn. If other parts of its log must be read with it, they are read in the same turn, in order."""

import os
import stat
import time
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from heapq import nlargest
from math import inf
from pathlib import Path

from agent.sources import file_reader
from agent.sources.changes import Change, Changes
from agent.sources.file_reader import Visit
from agent.sources.folders import signature_of, status_of
from agent.sources.handover import Handover
from agent.sources.log_parts import is_rotated, runs_for
from agent.sources.visits import Opened, Visits
from agent.store.positions import Cursor
from feature_spec.decoding.files import LITE_REPORT, has_whole_report_beside
from feature_spec.decoding.rotation import Part, part_name
from feature_spec.reading.batch import Batch, rejection

# Among this many finished files, the one is sought that a new part goes on from.
_FINISHED_LOOKED_AT = 8

Steps = Iterator[tuple[str, Batch]]


@dataclass
class _Outcome:
    """What came of a look at one file."""

    # The version that was read, and how long it must be unchanged before it is worth another look, if it is.
    change: Change | None = None
    patience: float | None = None
    # The file that must be read before it can be.
    behind: bytes | None = None
    needs_other_parts: bool = False
    is_replaced: bool = False
    left: Handover | None = None
    positions: list[Cursor] | None = None


class FileTurn:
    """`ordering` has the file whose turn is at work on each log. `is_all_known` is false while a scan is under way."""

    def __init__(
        self, path: bytes, changes: Changes, visits: Visits, ordering: dict[bytes, bytes], is_all_known: bool
    ) -> None:
        self._path, self._changes, self._visits = path, changes, visits
        self._ordering, self._is_all_known = ordering, is_all_known
        self._own = _Outcome()
        self._found: dict[bytes, os.stat_result] = {}

    def steps(self) -> Steps:
        """Batches with their source's name."""
        path, log = self._path, part_name(self._path).log
        self._own = yield from self._read_alone()
        if self._own.needs_other_parts and log in self._ordering:
            self._own = _Outcome(behind=self._ordering[log])
        elif self._own.needs_other_parts:
            self._own, self._ordering[log] = _Outcome(), path
            yield from self._read_in_order()
            del self._ordering[log]
        self._hand_back(path, self._own)

    def _hand_back(self, path: bytes, outcome: _Outcome) -> None:
        if outcome.behind:
            self._changes.wait_for(path, outcome.behind)
        else:
            self._changes.hand_back(path, outcome.change, outcome.patience)

    def _read_alone(self) -> Generator[tuple[str, Batch], None, _Outcome]:
        path, change = self._path, self._changes.unread[self._path]
        if path.endswith(b"/" + LITE_REPORT.encode()):
            if has_whole_report_beside(Path(os.fsdecode(path))):
                yield os.fsdecode(path), Batch(skipped=Counter(lite_report=1))
                return _Outcome(change)
            # CAPE may be about to write the whole report.
            if time.monotonic() - change.since < file_reader.GIVE_UP_SECONDS:
                return _Outcome(change, patience=file_reader.GIVE_UP_SECONDS)
        try:
            if behind := (yield from self._finish_former()):
                return _Outcome(behind=behind)
            with self._visits.open(path) as opened:
                if opened is None:
                    yield os.fsdecode(path), Batch(skipped=Counter(not_a_regular_file=1))
                elif self._may_follow_another(opened, change):
                    return _Outcome(needs_other_parts=True)
                else:
                    is_followed = part_name(path).log != path and self._changes.parts.has_other_changes(path)
                    outcome = yield from self._read(opened, change, None, is_followed)
                    outcome.needs_other_parts = bool(outcome.left) and outcome.patience is not None
                    return outcome
        except FileNotFoundError:
            pass  # If it was renamed, it is found under its new name.
        except OSError as error:
            yield os.fsdecode(path), _unreadable(error)
        return _Outcome(change)

    def _may_follow_another(self, opened: Opened, change: Change) -> bool:
        """Whether the file is a log that has not been begun, and there may be other parts of it."""
        parts = self._changes.parts
        is_new_name = self._is_all_known and change.is_first and signature_of(opened.status) == change.signature
        if is_new_name and not parts.has_other_parts(self._path):
            return False
        return not self._visits.positions_in(opened) and self._visits.as_part(opened) is not None

    def _finish_former(self) -> Generator[tuple[str, Batch], None, bytes | None]:
        """Read the rest of the log that had this name, wherever it has gone. Returns a path that is reading it."""
        path, visits = self._path, self._visits
        if path not in visits.kept_open:
            return None
        with visits.kept_open.pop(path)[0] as file:
            status = status_of(path)
            if status and os.path.samestat(status, os.fstat(file.fileno())):
                return None
            self._notice_parts(time.monotonic())
            former, is_found_again = visits.examine(file, path), self._changes.parts.has_other_changes(path)
            if is_found_again and not visits.positions_in(former):
                return None
            if behind := visits.reader_of(former):
                return behind
            # Its half-written last line may yet be finished under a new name, but never if it has none.
            quiet_for = 0.0 if former.status.st_nlink or is_found_again else inf
            yield from visits.read(former, Visit(file, path, former.status, quiet_for, quiet_for, former.first_bytes))
        return None

    def _notice_parts(self, changed_at: float) -> dict[bytes, os.stat_result]:
        found = {}
        for path in sorted(self._changes.parts.files_of(self._path, changed_at)):
            status = status_of(path)
            self._changes.notice(path, status)
            if status and stat.S_ISREG(status.st_mode):
                found[path] = status
        return found

    def _read_in_order(self) -> Steps:
        """If the log is rotated again while its parts are looked at, nothing is read, and the turn is taken anew."""
        unread, status = self._changes.unread, status_of(self._path)
        is_as_noticed = status and signature_of(status) == unread[self._path].signature
        found = self._found = self._notice_parts(unread[self._path].noticed if is_as_noticed else time.monotonic())
        finished = nlargest(_FINISHED_LOOKED_AT, found.keys() - unread.keys(), lambda path: found[path].st_mtime_ns)
        parts: list[Part] = []
        begun: set[bytes] = set()
        for path in sorted([*finished, *(path for path in found if path in unread)]):
            try:
                with self._visits.open(path) as opened:
                    if opened and (part := self._as_part(opened)):
                        parts.append(part)
                        begun.update([path] if self._visits.positions_in(opened) else [])
            except FileNotFoundError:
                return
            except OSError:
                continue  # Its own turn names it.
            yield os.fsdecode(path), Batch()
        is_current = all(self._is_as_found(part.path, part.status) for part in parts)
        if is_current and any(part.path == self._path for part in parts):
            yield from self._read_runs(runs_for(self._path, parts, begun, unread))

    def _as_part(self, opened: Opened) -> Part | None:
        part = self._visits.as_part(opened)
        if part is None and opened.version.path == self._path:
            return Part(self._path, opened.status, opened.head, None)
        return part

    def _is_as_found(self, path: bytes, status: os.stat_result) -> bool:
        """Whether a file has at most grown since the parts were listed. A copy-and-truncate leaves a new part."""
        found = self._found[path]
        if signature_of(status) == signature_of(found):
            return True
        if not os.path.samestat(status, found):
            return False
        return not is_rotated(path) or self._notice_parts(time.monotonic()).keys() <= self._found.keys()

    def _read_runs(self, runs: list[list[Part]]) -> Steps:
        changes = self._changes
        rest = dict.fromkeys(part.path for run in runs for part in run)
        for run in runs:
            before = _Outcome()
            for part in run:
                path = part.path
                if path != self._path and path in changes.taken:
                    self._stop(rest, behind=path)
                    return
                changes.take(path)
                outcome = yield from self._read_part(part, before, is_followed=part is not run[-1])
                if path == self._path:
                    self._own = outcome
                else:
                    self._hand_back(path, outcome)
                del rest[path]
                if outcome.is_replaced:
                    return
                if outcome.behind or (outcome.patience is not None and not outcome.left):
                    self._stop(rest, behind=outcome.behind or path)
                    return
                before = outcome

    def _stop(self, rest: dict[bytes, None], behind: bytes) -> None:
        """The parts that have not been read wait for the one that held them up."""
        changes = self._changes
        if behind not in changes.unread and behind not in changes.taken:
            return
        for path in rest:
            if path == self._path:
                self._own = _Outcome(behind=behind)
            elif path not in changes.taken:
                changes.take(path)
                changes.wait_for(path, behind)

    def _read_part(
        self, part: Part, before: _Outcome, is_followed: bool
    ) -> Generator[tuple[str, Batch], None, _Outcome]:
        change = self._changes.unread.get(part.path)
        try:
            with self._visits.open(part.path) as opened:
                if opened and opened.head.startswith(part.head) and self._is_as_found(part.path, opened.status):
                    outcome = yield from self._read(opened, change, self._handover(before, part), is_followed)
                    if is_followed and is_rotated(part.path):
                        outcome.positions = self._visits.positions_in(self._visits.examine(opened.file, part.path))
                    return outcome
        except FileNotFoundError:
            pass
        except OSError as error:
            yield os.fsdecode(part.path), _unreadable(error)
            return _Outcome(change)
        self._changes.notice(part.path, status_of(part.path))
        return _Outcome(is_replaced=True)

    def _handover(self, before: _Outcome, part: Part) -> Handover | None:
        """A file that begins well before the last one ends is no rotated log going on, whatever its name."""
        left, first = before.left, part.beginning
        if left and before.positions is not None:
            ids, scope = [one.id for one in before.positions if one.id], left.decoder.checkpoint().scope
            if not (first and self._visits.shared.overlaps.reaches_past(ids, first.host or scope, first.time)):
                left.rotated_from = before.positions
        return left

    def _read(
        self, opened: Opened, change: Change | None, handover: Handover | None, is_followed: bool
    ) -> Generator[tuple[str, Batch], None, _Outcome]:
        """Without `change`, the file is a finished one, and is only asked what it leaves."""
        path, now = opened.version.path, time.monotonic()
        if behind := self._visits.reader_of(opened):
            return _Outcome(behind=behind)
        quiet_for = waited_for = inf
        if change:
            # It may have been written to since it was looked at.
            quiet_for = now - change.since if signature_of(opened.status) == change.signature else 0.0
            waited_for = now - change.waiting_since
        visit = Visit(
            opened.file, path, opened.status, quiet_for, waited_for, opened.first_bytes, handover, is_followed
        )
        patience = yield from self._visits.read(opened, visit)
        if change and waited_for >= file_reader.GIVE_UP_SECONDS:
            self._changes.unread[path].waiting_since = now
        if quiet_for < file_reader.GIVE_UP_SECONDS and not visit.is_finished_kind:
            self._visits.keep_open(path, opened.file)
        return _Outcome(change, patience, left=visit.left)


def _unreadable(error: OSError) -> Batch:
    return rejection("unreadable", f"cannot be read ({error.strerror})")
