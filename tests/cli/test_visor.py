import csv
import json
import signal
import subprocess
import sys

import pytest
from PIL import Image

import hazesynth

QUICK = ["--epochs", 2, "--backbone", "tiny", "--device", "cpu"]
KILLED_AT_A_RENAME = """
import itertools, os, sys
left = itertools.count(int(sys.argv.pop(1)), -1)
def hook(event, arguments):
    if event == "os.rename" and ".partial" in str(arguments[0]) and next(left) == 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
from hazesynth_cli.visor_main import main
main()
"""


@pytest.fixture(scope="module")
def home(small_indf, tmp_path_factory):
    """A working folder in which `indf` is a dataset."""
    folder = tmp_path_factory.mktemp("home")
    (folder / "indf").symlink_to(small_indf.path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISOR_CACHE", str(folder / "cache"))
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def training(home, visor_cli):
    return visor_cli("train", *QUICK)


def test_help_does_not_import_torch():
    code = "import sys, hazesynth_cli.visor_main; sys.exit(bool({'torch', 'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_train_names_its_preset_first(training, visor_cli):
    assert training.stderr.startswith("Preset fast: method visor on tiny")
    assert "Validation: accuracy" in training.stdout
    assert visor_cli.json("train", *QUICK)["epochs"] == 2


def test_eval_needs_no_arguments(training, visor_cli, home):
    scores = visor_cli.json("eval", "--plot", "eval.png")
    assert 0 <= scores["accuracy"] <= 1 and scores["level_mae"] > 0 and scores["beta_mae"] > 0
    assert len(scores["by_level"]) == 9 and Image.open(home / "eval.png").width > 500
    result = visor_cli("eval")
    assert "CA(0.15)" in result.stdout and "also in training" not in result.stderr
    assert "also in training" in visor_cli("eval", "--split", "train").stderr


def test_eval_says_when_there_is_no_test_split(training, visor_cli, nyu, tmp_path):
    hazesynth.make_dataset(nyu.path, "indf", tmp_path, settings={"split": {"by": "none"}})
    assert "has no test split" in visor_cli.error("eval", "--data", tmp_path)


def test_predict_goes_on_past_a_corrupt_image_and_then_fails(training, visor_cli, tmp_path):
    Image.new("RGB", (25, 10), "white").save(tmp_path / "b.jpg")
    assert "β is per frame's greatest depth" in visor_cli("predict", "run", tmp_path).stdout
    (tmp_path / "a.jpg").write_text("<html>")
    result = visor_cli("predict", "run", tmp_path, "--json")
    (prediction,), (error,) = json.loads(result.stdout)["predictions"], json.loads(result.stdout)["errors"]
    assert result.exit_code == 1 and prediction["file"].endswith("b.jpg") and "a.jpg" in error


def test_predict_writes_times_and_flags_to_csv(training, visor_cli, small_indf, home):
    (home / "frames").mkdir()
    Image.fromarray(small_indf.image(small_indf.split("train")[0])).save(home / "=2020-02-01-08-00.png")
    Image.new("RGB", (64, 48)).save(home / "frames" / "black.png")
    line = ["predict", "run", "=2020-02-01-08-00.png", "frames", "--keep-unfamiliar", "--smooth", "10min"]
    assert "No number for 1 of 2 frames: 1 dark." in visor_cli(*line, "--csv", "out.csv").stderr
    room, black = csv.DictReader((home / "out.csv").read_text().splitlines())
    assert (room["file"], room["time"]) == ("'=2020-02-01-08-00.png", "2020-02-01T08:00:00")
    assert (black["level"], black["beta"], black["flags"]) == ("", "", "dark")
    first, second = visor_cli.json(*line)["predictions"]
    assert float(room["beta"]) == pytest.approx(first["beta"], rel=1e-5) and first["time"] == room["time"]
    assert (second["level"], second["beta"], second["flags"]) == (None, None, ["dark"])


def test_export_writes_into_the_run(training, visor_cli, home):
    pytest.importorskip("onnxruntime")
    assert visor_cli.json("export")["outputs"] == ["level", "score", "beta", "beta_low", "beta_high", "flags"]
    assert (home / "run" / "model.onnx").is_file()


def test_compare_prints_its_table(home, visor_cli):
    output = visor_cli("compare", "--method", "interval", "--method", "cnnpor", *QUICK).stdout
    assert output.startswith("| Run | Accuracy |") and "| cnnpor on tiny |" in output


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (["train", "absent"], "absent: no such dataset"),
        (["train", "--device", "tpu"], "expected cpu, cuda"),
        (["train", "--device", "cuda:99"], "CUDA devices"),
        (["train", "--out", "indf", *QUICK], "already holds something else"),
        (["train", "--init", "absent"], "absent: no such run"),
        (["eval", "indf"], "not a run"),
        (["eval", "--plot", "run/run.json"], "must end in .png"),
        (["predict", "run", "absent.png"], "absent.png: no such file"),
        (["predict", "builtin:indoor", "."], "no such built-in model"),
        (["predict", "run", ".", "--every", "-1"], "--every must be"),
        (["predict", "run", ".", "--smooth", "10"], "with its unit"),
        (["export", "--out", "run/weights.safetensors"], "must end in .onnx"),
    ],
)
def test_bad_input_gets_one_line(line, words, training, visor_cli):
    assert words in visor_cli.error(*line).splitlines()[-1]


@pytest.mark.parametrize(
    "line",
    [["eval", "--plot", "mine.png"], ["export", "--out", "mine.onnx"], ["predict", "run", ".", "--csv", "mine.csv"]],
)
def test_a_file_of_the_users_is_never_overwritten(line, training, visor_cli, home):
    (home / line[-1]).write_text("mine")
    assert "did not write" in visor_cli.error(*line)
    assert (home / line[-1]).read_text() == "mine"


@pytest.mark.parametrize("point", [0, 3])
def test_after_kill_9_the_same_command_ends_with_the_same_model(point, training, visor_cli, home, tmp_path):
    line = ["train", *QUICK, "--out", tmp_path]
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, *map(str, [point, *line])])
    assert killed.returncode == -signal.SIGKILL and list(tmp_path.glob(".*.partial*"))
    visor_cli.json(*line)
    assert (tmp_path / "weights.safetensors").read_bytes() == (home / "run" / "weights.safetensors").read_bytes()
    assert not list(tmp_path.glob(".*.partial*"))
