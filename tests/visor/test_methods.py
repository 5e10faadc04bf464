"""Each loss against its equation, written as literal loops."""

import math
from collections import Counter
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hazesynth.dataset.levels import Levels
from visor import Labels, preset
from visor.data.scale import FogScale
from visor.inference.intervals import ErrorQuantiles, Margin
from visor.methods.pairwise import clustering_loss, pairwise_loss
from visor.methods.readouts import AnchorMap, vote
from visor.registry import METHODS

LEVELS = st.lists(st.integers(1, 5), min_size=2, max_size=12)


def five_levels(method):
    return METHODS[method](5, preset("fast"))


def normal(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def labels_for(levels):
    level = torch.tensor(levels)
    return Labels(level, level - 3.5, level - 2.5, level - 3.1)


def sigmoid(value):
    return 1 / (1 + math.exp(-value))


def literal_pairwise(scores, levels):
    terms = []
    for i in range(len(levels)):
        for j in range(len(levels)):
            if levels[i] != levels[j]:
                g = 1 if levels[i] < levels[j] else 0
                p = 1 / (1 + math.exp(scores[i] - scores[j]))
                terms.append(g * math.log(p) + (1 - g) * math.log(1 - p))
    return -sum(terms) / len(terms) if terms else 0


def literal_clustering(features, levels):
    total = 0
    for k in set(levels):
        members = [features[i] for i in range(len(levels)) if levels[i] == k]
        centre = sum(members) / len(members)
        for member in members:
            total = total + ((member - centre) ** 2).sum()
    return total / (2 * len(levels))


@given(LEVELS)
def test_pairwise_loss_is_equations_3_to_5(levels):
    scores = 3 * normal(len(levels))
    expected = literal_pairwise(scores.tolist(), levels)
    assert pairwise_loss(scores, torch.tensor(levels)) == pytest.approx(expected, rel=1e-4)


@given(LEVELS)
def test_clustering_loss_and_its_gradient_are_equation_6(levels):
    features = normal(len(levels), 7).requires_grad_()
    ours, literal = clustering_loss(features, torch.tensor(levels)), literal_clustering(features, levels)
    torch.testing.assert_close(ours, literal)
    torch.testing.assert_close(torch.autograd.grad(ours, features), torch.autograd.grad(literal, features))


def test_the_whole_loss_is_equation_7():
    levels, outputs, features = [1, 2, 2, 5, 5], normal(5, 1), 30 * normal(5, 4)
    expected = literal_pairwise(outputs[:, 0].tolist(), levels) + 0.001 * literal_clustering(features, levels)
    assert five_levels("visor").loss(outputs, features, labels_for(levels)) == pytest.approx(expected)


@given(LEVELS, st.integers(1, 15))
def test_the_vote_is_equation_8(levels, k):
    library, scores = normal(len(levels)), normal(20)
    expected = []
    for score in scores:
        nearest = sorted(range(len(levels)), key=lambda i: abs(library[i] - score))[:k]
        expected.append(Counter(levels[i] for i in nearest).most_common(1)[0][0])  # a tie goes to the first counted
    assert vote(scores, library, torch.tensor(levels), k).tolist() == expected


def test_many_images_are_voted_on_in_little_memory():
    readout, library, outputs = five_levels("visor").readout(FogScale(Levels(5), None)), normal(2000), normal(5000, 1)
    levels = torch.arange(2000) % 5 + 1
    readout.fit_levels(library[:, None], levels)
    with torch.profiler.profile(profile_memory=True) as profile:
        voted = readout.level(outputs)
    assert torch.equal(voted, vote(outputs[:, 0], library, levels, readout.neighbours))
    assert max(event.cpu_memory_usage for event in profile.events()) < 4e6  # all the distances take 40 MB


@given(LEVELS)
def test_mocnn_asks_whether_the_level_is_above_each_k(levels):
    method, outputs = five_levels("mocnn"), normal(len(levels), 4)
    terms = [
        -math.log(sigmoid(row[k - 1]) if level > k else 1 - sigmoid(row[k - 1]))
        for row, level in zip(outputs.tolist(), levels, strict=True)
        for k in range(1, 5)
    ]
    assert method.loss(outputs, outputs, labels_for(levels)) == pytest.approx(sum(terms) / len(terms), rel=1e-5)
    assert method.level(torch.tensor([[3.0, 1, -1, -2], [-1, -1, -1, -1]])).tolist() == [3, 1]


@given(LEVELS)
def test_cnnpor_is_softmax_and_a_margin_between_adjacent_levels(levels):
    outputs = normal(len(levels), 6)
    rows = list(zip(outputs.tolist(), levels, strict=True))
    softmax = sum(math.log(sum(map(math.exp, row[:5]))) - row[level - 1] for row, level in rows) / len(rows)
    hinges = [max(0, 1 + a[5] - b[5]) for a, low in rows for b, high in rows if high == low + 1] or [0]
    labels = labels_for(levels)
    assert five_levels("classification").loss(outputs[:, :5], outputs, labels) == pytest.approx(softmax, rel=1e-5)
    expected = softmax + sum(hinges) / len(hinges)
    assert five_levels("cnnpor").loss(outputs, outputs, labels) == pytest.approx(expected, rel=1e-5)


@given(LEVELS)
def test_interval_is_the_logistic_mass_between_the_edges(levels):
    outputs, total = normal(len(levels), 2).clamp(min=-1), 0
    for (centre, raw), level in zip(outputs.tolist(), levels, strict=True):
        spread = math.log1p(math.exp(raw)) + 0.03
        total -= math.log(sigmoid((level - 2.5 - centre) / spread) - sigmoid((level - 3.5 - centre) / spread))
    loss = five_levels("interval").loss(outputs, outputs, labels_for(levels))
    assert loss == pytest.approx(total / len(levels), rel=1e-4)


def test_regression_is_squared_error():
    loss = five_levels("regression").loss(torch.tensor([[0.9], [-0.1]]), None, labels_for([4, 1]))
    assert loss == pytest.approx((0 + 2**2) / 2)


@pytest.mark.parametrize("name", [name for name in METHODS if not METHODS[name].closed_form])
@pytest.mark.parametrize("levels", [[3, 3, 3], [1, 5, 5]], ids=["one level", "missing levels"])
@pytest.mark.parametrize("size", [1, 1000])
def test_odd_batches_and_wild_outputs_give_finite_gradients(name, levels, size):
    method = five_levels(name)
    outputs = (size * normal(3, method.output_count)).requires_grad_()
    loss = method.loss(outputs, normal(3, 4), labels_for(levels))
    loss.backward()
    assert loss.isfinite() and outputs.grad.isfinite().all()


def test_the_map_has_the_papers_layers_and_learns_a_curve():
    torch.manual_seed(0)
    scores = torch.linspace(100, 160, 50)
    positions = 4 * torch.tanh((scores - 130) / 20)
    anchor_map = AnchorMap().fit(scores, positions)
    assert [len(weight) for weight in anchor_map.parameters() if weight.ndim == 2] == [32, 64, 32, 1]
    assert (anchor_map(scores) - positions).abs().mean() < 0.04  # the best straight line misses by 0.4


@pytest.mark.parametrize("calibrate", [partial(Margin.calibrate, groups=2000), ErrorQuantiles.calibrate])
def test_intervals_cover_nine_in_ten_where_errors_are_small_and_where_large(calibrate):
    torch.manual_seed(0)
    estimates = torch.rand(8000) * 8 - 4
    truths = estimates + torch.randn(8000) * (0.6 - 0.1 * estimates)
    low, high = calibrate(estimates[:2000], truths[:2000])(estimates).unbind(1)
    covered = ((low <= truths) & (truths <= high))[2000:].float()
    for part in (estimates[2000:] < -2, estimates[2000:] > 2):
        assert 0.87 < covered[part].mean() < 0.93


def test_lopsided_errors_give_a_lopsided_interval():
    torch.manual_seed(0)
    estimates = torch.rand(20_000)
    intervals = ErrorQuantiles.calibrate(estimates, estimates + torch.empty(20_000).exponential_() - 0.5)
    assert intervals(torch.tensor([0.5]))[0].tolist() == pytest.approx([0.05, 3.0], rel=0.1, abs=0.02)


def test_images_from_few_rooms_get_the_allowance_of_a_small_sample():
    errors = torch.arange(1, 1001) / 1000
    margins = [Margin.calibrate(torch.zeros(1000), errors, groups)(torch.zeros(1))[0, 1] for groups in (1000, 36, 1)]
    assert margins == pytest.approx([0.901, 0.925, 0.945], abs=0.0015)


def test_eight_images_cannot_support_a_90_percent_interval():
    assert Margin.calibrate(normal(8), torch.zeros(8), 8) is None
    assert Margin.calibrate(normal(9), torch.zeros(9), 9) is not None
