"""The array functions on one thread, and how quickly the commands start."""

from functools import partial

import cv2
import numpy as np
from harness import Comparison, time_call, time_commands
from inputs import SIZES, street
from plain_datasets import fog

import hazesynth


def run(inputs):
    cv2.setNumThreads(1)
    for name, size in inputs.sizes.items():
        arguments = (*street(size), 0.04)
        ours, plain = partial(hazesynth.add_fog, *arguments), partial(fog, *arguments, 255)
        assert cv2.absdiff(ours(), plain()).max() <= 1
        yield Comparison(f"`add_fog`, {name}", time_call(ours), time_call(plain), "OpenCV's `exp` and `blendLinear`")
    image, depth = street(SIZES["640×480"])
    for recipe in ("highway", "outdoor"):
        cost = time_call(partial(hazesynth.RandomFog(recipe), image, depth))
        yield Comparison(f'`RandomFog("{recipe}")`, 640×480', cost)
    sparse = depth * (np.random.default_rng(0).random(depth.shape) < 0.2)
    yield Comparison("`fill_depth`, 640×480, 80% holes", time_call(partial(hazesynth.fill_depth, image, sparse)))
    for count in (300_000, 10_000_000)[: inputs.count(2, 1)]:
        values = np.random.default_rng(0).random(count)
        for bins in (10, 254):
            cost = time_call(partial(hazesynth.equidistribute, values, bins, (0, 1)))
            yield Comparison(f"`equidistribute`, {count:,} values, {bins} bins", cost)
    cv2.setNumThreads(-1)
    for line in ("hazesynth --help", "visor --help", "hazesynth equidist --bins 10"):
        yield Comparison(f"`{line}`", *time_commands(inputs, line.split()))
