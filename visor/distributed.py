"""Training under `torchrun`: each process takes a slice of the batch, and the loss is that of the whole batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn


@dataclass(frozen=True)
class World:
    """This process among those that train together."""

    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        """Whether this is the process that validates and writes."""
        return self.rank == 0

    def barrier(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def shard(self, batch: Tensor) -> Tensor:
        """This process's slice of a batch."""
        return batch.chunk(self.size)[self.rank]

    def all_gather(self, shard: Tensor) -> Tensor:
        """The whole batch from every process's slice. Gradients flow back into this process's own."""
        if self.size == 1:
            return shard
        sent = shard.detach().contiguous()
        shards = [torch.empty_like(sent) for _ in range(self.size)]
        distributed.all_gather(shards, sent)
        shards[self.rank] = shard
        return torch.cat(shards)

    def replicate(self, network: nn.Module, device: torch.device) -> nn.Module:
        """`network`, with its gradients averaged over the processes. On CUDA its batch statistics are shared too."""
        if self.size == 1:
            return network
        if device.type == "cuda":
            network = nn.SyncBatchNorm.convert_sync_batchnorm(network)  # swaps the layers in place
        return nn.parallel.DistributedDataParallel(network, broadcast_buffers=False)


@contextmanager
def joined_world(device: torch.device) -> Iterator[World]:
    """The processes that `torchrun` describes in the environment, or this one alone."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield World()
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield World(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
