"""Each effect that euler-preprocess also has, from uint8 to uint8 on one thread. Needs the [benchmarks] extra."""

import logging
from functools import partial

import cv2
import numpy as np
from bench_functions import SIZES, scene
from euler_preprocess.fog import render_fog_image
from euler_preprocess.fog.capture import OpticsStage, SensorStage
from euler_preprocess.fog.models import apply_fog
from harness import Comparison, time_call

from hazesynth import Camera, Fog, add_fog

BETA = 3 / 80


def only(stage, **settings):
    """One of its camera stages, with everything that it does by default turned off but for `settings`."""
    off = {
        name: {"enabled": False} if "enabled" in value else 0.0
        for name, value in stage.DEFAULTS.items()
        if isinstance(value, dict)
    }
    return {"type": stage.name, **off, **settings}


NOISE = {
    "exposure_gain": 1,
    "iso": 100,
    "full_well_electrons": 9000,
    "read_noise_electrons": 4,
    "bayer_pattern": "RGGB",
}
# Our fog's parts, our camera's, then its model, that model's settings, its settings and its camera stage.
EFFECTS = {
    "distance along the ray": ({}, {}, "uniform", {}, {}, None),
    "linear light": ({"linear_light": True}, {}, "uniform", {}, {"render_input_space": "srgb"}, None),
    "airlight from the sky": ({"airlight": "sky"}, {}, "uniform", {"atmospheric_light": "from_sky"}, {}, None),
    "dark-channel airlight": (
        {"airlight": "estimated"},
        {},
        "uniform",
        {"atmospheric_light": "dcp"},
        {"airlight": "dcp"},
        None,
    ),
    "patchy density": ({"patchiness": 0.4}, {}, "heterogeneous_k", {}, {}, None),
    "cloudy airlight": ({"cloudiness": 0.2}, {}, "heterogeneous_ls", {}, {}, None),
    "ground fog": (
        {"layer_height": 40},
        {},
        "uniform",
        {"sky_fog_path": {"mode": "layer", "fog_valley_peak_m": 80}},
        {},
        None,
    ),
    "exposure": ({}, {"exposure": -0.5}, "uniform", {}, {}, {"type": "exposure", "gain": 0.7}),
    "blur": ({}, {"blur": 0.7}, "uniform", {}, {}, only(OpticsStage, blur_sigma=0.7)),
    "sensor noise": ({}, {"noise": 2}, "uniform", {}, {}, only(SensorStage, **NOISE)),
    "JPEG": ({}, {"jpeg": 80}, "uniform", {}, {}, {"type": "transport", "jpeg": {"enabled": True, "quality": 80}}),
}


def to_uint8(image):
    return cv2.convertScaleAbs(image, alpha=255)


def theirs(image, depth, sky, model="uniform", model_settings=(), settings=(), stage=None):
    height, width = depth.shape
    fog = {"visibility_m": 80, "atmospheric_light": [1, 1, 1], "airlight_dampening": {"enabled": False}}
    config = {
        "airlight": "from_sky",
        "render_input_space": "linear",
        "selection": {"mode": "fixed", "model": model},
        "models": {model: fog | dict(model_settings)},
        "capture": {"stages": [stage] if stage else []},
    } | dict(settings)
    camera = np.array([[700, 0, width / 2], [0, 700, height / 2], [0, 0, 1]])
    return to_uint8(
        render_fog_image(rgb=image, depth=depth, semantic_segmentation=sky, intrinsics=camera, config=config)
    )


def their_blend(image, depth):
    return to_uint8(apply_fog(image / np.float32(255), depth, np.float32(BETA), np.ones(3, np.float32)))


def ours(image, depth, fog, camera):
    """Its renderer always measures along the ray, so ours does too."""
    hazy = Fog(beta=BETA, along_ray=True, **fog).apply(image, depth, 0, intrinsics=(700, 700, 320, 240))
    return Camera(**camera).apply(hazy, 0)


def run(context):
    cv2.setNumThreads(1)
    logging.disable(logging.INFO)  # it logs its settings at each call
    for name, size in SIZES.items():
        image, depth = scene(context, size)
        cost = time_call(partial(add_fog, image, depth, BETA))
        rendered = time_call(partial(theirs, image, depth, depth >= 500))
        yield Comparison(f"`add_fog`, {name}", cost, "euler-preprocess, `render_fog_image`", rendered, 20)
        yield Comparison(
            f"`add_fog`, {name}", cost, "its inner blend alone", time_call(partial(their_blend, image, depth))
        )
    image, depth = scene(context, SIZES["640×480"])
    with_sky = np.where(depth >= 500, np.inf, depth)
    assert np.abs(ours(image, depth, {}, {}) - theirs(image, depth, depth >= 500).astype(int)).max() <= 1
    for name, (fog, camera, *configuration) in EFFECTS.items():
        cost = time_call(partial(ours, image, with_sky, fog, camera))
        baseline = time_call(partial(theirs, image, depth, depth >= 500, *configuration))
        yield Comparison(f"Fog with {name}", cost, "euler-preprocess", baseline, 5)
    cv2.setNumThreads(-1)
