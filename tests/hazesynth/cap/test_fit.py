import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2hsv

from hazesynth import InputError, make_dataset
from hazesynth.cap import fit_cap


def assert_is_lstsq(model, dataset, rows):
    hsv = np.concatenate([rgb2hsv(dataset.image(row)).reshape(-1, 3) for row in rows])
    depth = np.concatenate([dataset.depth(row).ravel() for row in rows]).astype(float)
    known = np.isfinite(depth)
    design = np.column_stack([np.ones(len(hsv)), hsv[:, 2], hsv[:, 1]])[known]
    theta = np.linalg.lstsq(design, depth[known])[0]
    assert model.theta == pytest.approx(theta, rel=1e-8, abs=1e-9)
    assert model.sigma == pytest.approx((depth[known] - design @ theta).std(), rel=1e-8, abs=1e-7)


@pytest.mark.parametrize("shapes", [[(1, 1, 3), (10, 25, 3), (61, 47, 3)], [(30, 40)], [(1, 1, 3)]], ids=str)
def test_equals_lstsq_on_a_cap_set_even_of_grey_photos_or_one_pixel(tmp_path, shapes):
    rng = np.random.default_rng(0)
    (tmp_path / "photos").mkdir()
    for index, shape in enumerate(shapes):
        Image.fromarray(rng.integers(0, 256, shape, np.uint8)).save(tmp_path / "photos" / f"{index}.png")
    dataset = make_dataset(tmp_path / "photos", "cap", tmp_path / "cap")
    model = fit_cap(tmp_path / "cap")
    assert_is_lstsq(model, dataset, dataset.samples)
    assert model.beta == 1


def test_leaves_the_test_split_alone_unless_asked(small_indf):
    train = small_indf.split("train")
    assert len(train) < len(small_indf)
    model = fit_cap(small_indf)
    assert_is_lstsq(model, small_indf, train)
    assert model.beta == pytest.approx(np.mean([row["beta"] for row in train]))
    assert_is_lstsq(fit_cap(small_indf, split="all"), small_indf, small_indf.samples)


def test_is_the_same_on_any_number_of_threads(small_indf):
    assert fit_cap(small_indf, workers=1) == fit_cap(small_indf, workers=3)


def test_leaves_out_the_sky(tmp_path):
    settings = {"truth": True, "frames": 2, "per_frame": 1, "split.by": "none"}
    dataset = make_dataset("builtin:roads", "reside-ots", tmp_path / "roads", settings=settings)
    assert np.isinf(dataset.depth(dataset.samples[0])).any()
    assert_is_lstsq(fit_cap(dataset), dataset, dataset.samples)


def test_refuses_a_set_without_depth(tmp_path, nyu):
    with pytest.raises(InputError, match=r"stores no depth.*--truth"):
        fit_cap(make_dataset(nyu.path, "indf", tmp_path / "indf"))
