"""One optimisation step, the same for every backbone, method and device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..config import Settings
from ..data.augmentation import augment
from ..data.batches import Batch
from ..data.labels import Labels
from ..distributed import World
from ..errors import TrainingError
from ..hardware import training_precision
from ..network import Network
from ..runs.tensor_files import Tensors, under_prefix, with_prefix
from .cuda_graph import GraphedStep


def learning_rate(settings: Settings, epoch: int, share_done: float) -> float:
    """The paper's decay of 0.9 every 5 epochs, or else a short rise and a straight fall toward zero."""
    if settings.schedule == "step":
        return settings.learning_rate * 0.9 ** (epoch // 5)
    return settings.learning_rate * min(share_done / settings.warm_up, (1 - share_done) / (1 - settings.warm_up))


def _compile(network: nn.Module, device: torch.device) -> Callable[..., Any]:
    """Compiling waits for the first step, so a trial finds a missing compiler before the data is decoded."""
    from torch._dynamo.exc import TorchDynamoException

    try:
        torch.compile(lambda values: values + 1)(torch.zeros(2, device=device))
    except TorchDynamoException as error:
        tools = "a C++ compiler (g++, or the one that CXX names)" if device.type == "cpu" else "Triton and a C compiler"
        cause = str(getattr(error, "inner_exception", error)).strip().partition("\n")[0]
        raise TrainingError(f"--compile needs {tools}, and Python's headers; PyTorch says: {cause}") from error
    return torch.compile(network)


class Trainer:
    """A network with its optimiser. Nothing in a step reads a value back from the device."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        world: World,
        device: torch.device,
        *,
        compiled: bool = False,
        cuda_graphs: bool = True,
        precision: torch.dtype | None = None,
    ) -> None:
        self.network, self.settings, self.world = network.to(device), settings, world
        on_cuda = device.type == "cuda"
        replica = world.replicate(network, device)
        self._replica = _compile(replica, device) if compiled else replica
        self._precision = precision or training_precision(device)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._precision == torch.float16)
        groups = network.parameters_by_rate()
        # Tensors, so that a graph sees them change.
        self._rates = {factor: torch.zeros((), device=device if on_cuda else "cpu") for factor in groups}
        self._parameters = [parameter for group in groups.values() for parameter in group]
        self._optimizer = torch.optim.AdamW(
            [{"params": group, "lr": self._rates[factor]} for factor, group in groups.items()],
            betas=settings.adam_betas,
            weight_decay=settings.weight_decay,
            fused=True,
            capturable=on_cuda,
        )
        self._run = GraphedStep(self._step) if cuda_graphs and on_cuda and world.size == 1 else self._step

    def step(self, batch: Batch, rate: float) -> tuple[Tensor, Tensor]:
        """Learn from a batch. Return its loss and the head's outputs."""
        for factor, group_rate in self._rates.items():
            group_rate.fill_(factor * rate)
        return self._run(batch)

    def _step(self, batch: Batch) -> tuple[Tensor, Tensor]:
        method, backbone, all_gather = self.network.method, self.network.backbone, self.world.all_gather
        self._optimizer.zero_grad()

        inputs, true_optical_depth = augment(batch)
        outputs, features = self._replica(inputs, self._precision)

        # Every process takes the loss of the whole batch, so that pairs form across processes.
        outputs = all_gather(outputs)
        labels = Labels(*(batch[name] for name in Labels._fields))
        loss = method.loss(outputs, all_gather(features.vector), labels)
        if (extra_losses := backbone.extra_loss(features, true_optical_depth)) is not None:
            loss = loss + all_gather(extra_losses).mean()

        # Each has the gradient of its own slice. Their sum is wanted, and DDP takes their mean.
        self._scaler.scale(loss * self.world.size).backward()
        if self.settings.clip_norm:
            self._scaler.unscale_(self._optimizer)
            nn.utils.clip_grad_norm_(self._parameters, self.settings.clip_norm)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return loss.detach(), outputs.detach()

    def state(self) -> Tensors:
        tensors = with_prefix("network", self.network.weights())
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= with_prefix(f"adam.{index}", moments)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        self.network.load_weights(under_prefix("network", tensors))
        for index, parameter in enumerate(self._parameters):
            # Fused Adam walks raw memory, so its moments must be laid out as their parameter is.
            self._optimizer.state[parameter] = {
                name: torch.empty_like(parameter).copy_(value) if name != "step" else value.to(parameter.device)
                for name, value in under_prefix(f"adam.{index}", tensors).items()
            }
