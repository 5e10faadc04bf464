"""One ONNX file that takes an image of any size to its level, its β and its flags."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import fields, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from hazesynth._io.files import StrPath
from hazesynth._io.outputs import check_output, writing_output
from hazesynth.dataset.levels import beta_for
from hazesynth.errors import InputError, OutputError

from .model import FLAGS, Model

_PROBE_SIZES = ((480, 640), (97, 333), (1080, 720), (3, 2))
_TOLERANCE = 2e-3
_FOR_THE_CHECK = ("any_level", "any_score", "any_position")  # never withheld, and so not left in the file


class _Whole(nn.Module):
    def __init__(self, model: Model, keep_unfamiliar: bool) -> None:
        super().__init__()
        self.model, self.keep_unfamiliar = model, keep_unfamiliar
        self.parts = nn.ModuleList([model.network, model.readout])  # so that the exporter finds their weights

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        model, scale = self.model, self.model.readout.scale
        estimates = model.estimate(model.network.backbone.pixels.shrink_tensor(image)[None])
        numbers = {"score": estimates.score}
        if model.readout.gives_beta:
            numbers["beta"] = scale.beta(estimates.position)
            if model.intervals:
                foggy_end, clear_end = estimates.interval.unbind(1)
                numbers["beta_low"], numbers["beta_high"] = scale.beta(clear_end), scale.beta(foggy_end)
            if scale.metric:
                numbers["visibility_m"] = beta_for(1, scale.levels.contrast) / numbers["beta"]
        withheld = estimates.withheld(keep_unfamiliar=self.keep_unfamiliar)
        results = {"level": torch.where(withheld, 0, estimates.level)}
        results |= {name: torch.where(withheld, torch.nan, values) for name, values in numbers.items()}
        if model.least_beta:
            results["at_cap"] = model.is_at_cap(results["beta"])
        results["flags"] = estimates.flags[0]
        return results | dict(zip(_FOR_THE_CHECK, (estimates.level, estimates.score, estimates.position), strict=True))


def export_onnx(model: Model, path: StrPath, *, keep_unfamiliar: bool = False) -> list[str]:
    """Write the network and its read-out, once onnxruntime has agreed with them. Return the outputs' names.

    The input, `image`, is RGB uint8 of H×W×3. A frame that is withheld has level 0, and NaN for its other numbers.
    A memory of scenes is left out.

    Parameters
    ----------
    model : From `visor.load` or `visor.train`.
    path : Ends in .onnx, and is never a file of the user's.
    keep_unfamiliar : Give numbers for frames unlike those trained on. They keep their flag.
    """
    path = Path(path)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: the name must end in .onnx")
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise InputError("export needs ONNX: install hazesynth with its [onnx] extra")
    check_output(path)
    parts = {field.name: getattr(model, field.name) for field in fields(Model)}
    model = replace(Model(**parts), network=deepcopy(model.network).cpu())
    whole, example = _Whole(model, keep_unfamiliar).eval(), torch.from_numpy(_probe(*_PROBE_SIZES[0]))
    with torch.no_grad(), _hushed():
        names = list(whole(example))
        sides = {0: torch.export.Dim("height"), 1: torch.export.Dim("width")}
        program = torch.onnx.export(
            whole, (example,), output_names=names, dynamic_shapes=(sides,), dynamo=True, verbose=False
        )
    assert program is not None
    program.model.metadata_props["beta_unit"] = model.beta_unit or ""
    program.model.metadata_props["flags"] = " ".join(FLAGS)
    for node in program.model.graph:  # these hold stack traces, and so this machine's paths
        node.metadata_props.clear()
    with writing_output(path) as partial:
        program.save(partial, external_data=False)
        if not _agrees(model, partial, keep_unfamiliar):
            raise OutputError(f"{path}: not written, since onnxruntime and PyTorch disagree on this model")
        for _ in _FOR_THE_CHECK:
            program.model.graph.outputs.pop()
        program.save(partial, external_data=False)
    return names[: -len(_FOR_THE_CHECK)]


def _agrees(model: Model, file: Path, keep_unfamiliar: bool) -> bool:
    import onnxruntime

    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    agreements, other_levels = [], 0
    for image in [*(_probe(*size) for size in _PROBE_SIZES), np.zeros((48, 64, 3), np.uint8)]:
        ours = model.estimate(torch.from_numpy(model.network.backbone.pixels.shrink(image))[None])
        level, score, position, flags, given = session.run([*_FOR_THE_CHECK, "flags", "level"], {"image": image})
        agreements += [
            flags.tolist() == ours.flags[0].tolist(),
            given[0] == (0 if ours.withheld(keep_unfamiliar=keep_unfamiliar) else level[0]),
        ]
        if image.any():  # a black frame has no contrast to normalise, so rounding decides its numbers
            other_levels += int(level[0] != ours.level.item())
            agreements += [
                np.allclose(score, ours.score, _TOLERANCE, _TOLERANCE),
                np.allclose(position, ours.position, _TOLERANCE, 10 * _TOLERANCE, equal_nan=True),
            ]
    return all(agreements) and other_levels <= 1  # rounding may tip one score over a level's edge


def _probe(height: int, width: int) -> np.ndarray:
    """A noisy scene that fades to white with height."""
    noise = np.random.default_rng(height).integers(256, size=(height, width, 3))
    return (255 - noise * np.linspace(0.05, 0.7, height)[:, None, None]).astype(np.uint8)


@contextmanager
def _hushed() -> Iterator[None]:
    """The exporter remarks on its own internals, such as torchvision being absent."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
