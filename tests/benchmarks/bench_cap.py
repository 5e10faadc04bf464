"""Dehazing and scoring against one call of scikit-image's SSIM, and the commands on folders and large photos."""

from functools import partial

import cv2
from harness import Comparison, time_call, time_command
from PIL import Image
from skimage.metrics import structural_similarity

from hazesynth import quality, read_image
from hazesynth.cap import dehaze

SSIM = "scikit-image SSIM, grey"


def resized(path, size):
    return cv2.resize(read_image(path), size, interpolation=cv2.INTER_CUBIC)


def calls(label, hazy, targets):
    """The targets are stated for 640×480: 0.4, 0.8 and 2 times the SSIM call's time."""
    restored = dehaze(hazy)
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (hazy, restored)]
    baseline = time_call(partial(structural_similarity, *greys, gaussian_weights=True, data_range=255), 0.5)
    jobs = [
        ("`dehaze`", partial(dehaze, hazy), 2.5),
        ("`dehaze`, variant paper", partial(dehaze, hazy, variant="paper"), 2.5),
        ("`dehaze`, context model", partial(dehaze, hazy, "context"), 2.5),
        ("`tmqi`", partial(quality.tmqi, hazy, restored), 1.25),
        ("`visible_edge_gain`", partial(quality.visible_edge_gain, hazy, restored), 0.5),
        ("`ssim`, grey", partial(quality.ssim, *greys), None),
    ]
    for job, call, target in jobs:
        yield Comparison(f"{job}, {label}", time_call(call, 0.3), SSIM, baseline, target if targets else None)


def commands(label, hazy, clear, scratch):
    for theta, variant in (("zhu", "repo"), ("zhu", "paper"), ("context", "repo")):
        out = scratch / f"{theta}-{variant}"
        cost = time_command("hazesynth", "dehaze", *hazy, "--out", out, "--theta", theta, "--variant", variant)
        yield Comparison(f"`hazesynth dehaze --theta {theta} --variant {variant}`, {label}", cost)
    cost = time_command("hazesynth", "score", out, "--hazy", hazy[0].parent, "--clear", clear)
    yield Comparison(f"`hazesynth score`, every measure, {label}", cost)


def run(context):
    photo, frida = context.data / "hazy-photos" / "pumpkins.png", context.data / "frida2"
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield from calls("640×480 photo full of edges", resized(photo, (640, 480)), targets=True)
    yield from calls("4K", resized(photo, (3840, 2160)), targets=False)
    cv2.setNumThreads(threads)

    foggy = sorted(frida.glob("[UKLM]080-*.png"))
    yield from commands("one 640×480 image", foggy[:1], frida, context.scratch / "one")
    yield from commands(f"{len(foggy)} FRIDA2 images", foggy, frida, context.scratch / "all")
    large = context.scratch / "photos" / "large.jpg"
    large.parent.mkdir()
    Image.fromarray(resized(photo, (6000, 4000))).save(large, quality=92)
    yield from commands("24 megapixels", [large], large, context.scratch / "large")
