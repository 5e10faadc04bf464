"""The model that comes with the package."""

import numpy as np
import pytest
from PIL import Image

import hazesynth
import visor
from visor.backbones.pretrained import fetch
from visor.errors import WeightsError
from visor.runs.folder import RunFolder

OUTDOOR = "builtin:outdoor"


@pytest.fixture(scope="module")
def model():
    trunk = RunFolder(OUTDOOR).finished_record().trunk
    try:
        fetch(trunk.weights, trunk.revision)
    except WeightsError as error:
        pytest.skip(str(error))
    return visor.load(OUTDOOR, device="cpu")


@pytest.fixture(scope="module")
def view():
    """An open road. The model has trained on land drawn by the same code, but on none of the built-in scenes."""
    return hazesynth.open_source("builtin:landscapes").read(101)


def fogged(view, metres):
    return hazesynth.Fog(beta=hazesynth.beta_for(metres), airlight=0.8).apply(view.image, view.depth)


def test_it_is_small_and_names_no_folder():
    run = RunFolder(OUTDOOR)
    assert sum(file.stat().st_size for file in run.path.iterdir()) < 5.1e6
    assert not any({"/", "\\"} & set(used.path) for used in run.finished_record().datasets)


def test_it_tells_fog_from_clear_air(model, view):
    dense, thin, clear = model.predict([fogged(view, 50), fogged(view, 300), view.image])
    assert dense.visibility_m < thin.visibility_m < 1000 < clear.visibility_m
    assert dense.visibility_interval_m is None
    assert clear.at_cap and not thin.at_cap


def test_ten_labelled_frames_adapt_it(model, view, tmp_path):
    (tmp_path / "photos").mkdir()
    lines = ["file,time,visibility_m"]
    for day, metres in enumerate(np.geomspace(40, 2000, 10), 1):
        Image.fromarray(fogged(view, metres)).save(tmp_path / "photos" / f"{day}.png")
        lines.append(f"{day}.png,2024-03-{day:02}T12:00,{metres:.0f}")
    (tmp_path / "log.csv").write_text("\n".join(lines))
    labelled = hazesynth.import_photos(tmp_path / "photos", tmp_path / "set", labels=tmp_path / "log.csv", split="none")
    adapted = visor.train(labelled.path, tmp_path / "run", visor.preset(init=OUTDOOR), device="cpu")
    assert adapted.outcome.start == f"the weights of {OUTDOOR}"
    assert adapted.predict(fogged(view, 150))[0].visibility_m == pytest.approx(150, rel=0.3)


@pytest.mark.parametrize("importances", [(1, 1), (0,) * 6])
def test_a_kernel_needs_an_importance_for_each_group(importances, metric, tiny_dinov2, tmp_path):
    settings = visor.preset("camera", weights=tiny_dinov2, kernel={"importances": importances})
    with pytest.raises(hazesynth.InputError, match="needs 6 importances"):
        visor.train(metric.path, tmp_path, settings, device="cpu")
