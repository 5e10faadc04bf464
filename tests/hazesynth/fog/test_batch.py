"""The one fog: its paths agree at every pixel, and each part does what it says."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import hazesynth
from hazesynth.fog.batch import fog_batch
from hazesynth.fog.light import as_pixels, to_linear, to_srgb
from hazesynth.fog.limits import LIMITS
from hazesynth.fog.parameters import rows_of
from hazesynth.fog.single import fog_image, transmission_used

CAMERA = {"fx": 80.0, "fy": 80.0, "cx": 48.0, "cy": 30.0}
PARTS = {
    "tint": 0.1,
    "patchiness": 0.7,
    "cloudiness": 0.4,
    "layer_height": 5,
    "sky_distance": 100,
    "airlight_ratio": 0.5,
    "airlight_gradient": 1.5,
    "glow": 3,
    "overcast": 1,
    "sun_path": 400,
    "dusk": 0.5,
    "lamps": 9,
    "flare": 0.2,
    "vignetting": 0.6,
    "white_balance": 0.5,
    "auto_exposure": 0.3,
    "auto_contrast": 0.8,
    "gamma": 1.4,
    "saturation": -0.8,
    "sharpening": 1,
    "caption": 0.15,
    "exposure": -0.7,
    "blur": 0.9,
    "noise": 5,
    "jpeg": 40,
}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)] if torch.cuda.is_available() else ["cpu"]


@pytest.fixture(scope="module")
def street():
    frame = hazesynth.open_source("builtin:roads").read(5)
    return np.ascontiguousarray(frame.image[::5, ::5]), np.ascontiguousarray(frame.depth[::5, ::5])


def batch_of(street, device, count=2):
    image, depth = (torch.from_numpy(array).to(device) for array in street)
    return (image.permute(2, 0, 1) / 255).repeat(count, 1, 1, 1), depth.repeat(count, 1, 1, 1)


def fogged(image, depth, **parts):
    return fog_image(image, depth, {"beta": 0.0, "airlight": 0.8, "seed": 1, "linear_light": 1} | parts)[0].astype(int)


def test_no_part_is_left_out():
    assert PARTS.keys() == LIMITS.keys() - {"beta", "visibility", "airlight", "crop"}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("switches", [{}, {"linear_light": 1, "along_ray": 1, "edge_aware": 1}], ids=["plain", "all"])
@pytest.mark.parametrize("part", PARTS)
def test_a_batch_matches_the_fast_path_and_zero_turns_a_part_off(street, part, switches, device):
    # Noise is drawn last, so it shows whether a part that is off took random numbers.
    beside = {"lamps": {"dusk": 0.5}, "patchiness": {"noise": 3}, "cloudiness": {"noise": 3}}.get(part, {})
    base = {"beta": 0.015, "airlight": 0.6, "seed": 7} | switches | CAMERA | beside
    columns = base | {part: np.array([PARTS[part], 0])}
    images, depth = batch_of(street, device)
    result = fog_batch(images.requires_grad_(), depth, columns)  # so that torch, and no CPU kernel, does the work
    on, off = hazy = as_pixels(result.hazy.detach()).astype(int)
    for row, image, transmission in zip(rows_of(columns, 2), hazy, result.transmission.cpu(), strict=True):
        error = np.abs(fog_image(*street, row)[0] - image)
        assert error.max() <= (12 if part == "jpeg" else 2)  # JPEG magnifies one grey level over a whole block
        assert np.abs(transmission_used(row, street[1], street[0]) - transmission[0].numpy()).max() < 1e-3
    assert np.abs(off - fog_image(*street, base)[0]).max() <= 1 and np.abs(on - off).max() > 4


@pytest.mark.parametrize("airlight", ["sky", "estimated", [0.9, 0.5, 0.2]])
def test_a_batch_takes_each_kind_of_airlight(street, airlight):
    hazy = as_pixels(fog_batch(*batch_of(street, "cpu"), {"beta": 0.03, "seed": 0}, airlight).hazy)
    assert np.abs(hazy - hazesynth.add_fog(*street, 0.03, airlight).astype(int)).max() <= 1


@pytest.mark.parametrize("curve", [to_linear, to_srgb])
def test_the_tables_of_the_curves_hold_beyond_white(curve):
    values = np.linspace(0, 3, 60_000, dtype=np.float32)
    assert np.abs(curve(values.reshape(1, 1, 1, -1)).ravel() - curve(values.astype(float))).max() < 1e-5


def test_the_sky_survives_thin_fog_only(street):
    zenith = street[0][0, 48].astype(int)
    thin, thick = (fogged(*street, beta=3 / metres, sky_distance=800)[0, 48] for metres in (20_000, 100))
    assert np.abs(thin - zenith).max() < 25 < np.ptp(thin) and thick.tolist() == [204] * 3


def test_the_sky_is_never_nearer_than_the_skyline():
    depth = np.full((64, 64), np.inf, np.float32)
    depth[30:, :40] = 9000
    transmission = transmission_used({"beta": 3e-4, "sky_distance": 500}, depth, np.zeros((64, 64, 3), np.uint8))
    assert transmission[29:].max() <= transmission[30, 0] * 1.001 < transmission[0, 0] / 5


def test_dense_fog_takes_the_sun_from_a_road_but_not_its_markings():
    image, depth = np.full((70, 90, 3), 190, np.uint8), np.full((70, 90), 1e-3, np.float32)
    image[:, :30], image[:, 60] = 70, 255
    clear, dense = (fogged(image, depth, beta=3 / metres, sun_path=300)[35, :, 1] for metres in (20_000, 50))
    assert clear[45] - clear[15] > 110 and dense[45] - dense[15] < 30
    assert dense[60] / dense[45] > 1.3


def test_a_lamp_has_a_halo_only_in_fog():
    image, depth = np.full((64, 64, 3), 10, np.uint8), np.full((64, 64), 30, np.float32)
    image[31:33, 31:33] = 255
    halos = [
        (fogged(image, depth, beta=b, airlight=0.1, glow=1) - fogged(image, depth, beta=b, airlight=0.1))
        for b in (0, 0.04)
    ]
    assert not halos[0].any() and halos[1][32, 37, 0] > 10 > halos[1][32, 60, 0]


def test_airlight_and_exposure_follow_the_scene():
    dim, far = np.full((40, 40, 3), 60, np.uint8), np.full((40, 40), 1e4, np.float32)
    assert np.unique(fogged(dim, far, beta=1, airlight_ratio=1)).tolist() == [60]
    assert np.unique(fogged(dim, far, auto_exposure=0.6)).tolist() == [153]


@pytest.mark.parametrize("size", [(1, 1), (2, 90), (90, 2)])
@pytest.mark.parametrize("metres", [5, np.inf])
def test_every_part_at_once_takes_a_black_sliver(size, metres):
    images, depth = torch.zeros(1, 3, *size), torch.full((1, 1, *size), metres, dtype=torch.float32)
    for arrays in ((images, depth), (images.numpy(), depth.numpy())):
        hazy = fog_batch(*arrays, {"beta": 0.01, "airlight": 0.8, "seed": 0} | PARTS | CAMERA | {"jpeg": 0}).hazy
        assert 0 <= hazy.min() <= hazy.max() <= 1


def test_no_part_but_jpeg_reads_a_device_back_or_mixes_in_the_hosts_tensors():
    images, depth = torch.zeros(2, 3, 40, 50, device="meta"), torch.ones(2, 1, 40, 50, device="meta")
    columns = {"beta": 0.01, "airlight": 0.8, "seed": 0, "along_ray": 1} | PARTS | CAMERA | {"jpeg": 0}
    assert all(maps.is_meta for maps in fog_batch(images, depth, columns))


def test_outdoor_fog_loads_no_torch():
    code = "import sys, numpy as n, hazesynth as h; h.RandomFog('outdoor')(n.zeros((9, 9, 3), 'u1'), n.ones((9, 9)))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
