"""One optimisation step, the same for every backbone, method and device."""

import torch
from torch import Tensor

from ..config import Settings
from ..data.augmentation import augment
from ..data.batches import Batch
from ..data.labels import Labels
from ..distributed import World
from ..hardware import training_precision
from ..network import Network
from ..runs.tensor_files import Tensors, under_prefix, with_prefix
from .cuda_graph import GraphedStep


def learning_rate(settings: Settings, epoch: int, share_done: float) -> float:
    """The paper's decay of 0.9 every 5 epochs, or else a short rise and a straight fall toward zero."""
    if settings.schedule == "step":
        return settings.learning_rate * 0.9 ** (epoch // 5)
    return settings.learning_rate * min(share_done / settings.warm_up, (1 - share_done) / (1 - settings.warm_up))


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
        self._replica = torch.compile(replica) if compiled else replica
        self._precision = precision or training_precision(device)
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._precision == torch.float16)
        # A tensor, so that a graph sees it change.
        self._rate = torch.tensor(settings.learning_rate, device=device if on_cuda else "cpu")
        self._optimizer = torch.optim.AdamW(
            network.parameters(),
            self._rate,
            settings.adam_betas,
            weight_decay=settings.weight_decay,
            fused=True,
            capturable=on_cuda,
        )
        self._run = GraphedStep(self._step) if cuda_graphs and on_cuda and world.size == 1 else self._step

    def step(self, batch: Batch, rate: float) -> tuple[Tensor, Tensor]:
        """Learn from a batch. Return its loss and the head's outputs."""
        self._rate.fill_(rate)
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
        self._scaler.step(self._optimizer)
        self._scaler.update()
        return loss.detach(), outputs.detach()

    def state(self) -> Tensors:
        tensors = with_prefix("network", self.network.state_dict())
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= with_prefix(f"adam.{index}", moments)
        return tensors

    def restore(self, tensors: Tensors) -> None:
        self.network.load_state_dict(under_prefix("network", tensors))
        parameters = (parameter for group in self._optimizer.param_groups for parameter in group["params"])
        for index, parameter in enumerate(parameters):
            # Fused Adam walks raw memory, so its moments must be laid out as their parameter is.
            self._optimizer.state[parameter] = {
                name: torch.empty_like(parameter).copy_(value) if name != "step" else value.to(parameter.device)
                for name, value in under_prefix(f"adam.{index}", tensors).items()
            }
