"""The weights that training begins with: random, pretrained, or another run's."""

from hazesynth.errors import InputError

from ..backbones.pretrained import fetch
from ..errors import WeightsError
from ..inference.loading import load
from ..network import Network
from ..runs.folder import RunFolder
from ..runs.record import Record
from .history import History


def first_network(folder: RunFolder, record: Record, *, resuming: bool) -> tuple[Network, History]:
    """A run's network, and its empty history. If it is `resuming`, the checkpoint is yet to be loaded into both."""
    settings, level_count = record.settings, record.levels.count
    if resuming:
        return Network(settings, level_count), History(folder)
    if settings.init:
        return _from_run(folder, record, settings.init)
    if settings.weights is None:
        return Network(settings, level_count), History(folder, "random weights")
    try:
        pretrained = fetch(settings.weights)
    except WeightsError as error:
        raise WeightsError(f"{error}; --weights can name a folder of them, and --preset fast needs none") from error
    return Network(settings, level_count, pretrained), History(folder, f"the pretrained weights {settings.weights}")


def _from_run(folder: RunFolder, record: Record, run: str) -> tuple[Network, History]:
    settings, earlier = record.settings, load(run, device="cpu")
    if (backbone := earlier.record.settings.backbone) != settings.backbone:
        raise InputError(f"{run}: its backbone is {backbone}, not {settings.backbone}")
    network = Network(settings, record.levels.count)
    network.backbone.load_state_dict(earlier.network.backbone.state_dict())
    if earlier.record.settings.method == settings.method and earlier.record.levels == record.levels:
        network.head.load_state_dict(earlier.network.head.state_dict())
    return network, History(folder, f"the weights of {run}", earlier.outcome.identities)
