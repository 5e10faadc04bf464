"""DINOv2 under a small head that maps the optical depth: tuned on a GPU, and frozen elsewhere."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from hazesynth._runtime.validation import Flag, Model, Number, Whole

from ..config import Settings
from ..data.pixels import DARKEST, PixelFormat, planar
from .base import Backbone, Features, optical_density, soft_maximum
from .density_cues import COARSE_CUES, FINE_CUES, coarse_cues, fine_cues
from .trunk import Trunk

_TRUNK_RATE = 2e-5 / 1e-3  # of the head's
# The first estimate takes the greatest optical depth for β, and reads it as on INDF.
_MIDDLE_BETA, _LEVELS_A_BETA = 2.25, 2.0


class Architecture(Model):
    """What a run's `backbone_options` hold. The defaults are those of a tuned run."""

    width: Whole = Field(420, ge=14, le=2044)  # of the input, in pixels
    height: Whole = Field(322, ge=14, le=2044)
    blocks: tuple[Whole, ...] = Field((-1,), min_length=1)  # whose tokens the head reads
    token_channels: Whole | None = Field(None, ge=1, le=4096)  # if set, the tokens are first cut to this many
    token_dropout: Number = Field(0.0, ge=0, lt=1)  # the share of their channels that each image loses in training
    channels: Whole = Field(128, ge=1, le=4096)  # of the head
    fine: Flag = False  # map each quarter of a patch, and let the whole image inform each one


_TUNED = {"learning_rate": 1e-3, "most_steps": 1500, "warm_up": 60 / 1500}
_FROZEN = {"learning_rate": 3e-3, "most_steps": 1500, "warm_up": 60 / 1500, "neighbours": 25}
_FROZEN_ARCHITECTURE = {
    "width": 224,
    "height": 168,
    "blocks": [9],
    "token_channels": 32,
    "token_dropout": 0.5,
    "channels": 64,
    "fine": True,
}
_FRESH_COPIES = 3


def standardised_density(images: Tensor) -> Tensor:
    """The optical density in units of each image's own spread: even the densest fog then shows its scene."""
    density = optical_density(planar(images[..., :DARKEST]))
    spread, mean = torch.std_mean(density, (1, 2, 3), keepdim=True)
    return (density - mean) / (spread + 1e-4)


class _InContext(nn.Module):
    """Two residual layers: one sees a patch's neighbours, and one the whole image."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(channels, channels, 3, 1, 1)
        self.own, self.whole = nn.Conv2d(channels, channels, 1), nn.Linear(2 * channels, channels)

    def forward(self, maps: Tensor) -> Tensor:
        maps = maps + functional.gelu(self.neighbours(maps))
        pooled = torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1)
        return maps + functional.gelu(self.own(maps) + self.whole(pooled)[..., None, None])


class Dinov2(Backbone):
    """A patch's least density bounds its optical depth from above, and the tokens say by how much."""

    pretrained = "facebook/dinov2-small"
    Options = Architecture
    map_weight = 4.0  # 2 beside an error in β, which is half that in levels
    can_freeze = True

    def __init__(self, folder: Path, architecture: Architecture, *, frozen: bool) -> None:
        super().__init__()
        self.pixels = PixelFormat(architecture.height, architecture.width, samples=3, extremes=True)
        blocks = architecture.blocks
        self.trunk = Trunk(
            folder, self.pixels, standardised_density, blocks, learnt_norm=blocks == (-1,), frozen=frozen
        )
        self.cues, self.cue_count = (fine_cues, FINE_CUES) if architecture.fine else (coarse_cues, COARSE_CUES)
        self.frozen_identity = f"{self.trunk.identity} {self.cues.__name__}" if frozen else None
        self.width = channels = architecture.channels
        token_channels = architecture.token_channels or self.trunk.width
        self.token_dropout = nn.Dropout2d(architecture.token_dropout)
        self.narrow = nn.Conv2d(self.trunk.width, token_channels, 1) if architecture.token_channels else nn.Identity()
        spatial = [_InContext(channels)] if architecture.fine else [nn.Conv2d(channels, channels, 3, 1, 1), nn.GELU()]
        self.layers = nn.Sequential(nn.Conv2d(token_channels + self.cue_count, channels, 1), nn.GELU(), *spatial)
        self.subdivision = 2 if architecture.fine else 1
        self.correction = nn.Conv2d(channels, self.subdivision**2, 1)
        self.hidden = nn.Sequential(nn.Linear(channels + 2, channels), nn.GELU())
        self.regressor = nn.Identity()

    @classmethod
    def defaults(cls, asked: Mapping[str, Any], device: str) -> dict[str, Any]:
        frozen = asked.get("frozen", device != "cuda")
        values: dict[str, Any] = {"frozen": frozen, "backbone_options": _FROZEN_ARCHITECTURE if frozen else {}}
        if asked.get("fresh_fog") and frozen:
            values["cached_copies"] = _FRESH_COPIES
        if asked.get("fresh_fog") and asked["method"] == "interval":  # fog that is drawn has an exact β
            values["method"] = "absolute"
        if asked.get("schedule") == "step":  # the paper's recipe stays the paper's
            return values
        ranking = {"cluster_weight": 0.0, "pair_scale": 6 / _LEVELS_A_BETA}
        return values | ranking | {"epochs": 100, "clip_norm": 1.0} | (_FROZEN if frozen else _TUNED)

    @classmethod
    def build(cls, settings: Settings, pretrained: Path | None) -> Self:
        if pretrained is None:
            raise ValueError("dinov2 is built from pretrained weights")
        return cls(pretrained, Architecture(**settings.backbone_options), frozen=settings.frozen)

    def rate_factor(self, name: str) -> float:
        return _TRUNK_RATE if name.startswith("trunk.") else 1.0

    def frozen_part(self, images: Tensor) -> Tensor:
        return self._patches(images).half() if self.trunk.frozen else images

    def _patches(self, images: Tensor) -> Tensor:
        """N×h×w×C: each patch's cues, and then its tokens."""
        cues = self.cues(images, self.trunk.patch_size)
        return torch.cat([cues.permute(0, 2, 3, 1), self.trunk(images).patches], 3)

    def forward(self, inputs: Tensor) -> Features:
        patches = (inputs.float() if self.trunk.frozen else self._patches(inputs)).permute(0, 3, 1, 2)
        cues, tokens = patches[:, : self.cue_count], patches[:, self.cue_count :]
        with torch.autocast(inputs.device.type, enabled=False):  # half precision is too coarse for the map
            maps = self.layers(torch.cat([self.narrow(self.token_dropout(tokens)), cues], 1))
            corrected = cues[:, : self.subdivision**2] + self.correction(maps)
            optical_depth = functional.pixel_shuffle(corrected, self.subdivision)
            values = optical_depth.flatten(1)
            summary = torch.stack([values.mean(1), values.amin(1)], 1)
            hidden = self.hidden(torch.cat([maps.mean((2, 3)), summary], 1))
        return Features(_LEVELS_A_BETA * hidden, optical_depth, _LEVELS_A_BETA * (_MIDDLE_BETA - soft_maximum(values)))
