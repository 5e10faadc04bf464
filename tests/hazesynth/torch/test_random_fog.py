import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import hazesynth
from hazesynth import InputError
from hazesynth.recipes.loading import BUILTIN
from hazesynth.torch import RandomFog


@pytest.fixture
def scene():
    """Four uint8 images, and depth that grows upward to a sky."""
    torch.manual_seed(0)
    depth = torch.linspace(90.5, 2, 40)[:, None].repeat(4, 1, 1, 56)
    depth[:, :, :8] = math.inf
    return torch.randint(256, (4, 3, 40, 56), dtype=torch.uint8), depth


def seeded(fog, *arguments, seed=0):
    torch.manual_seed(seed)
    return fog(*arguments)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_the_fog_is_the_one_that_its_labels_give(scene, dtype):
    images, depth = (scene[0] / 255).to(dtype), scene[1]
    hazy, labels = RandomFog(visibility=(40, 400))(images, depth[:, 0])
    transmission = 0.05 ** (depth / labels["visibility"].view(-1, 1, 1, 1))
    expected = images * transmission + labels["airlight"].view(-1, 1, 1, 1) * (1 - transmission)
    assert hazy.dtype == dtype and (hazy - expected).abs().max() < max(torch.finfo(dtype).eps, 1e-5)
    assert (
        len(labels["visibility"].unique()) == 4 and 40 <= labels["visibility"].min() < labels["visibility"].max() <= 400
    )


@pytest.mark.parametrize("recipe", sorted(BUILTIN))
def test_any_recipe_follows_the_seed_and_gives_bytes_and_floats_one_fog(scene, recipe):
    images, depth = scene
    fog = RandomFog(recipe, {"camera.jpeg": 0})
    hazy, again, other = (seeded(fog, images, depth, seed=seed)[0] for seed in (0, 0, 1))
    assert torch.equal(hazy, again) and not torch.equal(hazy, other)
    assert (255 * seeded(fog, images / 255, depth)[0] - hazy).abs().max() <= 2.5


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("recipe", sorted(BUILTIN))
def test_a_gpu_draws_the_cpus_fog(scene, recipe):
    fog = RandomFog(recipe, {"camera.jpeg": 0}, p=0.7)
    hazy, labels = seeded(fog, *(tensor.cuda() for tensor in scene))
    assert labels["beta"].is_cuda and (hazy.cpu().int() - seeded(fog, *scene)[0]).abs().max() <= 3


@pytest.mark.parametrize("p", [0, 0.3])
def test_p_leaves_the_other_images_alone_and_says_so(scene, p):
    images, depth = (tensor.repeat(50, 1, 1, 1) for tensor in scene)
    hazy, labels = RandomFog("highway", p=p)(images, depth)
    left = ~labels["fogged"]
    assert torch.equal((hazy == images).flatten(1).all(1), left) and left.float().mean() == pytest.approx(
        1 - p, abs=0.1
    )
    assert (
        labels["visibility"][left].isinf().all() and not labels["beta"][left].any() and not labels["level"][left].any()
    )


@pytest.mark.parametrize("missing", [0, math.nan, -1])
def test_holes_are_filled_and_a_crop_with_no_depth_stays_clear(scene, missing):
    images, depth = torch.zeros_like(scene[0]), scene[1]
    depth[0], depth[1, :, 20:22, 20:22], depth[2] = missing, missing, math.inf
    given = depth.clone()
    hazy, labels = RandomFog(settings={"fog.airlight": 1}, visibility=100)(images, depth)
    assert labels["fogged"].tolist() == [False, True, True, True] and not hazy[0].any() and hazy[2].min() == 255
    assert (hazy[1].int() - hazy[3]).abs().max() < 8 and torch.allclose(depth, given, equal_nan=True)


def test_one_image_with_its_camera_matches_fog(scene):
    image, depth, camera = scene[0][0], scene[1][0, 0], (30, 30, 28, 20)
    hazy, labels = RandomFog({"fog": {"beta": 0.02, "along_ray": True}})(image, depth, camera)
    expected = hazesynth.Fog(beta=0.02, along_ray=True).apply(
        image.permute(1, 2, 0).numpy(), depth.numpy(), intrinsics=camera
    )
    assert np.array_equal(hazy.permute(1, 2, 0), expected) and labels["beta"].shape == ()


def test_gradients_pass_and_autocast_changes_nothing(scene):
    images, fog = (scene[0] / 255).requires_grad_(), RandomFog("outdoor", {"camera.jpeg": 0, "light.dusk": 0.5})
    hazy = seeded(fog, images, scene[1])[0]
    hazy.sum().backward()
    assert images.grad.isfinite().all() and images.grad.any()
    with torch.autocast("cpu"):
        assert torch.equal(seeded(fog, images, scene[1])[0], hazy)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda images, depth: (images, depth.clamp(max=99).to(torch.int32)), "codes"),
        (lambda images, depth: (images, (depth * 256).round()), "codes"),
        (lambda images, depth: (images.float(), depth), "from 0 to 1"),
        (lambda images, depth: (images / 127.5 - 1, depth), "before normalising"),
        (lambda images, depth: (images.permute(0, 2, 3, 1), depth), "N×3×H×W"),
        (lambda images, depth: (images.numpy(), depth), "tensor"),
        (lambda images, depth: (images, depth[..., :9]), "does not fit"),
        (lambda images, depth: (images, depth, np.eye(3)), "fx, fy, cx and cy"),
    ],
)
def test_mistaken_input_is_refused(scene, spoil, message):
    with pytest.raises(InputError, match=message):
        RandomFog()(*spoil(*scene))


@pytest.mark.parametrize(
    "options", [{"p": 50}, {"visibility": 0}, {"visibility": (400, 50)}, {"visibility": [1, 2, 3]}]
)
def test_mistaken_options_are_refused(options):
    with pytest.raises(InputError):
        RandomFog(**options)


def test_the_manuals_albumentations_example_runs(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    pytest.importorskip("albumentations")
    page, names = (Path(__file__).parents[3] / "docs" / "pytorch.md").read_text("utf-8"), {}
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], names)
    result = names["pipeline"](image=np.zeros((300, 300, 3), np.uint8), depth=np.full((300, 300), 1000.5, np.float32))
    assert result["image"].shape == (224, 224, 3) and result["image"].min() > 150
