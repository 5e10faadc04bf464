"""A training job from end to end: the folder, the first weights, the epochs and the finished run."""

import time
from contextlib import ExitStack, suppress
from dataclasses import replace

import torch

from hazesynth._io.files import StrPath
from hazesynth._runtime.parallel import Note, Progress, silent

from ..config import Settings
from ..data.batches import Batches
from ..data.sets import DatasetPaths, open_datasets
from ..data.training_set import TrainingSet
from ..distributed import joined_world
from ..hardware import choose_device, device_name, tuned_for
from ..inference.loading import load, save
from ..inference.memory import with_memory
from ..inference.model import Model
from ..runs.folder import RunFolder, sole_writer
from ..runs.record import Outcome, Record, SetUsed
from .closed_form import solve
from .defaults import preset
from .duration import expected_duration
from .fitting import fit_model, with_limits
from .history import History
from .loop import run_epochs, seed_stage
from .start import first_network
from .step import Trainer


def train(
    dataset: DatasetPaths = "indf",
    out: StrPath = "run",
    settings: Settings | None = None,
    *,
    device: str | None = None,
    compiled: bool = False,
    cuda_graphs: bool = True,
    progress: Progress = silent,
    note: Note = str,
) -> Model:
    """Train on a dataset, and return the model. The same call resumes an interrupted run, and loads a finished one.

    Parameters
    ----------
    dataset : The folder of a labelled set, or several that train together. Test splits are never read.
    out : The run folder.
    settings : From `visor.preset`. By default, the preset that suits the data.
    device : "cpu", "cuda", "cuda:N" or "mps". By default a CUDA device if there is one.
    compiled : Run the network through `torch.compile`, which needs a compiler and pays on long runs.
    cuda_graphs : On one CUDA device, replay each step as a graph.
    progress : Called with a stage's name, the units done and the units in all.
    note : Called with sentences that say what is being done.
    """
    settings = settings or preset(data=dataset, device=device, note=note)
    chosen, folder = choose_device(device), RunFolder(out)
    data = TrainingSet(open_datasets(dataset), settings)
    record = Record(
        settings=settings,
        datasets=[SetUsed(path=str(used.path.resolve()), fingerprint=used.fingerprint) for used in data.datasets],
        levels=data.scale.levels,
        beta_unit=data.scale.beta_unit,
    )
    with joined_world(chosen) as world, ExitStack() as stack:
        if not world.is_main:
            progress, note = silent, str
        batches = Batches(data, world, chosen)
        if world.is_main and not folder.has_finished(record):  # asked before the lock too, which would leave a file
            stack.enter_context(sole_writer(folder.path))
        world.barrier()
        finished = folder.has_finished(record)
        world.barrier()
        if finished:
            note(_headline(settings, chosen))
            note(f"{folder.path} already holds this run, finished.")
        else:
            with tuned_for(chosen), torch.random.fork_rng([chosen] if chosen.type == "cuda" else []):
                if not data.method.closed_form:
                    _run_by_steps(folder, record, batches, progress, note, compiled=compiled, cuda_graphs=cuda_graphs)
                elif world.is_main:
                    _run_closed_form(folder, record, batches, progress, note)
            world.barrier()
    model = load(out, device=device)
    with suppress(OSError):  # a finished run may be read-only
        folder.checkpoint.unlink()
    return model


def _run_by_steps(
    folder: RunFolder,
    record: Record,
    batches: Batches,
    progress: Progress,
    note: Note,
    *,
    compiled: bool,
    cuda_graphs: bool,
) -> None:
    settings, data, world, device = record.settings, batches.data, batches.world, batches.device
    resuming = folder.checkpoint.exists()
    seed_stage(batches, 0)
    network, history, trunk = first_network(folder, record, resuming=resuming)
    record = record.replace(trunk=trunk)
    trainer = Trainer(network, settings, world, device, compiled=compiled, cuda_graphs=cuda_graphs)
    if resuming:
        history.restore(trainer)
    note(_headline(settings, device) + expected_duration(network, batches, len(history)))
    if world.is_main:
        folder.write_record(record)

    data.load(network, progress)
    note(
        f"{len(data.training)} images train and {len(data.validation)} validate, for {batches.epoch_count} "
        + (f"epochs; resuming after epoch {len(history)}." if resuming else f"epochs, from {history.start}.")
    )
    run_epochs(trainer, batches, history, progress)
    if world.is_main:
        seed_stage(batches, 1 + batches.epoch_count)
        if history.kept_weights:
            network.load_weights(history.kept_weights)
        _finish(folder, *fit_model(record, network, data), data, history)


def _run_closed_form(folder: RunFolder, record: Record, batches: Batches, progress: Progress, note: Note) -> None:
    data, began = batches.data, time.perf_counter()
    seed_stage(batches, 0)
    network, history, trunk = first_network(folder, record, resuming=False)
    record = record.replace(trunk=trunk)
    note(_headline(record.settings, batches.device))
    folder.write_record(record)

    data.load(network.to(batches.device), progress)
    groups = len({data.groups[index] for index in data.training.tolist()})
    note(f"{len(data.training)} images of {groups} groups train, from {history.start}.")
    model, validation = solve(record, network, data, progress, note)
    history.add_solution(validation, time.perf_counter() - began)
    _finish(folder, model, validation, data, history)


def _finish(folder: RunFolder, model: Model, validation: dict[str, float], data: TrainingSet, history: History) -> None:
    outcome = Outcome(
        start=history.start,
        device=device_name(model.network.device),
        epochs=len(history),
        kept_epoch=history.kept_epoch,
        seconds=sum(epoch["seconds"] for epoch in history.epochs),
        training_images=len(data.training),
        validation_images=len(data.validation),
        validation=validation,
        identities=sorted(data.identities().union(history.inherited_identities)),
    )
    model = replace(with_limits(model, data), record=model.record.replace(outcome=outcome))
    history.write_log(with_curves=not data.method.closed_form)
    save(with_memory(model, data) if data.settings.remember_scenes else model, folder)


def _headline(settings: Settings, device: torch.device) -> str:
    backbone = settings.backbone + " (frozen)" * settings.frozen
    return f"Preset {settings.preset}: method {settings.method} on {backbone}, on {device_name(device)}."
