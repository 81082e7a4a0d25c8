"""Reads the daemon's rules, with the last good version of each file that is spoilt, unreadable or missing."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from agent.config import RulesPath
from agent.rules.faults import contents_of, why_not_whole, why_spoilt
from agent.rules.files import Cache, RuleFile, Stamp, placed, read_files, reading_order, require_path, shown, stamp_of
from agent.rules.loading import NO_USABLE_RULE, as_given
from agent.rules.parsed import Parsed
from agent.store import rule_files, rule_records
from agent.store.database import Database
from agent.store.rule_files import KeptVersion
from feature_spec.reading.containers import is_container

# A file that has left its folder for this long, with no sign of a download, was removed on purpose.
REMOVED_SECONDS = 30

_UNFINISHED_ENDINGS = (".part", ".partial", ".tmp", ".temp", ".crdownload", ".download", ".filepart", ".aria2")


@dataclass(frozen=True)
class Fault:
    """What is wrong with a file."""

    file: str
    reason: str
    # False if the file could be read, and has a mistake in it.
    is_failure: bool = True


@dataclass
class Reading:
    """The rules of some paths. The state stays as it was until `save`."""

    paths: list[RulesPath]
    parsed: Parsed = field(default_factory=Parsed)
    # Faults for which a last good version stands in, and those for which there is none.
    held: list[Fault] = field(default_factory=list)
    gaps: list[Fault] = field(default_factory=list)
    # A change to one of these files may mend a fault.
    watched: dict[Path, Stamp] = field(default_factory=dict)
    # When a missing file will count as removed.
    removal_time: float = float("inf")
    removed: list[str] = field(default_factory=list)
    unsaved: dict[tuple[Path, Path], list[KeptVersion]] = field(default_factory=dict)

    def save(self, database: Database) -> None:
        """Make what was found good the last good version."""
        rule_files.forget_all_but(database, list(map(_absolute, self.paths)))
        rule_files.PATHS.save(database, [(bytes(_absolute(one)), one.always_alert) for one in self.paths])
        for (path, file), versions in self.unsaved.items():
            rule_files.save(database, path, file, versions)


@dataclass(frozen=True)
class Kept:
    """The last good versions under one path, apart from the database, so that a child process can use them."""

    given: RulesPath
    versions: dict[Path, list[KeptVersion]]
    contents: dict[tuple[Path, str], bytes]

    @classmethod
    def load(cls, database: Database, given: RulesPath) -> "Kept":
        """As the state has them now."""
        path = _absolute(given)
        return cls(given, rule_files.versions_under(database, path), rule_files.contents_under(database, path))

    def content_of(self, file: Path, version: KeptVersion) -> bytes:
        """A version's bytes. There are none if a backup has just been restored that lacks it."""
        return self.contents.get((file, version.digest), b"")


def require_paths(database: Database, paths: Iterable[RulesPath]) -> None:
    """A path that is missing, and that has never held a rule, is a mistake in the config."""
    for path in map(_absolute, paths):
        if not rule_files.versions_under(database, path):
            require_path(path)


def read_with_last_good(kept: list[Kept], cache_folder: Path, now: float) -> Reading:
    """All that some paths hold, in their order."""
    reading = Reading([one.given for one in kept])
    readers = [_PathReader(one, Cache(cache_folder, _absolute(one.given)), reading) for one in kept]
    for reader in readers:
        reader.read_present()
    if any(reader.missing for reader in readers):
        present = contents_of(rule for reader in readers for one in reader.by_file.values() for rule in one.rules)
        for reader in readers:
            reader.stand_in_for_missing(present, now)
    for given, reader in zip(reading.paths, readers, strict=True):
        reading.parsed.add(as_given(given, reader.finish()))
    return reading


def read_kept(database: Database, cache_folder: Path) -> Parsed:
    """What the daemon last put in force of its own rules, whatever has become of the files since."""
    whole = Parsed(tunings=rule_records.tunings(database))
    for name, always_alert in rule_files.PATHS.load(database):
        given = RulesPath(path=os.fsdecode(name), always_alert=always_alert)
        # Under a name of its own, since a cache keeps only what it was last asked for.
        reader = _PathReader(Kept.load(database, given), Cache(cache_folder, Path(given.path, "kept")), Reading([]))
        reader.read_kept()
        whole.add(as_given(given, reader.finish()))
    return whole


