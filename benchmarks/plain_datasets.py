"""What a careful researcher would write instead of each dataset command: NumPy and OpenCV, in a process a core.

plain_datasets.py FUNCTION ARGUMENT...

As the commands do, each reads a frame once for all its samples, and keeps a table of labels and SHA-256 checksums.
"""

import csv
import hashlib
import json
import os
import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

NYU_CROP = np.s_[..., 40:601, 44:471]  # the file holds columns before rows


def on_all_cores(function, items):
    cores = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(cores, initializer=cv2.setNumThreads, initargs=[1]) as pool:
        return list(pool.map(function, items, chunksize=max(1, len(items) // (16 * cores))))


def build(function, items, out):
    """`function` writes an item's files, and returns a row for each."""
    with (out / "labels.csv").open("w", newline="") as table:
        for rows in on_all_cores(partial(function, out), list(items)):
            csv.writer(table).writerows(rows)


def save(path, content, *labels):
    path.write_bytes(content)
    return [path.name, hashlib.sha256(content).hexdigest(), *labels]


def png(pixels):
    return cv2.imencode(".png", pixels)[1]  # OpenCV's default settings are its fastest


def fog(image, depth, beta, airlight):
    transmission = cv2.exp(depth * np.float32(-beta))
    return cv2.blendLinear(image, np.full_like(image, round(airlight)), transmission, 1 - transmission)


@cache
def opened(nyu):
    import h5py

    return h5py.File(nyu)


def indf_frame(nyu, out, job):
    frame, betas = job
    image = cv2.merge([cv2.transpose(plane) for plane in opened(nyu)["images"][frame, *NYU_CROP][::-1]])
    depth = cv2.transpose(opened(nyu)["depths"][frame, *NYU_CROP])
    depth /= depth.max()
    return [save(out / f"{frame}_{beta}.png", png(fog(image, depth, beta, 255)), beta) for beta in betas]


def make_indf(nyu, out, frames, images):
    betas = np.array_split(np.random.default_rng(0).uniform(0, 4.5, images), frames)
    build(partial(indf_frame, nyu), enumerate(betas), out)


def paired_frame(out, path):
    image, rng = cv2.imread(str(path)), np.random.default_rng(int(path.stem))
    depth = cv2.imread(str(path.parents[1] / "depth" / f"{path.stem}.png"), cv2.IMREAD_UNCHANGED).astype(np.float32)
    depth /= depth.max()
    fogs = zip(rng.uniform(0.5, 2, 8), rng.uniform(128, 255, 8), strict=True)
    return [save(out / f"{path.stem}_{draw[0]}.png", png(fog(image, depth, *draw)), *draw) for draw in fogs]


def make_pairs(folder, out):
    build(paired_frame, sorted(folder.glob("rgb/*")), out)


def cap_sample(out, path):
    image, rng = cv2.imread(str(path)), np.random.default_rng(int(path.stem))
    codes, airlight = rng.integers(1, 65535, image.shape[:2], np.uint16), 255 * rng.uniform(0.85, 1)
    hazy = fog(image, codes / np.float32(65535), 1, airlight)
    return [save(out / f"{path.stem}.png", png(hazy), airlight), save(out / f"{path.stem}.depth.png", png(codes))]


def make_cap(photos, out):
    build(cap_sample, sorted(photos.iterdir()), out)


def members(checksums, shard):
    with shard.open("rb") as file:
        assert hashlib.file_digest(file, "sha256").hexdigest() == checksums[shard.name]
    with tarfile.open(shard) as archive:
        for member in archive:
            yield member.name, archive.extractfile(member).read()


def unpack_truth(checksums, out, shard):
    for name, content in members(checksums, shard):
        (out / name).write_bytes(content)


def export_shard(checksums, out, shard):
    rows = []
    for name, content in members(checksums, shard):
        if name.endswith("png"):
            (out / name).write_bytes(content)
            continue
        row = json.loads(content)
        if not rows or row["frame"] != rows[-1]["frame"]:
            codes = cv2.imread(str(out / f"{row['frame']}.depth.png"), cv2.IMREAD_UNCHANGED)
            depth = codes * np.float32(row["depth_step"])
        greys = cv2.convertScaleAbs(cv2.exp(depth * np.float32(-row["beta"])), alpha=255)
        cv2.imwrite(str(out / f"{row['key']}.transmission.png"), greys)
        rows.append(row)
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def export(dataset, out):
    checksums = {
        shard["name"]: shard["sha256"] for shard in json.loads((dataset / "manifest.json").read_text())["shards"]
    }
    truth = sorted(dataset.glob("truth-*.tar"))
    on_all_cores(partial(unpack_truth, checksums, out), truth)
    lines = on_all_cores(partial(export_shard, checksums, out), sorted(set(dataset.glob("*.tar")) - set(truth)))
    (out / "metadata.jsonl").write_text("".join(lines))


def copy_photo(photos, out, row):
    """Like `import`, it decodes a JPEG at an eighth of its size to see that it is sound."""
    content = (photos / row["file"]).read_bytes()
    if cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_REDUCED_COLOR_8) is None:
        return []
    level = 1 + sum(float(row["visibility_m"]) >= edge for edge in (50, 100, 200, 500, 1000))
    return [save(out / row["file"], content, row["visibility_m"], level)]


def import_photos(photos, labels, out):
    with labels.open(newline="") as table:
        build(partial(copy_photo, photos), csv.DictReader(table), out)


if __name__ == "__main__":
    globals()[sys.argv[1]](*(int(word) if word.isdigit() else Path(word) for word in sys.argv[2:]))
