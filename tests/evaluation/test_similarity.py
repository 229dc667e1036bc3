import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sidecar.evaluation.similarity import similarity
from sidecar.model import Run

RANKING = st.lists(st.sampled_from("abcdefgh"), min_size=1, unique=True)


def alike(first, second, **options):
    return similarity(Run.from_dict("first", first), Run.from_dict("second", second), **options).rows()


def extrapolated_overlap(first, second, p):
    """The published formula, a depth at a time."""
    short, long = sorted([len(first), len(second)])
    shared = [len(set(first[:depth]) & set(second[:depth])) for depth in range(long + 1)]
    seen = sum(shared[depth] / depth * p**depth for depth in range(1, long + 1))
    assumed = sum(
        shared[short] * (depth - short) / (short * depth) * p**depth for depth in range(short + 1, long + 1)
    )
    return (1 - p) / p * (seen + assumed) + (
        (shared[long] - shared[short]) / long + shared[short] / short
    ) * p**long


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(RANKING, RANKING), min_size=1, max_size=4), st.sampled_from([0.5, 0.9, 0.98]))
def test_rank_biased_overlap_follows_the_published_formula(pairs, p):
    first, second = ({str(query): pair[side] for query, pair in enumerate(pairs)} for side in (0, 1))
    expected = [extrapolated_overlap(*pair, p) for pair in pairs]
    assert [rbo for _, _, rbo in alike(first, second, p=p)] == pytest.approx(expected)


def test_overlap_counts_the_top_k_in_any_order():
    assert alike({"q": "abcd"}, {"q": "bxac"}, k=3)[0][1] == 2 / 3


def test_short_empty_repeating_and_missing_rankings():
    first = {"same": "aab", "empty": "", "apart": "a", "first only": "a"}
    second = {"second only": "a", "apart": "b", "empty": "", "same": "ab"}
    assert alike(first, second) == [
        ("same", 1, pytest.approx(1)),
        ("empty", 1, 1),
        ("apart", 0, 0),
        ("first only", 0, 0),
        ("second only", 0, 0),
    ]
