"""The array functions on one thread, and how quickly the commands start."""

from functools import partial

import cv2
import numpy as np
from harness import Comparison, time_call, time_command

import hazesynth

SIZES = {"640×480": (640, 480), "4K": (3840, 2160)}


def numpy_fog(image, depth, beta):
    return ((image - np.float32(255)) * np.exp(-np.float32(beta) * depth)[..., None] + 255.5).astype(np.uint8)


def scene(context, size):
    frame = hazesynth.open_source(context.data / "frida2").read(3)
    return cv2.resize(frame.image, size), cv2.resize(frame.depth.clip(max=500), size)


def run(context):
    cv2.setNumThreads(1)
    for name, size in SIZES.items():
        arguments = (*scene(context, size), 0.04)
        costs = (time_call(partial(function, *arguments)) for function in (hazesynth.add_fog, numpy_fog))
        yield Comparison(f"`add_fog`, {name}", next(costs), "float32 NumPy", next(costs), 4)
    image, depth = scene(context, SIZES["640×480"])
    yield Comparison(
        '`RandomFog("highway")`, 640×480', time_call(partial(hazesynth.RandomFog("highway"), image, depth))
    )
    sparse = depth * (np.random.default_rng(0).random(depth.shape) < 0.2)
    yield Comparison("`fill_depth`, 640×480, 80% holes", time_call(partial(hazesynth.fill_depth, image, sparse)))

    for count in (300_000, 10_000_000):
        values = np.random.default_rng(0).random(count)
        for bins in (10, 254):
            ours, theirs = (
                time_call(partial(f, values, bins, (0, 1))) for f in (hazesynth.equidistribute, np.histogram)
            )
            yield Comparison(f"`equidistribute`, {count:,} values, {bins} bins", ours, "`numpy.histogram`", theirs, 1)

    for line in ("hazesynth --help", "visor --help", "hazesynth equidist --bins 10"):
        yield Comparison(
            f"`{line}`", min((time_command(*line.split()) for _ in range(5)), key=lambda cost: cost.seconds)
        )
    cv2.setNumThreads(-1)
