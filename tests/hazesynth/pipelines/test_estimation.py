"""The networks here have the real architectures, but are tiny and untrained."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from hazesynth import InputError, OutputError, SourceOptions, make_dataset, open_source
from hazesynth.pipelines.estimation import estimate_depth
from hazesynth.pipelines.mirror import fog_tree
from hazesynth.pipelines.network import DepthNetwork

SMALL = {"hidden_size": 8, "num_hidden_layers": 4, "num_attention_heads": 1, "image_size": 56, "patch_size": 14}
NECK = {"neck_hidden_sizes": [4] * 4, "fusion_hidden_size": 4}


def save_model(folder, config, processor=None):
    torch.manual_seed(0)
    transformers.AutoModelForDepthEstimation.from_config(config).save_pretrained(folder)
    usual = {"image_processor_type": "DPTImageProcessor", "keep_aspect_ratio": True, "ensure_multiple_of": 14}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor or usual | {"size": 56}))
    return folder


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    backbone = transformers.Dinov2Config(**SMALL, out_indices=[1, 2, 3, 4], reshape_hidden_states=False)
    shared = {"backbone_config": backbone, "reassemble_hidden_size": 8, "initializer_range": 0.25, **NECK}
    kinds = {"metric": {"depth_estimation_type": "metric", "max_depth": 80}, "relative": {}}
    root = tmp_path_factory.mktemp("models")
    return {kind: save_model(root / kind, transformers.DepthAnythingConfig(**shared, **kinds[kind])) for kind in kinds}


@pytest.fixture
def photos(write, scene):
    files = {f"{camera}/{n}.png": scene.image + n for camera in ("north", "south") for n in range(3)}
    return write(files | {"north/0.txt": "car"}, "photos")


@pytest.fixture
def answer(monkeypatch):
    """Makes the network give these maps, in turn, as a trained one might."""

    def give(*maps):
        queue = [np.float32(found) for found in maps] * 6
        monkeypatch.setattr(DepthNetwork, "predict", lambda self, inputs: [queue.pop(0) for _ in inputs])

    return give


def test_make_and_fog_read_the_networks_depth_with_no_options(photos, models, tmp_path, hazesynth_cli, scene):
    out = tmp_path / "depth"
    assert hazesynth_cli.json("depth", photos, "--out", out, "--model", models["metric"])["photos"] == 6
    network = DepthNetwork(str(models["metric"]), "cpu")
    (expected,) = network.predict([network.prepare(scene.image)])
    assert open_source(out).read(0).depth[24:].mean() == pytest.approx(expected[21:].mean(), rel=0.02)
    hazesynth_cli.json("make", out, "--recipe", "frosi", "--out", tmp_path / "set")
    assert json.loads((tmp_path / "set/manifest.json").read_text())["source"]["depth_model"] == "metric"
    hazesynth_cli.json("fog", out, "--visibility", 100, "--out", tmp_path / "foggy")
    assert len(list(tmp_path.glob("foggy/100m/*/*.png"))) == 6 and (tmp_path / "foggy/100m/north/0.txt").exists()


def test_batches_of_mixed_shapes_change_nothing(write, scene, models, tmp_path):
    photos = write({"a.jpg": scene.image, "a.png": np.rot90(scene.image), "b.png": scene.image[::-1]})
    for size in (1, 3):
        estimate_depth(photos, tmp_path / str(size), models["metric"], batch_size=size)
    single, batched = open_source(tmp_path / "1"), open_source(tmp_path / "3")
    assert all(np.allclose(single.read(index).depth, batched.read(index).depth, atol=0.01) for index in range(3))


@pytest.mark.parametrize("sky", [80, 55])
def test_sky_is_infinite_and_the_rest_is_metres(photos, models, tmp_path, scene, answer, sky):
    answer(scene.metres.clip(max=sky))
    estimate_depth(photos, tmp_path / "depth", models["metric"])
    source = open_source(tmp_path / "depth")
    assert source.unit == "metres" and np.allclose(source.read(0).depth, scene.metres, atol=0.001)


def test_land_past_the_models_reach_is_neither_sky_nor_metric(photos, models, tmp_path, scene, answer):
    answer(np.where(scene.metres >= 30, 79.5, scene.metres))
    estimate_depth(photos, out := tmp_path / "depth", models["metric"])
    source = open_source(out)
    assert (
        np.array_equal(np.isinf(source.read(0).depth)[14:], np.zeros((34, 64))) and "only to 80 m" in source.notes[-1]
    )
    assert make_dataset(out, "frosi", tmp_path / "set").manifest["beta_unit"] == "per assumed metre"
    assert open_source(out, SourceOptions(trust_depth=True)).unit == "metres"


def test_relative_depth_never_gives_metric_labels(photos, models, tmp_path, scene, answer):
    answer(700 / scene.metres)
    out = tmp_path / "depth"
    assert estimate_depth(photos, out, models["relative"]).reach is None
    assert fog_tree(out, 100, tmp_path / "foggy").unit == "assumed metres"
    source = open_source(out, SourceOptions(depth_range=[4, 30]))
    assert source.unit == "assumed metres" and np.allclose(source.read(0).depth, scene.metres, rtol=0.001)
    with pytest.raises(InputError, match="--trust-depth does not apply"):
        open_source(out, SourceOptions(trust_depth=True))


def test_a_fixed_camera_has_one_map_without_its_traffic(photos, models, tmp_path, scene, answer):
    empty = scene.metres.clip(max=80)
    busy = empty.copy()
    busy[20:30, 10:30] = 5
    answer(busy, empty, empty)
    done = estimate_depth(photos, tmp_path / "depth", models["metric"], fixed_camera=True)
    assert (done.photos, done.maps) == (6, 2)
    assert np.allclose(open_source(tmp_path / "depth").read(0).depth, scene.metres, atol=0.001)


def test_a_rerun_does_only_new_and_changed_photos(photos, models, write, scene):
    out = photos / "depth"
    estimate_depth(photos, out, models["metric"])
    write({"north/0.png": scene.image[::-1], "north/7.png": "damaged", "masks/north/1.png": scene.image}, "photos")
    with pytest.raises(InputError, match="has changed since"):
        open_source(photos).read(0)
    done = estimate_depth(photos, out, models["metric"])
    assert (done.photos, done.resumed, len(done.failures)) == (6, 5, 1)
    assert np.array_equal(open_source(photos).read(0).image, scene.image[::-1])
    with pytest.raises(OutputError, match="other settings"):
        estimate_depth(photos, out, models["relative"])
    with pytest.raises(OutputError, match="already holds"):
        estimate_depth(photos, photos / "north", models["metric"])


def test_an_interrupted_job_is_no_source_until_it_is_resumed(photos, models, tmp_path):
    def stop(stage, done, total):
        if (stage, done) == ("Estimating", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        estimate_depth(photos, tmp_path / "depth", models["metric"], batch_size=2, progress=stop)
    with pytest.raises(InputError, match="unfinished"):
        open_source(tmp_path / "depth")
    assert estimate_depth(photos, tmp_path / "depth", models["metric"]).resumed == 2


def test_moved_photos_are_given_with_the_depth_folder(photos, models, tmp_path):
    estimate_depth(photos, out := tmp_path / "depth", models["metric"])
    moved = photos.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="--depth-folder"):
        open_source(out)
    assert len(open_source(moved, SourceOptions(depth_folder=out))) == 6


def test_other_architectures(photos, tmp_path):
    dpt = transformers.DPTConfig(**SMALL, **NECK, intermediate_size=8, backbone_out_indices=[0, 1, 2, 3])
    glpn = transformers.GLPNConfig(hidden_sizes=[8] * 4, num_attention_heads=[1] * 4, sr_ratios=[1] * 4, max_depth=10)
    save_model(tmp_path / "dpt", dpt, {"image_processor_type": "DPTImageProcessor", "size": 56})
    save_model(tmp_path / "glpn", glpn, {"image_processor_type": "GLPNImageProcessor"})
    for name, unit in (("dpt", "assumed metres"), ("glpn", "metres")):
        source = open_source(estimate_depth(photos, tmp_path / f"{name}-depth", tmp_path / name).folder)
        assert source.unit == unit and source.read(0).depth.shape == (48, 64)


def test_unusable_models_and_devices_are_refused(photos, models, tmp_path):
    partial = shutil.copytree(models["metric"], tmp_path / "partial")
    weights = load_file(partial / "model.safetensors")
    save_file({key: value for key, value in weights.items() if "head" not in key}, partial / "model.safetensors")
    transformers.ResNetConfig().save_pretrained(tmp_path / "resnet")
    for model, cause in ((partial, "lacks weights"), (photos, "not a saved depth"), (tmp_path / "resnet", "not known")):
        with pytest.raises(InputError, match=cause):
            estimate_depth(photos, tmp_path / "depth", model)
    with pytest.raises(InputError, match="cannot use the device"):
        estimate_depth(photos, tmp_path / "depth", models["metric"], device="abacus")
    assert not (tmp_path / "depth").exists()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_gpu_gives_the_same_depth(models, scene):
    on_cpu, on_gpu = (DepthNetwork(str(models["metric"]), device) for device in ("cpu", None))
    inputs = [on_cpu.prepare(scene.image)] * 2
    assert np.allclose(on_gpu.predict(inputs), on_cpu.predict(inputs), atol=0.5)
