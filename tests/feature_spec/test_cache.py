"""A cache gives what its function would, and holds no more than its budget."""

from hypothesis import given
from hypothesis import strategies as st

from feature_spec.cache import Budget, Memo, cached

MEGABYTE = 1 << 20


def test_long_text_empties_a_cache_that_short_text_fills():
    length = cached(1000, megabytes=1)(lambda text, others=(): len(text))
    assert [length(str(number)) for number in range(100)] == [1] * 10 + [2] * 90
    assert length.cache_info().currsize == 100
    length("a" * (MEGABYTE // 2)), length("", ("b" * (MEGABYTE // 2),))
    assert length.cache_info().currsize == 1


@given(st.lists(st.lists(st.integers(1, 12), max_size=8), max_size=8))
def test_memos_that_share_a_budget_stay_within_it_and_answer_rightly(batches):
    budget = Budget(1)
    single, batched = (Memo(budget, compute, lambda key: MEGABYTE // 5) for compute in (str, None))
    for keys in batches:
        assert batched.many(keys, lambda new: map(str, new)) == [single[key] for key in keys] == list(map(str, keys))
        assert len(single) + len(batched) < 5
