"""Predicting and exporting."""

import shutil
from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from PIL import Image

import visor
from hazesynth import InputError, OutputError
from visor.inference.model import FLAGS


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
def test_any_size_of_image_will_do(size, model, rooms):
    image = Image.fromarray(rooms.image(rooms.samples[0])).resize(size)
    (prediction,) = model.predict(np.asarray(image), keep_unfamiliar=True)
    if size == (1, 1):
        assert prediction.flags == ["blank"]
    else:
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


def test_a_level_in_metres_is_that_of_the_visibility(metric, quick, tmp_path):
    model = visor.train(metric.path, tmp_path, quick(epochs=1), device="cpu")
    model.readout.library_levels.fill_(1)  # the vote now disagrees
    images, scale = [metric.image(row) for row in metric.samples[::8]], model.readout.scale
    predictions = [prediction for prediction in model.predict(images) if not prediction.flags]
    assert len(predictions) > 15 and len({prediction.level for prediction in predictions}) > 1
    for prediction in predictions:
        low, high = scale.beta_bounds[prediction.level - 1]
        assert low <= prediction.beta <= high
    assert {prediction.level for prediction in replace(model, own_levels=True).predict(images)} <= {1, None}


def test_a_builtin_run_opens_by_name_and_is_never_written(trained, rooms, quick, tmp_path, monkeypatch):
    shutil.copytree(trained, tmp_path / "builtin" / "rooms")
    monkeypatch.setattr("visor.runs.folder._BUILTIN_RUNS", tmp_path / "builtin")
    image = rooms.image(rooms.samples[0])
    assert visor.load("builtin:rooms").predict(image) == visor.load(trained).predict(image)
    tuned = visor.train(rooms.path, tmp_path / "tuned", quick(epochs=1, init="builtin:rooms"))
    assert tuned.outcome.start == "the weights of builtin:rooms"
    with pytest.raises(InputError, match="builtin:room: no such built-in model; there is builtin:rooms"):
        visor.load("builtin:room")
    with pytest.raises(OutputError, match="part of the package"):
        visor.train(rooms.path, "builtin:rooms", quick())


@pytest.mark.parametrize(("backbone", "keep_unfamiliar"), [("tiny", False), ("fognet", True), ("camera", False)])
def test_onnx_answers_as_predict_does(backbone, keep_unfamiliar, metric, rooms, quick, tiny_dinov2, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    if backbone == "camera":
        settings = visor.preset("camera", weights=tiny_dinov2)
    else:
        settings = quick(backbone=backbone, method="visor" if backbone == "tiny" else "interval")
    model = visor.train(metric.path, tmp_path / "run", settings, device="cpu")
    names = visor.export_onnx(model, tmp_path / "model.onnx", keep_unfamiliar=keep_unfamiliar)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert [output.name for output in session.get_outputs()] == names
    images = [metric.image(row) for row in metric.samples[::25]]
    images += [rooms.image(rooms.samples[0]), np.zeros((30, 40, 3), np.uint8)]
    predictions = model.predict(images, keep_unfamiliar=keep_unfamiliar)
    assert predictions[0].level and predictions[-1].flags == ["dark"]
    for image, ours in zip(images, predictions, strict=True):
        theirs = dict(zip(names, session.run(None, {"image": image}), strict=True))
        assert list(compress(FLAGS, theirs["flags"])) == ours.flags
        expected = [ours.level, ours.beta, ours.visibility_m] if ours.level else [0, np.nan, np.nan]
        found = [theirs[name].item() for name in ("level", "beta", "visibility_m")]
        assert found == pytest.approx(expected, rel=5e-3, nan_ok=True)
    assert visor.__path__[0].encode() not in (tmp_path / "model.onnx").read_bytes()


def test_an_export_that_disagrees_is_not_written(model, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    shrink = visor.PixelFormat.shrink_tensor
    monkeypatch.setattr(visor.PixelFormat, "shrink_tensor", lambda self, image: shrink(self, image.flip(0)))
    with pytest.raises(OutputError, match="disagree"):
        visor.export_onnx(model, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
