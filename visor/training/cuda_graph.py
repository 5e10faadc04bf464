"""Replaying a step as a CUDA graph: one launch in place of hundreds, which is most of a small network's time."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..data.batches import Batch

_STEPS_BEFORE_CAPTURE = 2


class GraphedStep:
    """Stands in for a `step` whose batches all have the same keys and shapes."""

    def __init__(self, step: Callable[[Batch], tuple[Tensor, Tensor]]) -> None:
        self._step, self._calls = step, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> tuple[Tensor, Tensor]:
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_CAPTURE:  # cuDNN picks its kernels, and Adam makes its state
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                result = self._step(batch)
            torch.cuda.synchronize()
            return result
        if self._calls == _STEPS_BEFORE_CAPTURE + 1:
            self._batch = {name: values.clone() for name, values in batch.items()}
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._loss, self._outputs = self._step(self._batch)
        for name, values in batch.items():
            self._batch[name].copy_(values)
        self._graph.replay()
        return self._loss.clone(), self._outputs.clone()
