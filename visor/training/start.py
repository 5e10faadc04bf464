"""The weights that training begins with: random, pretrained, or another run's."""

from typing import NamedTuple

from hazesynth.errors import InputError

from ..backbones.pretrained import Source, fetch, locate
from ..errors import WeightsError
from ..inference.loading import load
from ..inference.model import Model
from ..methods.readouts import ClassReadout
from ..network import Network
from ..runs.folder import RunFolder
from ..runs.record import Record
from .history import History


class Start(NamedTuple):
    network: Network
    history: History
    trunk: Source | None = None  # where the network's trunk came from, if it has one


def first_network(folder: RunFolder, record: Record, *, resuming: bool) -> Start:
    """A run's network and its empty history. If it is `resuming`, the checkpoint is yet to be loaded into both."""
    settings, level_count = record.settings, record.levels.count
    if resuming:
        trunk = folder.record().trunk
        pretrained = locate(trunk, folder.trunk) if trunk else None
        return Start(Network(settings, level_count, pretrained), History(folder), trunk)
    if settings.init:
        return _from_run(folder, record, RunFolder(settings.init))
    if settings.weights is None:
        return Start(Network(settings, level_count), History(folder, "random weights"))
    try:
        pretrained = fetch(settings.weights)
    except WeightsError as error:
        raise WeightsError(f"{error}; --weights can name a folder of them, and --preset fast needs none") from error
    network = Network(settings, level_count, pretrained)
    trunk = Source.of(settings.weights, pretrained) if network.trunk else None
    return Start(network, History(folder, f"the pretrained weights {settings.weights}"), trunk)


def _from_run(folder: RunFolder, record: Record, run: RunFolder) -> Start:
    settings, earlier = record.settings, load(run.path, device="cpu")
    for name in ("backbone", "backbone_options", "weights"):
        if (theirs := getattr(earlier.record.settings, name)) != (ours := getattr(settings, name)):
            raise InputError(f"{run.name}: its {name} is {theirs}, not {ours}")
    trunk = earlier.record.trunk
    pretrained = locate(trunk, run.trunk) if trunk else None
    if trunk and pretrained == run.trunk:
        trunk = trunk.replace(weights=str(run.trunk), revision=None)
    network = Network(settings, record.levels.count, pretrained)
    network.backbone.load_state_dict(earlier.network.backbone.state_dict())
    if earlier.record.settings.method == settings.method and _head_fits(earlier, record):
        network.head.load_state_dict(earlier.network.head.state_dict())
    return Start(network, History(folder, f"the weights of {run.name}", earlier.outcome.identities), trunk)


def _head_fits(earlier: Model, record: Record) -> bool:
    """A head with an output for each level needs the same levels. One score serves any, where both are in metres."""
    per_level = isinstance(earlier.readout, ClassReadout)
    metric = earlier.record.scale.metric and record.scale.metric
    return earlier.record.levels == record.levels or (metric and not per_level)
