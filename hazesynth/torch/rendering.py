"""The one fog on tensors, by the quickest way for their device and dtype."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from ..fog.batch import fog_batch
from ..fog.model import Airlight
from ..fog.parameters import rows_of
from ..fog.single import fog_image


def fog_tensors(images: Tensor, depth: Tensor, columns: Mapping[str, Any], airlight: Airlight | None) -> Tensor:
    """`fog_batch` for uint8 or float images, in their own dtype."""
    if images.device.type != "cpu":
        return fog_on_device(images, depth, columns, airlight)
    hazy = torch.empty_like(images, memory_format=torch.contiguous_format)
    for index, row in enumerate(rows_of(columns, len(images))):  # one image stays in the CPU's cache
        if images.dtype == torch.uint8:
            pixels = cv2.merge(list(images[index].numpy()))
            fogged = fog_image(pixels, depth[index, 0].detach().numpy(), row, airlight)[0]
            cv2.split(fogged, list(np.asarray(hazy[index])))
        else:
            hazy[index] = fog_on_device(images[index, None], depth[index, None], row, airlight)[0]
    return hazy


def fog_on_device(images: Tensor, depth: Tensor, columns: Mapping[str, Any], airlight: Airlight | None) -> Tensor:
    """The same, for the whole batch at once and with no fused kernel for the fog."""
    with torch.autocast(images.device.type, enabled=False):  # half precision would band the fog
        if images.is_floating_point():
            return fog_batch(images.float(), depth, columns, airlight).hazy.to(images.dtype)
        hazy = fog_batch(images / 255, depth, columns, airlight).hazy
        return hazy.mul_(255).round_().to(torch.uint8)
