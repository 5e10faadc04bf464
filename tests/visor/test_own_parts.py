"""A backbone and a method from outside the package."""

import pytest
from torch import nn

import visor
from hazesynth import InputError
from visor.registry import BACKBONES, METHODS


class Contrast(visor.Backbone):
    pixels = visor.PixelFormat(16, 16, samples=1)
    width = 1

    def __init__(self):
        super().__init__()
        self.regressor = nn.BatchNorm1d(1)

    def forward(self, images):
        return visor.Features(images.float().flatten(1).std(1, keepdim=True).log())


class Middle(visor.Method):
    def loss(self, outputs, features, labels):
        return (self.score(outputs) - (labels.low + labels.high) / 2).abs().mean()


def test_own_parts_train_and_load_again(levels_only, tmp_path, monkeypatch):
    settings = visor.preset("fast", backbone=Contrast, method=Middle, epochs=30, learning_rate=0.1)
    summary = visor.evaluate(visor.train(levels_only.path, tmp_path, settings)).summary()
    assert summary["accuracy"] > 0.8

    for registry in (BACKBONES, METHODS):  # as in a new process
        monkeypatch.setattr(registry, "_own", {})
    with pytest.raises(visor.RunError, match="not 'Contrast'; for one of your own, pass its class as backbone="):
        visor.load(tmp_path)
    assert visor.evaluate(visor.load(tmp_path, backbone=Contrast, method=Middle)).summary() == summary


def test_a_class_of_another_kind_is_refused():
    with pytest.raises(InputError, match=r"must derive from visor\.Backbone"):
        visor.preset("fast", backbone=Middle)
