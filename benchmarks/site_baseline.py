"""Logistic regression with what a site has: the same terms, answers, sample and rehearsal rows as its model.

It chooses its threshold from the answers alone, by cross-validation: the lowest, from even odds up, at which it flags
no more of the benign answers than the base model does.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from agent.detection.terms import Array, word_keys
from agent.models.files import load_model
from agent.state import open_state
from agent.store import labels, site_sample
from benchmarks.site_data import Name, name_of
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec
from trainer.site.candidates import FOLDS
from trainer.site.prepared import Preparer
from trainer.site.rows import Rows, read_base_memory, read_site

_QUIET_WEIGHT, _REHEARSAL_WEIGHT = 0.01, 0.05


def regression_scores(state: Path, base_folder: Path, later: list[Snapshot]) -> tuple[dict[Name, float], float]:
    """The highest score of each later process, and the threshold."""
    database, base, spec = open_state(state), load_model(base_folder), load_spec("intrusion")
    given = [label for label in labels.in_force(database, "intrusion") if label.case]
    verdicts = np.array([label.verdict == "malicious" for label in given], int)
    site = read_site(
        base, [label.case.snapshot for label in given], verdicts, site_sample.of_spec(database, "intrusion")
    )
    memory = read_base_memory(base, base_folder)
    preparer = Preparer(base, site.answers, site.familiar, site.private_keys)

    def inputs(rows: Rows, of_site: bool) -> sparse.csr_array:
        terms = preparer.prepare(rows, of_site).terms
        return sparse.hstack([terms[:, : terms.shape[1] // 2], sparse.csr_array(np.log1p(rows.matrix))], "csr")

    answered = {words[:4] for words in site.answers.words}
    is_quiet = ~base.alerts(site.sample.matrix) & [words[:4] not in answered for words in site.sample.words]
    answers, quiet = inputs(site.answers, True), inputs(site.sample.take(np.flatnonzero(is_quiet)), True)
    rows = sparse.vstack([answers, quiet, inputs(memory.rehearsal, False)], "csr")
    classes = np.concatenate([verdicts, np.zeros(quiet.shape[0]), memory.rehearsal_labels])
    others = np.repeat([_QUIET_WEIGHT, _REHEARSAL_WEIGHT], [quiet.shape[0], len(memory.rehearsal)])

    def fitted(included: Array) -> LogisticRegression:
        return LogisticRegression(C=2, max_iter=1000).fit(rows, classes, np.concatenate([included, others]))

    folds, held_out = np.arange(len(verdicts)) % FOLDS, np.zeros(len(verdicts))
    for fold in range(FOLDS):
        held_out[folds == fold] = fitted(folds != fold).decision_function(answers)[folds == fold]
    allowed = (base.alerts(site.answers.matrix) & (verdicts == 0)).sum()
    threshold = max([*sorted(held_out[verdicts == 0], reverse=True), 0][allowed], 0)

    # Later processes are not in the sample. One more of each count makes up for what `prepare` takes off.
    site.familiar.counts += 1
    judged = Rows(base.matrix(spec.features(one.facts) for one in later), [word_keys(spec.words(one)) for one in later])
    highest: dict[Name, float] = defaultdict(lambda: -np.inf)
    for snapshot, score in zip(later, fitted(folds >= 0).decision_function(inputs(judged, True)), strict=True):
        name = name_of(snapshot.host, snapshot.who.pid, snapshot.who.uid, snapshot.who.image)
        highest[name] = max(highest[name], score)
    return highest, threshold
