"""A pretrained DINOv2 as a part for backbones: images in, the tokens of chosen blocks out."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional

from hazesynth._runtime.quiet import quiet_transformers

from ..data.pixels import PixelFormat
from ..errors import WeightsError
from .pointwise import use_pointwise_convolutions
from .pretrained import digest


class Tokens(NamedTuple):
    """The chosen blocks' normalised outputs, one block after another along C."""

    summary: Tensor  # the class token, N×C
    patches: Tensor  # N×h×w×C


class Trunk(nn.Module):
    """A run stores a trunk apart from its other weights, and only if it has changed.

    Parameters
    ----------
    folder : Holds a DINOv2's config.json and model.safetensors.
    pixels : The input's format. Its sides are multiples of the patch size, 14.
    transform : Takes uint8 images of N×H×W×C to the standardised N×3×H×W that the network reads.
    blocks : The blocks whose tokens are wanted, from 1; −1 is the last. Later ones are never computed.
    learnt_norm : Normalise by the model's own last layer, whose gains suit the last block, and not plainly.
    frozen : Whether its weights stay as they are.
    """

    model: Any  # transformers' Dinov2Model
    patch_size: int
    width: int

    def __init__(
        self,
        folder: Path,
        pixels: PixelFormat,
        transform: Callable[[Tensor], Tensor],
        blocks: Sequence[int] = (-1,),
        *,
        learnt_norm: bool = False,
        frozen: bool = True,
    ) -> None:
        super().__init__()
        self.model, self.transform, self.frozen = _read_dinov2(folder), transform, frozen
        self.patch_size, depth = self.model.config.patch_size, self.model.config.num_hidden_layers
        self.blocks = sorted({block if block > 0 else depth + 1 + block for block in blocks})
        if not 1 <= self.blocks[0] <= self.blocks[-1] <= depth:
            raise WeightsError(f"{folder}: has {depth} blocks, and {list(blocks)} are wanted")
        if pixels.height % self.patch_size or pixels.width % self.patch_size:
            raise WeightsError(f"{folder}: its patches of {self.patch_size} do not tile {pixels.width}×{pixels.height}")
        self.grid = pixels.height // self.patch_size, pixels.width // self.patch_size
        self.width = len(self.blocks) * self.model.config.hidden_size
        self.learnt_norm = learnt_norm
        self.identity = f"{digest(folder)} {pixels} {transform.__qualname__} {self.blocks} {learnt_norm}"

        if frozen:
            use_pointwise_convolutions(self.model)
        self.model.requires_grad_(not frozen)
        # DDP waits for a gradient of every weight that asks for one.
        self.model.encoder.layer[self.blocks[-1] :].requires_grad_(False)
        self.model.layernorm.requires_grad_(learnt_norm and not frozen)
        if (mask_token := getattr(self.model.embeddings, "mask_token", None)) is not None:
            mask_token.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)

    def forward(self, images: Tensor) -> Tokens:
        hidden, chosen = self.model.embeddings(self.transform(images)), []
        for number, block in enumerate(self.model.encoder.layer[: self.blocks[-1]], 1):
            hidden = block(hidden)
            if number in self.blocks:
                chosen.append(self._normalised(hidden))
        tokens = torch.cat(chosen, 2).float()
        return Tokens(tokens[:, 0], tokens[:, 1:].unflatten(1, self.grid))

    def _normalised(self, hidden: Tensor) -> Tensor:
        return self.model.layernorm(hidden) if self.learnt_norm else functional.layer_norm(hidden, hidden.shape[2:])

    def save(self, folder: Path) -> None:
        """In the published layout, since transformers' own names for the weights change between its releases."""
        with quiet_transformers():
            self.model.save_pretrained(folder)


def _read_dinov2(folder: Path) -> Any:
    from transformers import Dinov2Model

    try:
        # Reading must draw nothing from the run's generator, whatever transformers does.
        with quiet_transformers(), torch.random.fork_rng([]):
            loaded: Any = Dinov2Model.from_pretrained(
                folder, dtype=torch.float32, attn_implementation="sdpa", use_safetensors=True, output_loading_info=True
            )
    except (OSError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
        raise WeightsError(f"{folder}: not the weights of a DINOv2, or damaged ({type(error).__name__})") from error
    model, report = loaded
    if report["missing_keys"]:  # transformers fills these with random numbers
        raise WeightsError(f"{folder}: not the weights of a DINOv2 ({len(report['missing_keys'])} tensors are missing)")
    for weight in model.parameters():
        weight.data = weight.data.clone()  # or the file would stay mapped
    return model
