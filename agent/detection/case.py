"""A case is one detector's judgement of one process. Findings and review items are both cases."""

import hashlib
from collections.abc import Iterable
from typing import Literal

import msgspec
import numpy as np

from agent.detection.decision import Level
from agent.detection.model import DetectorName, uncertainty
from feature_spec.event import Sample
from feature_spec.knowledge.attack import current_id
from feature_spec.overview import Overview
from feature_spec.process import MAX_ANCESTORS, Identity, Logon, Network, Plant, Snapshot
from feature_spec.sign import Sign
from feature_spec.spec import load_spec

ENCRYPTION = "T1486"
# What the ransomware detector's cases say in themselves, whichever measures led to them.
_RANSOMWARE = Sign("", "behaved like ransomware", "strong", "impact", (ENCRYPTION,), "detector")

Verdict = Literal["malicious", "benign"]

WHY = {
    "score": "its score is above the alert threshold",
    "rare": "what it did is rare at this site, which takes its score above the alert threshold",
    "rule": "it matched a rule that is marked to always alert",
    "label": "an analyst labelled it, or a repeat of it, malicious",
    "disputed": "the policies disagree",
    "near_threshold": "the policies lean to attack, but it has not shown enough for an alert",
    "low_margin": "the policies are close to their decision boundary",
    "lone_act": "it did what both administrators and attackers do, and nothing else tells which this was",
    "novel": "it is unlike anything in the benign training data",
    "audit": "it was drawn at random, to find what the ensemble is wrongly sure of",
    "second_opinion": "the sandbox calls its sample malicious, and the policies do not",
    "looked_back": "it ran earlier, and a newer model would learn much from the answer",
    "": "an analyst looked it up",
}
# As high as any disagreement among the policies can reach.
_HIGHEST_PRIORITY = 2.0


