"""`visor.evaluate` and `visor eval`."""

import math
import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import hazesynth
import visor
from hazesynth import InputError
from hazesynth.dataset.levels import Levels, beta_for
from hazesynth_cli.visor_eval_text import report
from visor.data.scale import FogScale
from visor.evaluation.metre_plots import places_in_time, plot_metres
from visor.evaluation.metres import CLEAREST, Visibilities
from visor.evaluation.results import Frame
from visor.inference.model import FLAGS, Estimates
from visor.runs.record import SetUsed

INF = math.inf
READINGS = [5, 35, 80, 155, 395, 999, 1000, 2180, 9000, 48_000, ">500", ">10000"]


@pytest.fixture(scope="module")
def model(trained):
    return visor.load(trained, device="cpu")


@pytest.fixture(scope="module")
def highway_run(quick, tmp_path_factory):
    """Synthetic fog from 20 m to 3 km."""
    folder = tmp_path_factory.mktemp("highway")
    hazesynth.make_dataset("builtin:roads", "highway", folder / "set", settings={"frames": 20, "per_frame": 6})
    visor.train(folder / "set", folder / "run", quick(method="interval"), device="cpu")
    return folder / "run"


@pytest.fixture(scope="module")
def highway(highway_run):
    return visor.load(highway_run, device="cpu")


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    """Imports `READINGS` from two cameras, on days that are a month apart."""

    def make(noise_seed=0, **options):
        photos, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(noise_seed)
        lines = ["file,camera,time,visibility_m"]
        for index, reading in enumerate(READINGS):
            time = datetime(2024, 3, 1, 9) + timedelta(days=30 * (index // 4), minutes=10 * index)
            Image.fromarray(rng.integers(20 * index + 9, size=(24, 32, 3), dtype=np.uint8)).save(
                photos / f"{index}.png"
            )
            lines.append(f"{index}.png,{'pass' if index % 2 else '$bridge_'},{time.isoformat()},{reading}")
        (photos / "log.csv").write_text("\n".join(lines))
        options = {"labels": photos / "log.csv", "split": "none"} | options
        return hazesynth.import_photos(photos, tmp_path_factory.mktemp("set"), **options)

    return make


@pytest.fixture(scope="module")
def imported(cameras):
    return cameras()


def visibilities(labels, estimates, intervals=None):
    """A label is a reading, or the two ends of a bound."""
    near, far = np.array([label if isinstance(label, tuple) else (label, label) for label in labels], float).T
    intervals = np.full((len(labels), 2), np.nan) if intervals is None else np.array(intervals, float)
    return Visibilities(near, far, np.array(estimates, float), intervals)


def test_the_measures_are_the_papers():
    scale = FogScale(Levels(9, "beta", tuple(np.linspace(0, 4.5, 10).tolist())), "per unit")
    truths, betas = torch.tensor([0.2, 0.3, 2.2, 4.4]), torch.tensor([0.24, 0.55, 2.08, 3.4])
    position, never = scale.position(betas), torch.zeros(4, dtype=torch.bool)
    interval, flags = position[:, None] + torch.tensor([-0.3, 0.3]), torch.zeros(4, len(FLAGS), dtype=torch.bool)
    estimates = Estimates(position, torch.tensor([9, 9, 5, 3]), position, interval, never, flags)
    frames = [Frame("set", str(key), None, None, None) for key in range(4)]
    levels = torch.tensor([9, 9, 5, 1])
    summary = visor.Evaluation(scale, estimates, levels, truths, never, never, frames, scale).summary()
    assert (summary["accuracy"], summary["level_mae"], summary["within_one_level"]) == (0.75, 0.5, 0.75)
    assert summary["beta_mae"] == pytest.approx((0.04 + 0.25 + 0.12 + 1) / 4)
    assert (summary["accuracy_from_beta"], summary["interval_coverage"]) == (0.5, 0.5)
    expected = {"0.05": 0.25, "0.1": 0.25, "0.15": 0.5, "0.2": 0.5, "0.3": 0.75, "0.4": 0.75}
    assert summary["cumulative_accuracy"] == expected
    by_level = [(row["level"], row["images"], row["accuracy"]) for row in summary["by_level"]]
    assert by_level == [(1, 1, 0), (5, 1, 1), (9, 2, 1)]
    assert summary["baseline"] == {"level": 9, "accuracy": 0.5} and summary["log_mae"] is summary["csi"] is None


def test_the_measures_in_metres():
    intervals = [(50, 200), (1000, 4000), (700, 1400), (400, 800), (3000, 9000)]
    scores = visibilities([100, 500, 900, 2000, 4000], [200, 2000, 900, 500, 8000], intervals).measures(1000)
    assert scores["log_mae"] == pytest.approx(math.log(2 * 4 * 1 * 4 * 2) / 5)
    assert (scores["median_factor"], scores["median_ratio"]) == pytest.approx((2, 2))
    assert (scores["fog_found"], scores["false_alarms"], scores["csi"]) == (2 / 3, 1 / 2, 2 / 4)
    assert (scores["interval_coverage"], scores["interval_factor"]) == (3 / 5, 3)
    assert (scores["interval_coverage_in_fog"], scores["interval_factor_in_fog"]) == (2 / 3, 4)
    baseline = scores["baseline"]
    assert (baseline["visibility_m"], baseline["calls_fog"], baseline["csi"]) == (900, True, 3 / 5)
    assert baseline["log_mae"] == pytest.approx(math.log(9 * 1.8 * 2000 / 900 * 4000 / 900) / 5)


def test_a_bound_has_no_error_on_its_true_side_and_may_not_settle_fog():
    labels = [(500, INF), (500, INF), (1000, INF), (0, 1000), (0, 2000), 1000]
    metres = visibilities(labels, [9000, 250, 500, 10, 4000, 1000])
    assert np.exp(metres.errors()) == pytest.approx([1, 0.5, 0.5, 1, 2, 1])
    counts = {"found": 1, "missed": 0, "false_alarms": 1, "rightly_clear": 1, "unsettled": 3}
    assert metres.measures(1000)["fog_counts"] == counts
    ranges = {(0, 1000): [3], (0, 2000): [4], (500, INF): [0, 1], (1000, 2000): [5], (1000, INF): [2]}
    assert {ends: indices.tolist() for ends, indices in metres.ranges().items()} == ranges


def test_without_fog_there_is_none_to_find_and_the_constant_is_clear():
    scores = visibilities([2000, 3000], [2500, 2500]).measures(1000)
    assert (scores["fog_found"], scores["false_alarms"], scores["csi"]) == (None, 0, None)
    assert scores["baseline"]["false_alarms"] == 0 and scores["interval_coverage_in_fog"] is None


@given(st.lists(st.tuples(st.integers(1, 50_000), st.sampled_from("=<>")), min_size=1, max_size=9))
def test_no_constant_beats_the_baseline(readings):
    labels = [{"=": value, "<": (0, value), ">": (value, INF)}[side] for value, side in readings]
    best = visibilities(labels, [1] * len(labels)).measures(1000)["baseline"]["log_mae"]
    for constant in [*np.geomspace(0.5, 1e5, 20), *(value for value, _ in readings)]:
        assert best <= np.abs(visibilities(labels, [constant] * len(labels)).errors()).mean() + 1e-12


def test_air_with_no_fog_at_all_has_a_finite_error():
    labels, estimates = np.array([[0, 0], [beta_for(3000)] * 2]), np.array([beta_for(3000), 0])
    errors = Visibilities.of(labels, estimates, np.full((2, 2), np.nan), 0.05).errors()
    assert np.exp(errors) == pytest.approx([3000 / CLEAREST, CLEAREST / 3000])


def test_a_synthetic_model_scores_on_photos_beyond_its_own_range(highway, imported):
    rows = imported.split("train")
    images = np.stack([highway.network.backbone.pixels.shrink(imported.image(row)) for row in rows])
    found = beta_for(1) / highway.readout.scale.beta(highway.estimate(torch.from_numpy(images)).position).numpy()
    errors = np.log(found / [row["visibility"] for row in rows])
    errors[[row["bound"] == ">" for row in rows] & (errors > 0)] = 0
    summary = visor.evaluate(highway, imported.path, split="train").summary()
    assert summary["log_mae"] == pytest.approx(np.abs(errors).mean(), rel=1e-4)
    assert summary["worst"][0]["name"] == rows[np.abs(errors).argmax()]["name"]
    assert summary["worst"][0]["factor"] >= 16  # the model stops at 3 km, and one truth is 48 km
    counts = summary["fog_counts"]
    assert (counts["found"] + counts["missed"], counts["unsettled"]) == (6, 1)
    assert {part["camera"]: part["images"] for part in summary["by_camera"]} == {"$bridge_": 6, "pass": 6}
    assert {part["baseline"]["visibility_m"] for part in summary["by_range"]} == {summary["baseline"]["visibility_m"]}


def test_levels_are_only_a_view(highway, imported, cameras):
    usual, other = (visor.evaluate(highway, d.path, split="train") for d in (imported, cameras(edges=[300, 900])))
    assert other.summary()["log_mae"] == usual.summary()["log_mae"]
    assert other.levels.bincount().tolist() == [0, 4, 2, 6]
    assert other.estimates.level.tolist() == (1 + np.searchsorted([300, 900], other.metres.estimate)).tolist()


def test_a_set_with_no_levels_and_another_contrast_is_scored_by_its_beta(highway, tmp_path):
    settings = {"frames": 2, "per_frame": 3, "fog": {"visibility": {"range": [30, 900]}, "contrast": 0.02}}
    dataset, notes = hazesynth.make_dataset("builtin:roads", "highway", tmp_path, settings=settings), []
    evaluation = visor.evaluate(highway, dataset.path, split="train", note=notes.append)
    betas = np.array([row["beta"] for row in dataset.split("train")])
    assert dataset.levels is None and "give metres at 0.02" in notes[0]
    assert evaluation.metres.label == pytest.approx(-math.log(0.02) / betas)
    assert evaluation.metres.errors() == pytest.approx(np.log(betas / evaluation.estimated_betas.numpy()))
    assert evaluation.levels.tolist() == highway.record.levels.of(beta_for(1) / betas).tolist()


def test_a_model_with_no_beta_is_scored_in_its_own_levels(metric, quick, cameras, tmp_path):
    levels_alone = visor.train(metric.path, tmp_path, quick(epochs=1, anchors=0))
    evaluation = visor.evaluate(levels_alone, cameras(edges=[300]).path, split="train")
    assert evaluation.summary()["log_mae"] is None
    assert evaluation.levels.max() == levels_alone.record.levels.count > 2


def test_withheld_images_are_counted_and_still_scored(highway, imported):
    evaluation = visor.evaluate(highway, imported.path, split="train")

    def flagged(indices):
        flags = torch.zeros_like(evaluation.estimates.flags)
        flags[indices, 0] = True
        return replace(evaluation, estimates=evaluation.estimates._replace(flags=flags)).summary()

    none, three = flagged([]), flagged(evaluation.metres.label.argsort()[[0, 1, -1]].tolist())
    assert (three["images_withheld"], three["fog_images_withheld"], three["withheld_reasons"]) == (3, 2, {FLAGS[0]: 3})
    assert (three["log_mae"], three["fog_counts"]) == (none["log_mae"], none["fog_counts"])
    assert f"withhold 3 of 12 images (3 {FLAGS[0]}), 2 of them in fog" in report(three)


def test_every_set_of_a_run_that_has_the_split_is_scored(highway, metric, imported, cameras):
    sets = [metric, imported, cameras(1, edges=[300], split="camera")]
    used = [SetUsed(path=str(dataset.path), fingerprint=dataset.fingerprint) for dataset in sets]
    several, notes = replace(highway, record=highway.record.replace(datasets=used)), []
    summary = visor.evaluate(several, note=notes.append).summary()
    alone = [visor.evaluate(highway, dataset.path).summary() for dataset in sets[::2]]
    for key in ("images", "log_mae", "csi"):
        assert [part[key] for part in summary["by_set"]] == [part[key] for part in alone]
    assert str(imported.path) in notes[0] and f"\n{metric.path} " in report(summary)
    with pytest.raises(InputError, match="has no test split"):
        visor.evaluate(highway, [metric.path, imported.path])


def test_a_frozen_trunk_runs_once_for_any_number_of_evaluations(imported, cameras, tiny_dinov2, tmp_path):
    camera = visor.train(imported.path, tmp_path, visor.preset("camera", weights=tiny_dinov2), device="cpu")
    other, stages = cameras(2), []
    first = visor.evaluate(camera, other.path, split="train")
    again = visor.evaluate(camera, other.path, split="train", progress=lambda stage, *_: stages.append(stage))
    images = np.stack([camera.network.backbone.pixels.shrink(other.image(row)) for row in other.split("train")])
    assert set(stages) == {"Predicting"} and again.summary() == first.summary()
    assert torch.equal(again.estimates.score, camera.estimate(torch.from_numpy(images)).score)


def test_pauses_do_not_squash_the_plot_over_time(highway, imported, tmp_path):
    times = np.array(["2024-01-01T08:00", "2024-01-01T08:10", "2024-01-01T08:20", "2024-06-01T08:00"], "datetime64[ms]")
    places, resumes = places_in_time(times)
    assert (places.tolist(), resumes.tolist()) == ([0, 1, 2, 6], [3])
    evaluation = visor.evaluate(highway, imported.path, split="train")
    assert len(plot_metres(evaluation).axes) == 2 + 2
    evaluation.plot(tmp_path / "plot.png")
    untimed = replace(evaluation, frames=[frame._replace(time="dawn") for frame in evaluation.frames])
    assert len(plot_metres(untimed).axes) == 2


def test_eval_leads_with_metres(highway_run, imported, visor_cli):
    line = ["eval", highway_run, "--data", imported.path, "--split", "train", "--fog-below"]
    scores, text = visor_cli.json(*line, 100), visor_cli(*line, 1000).stdout
    assert {"log_mae", "median_factor", "fog_found", "false_alarms", "csi", "accuracy", "by_level"} <= scores.keys()
    assert (scores["fog_below"], scores["baseline"]["csi"]) == (100, 3 / 12)
    assert text.splitlines()[1].startswith("mean |log error|") and "1 of them do not settle" in text
    for bad in (0, -5, "nan", "inf"):
        assert "--fog-below must be" in visor_cli.error(*line, bad)


def test_rooms_that_training_saw_are_counted(model, small_indf):
    assert visor.evaluate(model).summary()["images_of_seen_groups"] == 72
    assert visor.evaluate(model, small_indf.path).summary()["images_of_seen_groups"] == 0


def test_frames_are_recognised_in_another_set(nyu, quick, tmp_path):
    def made(name, source, split, seed=0):
        return hazesynth.make_dataset(source, "indf", tmp_path / name, settings={"split": {"by": split}}, seed=seed)

    model = visor.train(made("all", nyu.path, "none").path, tmp_path / "run", quick(epochs=1))
    again = visor.evaluate(model, made("again", nyu.path, "group", seed=1).path).summary()
    assert again["images_of_seen_frames"] == again["images_of_seen_groups"] == again["images"]


def test_groups_that_share_only_a_name_are_not_taken_for_seen(levels_only, import_photos, quick, tmp_path):
    model, other = visor.train(levels_only.path, tmp_path, quick(epochs=1)), import_photos(["1", "2", "3"], 1)
    assert {row["group"] for row in other.split("train")} & {row["group"] for row in levels_only.split("train")}
    assert not visor.evaluate(model, other.path, split="train").seen.any()


def test_a_set_with_other_labels_is_refused(model, levels_only, nyu, tmp_path):
    with pytest.raises(InputError, match="has 3 levels, and the model 9"):
        visor.evaluate(model, levels_only.path)
    for name, settings, words in [
        ("unit", {"depth": {"scale": 10}}, "its β is per 10 metres"),
        ("edges", {"fog": {"beta": {"range": [0, 3], "bins": 9}}}, "other edges"),
    ]:
        other = hazesynth.make_dataset(nyu.path, "indf", tmp_path / name, settings=settings)
        with pytest.raises(InputError, match=words):
            visor.evaluate(model, other.path)


def test_a_replaced_dataset_is_not_scored_unasked(model, small_indf, tmp_path):
    used = model.record.datasets[0].replace(path=str(tmp_path / "set"))
    moved = replace(model, record=model.record.replace(datasets=[used]))
    with pytest.raises(InputError, match="--data"):
        visor.evaluate(moved)
    shutil.copytree(small_indf.path, tmp_path / "set")
    with pytest.raises(InputError, match="no longer the set"):
        visor.evaluate(moved)
