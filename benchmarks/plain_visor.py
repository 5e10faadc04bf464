"""The baseline for visor: the same network and loss in a plain PyTorch loop. Float32, eager, PNGs by DataLoader.

plain_visor.py DATASET WEIGHTS    one epoch of the `fast` network
"""

import csv
import io
import os
import sys
import tarfile
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file
from torch.utils.data import DataLoader, Dataset

import visor
from visor import Labels
from visor.network import Network

cv2.setNumThreads(0)


class Pngs(Dataset):
    """Each item is a file, an offset and a size in it, and a level."""

    def __init__(self, items, pixels):
        self.items, self.pixels = items, pixels

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        (path, offset, size, level), pixels, step = self.items[index], self.pixels, self.pixels.samples
        with path.open("rb") as file:
            file.seek(offset)
            image = np.asarray(Image.open(io.BytesIO(file.read(size))).convert("RGB"))
        images = cv2.resize(image, (pixels.width, pixels.height), interpolation=cv2.INTER_AREA)
        if pixels.extremes:
            dark = cv2.min(cv2.min(image[..., 0], image[..., 1]), image[..., 2])
            dark = cv2.resize(dark, (pixels.width * step, pixels.height * step), interpolation=cv2.INTER_NEAREST)
            box, middle = np.ones((step, step), np.uint8), np.s_[step // 2 :: step, step // 2 :: step]
            images = np.dstack([images, cv2.erode(dark, box)[middle], cv2.dilate(dark, box)[middle]])
        return images, level


def plain_network(settings, device):
    network = Network(settings, 9).to(device, memory_format=torch.contiguous_format)
    network.backbone.layers.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    return network


def training_batches(dataset, network, settings):
    with (dataset / "samples.csv").open() as table:
        levels = {f"{row['key']}.hazy.png": int(row["level"]) for row in csv.DictReader(table)}
    items = []
    for shard in sorted(dataset.glob("train-*.tar")):
        with tarfile.open(shard) as tar:
            items += [(shard, m.offset_data, m.size, levels[m.name]) for m in tar if m.name in levels]
    pngs = Pngs(items, network.backbone.pixels)
    return DataLoader(pngs, settings.batch_size, shuffle=True, drop_last=True, num_workers=os.cpu_count())


def training_steps(batches, network, settings, device):
    """Take a step for each batch, yielding after each."""
    optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate)
    for images, level in batches:
        outputs, features = network(images.to(device))
        loss = network.method.loss(outputs, features.vector, Labels(level.to(device), None, None, None))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss.item()


def main(dataset, weights):
    settings = visor.preset("fast")
    network = plain_network(settings, "cpu")
    batches = training_batches(Path(dataset), network, settings)
    print(np.mean(list(training_steps(batches, network, settings, "cpu"))))
    save_file(network.state_dict(), weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
