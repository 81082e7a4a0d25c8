"""Which cases are true repeats of each other. A label covers those at once; to go further is the model's job."""

import re
from collections.abc import Iterable

import msgspec

from agent.detection.acts import acts_of, is_shown_by_acts
from agent.detection.case import Verdict, digest
from agent.store.scope import Scope
from agent.triage.cases.interpreters import runs_unseen_code
from agent.triage.cases.run_details import is_windows_path, steady_command, steady_image, without_own_name
from feature_spec.cache import cached
from feature_spec.event import STAND_IN
from feature_spec.history.habits import key_of
from feature_spec.process import Act, Process, Snapshot
from feature_spec.spec import load_spec

_START_LENGTH = len(digest())
_steady_command = cached(2048)(steady_command)
_MAY_HOLD_A_TIME = re.compile(r"\d{10}")


def repeat_key_of(process: Process | Snapshot) -> str:
    """Equal for two runs of the same program, by the same parent, with the same command."""
    who, start = process.who, key_start_of(process)
    if who.uid.startswith(STAND_IN) or _is_like_no_other(process):
        return start
    return start + digest(who.command_digest or _steady(who.command_line, process))


def key_start_of(process: Process | Snapshot) -> str:
    """The repeat key without the command's part, which is so costly that it waits until a label has this start."""
    who = process.who
    if who.uid.startswith(STAND_IN):
        return digest(STAND_IN, who.user.lower())
    if _is_like_no_other(process):
        return digest("only", who.id)
    return _program_and_parent(who.image, process.ancestors[0].image if process.ancestors else "")


def start_of_key(repeat_key: str) -> str:
    """What `key_start_of` gives for the processes with this key."""
    return repeat_key[:_START_LENGTH]


@cached(4096)
def _program_and_parent(image: str, parent_image: str) -> str:
    return digest(steady_image(image), steady_image(parent_image))


def _is_like_no_other(process: Process | Snapshot) -> bool:
    # In a sandbox, the code that an interpreter runs is the sample's, and the scope names that by its hash.
    is_code_known = isinstance(process, Snapshot) and process.sample and process.sample.sha256
    return not process.who.image or (not is_code_known and runs_unseen_code(process.who))


def _steady(text: str, process: Process | Snapshot) -> str:
    who, ancestors, text = process.who, process.ancestors, without_own_name(text, process.host)
    # Most commands hold no PID and no time, and then all their runs share one cache entry.
    pids = tuple(one.pid for one in (who, *ancestors) if str(one.pid) in text)
    started = (who.started or 0.0) if _MAY_HOLD_A_TIME.search(text) else 0.0
    return _steady_command(text, is_windows_path(who.image), pids, started)


def scope_of(snapshot: Snapshot, detector: str) -> Scope:
    """What a label on this snapshot would cover."""
    evidence = load_spec(snapshot.spec).evidence(snapshot.facts)
    acts = {digest_of_act(act, snapshot) for act in acts_of(snapshot)}
    measures = (fact for fact in evidence if fact in snapshot.examples and not is_shown_by_acts(snapshot, fact))
    measured = {digest(fact, snapshot.examples[fact]) for fact in measures}
    if measured and _is_like_no_other(snapshot):
        # Only its files say what a shell was told to do this time.
        acts |= measured
    return Scope(
        detector,
        repeat_key_of(snapshot),
        snapshot.who.hashes,
        (snapshot.sample.sha256 or snapshot.sample.task) if snapshot.sample else "",
        # A label still covers its repeats when a rule has been given another level.
        tuple(sorted(set(map(key_of, evidence)))),
        tuple(sorted(map(digest, snapshot.destinations))),
        tuple(sorted(acts)),
        tuple(sorted(measured)),
    )


def digest_of_act(act: Act, snapshot: Snapshot) -> str:
    """Equal for two acts that differ only in what changes from run to run."""
    texts = filter(None, (act.example, act.uncut))
    return digest(key_of(act.fact), *(_steady(text, snapshot) for text in texts))


def group_id_of(scope: Scope) -> str:
    """Shared by cases so alike that any answer on one covers all."""
    return digest(msgspec.json.encode(msgspec.structs.replace(scope, measured=())).decode())


def did_no_more(one: Scope, other: Scope) -> bool:
    """Whether `other` has all the evidence and each act of `one`."""
    return set(one.signs) <= set(other.signs) and set(one.acts) <= set(other.acts)


def covers(labelled: Scope, verdict: Verdict, other: Scope) -> bool:
    """Whether `other` is a true repeat. `benign` excuses only what the analyst saw; `malicious` needs all of it."""
    if (labelled.repeat_key, labelled.detector, labelled.sample) != (other.repeat_key, other.detector, other.sample):
        return False
    less, more = (other, labelled) if verdict == "benign" else (labelled, other)
    return (
        _same_file(labelled.hashes, other.hashes)
        and did_no_more(less, more)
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
        self._by_key: dict[str, set[Scope]] = {}
        self._key_starts: set[str] = set()
        self.add(scopes)

    def add(self, scopes: Iterable[Scope]) -> None:
        """Pick out what these cover too."""
        for scope in scopes:
            self._by_key.setdefault(scope.repeat_key, set()).add(scope)
            self._key_starts.add(start_of_key(scope.repeat_key))

    def __call__(self, snapshot: Snapshot, detector: str) -> bool:
        labelled = key_start_of(snapshot) in self._key_starts and self._by_key.get(repeat_key_of(snapshot))
        if not labelled:
            return False
        scope = scope_of(snapshot, detector)
        return any(covers(one, "malicious", scope) for one in labelled)
