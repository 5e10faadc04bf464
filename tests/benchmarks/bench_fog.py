"""`hazesynth fog` beside a tuned OpenCV script, in CPU seconds of the whole process."""

import resource
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from harness import Comparison, time_command

from hazesynth import SourceOptions, open_source

FRAMES = 300
VISIBILITIES = ["50", "150", "400"]


def cpu_cost(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost = time_command(*arguments)
    return replace(cost, seconds=sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def write_tree(folder, frames, suffix):
    """Copies of a few frames, with dense depth, since the script fills no holes."""
    for name in ("rgb", "depth", "labels"):
        (folder / name).mkdir(parents=True)
    files = []
    for image, metres, _ in frames:
        codes = np.where(np.isinf(metres), 65535, (metres * 100).clip(1, 65534)).astype(np.uint16)
        files.append((cv2.imencode(suffix, image[..., ::-1])[1], cv2.imencode(".png", codes)[1]))
    for index in range(FRAMES):
        image, depth = files[index % len(files)]
        image.tofile(folder / "rgb" / f"{index:06}{suffix}")
        depth.tofile(folder / "depth" / f"{index:06}.png")
        (folder / "labels" / f"{index:06}.txt").write_text("0 0.5 0.5 0.2 0.1\n")


def run(context):
    kitti = open_source(context.data / "kitti", SourceOptions(depth_unit="kitti"))
    frames, out = [kitti.read(index) for index in range(len(kitti))], context.scratch / "out"
    for suffix in (".png", ".jpg"):
        write_tree(tree := context.scratch / suffix[1:], frames, suffix)
        options = ["--visibility", ",".join(VISIBILITIES), "--depth-unit", "cm", "--sky", 65535]
        ours = cpu_cost("hazesynth", "fog", tree, "--out", out, *options)
        shutil.rmtree(out)
        plain = cpu_cost(sys.executable, Path(__file__).with_name("plain_fog.py"), tree, out, 100, *VISIBILITIES)
        shutil.rmtree(out)
        job = f"`hazesynth fog`, {FRAMES} KITTI frames as {suffix}, three visibilities, CPU time"
        yield Comparison(job, ours, "OpenCV script", plain, 2)
