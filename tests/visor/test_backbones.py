import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

import visor
from visor.backbones.pretrained import fetch
from visor.network import Network
from visor.registry import BACKBONES


@pytest.mark.parametrize("name", [name for name in BACKBONES if name != "dinov2_pooled"])  # nothing in that one learns
def test_every_weight_gets_a_gradient(name, tiny_dinov2):
    torch.manual_seed(0)
    network = Network(visor.preset("fast", backbone=name, frozen=False), 9, tiny_dinov2 if name == "dinov2" else None)
    images = torch.randint(256, (2, *network.backbone.pixels.shape), dtype=torch.uint8).sort(3).values
    outputs, _ = network(images)
    outputs.square().sum().backward()
    assert outputs.shape == (2, 1)
    learning = [weight for group in network.parameters_by_rate().values() for weight in group]
    assert len(learning) == len(list(network.parameters())) - (name == "dinov2")  # its mask token has no use
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in learning)


def test_ferm_is_as_the_paper_describes_it():
    with torch.device("meta"):
        network = Network(visor.preset("paper"), 9)
        assert network.backbone.layers[:2](torch.empty(1, 3, 448, 448)).shape == (1, 3, 224, 224)
    layers = [layer for layer in network.modules() if not list(layer.children())]
    kinds = "".join({nn.Conv2d: "C", nn.BatchNorm2d: "", nn.MaxPool2d: "|"}.get(type(layer), "") for layer in layers)
    assert kinds == "C|CC|CC|CCC|CCC|CCC|"
    assert sum(isinstance(layer, nn.BatchNorm2d) for layer in layers) == 14
    assert [layer.out_features for layer in layers if isinstance(layer, nn.Linear)] == [4096, 4096, 1000, 1]
    assert [layer.p for layer in layers if isinstance(layer, nn.Dropout)] == [0.1] * 3
    assert round(sum(weight.numel() for weight in network.parameters()) / 1e6) == 138


def test_visnets_filters_drop_slow_waves_and_keep_fine_ones():
    across = torch.arange(224).expand(1, 3, 224, 224) * 2 * torch.pi / 224
    slow, fine = torch.cos(2 * across), torch.cos(224 / 4 * across)
    _, filtered, high_pass = BACKBONES["visnet"]().streams(slow + fine)
    torch.testing.assert_close(filtered, fine, atol=1e-3, rtol=0)
    assert (high_pass - 1.2 * fine)[..., 2:-2].abs().max() < 0.01


def literal_resnet18(weights, images):
    """He et al.'s network, straight from the published weights."""

    def layer(maps, convolution, norm, stride):
        kernel = weights[f"{convolution}.weight"]
        maps = functional.conv2d(maps, kernel, stride=stride, padding=kernel.shape[2] // 2)
        names = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(maps, *(weights[f"{norm}.{name}"] for name in names))

    maps = functional.max_pool2d(layer(images, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
        halves = f"{block}.downsample.0.weight" in weights
        change = layer(maps, f"{block}.conv1", f"{block}.bn1", 1 + halves).relu()
        shortcut = layer(maps, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else maps
        maps = (shortcut + layer(change, f"{block}.conv2", f"{block}.bn2", 1)).relu()
    return maps


@pytest.mark.parametrize("source", ["random", "published"])
def test_resnet_computes_what_its_weights_were_trained_for(source, timm_resnet18, tmp_path):
    torch.manual_seed(0)
    folder, settings = tmp_path, visor.preset("fast", backbone="resnet18")
    if source == "published":
        try:
            folder = fetch(settings.weights)
        except visor.WeightsError as error:
            pytest.skip(str(error))
    else:
        drawn = {name: value + 0.02 * torch.randn(value.shape) for name, value in timm_resnet18.items() if value.ndim}
        save_file(timm_resnet18 | drawn | {"fc.bias": torch.zeros(1000)}, folder / "model.safetensors")
    images, trunk = torch.randn(1, 3, 64, 64), Network(settings, 9, folder).backbone.trunk.eval()
    expected = literal_resnet18(load_file(folder / "model.safetensors"), images)
    assert expected.std() > 0.01
    torch.testing.assert_close(trunk(images).last_hidden_state, expected, atol=1e-3, rtol=1e-3)


def test_a_pretrained_backbone_never_starts_from_random_weights(levels_only, quick, tmp_path, offline):
    with pytest.raises(visor.WeightsError, match=r"timm/resnet18.a1_in1k could not be fetched.*--weights"):
        visor.train(levels_only.path, tmp_path / "run", quick(backbone="resnet18"))
    assert not (tmp_path / "run" / "run.json").exists()
