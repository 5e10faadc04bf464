import huggingface_hub
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import visor
from visor.backbones import BACKBONES
from visor.methods import METHODS
from visor.network import Network
from visor.settings import BACKBONE_NAMES, METHOD_NAMES


def test_the_command_line_offers_every_backbone_and_method():
    assert (tuple(BACKBONES), tuple(METHODS)) == (BACKBONE_NAMES, METHOD_NAMES)


@pytest.mark.parametrize("name", BACKBONE_NAMES)
def test_every_weight_gets_a_gradient(name):
    torch.manual_seed(0)
    network = Network(visor.preset("fast", backbone=name), 9)
    cells = torch.randint(256, (2, *network.backbone.pixels.shape), dtype=torch.uint8).sort(3).values
    outputs = network(cells).outputs
    outputs.square().sum().backward()
    assert outputs.shape == (2, 1)
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in network.parameters())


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


def test_resnet_loads_published_weights_by_name(tmp_path, monkeypatch):
    weights = {name: value + 1 for name, value in BACKBONES["resnet18"]().trunk.state_dict().items()}
    save_file(weights | {"fc.bias": torch.zeros(1000)}, tmp_path / "model.safetensors")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda repository, name: tmp_path / name)
    backbone = BACKBONES["resnet18"]()
    assert "ImageNet" in backbone.start()
    assert torch.equal(backbone.trunk.layer2[0].downsample[0].weight, weights["layer2.0.downsample.0.weight"])


def test_offline_resnet_trains_from_random_weights_and_says_so(levels_only, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    notes, settings = [], quick(backbone="resnet18", epochs=1, train_fraction=0.1)
    model = visor.train(levels_only.path, tmp_path / "run", settings, note=notes.append)
    assert "random weights, since timm/resnet18.a1_in1k could not be fetched" in model.outcome.start
    assert model.outcome.start in notes[1]
