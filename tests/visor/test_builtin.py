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
def street():
    """Draws a street, of a kind that the model has not trained on, at any visibility."""
    frame = hazesynth.open_source("builtin:roads").read(5)
    return lambda metres: hazesynth.Fog(beta=hazesynth.beta_for(metres), airlight=0.8).apply(
        frame.image, frame.depth
    ), frame.image


def test_it_is_small_and_names_no_folder():
    run = RunFolder(OUTDOOR)
    assert sum(file.stat().st_size for file in run.path.iterdir()) < 5e6
    assert not any({"/", "\\"} & set(used.path) for used in run.finished_record().datasets)


def test_it_tells_fog_from_clear_air(model, street):
    fogged, clear_image = street
    dense, thin, clear = model.predict([fogged(50), fogged(300), clear_image])
    assert dense.visibility_m < thin.visibility_m < 1000 < clear.visibility_m
    assert dense.visibility_interval_m is None


def test_ten_labelled_frames_adapt_it(model, street, tmp_path):
    fogged, _ = street
    (tmp_path / "photos").mkdir()
    lines = ["file,time,visibility_m"]
    for day, metres in enumerate(np.geomspace(40, 2000, 10), 1):
        Image.fromarray(fogged(metres)).save(tmp_path / "photos" / f"{day}.png")
        lines.append(f"{day}.png,2024-03-{day:02}T12:00,{metres:.0f}")
    (tmp_path / "log.csv").write_text("\n".join(lines))
    labelled = hazesynth.import_photos(tmp_path / "photos", tmp_path / "set", labels=tmp_path / "log.csv", split="none")
    adapted = visor.train(labelled.path, tmp_path / "run", visor.preset(init=OUTDOOR), device="cpu")
    assert adapted.outcome.start == f"the weights of {OUTDOOR}"
    assert adapted.predict(fogged(150))[0].visibility_m == pytest.approx(150, rel=0.3)
