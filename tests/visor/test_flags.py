"""Frames that get a reason and no number."""

import io

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

import hazesynth
import visor
from visor.inference.cells import colour_cells
from visor.inference.familiarity import Views
from visor.inference.no_scene import REASONS, no_scene

HEIGHT, WIDTH = 240, 320
BARS = [(192, 192, 192), (192, 192, 0), (0, 192, 192), (0, 192, 0), (192, 0, 192), (192, 0, 0), (0, 0, 192)]


def plain(colour, noise=0):
    grain = np.random.default_rng(0).normal(0, noise, (HEIGHT, WIDTH, 1))
    return (np.broadcast_to(colour, (HEIGHT, WIDTH, 3)) + grain).clip(0, 255).astype(np.uint8)


def lettered(pixels, colour="white", bar=None):
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    if bar:
        draw.rectangle((0, 0, WIDTH, 18), bar)
    draw.text(*(((4, 2), "CAM 3  08:00:00") if bar else ((50, 95), "NO SIGNAL")), colour, font_size=13 if bar else 42)
    return np.asarray(image)


def landscape(seed, beta=0.0, airlight=200, noise=0):
    """Blotchy ground that recedes to the top of the frame, where the optical depth is `beta`."""
    blotches = np.random.default_rng(seed).integers(20, 200, (9, 12, 3), np.uint8)
    scene = np.asarray(Image.fromarray(blotches).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))
    transmission = np.exp(-beta * np.linspace(1, 0.4, HEIGHT))[:, None, None]
    return plain(scene * transmission + airlight * (1 - transmission), noise)


def night():
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    glow = sum(150 / (1 + ((rows - 200 - x // 5) ** 2 + (columns - x) ** 2) / 40) for x in (20, 60, 110))
    return plain(2 + glow[..., None] * [1, 0.7, 0.5], 1)


FRAMES = {
    "black": (plain(0), "dark"),
    "black with sensor noise": (plain(10, 6), "dark"),
    "black with a caption bar": (lettered(plain(4, 2), bar="dimgrey"), "dark"),
    "white": (plain(255), "blank"),
    "grey with sensor noise": (plain(128, 3), "blank"),
    "a blue card": (lettered(plain((0, 0, 255))), "graphic"),
    "a card the colour of fog": (lettered(plain(200), "black"), "graphic"),
    "colour bars": (plain(np.array(BARS)[np.arange(WIDTH) * 7 // WIDTH]), "graphic"),
    "static": (plain(128, 70), "noise"),
    "clear air": (landscape(0), None),
    "dense fog": (landscape(0, 6, noise=1), None),
    "dense fog with a caption": (lettered(landscape(1, 6), bar="black"), None),
    "dense white fog": (landscape(2, 6, 255), None),
    "dusk": (landscape(0) // 4, None),
    "lamps at night": (night(), None),
}


@pytest.mark.parametrize("pixels", [visor.PixelFormat(56, 72, 8, extremes=True), visor.PixelFormat(168, 224, 3)])
@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_without_a_scene_has_its_reason_and_fog_has_none(name, pixels):
    image, reason = FRAMES[name]
    Image.fromarray(image).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    shrunk = np.stack([pixels.shrink(image), pixels.shrink(np.asarray(Image.open(jpeg)))])
    assert no_scene(colour_cells(torch.from_numpy(shrunk))).tolist() == [[each == reason for each in REASONS]] * 2


@pytest.fixture(scope="module")
def camera_run(quick, tmp_path_factory):
    def train(seed, **changes):
        photos = tmp_path_factory.mktemp("photos")
        for level, beta in (1, 0.6), (2, 0.1):
            (photos / str(level)).mkdir()
            for index in range(10):
                Image.fromarray(landscape(seed, beta + index / 30, noise=2)).save(photos / str(level) / f"{index}.jpg")
        dataset, out = hazesynth.import_photos(photos, photos.with_suffix(".set"), split="none"), photos / "run"
        visor.train(dataset.path, out, quick(epochs=1, least_steps=1, validation_share=0, **changes), device="cpu")
        return out

    return train


def test_another_camera_is_withheld_and_denser_fog_is_not(camera_run):
    model, frames = visor.load(camera_run(0)), [landscape(0, 2.0, noise=2), landscape(1, 0.3), plain(0)]
    own, other, black = model.predict(frames)
    assert (own.flags, other.flags, black.flags) == ([], ["unfamiliar"], ["dark"])
    assert own.level and other.level is None
    _, other, black = model.predict(frames, keep_unfamiliar=True)
    assert other.level and other.flags == ["unfamiliar"] and black.level is None
    model.familiarity = model.familiarity.widened(10)
    assert model.predict(frames)[1].flags == []


def test_an_adapted_model_still_knows_its_parents_camera(camera_run):
    adapted = visor.load(camera_run(1, init=camera_run(0)))
    predictions = adapted.predict([landscape(seed, 0.3, noise=2) for seed in range(3)])
    assert [prediction.flags for prediction in predictions] == [[], [], ["unfamiliar"]]


def test_the_radius_is_that_of_groups_left_out():
    generator = torch.Generator().manual_seed(0)
    cameras = torch.randn(300, 1, 24, generator=generator) + 0.01 * torch.randn(300, 5, 24, generator=generator)
    views = Views.learn(cameras[:100].flatten(0, 1), [str(row // 5) for row in range(500)], discounting=False)
    assert (views.distances(cameras[100:, 0]) > 1).float().mean() < 0.1
    assert (views.distances(cameras[100:, 0] + 2) > 1).all()


def test_a_model_keeps_its_own_test_frames_and_stays_small(trained):
    assert visor.evaluate(visor.load(trained)).estimates.withheld().float().mean() <= 0.1
    assert (trained / "readout.safetensors").stat().st_size < 300_000


def test_an_estimate_at_the_top_of_the_labels_says_so(metric, tiny_dinov2, tmp_path):
    model = visor.train(metric.path, tmp_path, visor.preset("camera", weights=tiny_dinov2), device="cpu")
    rows = metric.split("train")
    predictions = model.predict(map(metric.image, rows))
    assert {row["visibility"] for row, each in zip(rows, predictions, strict=True) if each.at_cap} == {3200}
