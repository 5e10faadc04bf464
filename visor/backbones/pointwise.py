"""A transformer's linear layers, computed as 1×1 convolutions on the CPU.

PyTorch gives a linear layer to MKL, which leaves an AMD processor's AVX-512 idle. A convolution goes to oneDNN, which
does the same float32 sums there twice as fast, and no slower with AVX2.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Pointwise(nn.Linear):
    def forward(self, tokens: Tensor) -> Tensor:
        if not tokens.is_cpu or torch.compiler.is_compiling():
            return super().forward(tokens)
        # N×C×1×T with its channels last, so that nothing is copied.
        planes = tokens[:, None].permute(0, 3, 1, 2)
        outputs = functional.conv2d(planes, self.weight[..., None, None], self.bias)
        return outputs.permute(0, 2, 3, 1)[:, 0]


def use_pointwise_convolutions(model: nn.Module) -> None:
    """In every linear layer of the model, each of which must take N×T×C. The weights and their names stay."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Pointwise
