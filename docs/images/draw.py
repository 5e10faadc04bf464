"""Redraw ladder.jpg, gallery.jpg, outdoor.jpg and cap-before-after.jpg from the built-in scenes."""

from pathlib import Path

import hazesynth
from hazesynth import Camera, Fog
from hazesynth._io.pictures import save_sheet, thumbnail
from hazesynth.recipes.preview import save_preview

HERE = Path(__file__).parent
PARTS = {
    "plain, 120 m": ({}, {}),
    "linear_light": ({"linear_light": True}, {}),
    'airlight = "sky"': ({"airlight": "sky"}, {}),
    "patchiness = 0.8": ({"patchiness": 0.8}, {}),
    "cloudiness = 0.4": ({"cloudiness": 0.4}, {}),
    "layer_height = 4": ({"layer_height": 4}, {}),
    "camera": ({}, {"exposure": -1, "blur": 0.8, "noise": 12, "jpeg": 30}),
}
VISIBILITIES = (100, 300, 1000, 4000, 20_000)


def gallery_row(frame):
    for parts, camera in PARTS.values():
        fog = Fog(beta=hazesynth.beta_for(120), **{"airlight": 0.88} | parts)
        yield thumbnail(Camera(**camera).apply(fog.apply(frame.image, frame.depth, 2, intrinsics=frame.intrinsics), 0))


def outdoor_row(frame, seed):
    for column, metres in enumerate(VISIBILITIES):
        fog = hazesynth.RandomFog("outdoor", {"fog.visibility": metres})
        yield thumbnail(fog(frame.image, frame.depth, [seed, column], intrinsics=frame.intrinsics)[0])


def dehazing_row(frame):
    hazy = Fog(beta=hazesynth.beta_for(150), airlight=0.9).apply(frame.image, frame.depth)
    return [
        thumbnail(image, 400) for image in (hazy, *(hazesynth.dehaze(hazy, t) for t in ("zhu", "context")), frame.image)
    ]


if __name__ == "__main__":
    for name in ("ladder", "gallery", "outdoor", "cap-before-after"):
        (HERE / f"{name}.jpg").unlink(missing_ok=True)  # a checkout's copies would not be overwritten
    steady = {"fog.airlight": 0.88, "fog.tint": 0.02, "camera.exposure": 0}
    save_preview("builtin:roads", "highway", HERE / "ladder.jpg", settings=steady, seed=3)
    roads = hazesynth.open_source("builtin:roads")
    save_sheet(HERE / "gallery.jpg", list(PARTS), [list(gallery_row(roads.read(index))) for index in (5, 22)])
    landscapes = hazesynth.open_source("builtin:landscapes")
    frames = {index: landscapes.read(index) for index in (42, 49, 84, 147)}
    rows = [[thumbnail(frame.image), *outdoor_row(frame, index)] for index, frame in frames.items()]
    save_sheet(HERE / "outdoor.jpg", ["clear", *(f"{metres} m" for metres in VISIBILITIES)], rows)
    titles = ["foggy", "--theta zhu", "--theta context", "clear"]
    save_sheet(HERE / "cap-before-after.jpg", titles, [dehazing_row(roads.read(index)) for index in (5, 22)])
