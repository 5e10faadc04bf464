"""The commands that build and read datasets, as whole processes."""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from harness import Comparison, Cost, time_command

import hazesynth

SCRIPT = "NumPy and OpenCV script"


def run(context):
    ours, theirs = context.scratch / "ours", context.scratch / "theirs"

    def fresh():
        for folder in (ours, theirs):
            shutil.rmtree(folder, ignore_errors=True)

    def command(*arguments):
        return time_command("hazesynth", *arguments, "--out", ours)

    def script(*arguments):
        return time_command(sys.executable, Path(__file__).with_name("scripts.py"), *arguments)

    def megabytes(folder):
        return sum(path.stat().st_size for path in folder.iterdir()) / 1e6

    command("make-indf", "--nyu", context.nyu, "--frames", 4, "--images", 27, "--truth")  # fills Numba's cache
    for frames, images, target in (200, 987, None), (1000, 4934, 3):
        fresh()
        cost = command("make-indf", "--nyu", context.nyu, "--frames", frames, "--images", images)
        baseline = time_command(
            sys.executable, context.data.parent / "tuned_script.py", context.nyu, theirs, frames, images
        )
        job = f"`make-indf`, {images} images (output {megabytes(ours) / megabytes(theirs):.2f}× the size)"
        yield Comparison(job, cost, "tuned script", baseline, target)
    yield Comparison("`verify`, INDF", time_command("hazesynth", "verify", ours))
    yield Comparison("`audit`, INDF", time_command("hazesynth", "audit", ours))
    yield Comparison("`report`, INDF", time_command("hazesynth", "report", ours, "--out", context.scratch / "r.html"))
    shutil.rmtree(theirs)
    yield Comparison(
        "`subset`, five levels of INDF",
        time_command("hazesynth", "subset", ours, "--where", "level>4", "--out", theirs),
    )

    for frames, images in (100, 493), (1000, 4934):
        fresh()
        settings = {"frames": frames, "images": images, "truth": True}
        dataset = hazesynth.make_dataset(context.nyu, "indf", context.scratch / "truth", settings=settings).path
        cost = command("export", dataset)
        fresh()
        yield Comparison(f"`export`, {images} images", cost, SCRIPT, script("export", dataset, theirs), 2)
        shutil.rmtree(dataset)

    photos = context.scratch / "photos"
    for copies in (1, 10):
        fresh()
        for copy in range(copies):
            shutil.copytree(
                context.data / "clear-photos", photos / str(copy), dirs_exist_ok=True, copy_function=shutil.copyfile
            )
        theta = context.scratch / f"theta{copies}.json"
        cost = both(command("make-cap", photos), time_command("hazesynth", "fit-cap", ours, "--out", theta))
        baseline = both(script("make_cap", photos, theirs), script("fit_cap", theirs))
        yield Comparison(f"`make-cap` then `fit-cap`, {110 * copies} photos", cost, SCRIPT, baseline, 2)

    fresh()
    frida = context.data / "frida2"
    cost = command("make", frida, "--recipe", "frosi")
    yield Comparison("`make`, FRIDA2 by `frosi`, 322 images", cost, SCRIPT, script("make_frosi", frida, theirs), 2)
    fresh()
    pairs = write_pairs(context, 300)
    cost = command("make", pairs, "--recipe", "dcpdn", "--depth-unit", "mm", "--set", "truth=false")
    yield Comparison(
        "`make`, JPEG and PNG pairs by `dcpdn`, 2400 images", cost, SCRIPT, script("make_pairs", pairs, theirs), 2
    )
    preview = ["make", frida, "--recipe", "highway", "--preview", context.scratch / "preview.png"]
    yield Comparison("`make --preview`, FRIDA2", time_command("hazesynth", *preview))

    for copies in (1, 120):
        fresh()
        webcam = write_webcam(context, copies)
        cost = command("import", webcam, "--labels", webcam / "labels.csv")
        yield Comparison(f"`import`, {42 * copies} photos", cost, SCRIPT, script("import_photos", webcam, theirs), 2)


def both(first, second):
    return Cost(first.seconds + second.seconds, max(first.megabytes, second.megabytes))


def write_pairs(context, count):
    folder, source = context.scratch / "pairs", hazesynth.open_source(context.nyu)
    for name in ("rgb", "depth"):
        (folder / name).mkdir(parents=True)
    for index in range(count):
        frame = source.read(index)
        cv2.imwrite(str(folder / "rgb" / f"{index}.jpg"), frame.image[..., ::-1])
        cv2.imwrite(str(folder / "depth" / f"{index}.png"), np.rint(1000 * frame.depth).astype(np.uint16))
    return folder


def write_webcam(context, copies):
    folder, original = context.scratch / f"webcam{copies}", context.data / "knmi-webcam"
    folder.mkdir()
    header, *lines = (original / "labels.csv").read_text().splitlines()
    lines = [f"{copy}_{line}" for copy in range(copies) for line in lines]
    for name in (line.split(",")[0] for line in lines):
        shutil.copyfile(original / name.partition("_")[2], folder / name)
    (folder / "labels.csv").write_text("\n".join([header, *lines]))
    return folder
