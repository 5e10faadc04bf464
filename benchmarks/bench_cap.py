"""Dehazing and scoring: single calls, and the commands on a folder and on a large photo."""

from functools import partial

import cv2
from harness import Comparison, time_call, time_commands
from skimage.color import deltaE_ciede2000, rgb2lab
from skimage.metrics import structural_similarity

from hazesynth import quality, read_image
from hazesynth.cap import dehaze


def calls(label, hazy):
    restored = dehaze(hazy)
    jobs = {
        "`dehaze`": partial(dehaze, hazy),
        "`dehaze`, variant `paper`": partial(dehaze, hazy, variant="paper"),
        "`dehaze`, model `context`": partial(dehaze, hazy, "context"),
        "`tmqi`": partial(quality.tmqi, hazy, restored),
        "`visible_edge_gain`": partial(quality.visible_edge_gain, hazy, restored),
    }
    for job, call in jobs.items():
        yield Comparison(f"{job}, {label}", time_call(call))


def beside_scikit_image(label, hazy):
    pair = hazy, dehaze(hazy)
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in pair]
    same_ssim = partial(structural_similarity, gaussian_weights=True, use_sample_covariance=False, data_range=255)
    jobs = {
        "`ssim`, grey": (partial(quality.ssim, *greys), partial(same_ssim, *greys)),
        "`ciede2000`": (partial(quality.ciede2000, *pair), lambda: deltaE_ciede2000(*map(rgb2lab, pair)).mean()),
    }
    for job, (ours, theirs) in jobs.items():
        assert abs(ours() / theirs() - 1) < 0.01
        yield Comparison(f"{job}, {label}", time_call(ours), time_call(theirs), "scikit-image")


def commands(inputs, label, hazy, clear):
    restored = inputs.scratch / f"restored-{hazy.name}"
    for theta in ("zhu", "context"):
        line = ["hazesynth", "dehaze", hazy, "--out", inputs.out, "--theta", theta]
        yield Comparison(f"`hazesynth dehaze --theta {theta}`, {label}", *time_commands(inputs, line))
    line = ["hazesynth", "score", inputs.out.rename(restored), "--hazy", hazy, "--clear", clear]
    yield Comparison(f"`hazesynth score`, every measure, {label}", *time_commands(inputs, line))


def run(inputs):
    hazy, clear = inputs.hazy_and_clear
    resized = partial(cv2.resize, read_image(min(hazy.iterdir())), interpolation=cv2.INTER_CUBIC)
    cv2.setNumThreads(1)
    yield from beside_scikit_image("640×480", resized((640, 480)))
    for name, size in inputs.sizes.items():
        yield from calls(name, resized(size))
    cv2.setNumThreads(-1)

    yield from commands(inputs, f"{len(list(hazy.iterdir()))} images", hazy, clear)
    width, height = inputs.count((4000, 3000), (400, 300))
    large = inputs.folder("large")
    cv2.imwrite(str(large / "photo.jpg"), resized((width, height))[..., ::-1])
    yield from commands(inputs, f"one photo of {width}×{height}", large, large)
