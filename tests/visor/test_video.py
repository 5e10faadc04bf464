"""Video, and smoothing over time."""

from datetime import datetime, timedelta
from pathlib import Path

import cv2
import pytest

import visor
from hazesynth import InputError
from visor import Prediction
from visor.inference.smoothing import smoothed

START = datetime(2020, 2, 1, 8)


@pytest.fixture(scope="module")
def model(trained):
    return visor.load(trained, device="cpu")


@pytest.fixture
def film(rooms, tmp_path):
    """Writes 6 seconds at 5 frames a second: a room, and black for the last second."""

    def write(name, codec):
        image = rooms.image(rooms.samples[0])
        writer = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter.fourcc(*codec), 5, image.shape[1::-1])
        for index in range(30):
            writer.write(image[..., ::-1] * (index < 25))
        writer.release()
        return tmp_path / name

    return write


@pytest.mark.parametrize(("name", "codec"), [("cam_20200201_0800.MP4", "mp4v"), ("2020-02-01-08-00.mkv", "FFV1")])
def test_a_video_gives_a_prediction_every_so_often(name, codec, film, model, rooms):
    video = film(name, codec)
    predictions = model.predict(video.parent, every=2.5)
    assert [prediction.seconds for prediction in predictions] == [0, 2.6, 5]
    assert predictions[2].time == START + timedelta(seconds=5) and predictions[2].flags == ["dark"]
    (photo,) = model.predict(rooms.image(rooms.samples[0]))
    assert predictions[1].beta == pytest.approx(photo.beta, abs=1e-4 if codec == "FFV1" else 0.5)
    assert [len(model.predict(video, every=every)) for every in (0, 0.2, 1)] == [30, 30, 6]


@pytest.mark.parametrize(("name", "codec", "has_frames"), [("a.avi", "MJPG", True), ("a.mp4", "mp4v", False)])
def test_a_cut_video_is_named_and_keeps_what_it_has(name, codec, has_frames, film, model):
    video, errors = film(name, codec), []
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=f"{name}: .*cut short"):
        model.predict(video)
    predictions = model.predict(video, on_error=errors.append)
    assert bool(predictions) == has_frames and len(errors) == 1


def photo(metres, minutes, name="north/{}.jpg"):
    time = START + timedelta(minutes=minutes)
    file = Path(name.format(f"{time:%Y%m%d_%H%M}"))
    if metres is None:
        return Prediction(file, flags=["dark"], time=time)
    return Prediction(file, 1 + (metres > 1000), 3 / metres, None, metres, (metres / 2, metres * 2), time=time)


def test_smoothing_drops_a_spike_and_keeps_a_step():
    series = [photo(metres, 2 * n) for n, metres in enumerate([200, 200, 9000, 200, None, 200, 200, 5000, 5000, 5000])]
    results = smoothed(series[::-1], timedelta(minutes=10))[::-1]
    assert [each.visibility_m for each in results] == [200] * 4 + [None, 200, 200] + [5000] * 3
    assert results[2] == photo(200, 4)


@pytest.mark.parametrize(
    ("names", "minutes"),
    [
        (["north/{}.jpg", "south/{}.jpg"], 1),
        (["north_{}.jpg", "south_{}.jpg"], 1),
        (["{}_cam1.jpg", "{}_cam2.jpg"], 1),
        (["{}.jpg", "{}.jpg"], 60),
    ],
)
def test_smoothing_crosses_no_camera_and_no_gap(names, minutes):
    series = [photo(200, 0, names[0]), photo(9000, minutes, names[1]), photo(200, 2, names[0])]
    assert smoothed(series, timedelta(minutes=10)) == series


def test_each_video_is_smoothed_apart():
    frames = [("a.mp4", 1, 0), ("a.mp4", 3, 1), ("a.mp4", 1, 2), ("b.mp4", 3, 1)]
    series = [Prediction(Path(name), level, seconds=seconds) for name, level, seconds in frames]
    assert [each.level for each in smoothed(series, timedelta(seconds=10))] == [1, 1, 1, 3]
