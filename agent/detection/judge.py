"""Scores snapshots and says which deserve an alert or a question."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from agent.detection.case import Case, Contacts, case_id_of
from agent.detection.decision import Situation, is_drawn_for_audit
from agent.detection.model import Model, uncertainty
from agent.detection.sampler import Sampler
from agent.detection.scorer import Opinion, Scorer, Vector
from feature_spec.process import Snapshot
from feature_spec.processes.actors import MANAGED_SOFTWARE, actor_in
from feature_spec.spec import load_spec

# Says of a snapshot and a detector whether to pass it on however it scores.
Wanted = Callable[[Snapshot, str], bool]
_Judged = tuple[Scorer, Snapshot, Vector, Opinion]


class Judge:
    """The running models, applied to snapshots."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self._scorers = [Scorer(models[slot]) for slot in sorted(models)]
        self.wanted: Wanted | None = None
        # By model version: the scores since this was last emptied, for watching drift.
        self.scores: dict[str, list[float]] = defaultdict(list)

    def judge(self, snapshots: Iterable[Snapshot], sampler: Sampler | None = None) -> list[Case | Contacts]:
        """In the snapshots' order: a case for each that needs attention, and the contacts of the others."""
        return [found for _, found in self.judge_each(snapshots, sampler)]

    def judge_each(
        self, snapshots: Iterable[Snapshot], sampler: Sampler | None = None
    ) -> list[tuple[Snapshot, Case | Contacts]]:
        """The same, each with the snapshot that it came of."""
        # None stands for the next case of `doubted`.
        found: list[tuple[Snapshot, Contacts | None]] = []
        doubted: list[_Judged] = []
        for scorer, snapshot, vector, opinion in self._opinions(snapshots):
            manifest = scorer.model.manifest
            is_read = not snapshot.text_only or bool(scorer.spec.text_kinds)
            if sampler and is_read:
                sampler.offer(snapshot, scorer, vector)
            if not snapshot.text_only:
                self.scores[manifest.version].append(opinion.figures.score)
            # A report's verdict is never left to chance.
            is_audited = (
                snapshot.events == 1
                and not (snapshot.text_only or snapshot.sample)
                and is_drawn_for_audit(snapshot.who.id)
            )
            has_nothing_new = snapshot.text_only and not (is_read and scorer.model.site)
            if is_audited or has_nothing_new or snapshot.sample:
                situation = situation_of(snapshot, scorer.model)._replace(
                    is_audited=is_audited, has_nothing_new=has_nothing_new
                )
                opinion = scorer.in_situation(opinion, situation)
            if opinion.level != "quiet" or (self.wanted and self.wanted(snapshot, manifest.detector)):
                found.append((snapshot, None))
                doubted.append((scorer, snapshot, vector, opinion))
            elif snapshot.destinations or snapshot.planted or _has_other_contacts(snapshot):
                first_id = case_id_of(snapshot.who.id, manifest.detector)
                contacts = Contacts(first_id, snapshot.destinations, snapshot.planted, snapshot.network, snapshot.logon)
                found.append((snapshot, contacts))
        cases = iter(self._cases(doubted))
        return [(snapshot, contacts or next(cases)) for snapshot, contacts in found]

    def cases_of(self, snapshots: Iterable[Snapshot], is_disputed: bool = False) -> list[Case]:
        """A case for every snapshot, however quiet. These do not count towards drift, and none is audited."""
        judged = [
            (scorer, one, vector, scorer.in_situation(opinion, situation_of(one, scorer.model, is_disputed)))
            for scorer, one, vector, opinion in self._opinions(snapshots)
        ]
        return self._cases(judged)

    def _cases(self, judged: list[_Judged]) -> list[Case]:
        for scorer in self._scorers:
            scorer.explain([vector for its_scorer, _, vector, _ in judged if its_scorer is scorer])
        return [scorer.case(snapshot, vector, opinion) for scorer, snapshot, vector, opinion in judged]

    def priorities(self, snapshots: Iterable[Snapshot]) -> list[float]:
        """How much an answer on each would teach, as `Case.priority` would say."""
        leans = [opinion.leans or [-1.0] for *_, opinion in self._opinions(snapshots)]
        return uncertainty(np.array(leans)).tolist() if leans else []

    def _opinions(self, snapshots: Iterable[Snapshot]) -> list[_Judged]:
        snapshots = list(snapshots)
        by_spec = defaultdict(list)
        for scorer in self._scorers:
            reads_words = scorer.model.site is not None
            vectors = [scorer.vector_of(one, reads_words) for one in snapshots if one.spec == scorer.spec.name]
            by_spec[scorer.spec.name].append((scorer, zip(vectors, scorer.opinions(vectors), strict=True)))
        return [(scorer, one, *next(judged)) for one in snapshots for scorer, judged in by_spec[one.spec]]


def _has_other_contacts(snapshot: Snapshot) -> bool:
    network = snapshot.network
    return bool((network and network.reached) or (snapshot.text_only and (snapshot.logon or network)))


def situation_of(snapshot: Snapshot, model: Model, is_disputed: bool = False) -> Situation:
    """What bears on a snapshot's decision beside its figures."""
    if snapshot.sample is None or model.manifest.detector != "intrusion":
        return Situation(is_disputed=is_disputed)
    signs = filter(None, map(load_spec(snapshot.spec).sign_named, snapshot.facts))
    has_act = any(sign.is_dual_use and not (sign.level or sign.relative) for sign in signs)
    is_samples = has_act and actor_in(snapshot.facts) not in MANAGED_SOFTWARE
    return Situation(is_novelty_expected=True, is_disputed=is_disputed, is_samples_dual_use_act=is_samples)
