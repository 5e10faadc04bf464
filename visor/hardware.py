"""Which device to use, and the fastest arithmetic that it does natively."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hazesynth.errors import InputError

from .errors import TrainingError


def device_type(name: str | None) -> str:
    """The kind of device that `choose_device` would give, without touching it."""
    return name.partition(":")[0] if name else "cuda" if torch.cuda.is_available() else "cpu"


def choose_device(name: str | None) -> torch.device:
    """The named device, or a CUDA device if there is one: under `torchrun`, this process's own."""
    name = name or device_type(None)
    if name == "mps" and not torch.backends.mps.is_available():
        raise InputError("device 'mps': PyTorch sees no Apple GPU here")
    if name in ("cpu", "mps"):
        return torch.device(name)
    kind, _, number = name.partition(":")
    number = number or os.environ.get("LOCAL_RANK", "0")
    if kind != "cuda" or not number.isdecimal():
        raise InputError(f"device {name!r}: expected cpu, cuda, cuda:N or mps")
    if int(number) >= torch.cuda.device_count():
        raise InputError(f"device {name!r}: PyTorch sees {torch.cuda.device_count()} CUDA devices here")
    device = torch.device(kind, int(number))
    try:  # PyTorch lists a card that is too old or too new for it, and fails at the first kernel
        torch.cuda.set_device(device)
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"PyTorch {torch.__version__} cannot use {device} ({cause}): install a build for this card, "
            "or use --device cpu"
        ) from error
    return device


def training_precision(device: torch.device) -> torch.dtype:
    """Half precision only where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    if device.type == "mps":
        return torch.float32
    generation = _generation(device)
    return torch.bfloat16 if generation >= 8 else torch.float16 if generation == 7 else torch.float32


def _generation(device: torch.device) -> int:
    return torch.cuda.get_device_capability(device)[0]


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "Apple GPU" if device.type == "mps" else f"CPU ({torch.get_num_threads()} threads)"


@contextmanager
def tuned_for(device: torch.device) -> Iterator[None]:
    """Let cuDNN time its kernels, since every batch has one shape, and say what to do about a full GPU."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise TrainingError(f"{device} is out of memory: use a smaller --batch-size, or --preset fast") from error
    finally:
        torch.backends.cudnn.benchmark = before
