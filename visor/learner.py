"""One optimisation step, the same for every backbone, method and device."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .batches import Batch, labels_in, varied
from .distributed import Team
from .hardware import training_precision
from .network import Network
from .settings import Settings
from .tensor_files import Tensors, under_prefix, with_prefix

_WARM_UP_SHARE = 0.05
_WEIGHT_DECAY = 0.05
_MAP_WEIGHT = 16.0
_STEPS_BEFORE_CAPTURE = 2


class Step(NamedTuple):
    loss: Tensor
    outputs: Tensor


def learning_rate(settings: Settings, epoch: int, share_done: float) -> float:
    """The paper's decay of 0.9 every 5 epochs, or else a short rise and a straight fall toward zero."""
    if settings.follows_paper:
        return settings.learning_rate * 0.9 ** (epoch // 5)
    return settings.learning_rate * min(share_done / _WARM_UP_SHARE, (1 - share_done) / (1 - _WARM_UP_SHARE))


class Learner:
    """A network with its optimiser. Nothing in a step reads a value back from the device."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        team: Team,
        device: torch.device,
        *,
        compiled: bool = False,
        precision: torch.dtype | None = None,
    ) -> None:
        self.network, self.settings, self.team = network.to(device), settings, team
        on_gpu = device.type == "cuda"
        self._replica = torch.compile(team.replicate(network)) if compiled else team.replicate(network)
        self._precision = precision or training_precision(device)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._precision == torch.float16)
        self._rate = torch.tensor(settings.learning_rate, device=device)  # a tensor, so that a graph sees it change
        betas, decay = ((0.5, 0.999), 0.0) if settings.follows_paper else ((0.9, 0.999), _WEIGHT_DECAY)
        self._optimizer = torch.optim.AdamW(
            network.parameters(), self._rate, betas, weight_decay=decay, fused=True, capturable=on_gpu
        )
        self._run = _Replayed(self._step) if on_gpu and team.size == 1 else self._step

    def step(self, batch: Batch, rate: float) -> Step:
        self._rate.fill_(rate)
        return self._run(batch)

    def loss(self, batch: Batch) -> Step:
        """The loss of the team's whole batch, so that pairs form across processes."""
        cells, true_optical_depth = varied(batch, mirror=not self.settings.follows_paper)
        outputs, features, optical_depth = self._replica(cells, self._precision)
        outputs = self.team.gather(outputs)
        loss = self.network.method.loss(outputs, self.team.gather(features), labels_in(batch))
        if optical_depth is not None and true_optical_depth is not None:
            target = functional.adaptive_avg_pool2d(true_optical_depth[:, None], optical_depth.shape[2:])
            loss = loss + _MAP_WEIGHT * self.team.gather((optical_depth - target).abs().mean((1, 2, 3))).mean()
        return Step(loss, outputs)

    def _step(self, batch: Batch) -> Step:
        self._optimizer.zero_grad()
        loss, outputs = self.loss(batch)
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return Step(loss.detach(), outputs.detach())

    def state(self) -> Tensors:
        tensors = with_prefix("network", self.network.state_dict())
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= with_prefix(f"adam.{index}", moments)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(under_prefix("network", tensors))
        for index, parameter in enumerate(self.network.parameters()):
            # Fused Adam walks raw memory, so its moments must be laid out as their parameter is.
            self._optimizer.state[parameter] = {
                name: torch.empty_like(parameter).copy_(value) if name != "step" else value.to(parameter.device)
                for name, value in under_prefix(f"adam.{index}", tensors).items()
            }


class _Replayed:
    """Runs a step as a CUDA graph: one launch in place of hundreds, which is most of a small network's time."""

    def __init__(self, step: Callable[[Batch], Step]) -> None:
        self._step, self._calls = step, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> Step:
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
                self._result = self._step(self._batch)
        for name, values in batch.items():
            self._batch[name].copy_(values)
        self._graph.replay()
        return Step(*(values.clone() for values in self._result))