def _absolute(given: RulesPath) -> Path:
    """Links are not followed, since a download may end by pointing one at the new version."""
    return Path(given.path).absolute()


class _PathReader:
    """Reads one path of the config into a `Reading`."""

    def __init__(self, kept: Kept, cache: Cache, reading: Reading) -> None:
        self._path, self._cache, self._reading = _absolute(kept.given), cache, reading
        self._kept, self._content_of = kept.versions, kept.content_of
        self._stamp = stamp_of(self._path)
        # Why each file or folder with no last good version could not be used.
        self._failures: dict[Path, str] = {}
        self._unfinished: dict[Path, list[Path]] = {}
        self.by_file: dict[Path, Parsed] = {}

    @property
    def missing(self) -> list[Path]:
        """The files that are kept, and that have not been found."""
        return sorted(self._kept.keys() - self.by_file.keys())

    @cached_property
    def _kept_folders(self) -> set[Path]:
        return {folder for file in self._kept for folder in file.parents}

    def read_present(self) -> None:
        """Judge each file that is there against its last good version."""
        for file in read_files(self._path, self._cache):
            self.by_file[file.path] = self._updated(file) if file.path in self._kept else self._first_seen(file)

    def read_kept(self) -> None:
        """Take each file's last good version, and look at no file."""
        self.by_file = {file: _joined(self._last_good(file)) for file in self._kept}

    def _first_seen(self, file: RuleFile) -> Parsed:
        parsed = file.parsed
        if parsed.rules and not parsed.failure:
            self._keep(file.path, [KeptVersion(xxh3_128_hexdigest(file.data), _with_rules(parsed), 0.0, file.data)])
        elif parsed.failure or parsed.broken:
            self._reading.watched[file.path] = file.stamp
            if parsed.failure:
                self._failures[file.path] = parsed.failure
            if file.path in self._kept_folders:
                return Parsed()  # Its files are missing, and are reported as that.
            reason = parsed.failure or parsed.broken[0].reason
            self._reading.gaps.append(Fault(shown(file.path), reason, is_failure=bool(parsed.failure)))
        return parsed

    def _updated(self, file: RuleFile) -> Parsed:
        digest, versions = xxh3_128_hexdigest(file.data), self._kept[file.path]
        if not file.parsed.failure and versions == [KeptVersion(digest, _with_rules(file.parsed))]:
            return file.parsed
        new, last = _by_member(file.parsed), self._last_good(file.path)
        if reason := file.parsed.failure or self._fault_of_whole(file, last):
            self._hold(file, "", reason)
            self._keep(file.path, [replace(one, missing_since=0.0) for one in versions])
            return _joined(last)
        spoilt = {name: reason for name in last if (reason := _fault_of_member(name, new, last[name]))}
        for name, reason in spoilt.items():
            self._hold(file, name, reason)
        older = [KeptVersion(one.digest, [name for name in one.members if name in spoilt]) for one in versions]
        newest = KeptVersion(digest, [name for name in _with_rules(file.parsed) if name not in spoilt], 0.0, file.data)
        self._keep(file.path, [one for one in (*older, newest) if one.members])
        return _joined(new | {name: last[name] for name in spoilt})

    def _hold(self, file: RuleFile, member: str, reason: str) -> None:
        self._reading.held.append(Fault(shown(file.path) + (member and f"/{member}"), reason))
        self._reading.watched[file.path] = file.stamp

    def _fault_of_whole(self, file: RuleFile, last: dict[str, Parsed]) -> str:
        if not file.parsed.rules:
            return why_spoilt(file.parsed, _joined(last)) if file.parsed.notes else "it holds no rule file"
        if is_container(file.data[:512]):
            return ""
        last_data = self._content_of(file.path, self._kept[file.path][-1])
        before = _joined(last)
        return why_spoilt(file.parsed, before) or why_not_whole(file.data, file.parsed, last_data, before)

    def stand_in_for_missing(self, present: set[str], now: float) -> None:
        """`present` is what all the files that were found hold. A file whose rules are there was only moved."""
        reading = self._reading
        has_rules = any(parsed.rules or parsed.is_empty_on_purpose for parsed in self.by_file.values())
        for file in self.missing:
            last, versions = _joined(self._last_good(file)), self._kept[file]
            reason = self._why_awaited(file) or ("" if has_rules else "it is missing, and its folder holds no rule")
            since = 0.0 if reason else min(versions[0].missing_since or now, now)
            if contents_of(last.rules) <= present or (since and now - since >= REMOVED_SECONDS):
                reading.removed.append(shown(file))
                self._keep(file, [])
                continue
            if since:
                reason = f"it is missing, and counts as removed unless it is back within {REMOVED_SECONDS} s"
                reading.removal_time = min(reading.removal_time, since + REMOVED_SECONDS)
            reading.held.append(Fault(shown(file), reason))
            reading.watched |= {file: None, self._path: self._stamp}
            self._keep(file, [replace(one, missing_since=since) for one in versions])
            self.by_file[file] = last

    def _why_awaited(self, file: Path) -> str:
        """What shows that a missing file was not removed on purpose."""
        for failed, reason in self._failures.items():
            if failed in file.parents:
                return f"{shown(failed)} cannot be read: {reason}"
            if (failed.parent, failed.suffix) == (file.parent, file.suffix):
                return f"it is missing, and {shown(failed)}, which may be meant to replace it, cannot be used"
        if file.parent not in self._unfinished:
            self._unfinished[file.parent] = _unfinished_in(file.parent)
        for other in self._unfinished[file.parent]:
            if other.name.lstrip(".").startswith(f"{file.name}."):
                self._reading.watched[other] = stamp_of(other)
                return f"it is missing, and {shown(other)} looks like an unfinished download of it"
        return ""

    def finish(self) -> Parsed:
        """The path's rules, in the order of a walk through its folders."""
        self._cache.save()
        whole = Parsed()
        for file in sorted(self.by_file, key=reading_order):
            whole.add(placed(file, self.by_file[file]))
        if whole.is_empty_without_a_word:
            self._reading.gaps.append(Fault(shown(self._path), NO_USABLE_RULE))
            self._reading.watched[self._path] = self._stamp
        return whole

    def _last_good(self, file: Path) -> dict[str, Parsed]:
        members: dict[str, Parsed] = {}
        for version in self._kept[file]:
            found = _by_member(self._cache.parsed(file.name, self._content_of(file, version)))
            members |= {name: found[name] for name in version.members if name in found}
        return members

    def _keep(self, file: Path, versions: list[KeptVersion]) -> None:
        if [replace(one, content=b"") for one in versions] != self._kept.get(file):
            self._reading.unsaved[self._path, file] = versions


