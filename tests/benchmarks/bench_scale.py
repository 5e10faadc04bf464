"""Every dataset command at 5,000 and at 50,000 samples, on frames shrunk to 160×120 to spare the disk."""

import os
import shutil

import cv2
import numpy as np
from harness import Comparison, time_command

import hazesynth


def run(context):
    os.environ["VISOR_CACHE"] = str(context.scratch / "cache")
    source = hazesynth.open_source(context.nyu)
    for images in (5_000, 50_000):
        folder = context.scratch / str(images)
        for index in range(images // 5):
            place, frame = folder / "frames" / f"place{index % len(source) // 10}", source.read(index % len(source))
            place.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(place / f"{index}.jpg"), cv2.resize(frame.image, (160, 120), interpolation=cv2.INTER_AREA))
            np.save(place / f"{index}.npy", cv2.resize(frame.depth, (160, 120)))
        dataset, counts = folder / "set", ["--frames", images // 5, "--images", images]
        commands = {
            "make": [folder / "frames", "--recipe", "indf", "--depth-unit", "m", *counts, "--truth", "--out", dataset],
            "verify": [dataset],
            "audit": [dataset],
            "subset": [dataset, "--balance", "--out", folder / "subset"],
            "fit-cap": [dataset, "--out", folder / "theta.json"],
            "export": [dataset, "--out", folder / "export"],
        }
        for name, arguments in commands.items():
            cost = time_command("hazesynth", name, *arguments, exit_codes=(0, 1) if name == "audit" else (0,))
            yield Comparison(f"`{name}`, {images:,} samples", cost)
        cost = time_command("visor", "train", dataset, "--out", folder / "run", "--backbone=tiny", "--epochs=1")
        yield Comparison(f"`visor train`, one epoch of `tiny`, {images:,} samples", cost)
        shutil.rmtree(folder)
