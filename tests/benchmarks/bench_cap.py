"""Dehazing and scoring: single calls, and the commands on folders and large photos. Only SSIM has a baseline."""

from functools import partial

import cv2
from harness import Comparison, time_call, time_command
from PIL import Image
from skimage.metrics import structural_similarity

from hazesynth import quality, read_image
from hazesynth.cap import dehaze


def resized(path, size):
    return cv2.resize(read_image(path), size, interpolation=cv2.INTER_CUBIC)


def calls(label, hazy):
    restored = dehaze(hazy)
    jobs = {
        "`dehaze`": partial(dehaze, hazy),
        "`dehaze`, variant paper": partial(dehaze, hazy, variant="paper"),
        "`dehaze`, context model": partial(dehaze, hazy, "context"),
        "`tmqi`": partial(quality.tmqi, hazy, restored),
        "`visible_edge_gain`": partial(quality.visible_edge_gain, hazy, restored),
        "`ciede2000`": partial(quality.ciede2000, hazy, restored),
    }
    for job, call in jobs.items():
        yield Comparison(f"{job}, {label}", time_call(call, 0.3))
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (hazy, restored)]
    ours = time_call(partial(quality.ssim, *greys), 0.3)
    same_ssim = partial(structural_similarity, gaussian_weights=True, use_sample_covariance=False, data_range=255)
    yield Comparison(f"`ssim`, grey, {label}", ours, "scikit-image", time_call(partial(same_ssim, *greys), 0.5))


def commands(label, hazy, clear, scratch):
    for theta, variant in (("zhu", "robust"), ("zhu", "paper"), ("context", "robust")):
        out = scratch / f"{theta}-{variant}"
        cost = time_command("hazesynth", "dehaze", *hazy, "--out", out, "--theta", theta, "--variant", variant)
        yield Comparison(f"`hazesynth dehaze --theta {theta} --variant {variant}`, {label}", cost)
    cost = time_command("hazesynth", "score", out, "--hazy", hazy[0].parent, "--clear", clear)
    yield Comparison(f"`hazesynth score`, every measure, {label}", cost)


def run(context):
    photo, frida = context.data / "hazy-photos" / "pumpkins.png", context.data / "frida2"
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield from calls("640×480 photo full of edges", resized(photo, (640, 480)))
    yield from calls("4K", resized(photo, (3840, 2160)))
    cv2.setNumThreads(threads)

    foggy = sorted(frida.glob("[UKLM]080-*.png"))
    yield from commands("one 640×480 image", foggy[:1], frida, context.scratch / "one")
    yield from commands(f"{len(foggy)} FRIDA2 images", foggy, frida, context.scratch / "all")
    large = context.scratch / "photos" / "large.jpg"
    large.parent.mkdir()
    Image.fromarray(resized(photo, (6000, 4000))).save(large, quality=92)
    yield from commands("24 megapixels", [large], large, context.scratch / "large")
