"""Training under `torchrun`: each process takes a slice of the batch, and the step is the one a lone process takes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn


@dataclass(frozen=True)
class Team:
    """This process among those that train together."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Whether this is the process that validates and writes."""
        return self.rank == 0

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def share(self, batch: Tensor) -> Tensor:
        """This process's slice of a batch."""
        return batch.chunk(self.size)[self.rank]

    def gather(self, share: Tensor) -> Tensor:
        """The whole batch from every process's slice, with gradients flowing back to each."""
        if self.size == 1:
            return share
        slots = [share if rank == self.rank else torch.zeros_like(share) for rank in range(self.size)]
        return _SumOverTeam.apply(torch.cat(slots))

    def replicate(self, network: nn.Module) -> nn.Module:
        """`network`, with its gradients and batch statistics taken over the team."""
        if self.size == 1:
            return network
        for module in network.modules():
            if type(module) is nn.BatchNorm2d:
                module.__class__ = _TeamBatchNorm
        return nn.parallel.DistributedDataParallel(network, broadcast_buffers=False)


@contextmanager
def joined_team(device: torch.device) -> Iterator[Team]:
    """The team that `torchrun` describes in the environment, or a team of one."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team()
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


class _SumOverTeam(torch.autograd.Function):
    """Every process computes the whole loss, so gradients add up here and DDP's mean restores their size."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _SumOverTeam.apply(gradient)


class _TeamBatchNorm(nn.BatchNorm2d):
    """Batch normalisation over the whole batch. PyTorch's SyncBatchNorm does this on GPUs only."""

    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return super().forward(maps)
        size = distributed.get_world_size()
        mean = _SumOverTeam.apply(maps.float().mean((0, 2, 3))) / size
        centred = maps - mean[:, None, None]
        variance = _SumOverTeam.apply(centred.square().mean((0, 2, 3))) / size
        count = size * maps[:, 0].numel()
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach() * count / (count - 1), self.momentum)
        gain = self.weight * torch.rsqrt(variance + self.eps)
        return (centred * gain[:, None, None] + self.bias[:, None, None]).to(maps.dtype)
