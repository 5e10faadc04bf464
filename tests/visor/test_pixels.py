import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from visor.data.augmentation import augment
from visor.data.batches import Batches
from visor.data.pixels import PixelFormat
from visor.data.training_set import TrainingSet
from visor.distributed import World
from visor.network import Network

CPU = torch.device("cpu")


def test_a_pixel_holds_its_mean_colour_and_its_extremes():
    image = np.array([[[10, 20, 30], [50, 41, 60]], [[90, 200, 255], [7, 100, 0]]], np.uint8)
    assert PixelFormat(1, 1, 2, extremes=True).shrink(image).tolist() == [[[39, 90, 86, 0, 90]]]
    assert PixelFormat(1, 1, 2).shrink_depth(np.float32([[1, 2], [3, 6]])).tolist() == [[3]]


@given(st.integers(1, 60), st.integers(1, 60), st.sampled_from([1, 2, 3, 4, 8]), st.booleans())
def test_onnx_takes_the_same_steps_to_the_bit(height, width, samples, extremes):
    pixels = PixelFormat(5, 7, samples, extremes)
    image = np.random.default_rng(height).integers(256, size=(height, width, 3), dtype=np.uint8)
    assert np.array_equal(pixels.shrink_tensor(torch.from_numpy(image)), pixels.shrink(image))


def loaded(dataset, settings):
    data = TrainingSet([dataset], settings)
    data.load(Network(settings, 9), lambda *_: None)
    return data


def test_fresh_fog_matches_the_stored_image_with_the_same_fog(rooms, quick):
    data, images = loaded(rooms, quick(fresh_fog=True)), torch.arange(40)
    frames = data.frames[images]
    batch = {"inputs": data.clear_frames[frames], "depth": data.depth[frames], "beta": data.beta[images]}
    foggy, optical_depth = augment(batch | {"airlight": torch.full((40,), 255.0)})
    assert (foggy.float() - data.images[images]).abs().mean() < 0.7
    assert optical_depth.amax((1, 2)) == pytest.approx(data.beta[images], rel=0.1)


def test_fresh_fog_labels_belong_to_the_fog_that_is_drawn(rooms, quick):
    batch = next(iter(Batches(loaded(rooms, quick(fresh_fog=True)), World(), CPU)))
    assert batch["level"].tolist() == rooms.levels.of(batch["beta"].numpy()).tolist()


def test_sky_is_airlight_under_fog_and_itself_under_none():
    batch = {"inputs": torch.full((2, 1, 1, 3), 9, dtype=torch.uint8), "depth": torch.full((2, 1, 1), torch.inf)}
    batch |= {"beta": torch.tensor([0.01, 0]), "airlight": torch.tensor([200.0, 200])}
    images, optical_depth = augment(batch)
    assert images[:, 0, 0, 0].tolist() == [200, 9] and optical_depth.isfinite().all()
