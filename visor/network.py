"""A backbone under a method's head."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .backbones import BACKBONES
from .methods import METHODS
from .settings import Settings


class Pass(NamedTuple):
    outputs: Tensor
    features: Tensor
    optical_depth: Tensor | None


class Network(nn.Module):
    def __init__(self, settings: Settings, level_count: int) -> None:
        super().__init__()
        self.method = METHODS[settings.method](level_count, settings.cluster_weight)
        self.backbone = BACKBONES[settings.backbone]()
        self.head = nn.Linear(self.backbone.width, self.method.output_count)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, cells: Tensor, precision: torch.dtype = torch.float32) -> Pass:
        # Autocast's cache of converted weights would go stale inside a CUDA graph.
        with torch.autocast(cells.device.type, precision, enabled=precision != torch.float32, cache_enabled=False):
            features, optical_depth = self.backbone(cells)
            hidden = self.backbone.regressor(features)
        # The head stays in float32: bfloat16 would round a score to a thirtieth of a level.
        return Pass(self.head(hidden.float()), features, optical_depth)

    @torch.no_grad()
    def infer(self, batches: Iterable[Tensor]) -> Tensor:
        """The outputs for batches of cells, on the CPU. Read-outs are fitted and used on these alone."""
        self.eval()
        device = self.head.weight.device
        return torch.cat([self(cells.to(device)).outputs for cells in batches]).cpu()
