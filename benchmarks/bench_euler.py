"""Each effect that euler-preprocess also has, on one thread: uint8 to uint8, then on tensors.

Needs the [benchmarks] extra. Sensor noise is left out, since its stage also makes and removes a Bayer mosaic.
"""

import json
import logging
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from euler_preprocess.fog import render_fog_image
from euler_preprocess.fog.capture import OpticsStage
from euler_preprocess.fog.models import apply_fog
from euler_preprocess.fog.transform import FogTransform
from harness import Comparison, Cost, time_call
from inputs import SIZES, street

from hazesynth import Camera, Fog, add_fog
from hazesynth.torch import RandomFog

BETA = 3 / 80
NOISE = 0.05


def only(stage, **settings):
    """One of its camera stages, with everything that it does by default turned off but for `settings`."""
    off = {
        name: {"enabled": False} if "enabled" in value else 0.0
        for name, value in stage.DEFAULTS.items()
        if isinstance(value, dict)
    }
    return {"type": stage.name, **off, **settings}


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
    "JPEG": ({}, {"jpeg": 80}, "uniform", {}, {}, {"type": "transport", "jpeg": {"enabled": True, "quality": 80}}),
}
TORCH_EFFECTS = ("linear light", "patchy density", "cloudy airlight", "blur")


def to_uint8(image):
    return cv2.convertScaleAbs(image, alpha=255)


def their_config(model="uniform", model_settings=(), settings=(), stage=None):
    fog = {"visibility_m": 80, "atmospheric_light": [1, 1, 1], "airlight_dampening": {"enabled": False}}
    return {
        "airlight": "from_sky",
        "render_input_space": "linear",
        "selection": {"mode": "fixed", "model": model},
        "models": {model: fog | dict(model_settings)},
        "capture": {"stages": [stage] if stage else []},
    } | dict(settings)


def theirs(image, depth, sky, *configuration):
    (height, width), config = depth.shape, their_config(*configuration)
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


def their_torch_path(images, depth, configuration):
    """A call that renders a batch as its GPU mode does, but from tensors on the device, and with no set-up or copies.

    That mode takes an image at a time, H×W×3, and has no public entry for tensors.
    """
    device = images.device
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(json.dumps(their_config(*configuration) | {"device": "cpu"}))
        transform = FogTransform(config_path=str(config), out_path=f"{folder}/out")
    transform.torch_device = device
    rng, generator = np.random.default_rng(0), torch.Generator(device)
    plan = transform._resolve_render_plan(rng)
    frames = list(zip(images.permute(0, 2, 3, 1).contiguous(), depth[:, 0], depth[:, 0] >= 500, strict=True))
    options = {"airlight_method": plan.airlight_method, "capture_artifacts": plan.capture_artifacts}
    render = partial(transform._process_torch_pipeline, **options)
    return lambda: [render(*frame, plan.model_name, plan.model_cfg, rng, generator)[0] for frame in frames]


def torch_jobs(image, depth, count, device):
    """For each effect, calls that fog one float batch with `RandomFog`, and with its torch path."""
    images = (torch.from_numpy(image).to(device).permute(2, 0, 1) / 255).repeat(count, 1, 1, 1)
    depth = torch.from_numpy(depth).to(device).repeat(count, 1, 1, 1)
    effects = {"even fog": EFFECTS["distance along the ray"]} | {name: EFFECTS[name] for name in TORCH_EFFECTS}
    for name, (fog, camera, *configuration) in effects.items():
        layer = RandomFog({"fog": fog | {"visibility": 80}, "camera": camera})
        ours, baseline = partial(layer, images, depth), their_torch_path(images, depth, configuration)
        if name in ("even fog", "linear light"):  # the others are random, or modelled otherwise
            assert (ours()[0][0].permute(1, 2, 0) - baseline()[0]).abs().max() < 1 / 255
        yield name, ours, baseline


def added_by(effect, base):
    """What an effect adds to a render's best time, or None if that is within the timing's noise."""
    added = min(effect.times) - min(base.times)
    return Cost([added]) if added > NOISE * min(base.times) else None


def effect_rows(image, depth):
    with_sky = np.where(depth >= 500, np.inf, depth)
    assert np.abs(ours(image, depth, {}, {}) - theirs(image, depth, depth >= 500).astype(int)).max() <= 1
    costs = {
        name: (
            time_call(partial(ours, image, with_sky, *job[:2])),
            time_call(partial(theirs, image, depth, depth >= 500, *job[2:])),
        )
        for name, job in EFFECTS.items()
    }
    bases = costs.pop("distance along the ray")
    yield Comparison("`Fog(along_ray=True)`, 640×480", *bases, "`render_fog_image`")
    for name, pair in costs.items():
        mine, other = map(added_by, pair, bases)
        ratio = f"{other.seconds / mine.seconds:.1f}×" if mine and other else ""
        yield {
            "Effect": name,
            "Adds": mine or "too little to time",
            "Adds there": other or "too little to time",
            "Ratio": ratio,
        }


def run(inputs):
    cv2.setNumThreads(1)
    logging.disable(logging.INFO)  # it logs its settings at each call
    for name, size in inputs.sizes.items():
        image, depth = street(size)
        costs = time_call(partial(add_fog, image, depth, BETA)), time_call(partial(their_blend, image, depth))
        yield Comparison(f"`add_fog`, {name}", *costs, "`apply_fog`")
    yield from effect_rows(*street(SIZES["640×480"]))
    threads, count = torch.get_num_threads(), inputs.count(8, 1)
    torch.set_num_threads(1)
    for name, *calls in torch_jobs(*street(SIZES["640×480"]), count, "cpu"):
        job = f"`torch.RandomFog`, {count} whole renders: {name}"
        yield Comparison(job, *(Cost(time_call(call).times) for call in calls), "its torch path")
    torch.set_num_threads(threads)
    cv2.setNumThreads(-1)
