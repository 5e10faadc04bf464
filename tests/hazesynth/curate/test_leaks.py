from datetime import datetime, timedelta
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hazesynth.curate.leaks import find_leaks
from hazesynth.imaging.signatures import signature_of

LANDSCAPE = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 200, 3), np.uint8), (4000, 120))


def view(left):
    """A window that slides along a landscape, with fine detail of its own."""
    grain = np.random.default_rng(left).normal(0, 20, (120, 160, 1))
    return (LANDSCAPE[:, left : left + 160] + grain).clip(0, 255).astype(np.uint8)


def leaks_in(rows, images, split="group", groups=None):
    provenance = {"recipe": {"name": "import", "split": {"groups": groups}}}
    dataset = SimpleNamespace(manifest={"split": split}, provenance=provenance)
    items = [(dataset, {"frame": index, "group": str(index)} | row) for index, row in enumerate(rows)]
    found = find_leaks(items, [signature_of(image) for image in images])
    return {kind: sorted(pairs) for kind, pairs in vars(found).items() if pairs}


def around_the_clock(is_test):
    times = [(datetime(2024, 1, 1) + timedelta(hours=hour)).isoformat() for hour in range(72)]
    return [{"time": t, "group": t[:10], "split": "test" if is_test(n) else "train"} for n, t in enumerate(times)]


def test_a_fixed_camera_split_by_day_is_no_leak_but_a_copied_photo_or_a_renamed_camera_is():
    rows, images = around_the_clock(lambda hour: hour >= 48), [view(0)] * 72
    assert leaks_in(rows, images, groups="day") == {"other_days": list(range(48, 72))}
    rows[0]["frame_id"] = rows[50]["frame_id"] = "same"
    rows[60]["camera"] = "moved"
    assert leaks_in(rows, images, groups="day")["scenes"] == [50, 60]


def test_a_fixed_camera_split_by_image_has_neighbours_in_time():
    found = leaks_in(around_the_clock(lambda hour: hour in (5, 6, 7)), [view(0)] * 72, "image", "day")
    assert found == {"groups": [5, 6, 7], "scenes": [5, 6, 7], "neighbours": [5, 7]}


def test_days_of_one_photo_each_are_not_believed():
    rows = [{"split": "train"}] * 5 + [{"split": "test"}]
    assert leaks_in(rows, [view(0)] * 6, groups="day") == {"scenes": [5]}


@pytest.mark.parametrize(
    ("frames", "step", "expected"),
    [(range(24), 8, {"neighbours": [18]}), ([*range(16), *range(18, 24)], 8, {}), (range(24), 160, {})],
    ids=["no gap", "a gap", "unrelated photos"],
)
def test_footage_without_times(frames, step, expected):
    sides = ["test" if frame >= 18 else "train" for frame in frames]
    rows = [
        {"name": f"{side}/f{frame}.png", "split": side, "group": f"block-{frame}"}
        for frame, side in zip(frames, sides, strict=True)
    ]
    images = [view(frame * step) for frame in frames]
    rows += [{"name": f"other{'x' * n}.png", "split": "train"} for n in range(12)]
    images += [view(1001 + 200 * n) for n in range(12)]
    assert leaks_in(rows, images, "given") == expected


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        ([{"name": "left/1.png"}, {"name": "Right/1.png"}], {"neighbours": [1]}),
        ([{"name": "a/image_02/1.png"}, {"name": "a/image_03/1.png"}], {"neighbours": [1]}),
        ([{"name": "clone/1.png", "moment": 0}, {"name": "rain/1.png", "moment": 0}], {"neighbours": [1]}),
        ([{"name": "north/1.png"}, {"name": "south/1.png"}], {}),
    ],
)
def test_stereo_partners_and_variants(pair, expected):
    assert leaks_in([pair[0] | {"split": "train"}, pair[1] | {"split": "test"}], [view(0), view(30)]) == expected
