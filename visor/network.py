"""A backbone under a method's head."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import Tensor, nn

from .backbones import Features
from .config import Settings
from .registry import BACKBONES, METHODS


class Network(nn.Module):
    def __init__(self, settings: Settings, level_count: int, pretrained: Path | None = None) -> None:
        """`pretrained` is the folder of the backbone's pretrained weights, if it has any."""
        super().__init__()
        self.method = METHODS[settings.method](level_count, settings)
        self.backbone = BACKBONES[settings.backbone].build(settings, pretrained)
        self.head = self.method.head(self.backbone.width)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, inputs: Tensor, precision: torch.dtype = torch.float32) -> tuple[Tensor, Features]:
        """The head's outputs, and the backbone's features."""
        # Autocast's cache of converted weights would go stale inside a CUDA graph.
        mixed = precision != torch.float32
        with torch.autocast(inputs.device.type, precision, cache_enabled=False) if mixed else nullcontext():
            features = self.backbone(inputs)
            hidden = self.backbone.regressor(features.vector)
        # The head stays in float32: bfloat16 would round a score to a thirtieth of a level.
        return self.head(hidden.float()), features

    @torch.no_grad()
    def infer(self, batches: Iterable[Tensor]) -> Tensor:
        """The outputs for batches of inputs, on the CPU. Read-outs are fitted and used on these alone."""
        self.eval()
        return torch.cat([self(inputs.to(self.device))[0] for inputs in batches]).cpu()
