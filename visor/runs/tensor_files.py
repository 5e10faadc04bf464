"""Safetensors files with a checksum, which the format itself lacks. Nothing in them is ever unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from isal import isal_zlib
from torch import Tensor

from hazesynth._io.files import write_file

from ..errors import RunError

Tensors = dict[str, Tensor]


def write_tensors(path: Path, tensors: Mapping[str, Tensor], details: object = None) -> None:
    """Write tensors and any JSON value, or leave `path` as it was."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = json.dumps(details)
    # One entry, since safetensors orders several at random and equal runs should give equal bytes.
    write_file(path, safetensors.torch.save(plain, {"visor": f"{_checksum(plain, text)} {text}"}))


def read_tensors(path: Path) -> tuple[Tensors, Any]:
    """What `write_tensors` was given."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            checksum, _, text = (file.metadata() or {}).get("visor", "").partition(" ")
            # Copies, since a tensor would keep the file mapped, and Windows cannot replace a mapped file.
            tensors = {name: file.get_tensor(name).clone() for name in file.offset_keys()}
    except (safetensors.SafetensorError, FileNotFoundError) as error:
        raise RunError(f"{path}: missing or damaged ({error})") from error
    if checksum != _checksum(tensors, text):
        raise RunError(f"{path}: damaged (its checksum does not match)")
    return tensors, json.loads(text)


def with_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under_prefix(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    start = f"{prefix}."
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}


def _checksum(tensors: Tensors, text: str) -> str:
    crc = isal_zlib.crc32(text.encode())
    for name, tensor in sorted(tensors.items()):
        crc = isal_zlib.crc32(f"{name} {tensor.dtype} {list(tensor.shape)}".encode(), crc)
        crc = isal_zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, crc)
    return f"{crc:08x}"
