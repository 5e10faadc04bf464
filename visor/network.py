"""A backbone under a method's head."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import Tensor, nn

from .backbones import Features
from .backbones.trunk import Trunk
from .config import Settings
from .registry import BACKBONES, METHODS
from .runs.tensor_files import Tensors

# With more, a transformer's activations leave the processor's cache, and each image takes a third longer.
_CPU_PIXELS_A_PASS = 300_000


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

    @property
    def trunk(self) -> Trunk | None:
        return next((module for module in self.modules() if isinstance(module, Trunk)), None)

    def weights(self, *, with_tuned_trunk: bool = True) -> Tensors:
        """The `state_dict`, but never a frozen trunk's, which is read from where it came."""
        left_out = tuple(
            f"{name}."
            for name, module in self.named_modules()
            if isinstance(module, Trunk) and (module.frozen or not with_tuned_trunk)
        )
        return {name: values for name, values in self.state_dict().items() if not name.startswith(left_out)}

    def load_weights(self, weights: Tensors) -> None:
        """Take back what `weights` gave. A trunk that it left out stays as it is."""
        needed = self.weights(with_tuned_trunk=False)
        self.load_state_dict(
            {name: values for name, values in self.state_dict().items() if name not in needed} | weights
        )

    def parameters_by_rate(self) -> dict[float, list[nn.Parameter]]:
        """The parameters that learn, by their share of the learning rate."""
        groups: dict[float, list[nn.Parameter]] = {}
        for name, parameter in self.backbone.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(self.backbone.rate_factor(name), []).append(parameter)
        groups.setdefault(1.0, []).extend(self.head.parameters())
        return groups

    @torch.no_grad()
    def encode(self, images: Tensor) -> Tensor:
        """The inputs for shrunk images: what the backbone's frozen part gives, or the images if it has none."""
        frozen_part, images = self.eval().backbone.frozen_part, images.to(self.device)
        if images.is_cpu and self.backbone.frozen_identity:
            count = max(_CPU_PIXELS_A_PASS // images.shape[1:3].numel(), 1)
            return torch.cat([frozen_part(part) for part in images.split(count)])
        return frozen_part(images)

    def forward(self, inputs: Tensor, precision: torch.dtype = torch.float32) -> tuple[Tensor, Features]:
        """The head's outputs, and the backbone's features."""
        # Autocast's cache of converted weights would go stale inside a CUDA graph.
        mixed = precision != torch.float32
        with torch.autocast(inputs.device.type, precision, cache_enabled=False) if mixed else nullcontext():
            features = self.backbone(inputs)
            hidden = self.backbone.regressor(features.vector)
        # The head stays in float32: bfloat16 would round a score to a thirtieth of a level.
        outputs = self.head(hidden.float())
        if features.score is not None:
            outputs = self.method.shifted(outputs, features.score[:, None])
        return outputs, features

    @torch.no_grad()
    def infer(self, batches: Iterable[Tensor]) -> Tensor:
        """The outputs for batches of inputs, on the CPU. Read-outs are fitted and used on these alone."""
        self.eval()
        return torch.cat([self(inputs.to(self.device))[0] for inputs in batches]).cpu()
