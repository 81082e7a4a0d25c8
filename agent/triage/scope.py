"""Which cases are true repeats of each other. A label covers those at once; to go further is the model's job."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import msgspec

from agent.detection.case import Verdict, digest
from agent.store.scope import Scope
from agent.triage.interpreters import runs_unseen_code
from agent.triage.run_details import is_windows_path, steady_command, steady_image
from feature_spec.event import STAND_IN
from feature_spec.indicators import all_indicators
from feature_spec.process import Identity, Process, Snapshot
from feature_spec.rules.facts import matches_in
from feature_spec.spec import load_spec

_steady_image = lru_cache(maxsize=1024)(steady_image)
_steady_command = lru_cache(maxsize=2048)(steady_command)
_MAY_HOLD_A_TIME = re.compile(r"\d{10}")


def repeat_key_of(process: Process | Snapshot) -> str:
    """Equal for two runs of the same program, by the same parent, with the same command."""
    # In a sandbox, the code that an interpreter runs is the sample's, and the scope names that by its hash.
    is_code_known = isinstance(process, Snapshot) and bool(process.sample and process.sample.sha256)
    return _repeat_key(process.who, process.ancestors, is_code_known)


# A busy process is stored again with each batch.
@lru_cache(maxsize=4096)
def _repeat_key(who: Identity, ancestors: tuple[Identity, ...], is_code_known: bool) -> str:
    if who.uid.startswith(STAND_IN):
        return digest(STAND_IN, who.user.lower())
    if not who.image or (not is_code_known and runs_unseen_code(who)):
        return digest("only", who.id)
    parent = _steady_image(ancestors[0].image) if ancestors else ""
    return digest(_steady_image(who.image), parent, who.command_digest or _steady(who.command_line, who, ancestors))


def _steady(text: str, who: Identity, ancestors: tuple[Identity, ...]) -> str:
    # Most commands hold no PID and no time, and then all their runs share one cache entry.
    pids = tuple(one.pid for one in (who, *ancestors) if str(one.pid) in text)
    started = (who.started or 0.0) if _MAY_HOLD_A_TIME.search(text) else 0.0
    return _steady_command(text, is_windows_path(who.image), pids, started)


def scope_of(snapshot: Snapshot, detector: str) -> Scope:
    """What a label on this snapshot would cover."""
    behaviours = load_spec(snapshot.spec).behaviours(snapshot.facts)
    # One program can write many Run keys: what it did an act to is as much a destination as an address is.
    acted_on = [
        f"{name} {_steady(snapshot.examples[name], snapshot.who, snapshot.ancestors)}"
        for name in behaviours
        if name in snapshot.examples and name.removeprefix("children.") in all_indicators()
    ]
    matches = (match for match in matches_in(behaviours, snapshot.examples) if match.seen)
    acted_on += [f"{match.id} {_steady(match.seen, snapshot.who, snapshot.ancestors)}" for match in matches]
    return Scope(
        detector,
        repeat_key_of(snapshot),
        snapshot.who.hashes,
        (snapshot.sample.sha256 or snapshot.sample.task) if snapshot.sample else "",
        tuple(behaviours),
        tuple(sorted(digest(one) for one in (*snapshot.destinations, *acted_on))),
    )


def group_id_of(scope: Scope) -> str:
    """Shared by cases so alike that any answer on one covers all."""
    return digest(msgspec.json.encode(scope).decode())


def covers(labelled: Scope, verdict: Verdict, other: Scope) -> bool:
    """Whether `other` is a true repeat. `benign` excuses only what the analyst saw; `malicious` needs all of it."""
    if (labelled.repeat_key, labelled.detector, labelled.sample) != (other.repeat_key, other.detector, other.sample):
        return False
    less, more = (other, labelled) if verdict == "benign" else (labelled, other)
    return (
        _same_file(labelled.hashes, other.hashes)
        and set(less.behaviours) <= set(more.behaviours)
        and set(less.destinations) <= set(more.destinations)
    )


def _same_file(labelled: str, other: str) -> bool:
    """Sensors log different kinds of hash, so those that both have decide. A label without any goes by the path."""
    if not labelled:
        return True
    ours, theirs = (dict(entry.partition("=")[::2] for entry in hashes.split(",")) for hashes in (labelled, other))
    shared = ours.keys() & theirs.keys()
    return bool(shared) and all(ours[kind] == theirs[kind] for kind in shared)


class MaliciousRepeats:
    """Picks out the snapshots that malicious labels cover, which the judge then passes on however they score."""

    def __init__(self, scopes: Iterable[Scope]) -> None:
        self._by_key: dict[str, list[Scope]] = defaultdict(list)
        for scope in scopes:
            self._by_key[scope.repeat_key].append(scope)

    def __call__(self, snapshot: Snapshot, detector: str) -> bool:
        labelled = self._by_key.get(repeat_key_of(snapshot))
        if not labelled:
            return False
        scope = scope_of(snapshot, detector)
        return any(covers(one, "malicious", scope) for one in labelled)
