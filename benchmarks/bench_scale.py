"""Every dataset command at two sizes, ten times apart, on frames shrunk to 160×120 to spare the disk."""

import shutil
from collections import defaultdict

import cv2
import numpy as np
from harness import time_commands


def write_frames(folder, source, count):
    for index in range(count):
        place, frame = folder / f"place{index % len(source) // 10}", source.read(index % len(source))
        place.mkdir(exist_ok=True)
        cv2.imwrite(str(place / f"{index}.jpg"), cv2.resize(frame.image, (160, 120), interpolation=cv2.INTER_AREA))
        np.save(place / f"{index}.npy", cv2.resize(frame.depth, (160, 120)))


def run(inputs):
    rows, out, dataset = defaultdict(dict), inputs.out, inputs.scratch / "scaled"
    for images in inputs.count((5_000, 50_000), (200,)):
        write_frames(frames := inputs.folder("frames"), inputs.source, images // 5)
        counts = ["--frames", images // 5, "--images", images]
        commands = {
            "hazesynth make": [frames, "--recipe", "indf", "--depth-unit", "m", *counts, "--truth", "--out", out],
            "hazesynth verify": [dataset],
            "hazesynth audit": [dataset],
            "hazesynth subset": [dataset, "--balance", "--out", out],
            "hazesynth fit-cap": [dataset, "--out", out / "theta.json"],
            "hazesynth export": [dataset, "--out", out],
            "visor train --preset fast --backbone tiny --epochs 1": [dataset, "--out", out / "run"],
        }
        for name, arguments in commands.items():
            exit_codes = (0, 1) if name.endswith("audit") else (0,)
            (cost,) = time_commands(inputs, [*name.split(), *arguments], exit_codes=exit_codes)
            rows[name][f"{images:,} samples"] = f"{cost}, {cost.megabytes:.0f} MB"
            if not dataset.exists():
                out.rename(dataset)
        for folder in frames, dataset:
            shutil.rmtree(folder)
    return [{"Command": f"`{name}`"} | cells for name, cells in rows.items()]
