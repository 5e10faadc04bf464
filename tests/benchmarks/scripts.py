"""What a careful researcher would write instead of each command: NumPy and OpenCV on every core."""

import csv
import gzip
import json
import os
import shutil
import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np


def on_all_cores(function, items):
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), initializer=cv2.setNumThreads, initargs=[1]) as pool:
        return list(pool.map(function, items, chunksize=max(1, len(items) // 64)))


def fog(image, depth, beta, airlight):
    return ((image - np.float32(airlight)) * np.exp(-np.float32(beta) * depth)[..., None] + (airlight + 0.5)).astype(
        "u1"
    )


def cap_sample(out, job):
    index, path = job
    image, rng = cv2.imread(str(path)), np.random.default_rng(index)
    codes = rng.integers(1, 65535, image.shape[:2], np.uint16)  # Zhu's sampler: nothing is rebalanced
    cv2.imwrite(str(out / f"{index}.hazy.png"), fog(image, codes / np.float32(65535), 1, 255 * rng.uniform(0.85, 1)))
    cv2.imwrite(str(out / f"{index}.depth.png"), codes)


def make_cap(photos, out):
    out.mkdir()
    on_all_cores(partial(cap_sample, out), list(enumerate(sorted(photos.rglob("*.jpg")))))


def cap_moments(path):
    blue, green, red = cv2.split(cv2.imread(str(path)))
    depth = cv2.imread(str(path).replace("hazy", "depth"), cv2.IMREAD_UNCHANGED)
    most, least = np.maximum(np.maximum(blue, green), red), np.minimum(np.minimum(blue, green), red)
    rows = np.stack([np.ones(most.shape), most / 255, (most - least) / np.maximum(most, 1), depth / 65535]).reshape(
        4, -1
    )
    return rows @ rows.T


def fit_cap(folder):
    moments = sum(on_all_cores(cap_moments, sorted(folder.glob("*.hazy.png"))))
    print(np.linalg.solve(moments[:3, :3], moments[:3, 3]))


def frosi_frame(out, path):
    image = cv2.imread(str(path))
    with gzip.open(path.with_name(path.stem.replace("LIma", "LDep") + ".fdd.gz")) as text:
        depth = np.loadtxt(text, np.float32) / 1000
    for metres in (50, 100, 150, 200, 250, 300, 400):
        cv2.imwrite(str(out / f"{path.stem}_{metres}.png"), fog(image, depth, 3 / metres, 255))


def make_frosi(frida, out):
    out.mkdir()
    on_all_cores(partial(frosi_frame, out), sorted(frida.glob("LIma*")))


def paired_frame(out, path):
    image = cv2.imread(str(path))
    depth = cv2.imread(str(path.parents[1] / "depth" / f"{path.stem}.png"), cv2.IMREAD_UNCHANGED) / np.float32(1000)
    for beta in np.random.default_rng(0).uniform(0.5, 2, 8):
        cv2.imwrite(str(out / f"{path.stem}_{beta}.png"), fog(image, depth / depth.max(), beta, 200))


def make_pairs(folder, out):
    out.mkdir()
    on_all_cores(partial(paired_frame, out), sorted((folder / "rgb").iterdir()))


def unpack_truth(out, shard):
    with tarfile.open(shard) as archive:
        for member in archive:
            (out / member.name).write_bytes(archive.extractfile(member).read())


def export_shard(out, shard):
    frame = None
    with tarfile.open(shard) as archive:
        for member in archive:
            content = archive.extractfile(member).read()
            if member.name.endswith("png"):
                (out / member.name).write_bytes(content)
                continue
            row = json.loads(content)
            if row["frame"] != frame:
                frame = row["frame"]
                depth = cv2.imread(str(out / f"{frame}.depth.png"), cv2.IMREAD_UNCHANGED) * np.float32(
                    row["depth_step"]
                )
            greys = cv2.convertScaleAbs(np.exp(-np.float32(row["beta"]) * depth), alpha=255)
            cv2.imwrite(str(out / f"{row['key']}.transmission.png"), greys)


def export(dataset, out):
    out.mkdir()
    on_all_cores(partial(unpack_truth, out), sorted(dataset.glob("truth-*.tar")))
    on_all_cores(partial(export_shard, out), sorted([*dataset.glob("train-*.tar"), *dataset.glob("test-*.tar")]))


def file_photo(photos, out, row):
    if row["mor_m"] and cv2.imread(str(photos / row["file"])) is not None:
        level = 1 + np.searchsorted([50, 100, 200, 500, 1000], float(row["mor_m"]), side="right")
        (out / str(level)).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photos / row["file"], out / str(level) / row["file"])


def import_photos(photos, out):
    with (photos / "labels.csv").open(newline="") as table:
        on_all_cores(partial(file_photo, photos, out), list(csv.DictReader(table)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
