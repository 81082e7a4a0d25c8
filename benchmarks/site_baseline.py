"""Logistic regression with all that a site's model is given: the same terms, answers, sample and rehearsal rows."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from agent.detection.terms import word_keys
from agent.models.files import load_model
from agent.state import open_state
from agent.store import labels, site_sample
from benchmarks.site_data import Name, name_of
from feature_spec.event import Event
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable
from trainer.site.improvement import Improver
from trainer.site.rows import Rows, read_base_memory, read_site

_QUIET_WEIGHT, _REHEARSAL_WEIGHT = 0.01, 0.05


def regression_scores(state: Path, base_folder: Path, later: list[Event]) -> dict[Name, float]:
    """The highest score of each later process."""
    database, base, spec = open_state(state), load_model(base_folder), load_spec("intrusion")
    given = [label for label in labels.in_force(database, "intrusion") if label.case]
    verdicts = np.array([label.verdict == "malicious" for label in given], int)
    site = read_site(
        base, [label.case.snapshot for label in given], verdicts, site_sample.of_spec(database, "intrusion")
    )
    memory, improver = (
        read_base_memory(base, base_folder),
        Improver(base, site.answers, site.familiar, site.private_keys),
    )

    def inputs(rows: Rows, of_site: bool) -> sparse.csr_array:
        terms = improver.prepare(rows, of_site).terms
        return sparse.hstack([terms[:, : terms.shape[1] // 2], sparse.csr_array(np.log1p(rows.matrix))], "csr")

    answered = {words[:4] for words in site.answers.words}
    is_quiet = ~base.alerts(site.sample.matrix) & [words[:4] not in answered for words in site.sample.words]
    quiet = site.sample.take(np.flatnonzero(is_quiet))
    regression = LogisticRegression(C=2, max_iter=1000).fit(
        sparse.vstack([inputs(site.answers, True), inputs(quiet, True), inputs(memory.rehearsal, False)]),
        np.concatenate([verdicts, np.zeros(len(quiet)), memory.rehearsal_labels]),
        np.repeat([1, _QUIET_WEIGHT, _REHEARSAL_WEIGHT], [len(verdicts), len(quiet), len(memory.rehearsal)]),
    )
    # Later processes are not in the sample. One more of each count makes up for what `prepare` takes off.
    site.familiar.counts += 1
    snapshots = ProcessTable(["intrusion"]).observe(later)
    rows = Rows(
        base.matrix(spec.features(one.facts) for one in snapshots), [word_keys(spec.words(one)) for one in snapshots]
    )
    highest: dict[Name, float] = defaultdict(lambda: -np.inf)
    for snapshot, score in zip(snapshots, regression.decision_function(inputs(rows, True)), strict=True):
        name = name_of(snapshot.host, snapshot.who.pid, snapshot.who.uid, snapshot.who.image)
        highest[name] = max(highest[name], score)
    return highest
