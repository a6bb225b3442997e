from hypothesis import given, settings
from hypothesis import strategies as st

from harness.analysis.intervals import UNDEFINED, Interval
from harness.analysis.ranks import rank_ranges


def spread(value, margin):
    return Interval(value=value, low=value - margin, high=value + margin)


def test_overlapping_intervals_share_a_range_and_records_keep_their_order():
    spreads = [spread(0.50, 0.01), spread(0.70, 0.02), spread(0.71, 0.02)]

    assert rank_ranges(spreads) == [(3, 3, 3), (2, 1, 2), (1, 1, 2)]


def test_ties_share_a_rank():
    assert rank_ranges([spread(0.5, 0), spread(0.5, 0)]) == [(1, 1, 2), (1, 1, 2)]


def test_no_spread_stands_last_and_no_interval_could_stand_anywhere():
    spreads = [UNDEFINED, Interval(value=0.1, low=None, high=None), spread(0.7, 0.01)]

    assert rank_ranges(spreads) == [(3, 3, 3), (2, 1, 2), (1, 1, 2)]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.builds(spread, st.floats(0, 1), st.floats(0, 0.2)) | st.just(UNDEFINED)))
def test_rank_lies_in_its_range(spreads):
    assert all(1 <= r.best <= r.rank <= r.worst <= len(spreads) for r in rank_ranges(spreads))