class Case(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A snapshot with what one model made of it."""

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
    # Under a site's model: the same for the words that counted, and how often the site had run such a command.
    word_pushes: list[tuple[str, float]] = []
    times_seen: int | None = None
    # By id: the whole commands of the ancestors whose copies in the snapshot are cut.
    uncut_commands: dict[str, str] = {}
    # How many of the process's cases were answered before this one began: see `agent.triage.cases.later_cases`.
    sequel: int = 0

    @property
    def id(self) -> str:
        """The same for every judgement of this process by this detector, until an analyst answers."""
        return case_id_of(self.snapshot.who.id, self.detector, self.sequel)

    @property
    def first_id(self) -> str:
        """The id of this detector's first case on the process."""
        return case_id_of(self.snapshot.who.id, self.detector)

    @property
    def evidence(self) -> list[str]:
        """The facts that are evidence in themselves."""
        return load_spec(self.snapshot.spec).evidence(self.snapshot.facts)

    @property
    def imported_signs(self) -> list[Sign]:
        """The rules and the like that its process matched, highest level first."""
        return load_spec(self.snapshot.spec).imported_signs(self.snapshot)

    @property
    def own_signs(self) -> list[Sign]:
        """Those of `signs` that Vedette's own knowledge gave: the process's, and then its children's."""
        spec = load_spec(self.snapshot.spec)
        signs = (sign for fact in self.evidence if (sign := spec.sign_in(self.snapshot, fact)) and not sign.level)
        return self._by_technique(sorted(signs, key=lambda sign: bool(sign.relative)))

    @property
    def signs(self) -> list[Sign]:
        """The signs that are evidence, each once for each technique that it names."""
        imported = self._by_technique(sign for sign in self.imported_signs if sign.grade != "context")
        return [*([_RANSOMWARE] if self.detector == "ransomware" else []), *self.own_signs, *imported]

    @property
    def has_strong_sign(self) -> bool:
        """Whether it has a sign that is rarely innocent."""
        return any(sign.grade == "strong" for sign in self.signs)

    def _by_technique(self, signs: Iterable[Sign]) -> list[Sign]:
        on_unix = self.snapshot.who.image.startswith("/")
        return [
            msgspec.structs.replace(sign, techniques=(current_id(technique, on_unix),) if technique else ())
            for sign in signs
            for technique in sign.techniques or [""]
        ]

    @property
    def techniques(self) -> list[str]:
        """Its ATT&CK ids."""
        return techniques_of(self.signs)

    @property
    def ancestors(self) -> list[Identity]:
        """Oldest first, each with as much of its command as is known."""
        return [
            msgspec.structs.replace(who, command_line=self.uncut_commands.get(who.id, who.command_line))
            for who in reversed(self.snapshot.ancestors)
        ]

    @property
    def priority(self) -> float:
        """How much an answer would teach."""
        if self.why == "second_opinion":
            return _HIGHEST_PRIORITY
        return float(uncertainty(np.array([list(self.votes.values()) or [-1.0]]))[0])


class Contacts(msgspec.Struct):
    """What a process has connected to and planted by now, and its logon. Any stored cases of it take them in."""

    first_id: str
    destinations: tuple[str, ...]
    planted: tuple[Plant, ...]
    network: Network | None = None
    logon: Logon | None = None


class Examined(msgspec.Struct, gc=False):
    """Snapshots that a model cannot tell apart, for the site's sample."""

    key: str
    snapshot: Snapshot
    count: int = 0
    # How many more they stand for, which lost the draw and were not read.
    passed_over: float = 0.0


class ReportOutcome(msgspec.Struct):
    """A sandbox report, judged."""

    sample: Sample
    time: float
    # What was judged alert or unsure, and the last state of the sample's tree, to which a label of the report goes.
    cases: list[Case | Contacts]
    tree: list[Case]
    overview: Overview
    # The file, topic or sandbox that it was read from.
    source: str = ""
    # How many of `cases` have been recorded ahead of it.
    recorded: int = 0


def techniques_of(signs: Iterable[Sign]) -> list[str]:
    """The ATT&CK ids of some signs."""
    return sorted({technique for sign in signs for technique in sign.techniques})


def require_sound(case: Case) -> Case:
    """A case from a fleet member or a label file may be forged. It must not be able to break the pages that show it."""
    require_sound_snapshot(case.snapshot)
    pushes = (push for _, push in (*case.pushes, *case.word_pushes))
    if not all(abs(share) <= 1 for share in (case.score, case.threshold, *case.votes.values(), *pushes)):
        raise ValueError("a score in the case is out of range")
    if not 0 <= case.sequel < 1e9:
        raise ValueError("the case's number is out of range")
    if case.why not in WHY or not case.snapshot.facts.keys() >= dict(case.pushes).keys():
        raise ValueError("the case's judgement does not fit its facts")
    return case


def require_sound_snapshot(snapshot: Snapshot) -> None:
    """Raise ValueError unless its times and counts are in range."""
    load_spec(snapshot.spec)
    times = (snapshot.time, snapshot.who.started or 0, *(kept.time for kept in snapshot.timeline))
    times += (snapshot.logon.time,) if snapshot.logon else ()
    times += tuple(ancestor.started or 0 for ancestor in snapshot.ancestors)
    if network := snapshot.network:
        times += (*network.addresses.values(), *(reach.time for reach in network.reached))
    times += tuple(snapshot.time - gap for gap in (snapshot.zone_gaps or {}).values())
    counts = (*snapshot.facts.values(), *(who.pid or 0 for who in (snapshot.who, *snapshot.ancestors)))
    in_range = all(0 <= time < 2e11 for time in times) and all(0 <= count < 1e18 for count in counts)
    if not in_range or len(snapshot.ancestors) > MAX_ANCESTORS:
        raise ValueError("a time or count in the case is out of range")


def case_id_of(process_id: str, detector: str, sequel: int = 0) -> str:
    """The id of a detector's case on a process."""
    return digest(process_id, detector, str(sequel)) if sequel else digest(process_id, detector)


def digest(*parts: str) -> str:
    """A short id for some texts."""
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=10).hexdigest()


decode_case = msgspec.json.Decoder(Case).decode
