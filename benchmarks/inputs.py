"""What the suites work on. All of it is made from NYU's frames and the built-in scenes, when it is first needed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

import hazesynth

NEW_YEAR = datetime(2023, 1, 1)
MINUTES_A_YEAR = 525_600
SIZES = {"640×480": (640, 480), "4K": (3840, 2160)}


@dataclass(frozen=True)
class Inputs:
    nyu: Path
    scratch: Path  # removed afterwards
    repeats: int
    smallest: bool  # every job at its least size, to see that it runs

    @property
    def out(self):
        return self.scratch / "out"

    def count(self, usual, least):
        return least if self.smallest else usual

    @property
    def sizes(self):
        return dict(list(SIZES.items())[: self.count(2, 1)])

    @cached_property
    def source(self):
        return hazesynth.open_source(self.nyu)

    def frames(self, count):
        """Frames from all over the file."""
        return (self.source.read(index * len(self.source) // count) for index in range(count))

    def folder(self, name):
        (self.scratch / name).mkdir(parents=True)
        return self.scratch / name

    def repeated(self, folder, times):
        """A long job's input: the folder's tree, with each file there under several names."""
        copy = self.scratch / f"{folder.name}-{times}"
        for path in () if copy.exists() else filter(Path.is_file, folder.rglob("*")):
            (parent := copy / path.parent.relative_to(folder)).mkdir(parents=True, exist_ok=True)
            for number in range(times):
                (parent / f"{number:02}{path.name}").hardlink_to(path)
        return copy

    @cached_property
    def indf(self):
        """A fifth of INDF, with its truth."""
        settings = {"frames": self.count(200, 20), "images": self.count(990, 90), "truth": True}
        return hazesynth.make_dataset(self.nyu, "indf", self.scratch / "indf", settings=settings)

    @cached_property
    def hazy_and_clear(self):
        """Two folders of PNGs, paired by name."""
        hazy, clear = self.folder("hazy"), self.folder("clear")
        for row in self.indf.samples[: self.count(64, 4)]:
            (hazy / f"{row['key']}.png").write_bytes(self.indf.image_file(row)[1])
            (clear / f"{row['key']}.png").write_bytes(self.indf.truth_file(row, "clear.png"))
        return hazy, clear

    @property
    def pair_count(self):
        return self.count(150, 12)

    @cached_property
    def pairs(self):
        """By the images' suffix, a tree of rgb/, labels/ and depth/ in millimetres."""
        trees = {suffix: self.scratch / f"pairs-{suffix}" for suffix in ("jpg", "png")}
        for suffix in trees:
            for name in ("rgb", "depth", "labels"):
                self.folder(f"pairs-{suffix}/{name}")
        for index, frame in enumerate(self.frames(self.pair_count)):
            depth = cv2.imencode(".png", np.rint(1000 * frame.depth).astype(np.uint16))[1]
            for suffix, tree in trees.items():
                cv2.imwrite(str(tree / "rgb" / f"{index:06}.{suffix}"), frame.image[..., ::-1])
                depth.tofile(tree / "depth" / f"{index:06}.png")
                (tree / "labels" / f"{index:06}.txt").write_text("0 0.5 0.5 0.2 0.1\n")
        return trees

    @property
    def photo_count(self):
        return self.count(3000, 60)

    @cached_property
    def webcam(self):
        """A year of a camera's photos, a table that names them, and a sensor's log with a row a minute."""
        photos, table, log = self.folder("webcam"), self.scratch / "labels.csv", self.scratch / "log.csv"
        pictures = [path.read_bytes() for path in sorted(self.pairs["jpg"].glob("rgb/*"))]
        minutes = self.count(MINUTES_A_YEAR, 10_000)
        readings = np.random.default_rng(0).integers(30, 5000, minutes).tolist()
        times = [NEW_YEAR + timedelta(minutes=minute) for minute in range(minutes)]
        log.write_text("time,visibility_m\n" + "".join(map("{},{}\n".format, times, readings)))
        lines = ["file,visibility_m"]
        for index in range(self.photo_count):
            minute = index * minutes // self.photo_count
            name = f"cam_{times[minute]:%Y%m%d_%H%M}.jpg"
            (photos / name).write_bytes(pictures[index % len(pictures)] + name.encode())  # no two are the same file
            lines.append(f"{name},{readings[minute]}")
        table.write_text("\n".join(lines))
        return photos, table, log


def street(size):
    """A built-in street's image and depth, with its sky at 500 m."""
    frame = hazesynth.open_source("builtin:roads").read(0)
    return cv2.resize(frame.image, size), cv2.resize(frame.depth.clip(max=500), size)
