import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import hazesynth


@pytest.fixture
def data(tmp_path):
    """Folders of clear and hazy photos, and two scenes laid out as in FRIDA2, the first with two kinds of fog."""
    roads = hazesynth.open_source("builtin:roads")
    for name in ("photos", "hazy", "frida2"):
        (tmp_path / name).mkdir()
    for number in (1, 2):
        frame = roads.read(4 * number)
        clear, depth = frame.image[50:214, 150:330], frame.depth[50:214, 150:330].clip(0, 500)
        Image.fromarray(clear).save(tmp_path / "photos" / f"{number}.png")
        Image.fromarray(hazesynth.add_fog(clear, depth, 0.02)).save(tmp_path / "hazy" / f"{number}.png")
        Image.fromarray(clear).save(tmp_path / "frida2" / f"LIma-{number:06}.png")
        np.savetxt(tmp_path / "frida2" / f"LDep-{number:06}.fdd", 1000 * depth, "%.0f")
        for kind, beta in (("U", 0.03), ("K", 0.05)) if number == 1 else ():
            Image.fromarray(hazesynth.add_fog(clear, depth, beta)).save(tmp_path / "frida2" / f"{kind}080-000001.png")
    return tmp_path


def test_from_photos_to_a_dehazed_image(hazesynth_cli, data, monkeypatch):
    monkeypatch.chdir(data)
    hazesynth_cli.json("make-cap", "photos")
    fit = hazesynth_cli.json("fit-cap")
    assert fit["theta"] == list(hazesynth.fit_cap("cap").theta)
    assert json.loads((data / "theta.json").read_text()) == {"format_version": 1, **fit}
    done = hazesynth_cli.json("dehaze", "hazy/1.png", "--out", "out", "--theta", "theta.json", "--variant", "paper")
    assert done == {"outputs": {"hazy/1.png": "out/1.png"}, "failures": []}
    expected = hazesynth.dehaze(hazesynth.read_image("hazy/1.png"), fit["theta"], "paper")
    np.testing.assert_array_equal(hazesynth.read_image("out/1.png"), expected)
    assert "did not write" in hazesynth_cli.error("fit-cap", "--out", "cap/manifest.json")


def test_a_damaged_image_fails_the_run_but_not_the_others(hazesynth_cli, data):
    (data / "hazy" / "bad.jpg").write_text("<html>")
    result = hazesynth_cli("dehaze", data / "hazy", "--out", data / "out")
    assert result.exit_code == 1 and "bad.jpg: not an image" in result.stderr
    assert "Dehazed 2 of 3" in result.stdout


def experiment(data, *more):
    return "reproduce-cap", "--photos", data / "photos", "--hazy", data / "hazy", "--frida2", data / "frida2", *more


def test_the_experiment_agrees_with_the_separate_commands(hazesynth_cli, data):
    found = hazesynth_cli.json(*experiment(data, "--seeds", 2, "--seed", 3))
    assert list(found["photos"]) == ["hazy", "zhu", "ngo", "uniform", "plain", "enhanced", "context"]
    assert list(found["frida2"]["plain"]) == ["homogeneous", "heterogeneous", "overall"]
    errors, gains = [], []
    for seed in (3, 4):
        run = data / str(seed)
        hazesynth_cli.json("make-cap", data / "photos", "--out", run / "cap", "--sampler", "plain", "--seed", seed)
        hazesynth_cli.json("fit-cap", run / "cap", "--out", run / "t.json")
        for out, images in (("roads", (data / "frida2").glob("?080*")), ("photos", [data / "hazy"])):
            hazesynth_cli.json("dehaze", *images, "--out", run / out, "--theta", run / "t.json", "--variant", "repo")
        errors.append(hazesynth_cli.json("score", run / "roads", "--clear", data / "frida2")["mean"]["mse"])
        gains.append(hazesynth_cli.json("score", run / "photos", "--hazy", data / "hazy")["mean"]["e"])
    for figure, values, paper in (
        (found["frida2"]["plain"]["overall"]["mse"], errors, 0.11),
        (found["photos"]["plain"]["e"], gains, 0.80),
    ):
        assert figure == pytest.approx({"mean": np.mean(values), "sd": np.std(values, ddof=1), "paper": paper})


def test_the_context_model_is_not_scored_on_a_scene_that_it_saw(hazesynth_cli, data):
    (data / "hazy" / "2.png").rename(data / "frida2" / "U080-000002.png")
    result = hazesynth_cli(*experiment(data, "--seeds", 1))
    assert "Table 1: 1 real photos" in result.stdout and "Table 2: 3 FRIDA2 images" in result.stdout
    assert "context" not in result.stdout and "fitted on some of these" in result.stderr


def test_the_experiment_needs_every_clear_scene(hazesynth_cli, data):
    (data / "frida2" / "LIma-000001.png").unlink()
    assert "needs its clear scene, LIma-000001" in hazesynth_cli.error(*experiment(data))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_whole_images_and_can_be_repeated(hazesynth_cli, data, stop):
    for index in range(3, 200):
        shutil.copy(data / "hazy" / "1.png", data / "hazy" / f"{index}.png")
    arguments = ["dehaze", data / "hazy", "--out", data / "out"]
    heed = "import signal; signal.signal(2, signal.default_int_handler)"  # a background job starts with it ignored
    program = [sys.executable, "-c", f"{heed}; from hazesynth_cli.hazesynth_main import main; main()"]
    with subprocess.Popen([*program, *arguments], stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (data / "out" / "3.png").exists():
            time.sleep(0.002)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    left = {path: path.read_bytes() for path in (data / "out").glob("[0-9]*.png")}
    assert len(hazesynth_cli.json(*arguments)["outputs"]) == 199
    assert left and all(path.read_bytes() == content for path, content in left.items())
