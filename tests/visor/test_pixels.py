import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from visor.data.pixels import PixelFormat


def test_a_pixel_holds_its_mean_colour_and_its_extremes():
    image = np.array([[[10, 20, 30], [50, 41, 60]], [[90, 200, 255], [7, 100, 0]]], np.uint8)
    assert PixelFormat(1, 1, 2, extremes=True).shrink(image).tolist() == [[[39, 90, 86, 0, 90]]]
    assert PixelFormat(1, 1, 2).shrink_depth(np.float32([[1, 2], [3, 6]])).tolist() == [[3]]


@given(st.integers(1, 60), st.integers(1, 60), st.sampled_from([1, 2, 3, 4, 8]), st.booleans())
def test_onnx_takes_the_same_steps_to_the_bit(height, width, samples, extremes):
    pixels = PixelFormat(5, 7, samples, extremes)
    image = np.random.default_rng(height).integers(256, size=(height, width, 3), dtype=np.uint8)
    assert np.array_equal(pixels.shrink_tensor(torch.from_numpy(image)), pixels.shrink(image))
