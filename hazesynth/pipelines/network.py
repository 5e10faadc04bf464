"""A depth network, run through `transformers`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from .._io.downloads import download_failure
from .._io.fingerprints import fingerprint
from .._runtime.quiet import quiet_transformers
from ..errors import InputError, name_some


class DepthNetwork:
    """A model by its name on huggingface.co or from a folder, on a GPU if there is one and `device` names no other."""

    def __init__(self, model: str, device: str | None) -> None:
        folder = Path(model)
        self.name = folder.resolve().name if folder.is_dir() else model
        self._device = _device(device)
        with _loading(model):
            config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
            self.reach = _reach(config, model)
            self._processor = transformers.AutoImageProcessor.from_pretrained(model, trust_remote_code=False)
            network, report = transformers.AutoModelForDepthEstimation.from_pretrained(
                model, config=config, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
            )
        # The first fusion layer has nothing to fuse, and older checkpoints lack the weights that it never uses.
        if missing := sorted(key for key in report["missing_keys"] if "layers.0.residual_layer1" not in key):
            raise InputError(f"{model}: lacks weights, so its depth would be noise: {name_some(missing, 2)}")
        self._network = network.to(self._device).eval()
        files = sorted(path for path in folder.iterdir() if path.is_file()) if folder.is_dir() else []
        self.version = fingerprint(files, []) if files else f"{model}@{getattr(config, '_commit_hash', '')}"

    def prepare(self, image: np.ndarray) -> torch.Tensor:
        """The network's input, 3×H×W, for an RGB uint8 image. Threads may call this side by side."""
        return self._processor(images=Image.fromarray(image), return_tensors="pt")["pixel_values"][0]

    def predict(self, inputs: Sequence[torch.Tensor]) -> list[np.ndarray]:
        """A float32 map for each input: metres if the model has a `reach`, and otherwise relative inverse depth."""
        maps: dict[int, np.ndarray] = {}
        for shape in {tensor.shape for tensor in inputs}:
            alike = [index for index, tensor in enumerate(inputs) if tensor.shape == shape]
            try:
                with torch.inference_mode():
                    batch = torch.stack([inputs[index] for index in alike]).to(self._device)
                    maps |= dict(zip(alike, self._network(batch).predicted_depth.cpu().numpy(), strict=True))
            except torch.OutOfMemoryError as error:
                raise InputError(f"{self._device} is out of memory: use a smaller --batch-size") from error
        return [maps[index] for index in range(len(inputs))]


def _reach(config: Any, model: str) -> float | None:
    """A metric model's greatest depth. Its output does not say whether it is depth or the inverse, so its kind must."""
    kind = config.model_type
    if kind == "glpn" or (kind == "depth_anything" and config.depth_estimation_type == "metric"):
        return float(config.max_depth)
    is_midas = kind == "dpt" and getattr(config.backbone_config, "model_type", None) != "dinov2"
    if kind == "depth_anything" or is_midas:
        return None
    raise InputError(f"{model}: a {kind} model of a kind that is not known; use Depth Anything, MiDaS's DPT or GLPN")


def _device(name: str | None) -> torch.device:
    name = name or ("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.ones(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # which one depends on PyTorch's build
        raise InputError(f"PyTorch cannot use the device {name!r} ({_first_line(error)}); give --device cpu") from error
    return torch.device(name)


@contextmanager
def _loading(model: str) -> Iterator[None]:
    """Keep `transformers` from printing, and turn its many errors into one."""
    try:
        with quiet_transformers():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if Path(model).is_dir():
            cause = f"not a saved depth model ({_first_line(error)})"
        else:
            cause = f"no such folder, and it could not be downloaded: {download_failure(error)}"
        cure = (
            "give --model a name on huggingface.co, or a folder with config.json, preprocessor_config.json and weights"
        )
        raise InputError(f"{model}: {cause}; {cure}") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
