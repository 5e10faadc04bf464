"""Predicting, evaluating and exporting."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

import hazesynth
import visor
from hazesynth import InputError, OutputError
from hazesynth.dataset.levels import Levels
from visor.data.scale import FogScale
from visor.inference.model import Estimates


@pytest.fixture(scope="module")
def model(trained):
    return visor.load(trained, device="cpu")


def test_predict_sees_the_pixels_that_training_saw(model, rooms):
    scores = visor.evaluate(model, split="train").estimates.score
    assert (model.readout.library_scores[:, None] - scores).abs().amin(1).max() < 1e-4


def test_files_folders_and_arrays_give_the_same_answers(model, rooms, tmp_path):
    images = np.stack([rooms.image(row) for row in rooms.samples[:3]])
    files = [tmp_path / f"霧 {index}.png" for index in range(3)]
    for image, file in zip(images, files, strict=True):
        Image.fromarray(image).save(file)
    from_folder = model.predict(tmp_path)
    assert from_folder == model.predict(map(str, files))
    assert [replace(prediction, file=None) for prediction in from_folder] == model.predict(images)
    assert [prediction.file for prediction in from_folder] == files


@pytest.mark.parametrize("size", [(1, 1), (10, 25), (1500, 40)])
def test_any_size_of_image_will_do(size, model):
    (prediction,) = model.predict(np.full((*size, 3), 250, np.uint8))
    assert prediction.beta_interval[0] <= prediction.beta <= prediction.beta_interval[1] <= 4.5


def test_beta_that_is_not_per_metre_gives_no_visibility(model, rooms):
    assert model.beta_unit == "per frame's greatest depth"
    assert model.predict(rooms.image(rooms.samples[0]))[0].visibility_m is None


@pytest.mark.parametrize("image", [np.zeros((4, 4, 3)), np.zeros((4, 4), np.uint8), np.zeros((0, 4, 3), np.uint8), [7]])
def test_other_arrays_are_refused(image, model):
    with pytest.raises(InputError, match="RGB uint8"):
        model.predict(image)


def test_a_corrupt_image_raises_or_is_left_out(model, tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("<html>")
    with pytest.raises(InputError, match=r"bad\.png"):
        model.predict(tmp_path)
    errors = []
    assert [prediction.file.name for prediction in model.predict(tmp_path, on_error=errors.append)] == ["good.png"]
    assert len(errors) == 1


def test_the_measures_are_the_papers():
    scale = FogScale(Levels(9, "beta", tuple(np.linspace(0, 4.5, 10).tolist())), "per unit")
    truths, betas = torch.tensor([0.2, 0.3, 2.2, 4.4]), torch.tensor([0.24, 0.55, 2.08, 3.4])
    position, never = scale.position(betas), torch.zeros(4, dtype=torch.bool)
    estimates = Estimates(position, torch.tensor([9, 9, 5, 3]), position, torch.full((4,), 0.3), never)
    summary = visor.Evaluation(scale, estimates, torch.tensor([9, 9, 5, 1]), truths, never, never).summary()
    assert (summary["accuracy"], summary["level_mae"], summary["within_one_level"]) == (0.75, 0.5, 0.75)
    assert summary["beta_mae"] == pytest.approx((0.04 + 0.25 + 0.12 + 1) / 4)
    assert (summary["accuracy_from_beta"], summary["interval_coverage"]) == (0.5, 0.5)
    expected = {"0.05": 0.25, "0.1": 0.25, "0.15": 0.5, "0.2": 0.5, "0.3": 0.75, "0.4": 0.75}
    assert summary["cumulative_accuracy"] == expected
    by_level = [(row["level"], row["images"], row["accuracy"]) for row in summary["by_level"]]
    assert by_level == [(1, 1, 0), (5, 1, 1), (9, 2, 1)]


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
    moved = replace(model, record=model.record.replace(dataset=str(tmp_path / "set")))
    with pytest.raises(InputError, match="--data"):
        visor.evaluate(moved)
    shutil.copytree(small_indf.path, tmp_path / "set")
    with pytest.raises(InputError, match="no longer the set"):
        visor.evaluate(moved)


@pytest.mark.parametrize(("backbone", "method"), [("tiny", "visor"), ("fognet", "interval")])
def test_onnx_answers_as_predict_does(backbone, method, metric, quick, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = visor.train(metric.path, tmp_path / "run", quick(backbone=backbone, method=method), device="cpu")
    names = visor.export_onnx(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for row in metric.samples[::25]:
        (ours,) = model.predict(metric.image(row))
        theirs = dict(zip(names, np.concatenate(session.run(None, {"image": metric.image(row)})), strict=True))
        expected = [ours.level, ours.beta, ours.visibility_m]
        assert [theirs["level"], theirs["beta"], theirs["visibility_m"]] == pytest.approx(expected, rel=1e-3)
    assert visor.__path__[0].encode() not in (tmp_path / "model.onnx").read_bytes()


def test_an_export_that_disagrees_is_not_written(model, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    shrink = visor.PixelFormat.shrink_tensor
    monkeypatch.setattr(visor.PixelFormat, "shrink_tensor", lambda self, image: shrink(self, image.flip(0)))
    with pytest.raises(OutputError, match="disagree"):
        visor.export_onnx(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
