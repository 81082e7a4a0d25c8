import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trainer.studies.intervals import WITH_INTERVALS, Tally, intervals
from trainer.studies.metrics import all_metrics


@given(st.integers(0, 999))
def test_a_resample_has_the_metrics_of_its_cases_written_out(seed):
    chance, labels, units = np.random.default_rng(seed), np.arange(60) % 3 // 2, np.arange(60) // 4
    scores, times = chance.normal(labels).round(1), chance.multinomial(15, np.ones(15) / 15)
    rows = np.repeat(np.arange(60), times[units])
    expected = all_metrics(labels[rows], scores[rows], scores[rows] > 0.5)
    found = Tally.of(labels, units, scores, scores > 0.5).metrics(times[:, None])[:, 0]
    assert found == pytest.approx([expected[name] for name in WITH_INTERVALS])


def miss_rate_interval(copies, is_grouped):
    """Of 400 different attacks, each there in some copies, a fifth are missed."""
    kinds = np.repeat(np.arange(800), copies)
    labels = (kinds < 400).astype(int)
    alerts = (labels == 1) & (kinds % 5 > 0)
    found = intervals(labels, kinds if is_grouped else np.arange(len(kinds)), {"one": [(alerts * 1.0, alerts)]})["one"]
    return found["fnr_low"], found["fnr_high"]


def test_an_interval_is_the_binomial_one_and_copies_within_a_group_do_not_narrow_it():
    binomial = pytest.approx((0.2 - 1.96 * 0.02, 0.2 + 1.96 * 0.02), abs=0.006)
    assert miss_rate_interval(1, False) == binomial
    assert miss_rate_interval(9, True) == binomial
    assert miss_rate_interval(9, False) != binomial