def _fault_of_member(name: str, new: dict[str, Parsed], last: Parsed) -> str:
    """A member that a whole archive lacks was removed, unless the inner archive that held it is damaged."""
    if name in new:
        return why_spoilt(new[name], last)
    return next((note.reason for outer in Path(name).parents for note in new.get(str(outer), Parsed()).broken), "")


def _unfinished_in(folder: Path) -> list[Path]:
    """Browsers and download tools add an ending to the name. rsync hides it too, and adds six characters."""
    return [
        path
        for path in sorted(folder.glob("*.*"))
        if path.name.lower().endswith(_UNFINISHED_ENDINGS) or (path.name.startswith(".") and len(path.suffix) == 7)
    ]


def _with_rules(parsed: Parsed) -> list[str]:
    return sorted({rule.file for rule in parsed.rules})


def _by_member(parsed: Parsed) -> dict[str, Parsed]:
    members = defaultdict[str, Parsed](Parsed)
    for rule in parsed.rules:
        members[rule.file].rules.append(rule)
    for note in parsed.notes:
        members[note.file].notes.append(note)
    return dict(members)


def _joined(members: dict[str, Parsed]) -> Parsed:
    whole = Parsed()
    for name in sorted(members, key=reading_order):
        whole.add(members[name])
    return whole
