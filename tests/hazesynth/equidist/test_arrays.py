from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazesynth import InputError, equidistribute
from hazesynth.equidist.arrays import equidistribute_plain


@st.composite
def cases(draw):
    bins, count = draw(st.integers(1, 9)), draw(st.integers(1, 200))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    dtype = draw(st.sampled_from([np.float64, np.float32, np.float16]))
    kinds = {
        "uniform": rng.random(count),
        "skewed": rng.random(count) ** 6,
        "constant": np.full(count, rng.choice([0, 0.3, 1])),
        "tied": rng.choice(rng.random(3), count),
        "on edges": rng.choice(np.linspace(0, 1, bins + 1), count),
    }
    return kinds[draw(st.sampled_from(sorted(kinds)))].astype(dtype), bins


def bins_of(values, bins):
    edges = np.histogram_bin_edges(values, bins, (0, 1))
    return np.minimum(np.searchsorted(edges, values, side="right") - 1, bins - 1)


def counts_of(values, bins):
    return np.bincount(bins_of(values, bins), minlength=bins)


def least_movement(counts):
    """By trying every flat histogram."""
    share, extras = divmod(counts.sum(), len(counts))
    flats = (share + np.isin(range(len(counts)), fuller) for fuller in combinations(range(len(counts)), extras))
    return min(np.abs(np.cumsum(counts - flat)).sum() for flat in flats)


@given(cases(), st.booleans())
def test_counts_end_within_one(case, keep_order):
    values, bins = case
    original = values.copy()
    flat = equidistribute(values, bins, keep_order=keep_order, rng=0)
    assert np.ptp(counts_of(flat, bins)) <= 1
    assert flat.dtype == values.dtype and flat.min() >= 0 and flat.max() <= 1
    assert np.array_equal(values, original)


@given(cases())
def test_movement_is_the_least_possible(case):
    values, bins = case
    steps = np.abs(bins_of(equidistribute(values, bins, rng=0), bins) - bins_of(values, bins))
    assert steps.sum() == least_movement(counts_of(values, bins))


@given(cases())
def test_values_that_keep_their_bin_keep_their_bits(case):
    values, bins = case
    flat = equidistribute(values, bins, rng=0)
    stayed = bins_of(flat, bins) == bins_of(values, bins)
    assert flat[stayed].tobytes() == values[stayed].tobytes()
    assert equidistribute(flat, bins, rng=1).tobytes() == flat.tobytes()


@given(cases())
def test_keep_order_is_monotone(case):
    values, bins = case
    flat = equidistribute(values, bins, keep_order=True, rng=0)
    assert (np.diff(flat[np.lexsort((flat, values))]) >= 0).all()


@pytest.mark.parametrize("bins", [10, 254, 300])
def test_near_uniform_values_move_one_bin_at_most_and_do_not_pile_up(bins):
    values = np.random.default_rng(0).random((512, 512))
    flat = equidistribute(values, bins, rng=0)
    moved = flat != values
    assert flat.shape == values.shape
    assert np.abs(bins_of(flat, bins) - bins_of(values, bins)).max() == 1
    for position in (flat[moved] * bins % 1, *(index / 512 for index in np.nonzero(moved))):
        quarters = np.histogram(position, 4, (0, 1))[0]
        assert quarters.min() > 0.8 * quarters.mean()


@pytest.mark.parametrize("keep_order", [False, True])
def test_ties_are_split_at_random(keep_order):
    flat = equidistribute(np.full(10_000, 0.45), 10, keep_order=keep_order, rng=0)
    assert abs(np.corrcoef(flat, np.arange(10_000))[0, 1]) < 0.04


def test_float32_results_are_flat_in_float64_too():
    flat = equidistribute(np.full(200_000, 0.5004, np.float32), 1000, rng=0)
    assert set(np.histogram(flat.astype(float), 1000, (0, 1))[0]) == {200}


@pytest.mark.parametrize("keep_order", [False, True])
def test_integers_stay_integers(keep_order):
    values = np.random.default_rng(0).integers(0, 40, 1000, np.uint8)
    flat = equidistribute(values, 10, (0, 255), keep_order=keep_order, rng=0)
    assert flat.dtype == np.uint8
    assert np.histogram(flat, 10, (0, 255))[0].tolist() == [100] * 10


def test_any_shape_and_layout():
    values = np.random.default_rng(0).random((6, 8, 5)).T[::2]
    assert np.array_equal(equidistribute(values, 4, rng=0), equidistribute(values.copy(), 4, rng=0))
    assert equidistribute(np.float64(0.25), 3) == 0.25
    assert equidistribute(np.empty((0, 3)), 3).shape == (0, 3)


def test_the_plain_method_halves_each_pairs_difference():
    values = np.repeat([0.1, 0.3, 0.6, 0.9], [40, 0, 25, 15])
    assert counts_of(equidistribute_plain(values, 4, rng=0), 4).tolist() == [20, 20, 20, 20]
    values = np.repeat([0.1, 0.3, 0.6, 0.9], [40, 0, 6, 2])
    assert counts_of(equidistribute_plain(values, 4, rng=0), 4).tolist() == [20, 20, 4, 4]


@pytest.mark.parametrize(
    ("values", "bins", "limits", "message"),
    [
        ([0.5, np.nan], 2, (0, 1), "value 1 is NaN"),
        ([1.5], 2, (0, 1), "outside the range"),
        ([-np.inf], 2, (0, 1), "outside the range"),
        ([0.5], 0, (0, 1), "bins must be"),
        ([0.5], 10**9, (0, 1), "bins must be"),
        ([0.5], 2, (1, 0), "lower to a higher"),
        ([1, 2], 10, (0, 3), "too narrow"),
        (np.uint8([1]), 2, (0, 1000), "wider than uint8"),
        (["a"], 2, (0, 1), "real numbers"),
    ],
)
def test_bad_input_is_refused(values, bins, limits, message):
    with pytest.raises(InputError, match=message):
        equidistribute(values, bins, limits)
