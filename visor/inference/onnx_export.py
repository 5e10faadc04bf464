"""One ONNX file that takes an image of any size to its level and β."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from hazesynth._io.files import StrPath
from hazesynth._io.outputs import check_output, writing_output
from hazesynth.dataset.levels import beta_for
from hazesynth.errors import InputError, OutputError

from .model import Model

_PROBE_SIZES = ((480, 640), (97, 333), (1080, 720), (3, 2))
_TOLERANCE = 2e-3


class _Whole(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self.readout, self.intervals = model.network, model.readout, model.intervals

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        readout, scale = self.readout, self.readout.scale
        backbone = self.network.backbone
        outputs, _ = self.network(backbone.frozen_part(backbone.pixels.shrink_tensor(image)[None]))
        results = {"level": readout.level(outputs), "score": readout.score(outputs)}
        if readout.gives_beta:
            position = readout.position(outputs)
            results["beta"] = scale.beta(position)
            if self.intervals:
                foggy_end, clear_end = self.intervals(position).unbind(1)
                results["beta_low"], results["beta_high"] = scale.beta(clear_end), scale.beta(foggy_end)
            if scale.metric:
                results["visibility_m"] = beta_for(1, scale.levels.contrast) / results["beta"]
        return results


def export_onnx(model: Model, path: StrPath) -> list[str]:
    """Write the network and its read-out, once onnxruntime has agreed with them. Return the outputs' names.

    `path` ends in .onnx, and is never a file of the user's. The input, `image`, is RGB uint8 of H×W×3.
    A memory of scenes is left out.
    """
    path = Path(path)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path}: the name must end in .onnx")
    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise InputError("export needs ONNX: install hazesynth with its [onnx] extra")
    check_output(path)
    model = Model(model.record, deepcopy(model.network).cpu(), model.readout, model.intervals)
    whole, example = _Whole(model).eval(), torch.from_numpy(_probe(*_PROBE_SIZES[0]))
    with torch.no_grad(), _hushed():
        names = list(whole(example))
        sides = {0: torch.export.Dim("height"), 1: torch.export.Dim("width")}
        program = torch.onnx.export(
            whole, (example,), output_names=names, dynamic_shapes=(sides,), dynamo=True, verbose=False
        )
    assert program is not None
    program.model.metadata_props["beta_unit"] = model.beta_unit or ""
    for node in program.model.graph:  # these hold stack traces, and so this machine's paths
        node.metadata_props.clear()
    with writing_output(path) as partial:
        program.save(partial, external_data=False)
        _check(model, partial, path)
    return names


def _check(model: Model, file: Path, name: Path) -> None:
    import onnxruntime

    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    other_levels = 0
    for size in _PROBE_SIZES:
        image = _probe(*size)
        ours = model.estimate(torch.from_numpy(model.network.backbone.pixels.shrink(image))[None])
        level, score, *betas = session.run(None, {"image": image})
        other_levels += int(level[0] != ours.level.item())
        agrees = np.allclose(score, ours.score, _TOLERANCE, _TOLERANCE)
        if betas:
            position = model.readout.scale.label(torch.from_numpy(betas[0]))
            agrees &= np.allclose(position, ours.position, _TOLERANCE, 10 * _TOLERANCE)
        if not agrees or other_levels > 1:  # rounding may tip one score over a level's edge
            raise OutputError(f"{name}: not written, since onnxruntime and PyTorch disagree on this model")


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
