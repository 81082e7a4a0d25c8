"""A case is one detector's judgement of one process. Findings and review items are both cases."""

import hashlib
import re
from typing import Literal

import msgspec
import numpy as np

from agent.detection.model import DetectorName, uncertainty
from feature_spec.event import Sample, program_name
from feature_spec.process import MAX_ANCESTORS, Snapshot
from feature_spec.spec import load_spec

Level = Literal["alert", "unsure", "quiet"]
Verdict = Literal["malicious", "benign"]

WHY = {
    "score": "its score is above the alert threshold",
    "label": "an analyst labelled a process like it malicious",
    "disputed": "the policies disagree",
    "near_threshold": "the policies lean to attack, but it has not shown enough for an alert",
    "low_margin": "the policies are close to their decision boundary",
    "novel": "it is unlike anything in the benign training data",
    "audit": "it was drawn at random, to find what the ensemble is wrongly sure of",
    "": "an analyst looked it up",
}

_VOLATILE = re.compile(
    r"(?P<address>\b\d{1,3}(?:\.\d{1,3}){3}\b)|(?<=/users/)[^/\s]+|(?<=/home/)[^/\s]+"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?:0x[0-9a-f]+|[0-9a-f]{8,})\b|\w{1,16}\.tmp\b|(?<![a-z\d])\d+"
)


class Case(msgspec.Struct, kw_only=True):
    detector: DetectorName
    slot: str
    model: str
    level: Level
    why: str
    score: float
    threshold: float
    # Each policy's lean, from -1 (benign) to 1 (attack).
    votes: dict[str, float]
    novelty: float
    # How far each fact moves the score, largest rise first.
    pushes: list[tuple[str, float]]
    snapshot: Snapshot

    @property
    def uid(self) -> str:
        return case_uid(self.snapshot.who.id, self.detector)

    @property
    def behaviours(self) -> list[str]:
        return load_spec(self.snapshot.spec).behaviours(self.snapshot.facts)

    @property
    def likeness(self) -> str:
        return likeness_of(self.snapshot, self.detector)

    @property
    def group(self) -> str:
        """Cases of one group behave alike, so one answer covers them all."""
        return _digest(self.likeness, *self.behaviours)

    @property
    def priority(self) -> float:
        return float(uncertainty(np.array([list(self.votes.values()) or [-1.0]]))[0])


class ReportOutcome(msgspec.Struct):
    sample: Sample
    time: float
    # What was judged alert or unsure, and the last state of the sample's tree, to which a label of the report goes.
    cases: list[Case]
    tree: list[Case]


def require_sound(case: Case) -> Case:
    """A case from a fleet member or a label file may be forged. It must not be able to break the pages that show it."""
    snapshot = case.snapshot
    load_spec(snapshot.spec)
    times = (snapshot.time, snapshot.who.started or 0, *(touch.time for touch in snapshot.timeline))
    times += tuple(ancestor.started or 0 for ancestor in snapshot.ancestors)
    shares = (case.score, case.threshold, *case.votes.values(), *(push for _, push in case.pushes))
    counts = (*snapshot.facts.values(), *(who.pid or 0 for who in (snapshot.who, *snapshot.ancestors)))
    in_range = all(0 <= time < 2e11 for time in times) and all(0 <= count < 1e18 for count in counts)
    if not in_range or any(abs(share) > 1 for share in shares) or len(snapshot.ancestors) > MAX_ANCESTORS:
        raise ValueError("a time, count or score in the case is out of range")
    if case.why not in WHY or not snapshot.facts.keys() >= dict(case.pushes).keys():
        raise ValueError("the case's judgement does not fit its facts")
    return case


def case_uid(process_id: str, detector: str) -> str:
    return _digest(process_id, detector)


def likeness_of(snapshot: Snapshot, detector: str) -> str:
    """The same program, parent and command line, but for numbers, ids and user names. Addresses must match."""
    parent = program_name(snapshot.ancestors[0].image) if snapshot.ancestors else ""
    text = f"{snapshot.who.image}\n{snapshot.who.command_line}".lower().replace("\\", "/")
    # A process with no name, and a whole report, are like nothing but themselves.
    alone = snapshot.who.id if not snapshot.who.image or snapshot.spec == "anyrun" else ""
    return _digest(detector, parent, alone, _VOLATILE.sub(lambda match: match["address"] or "#", text))


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=10).hexdigest()


decode_case = msgspec.json.Decoder(Case).decode
