"""What one would write instead of `hazesynth fog`: python plain_fog.py SOURCE OUT DEPTH_DIVISOR VISIBILITY...

It is tuned: one decoding for all visibilities, a table in place of exp, OpenCV's blend and quick PNG, and all cores.
"""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

source, out, divisor, *visibilities = sys.argv[1:]
cv2.setNumThreads(1)
metres = np.r_[np.arange(65535) / float(divisor), np.inf]
tables = {Path(out, f"{v}m"): np.exp(np.log(0.05) / float(v) * metres).astype(np.float32) for v in visibilities}


def fog(path):
    image = cv2.imread(str(path))
    codes = cv2.imread(str(path.parent.with_name("depth") / f"{path.stem}.png"), cv2.IMREAD_UNCHANGED)
    white = np.full_like(image, 255)
    for tree, table in tables.items():
        transmission = table.take(codes)
        hazy = cv2.blendLinear(image, white, transmission, 1 - transmission)
        cv2.imwrite(str(tree / path.relative_to(source)), hazy)


for tree in tables:
    shutil.copytree(source, tree, ignore=lambda folder, names: names if Path(folder).name == "rgb" else [])
with ThreadPoolExecutor(os.cpu_count()) as threads:
    list(threads.map(fog, Path(source).rglob("rgb/*")))
