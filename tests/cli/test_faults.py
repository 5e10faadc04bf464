"""Every command that writes a dataset or a folder is stopped at many points, and must end with the same bytes."""

import errno
import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
from PIL import Image

import hazesynth
from hazesynth import DatasetError, open_dataset

COMMANDS = ["make-indf", "make-cap", "make", "import", "subset", "export"]
SIGNAL_AT_A_WRITE = """
import itertools, os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
number, left, out = int(sys.argv.pop(1)), itertools.count(int(sys.argv.pop(1)), -1), os.path.dirname(sys.argv[-1])
def hook(event, arguments):
    if event in ("open", "os.rename", "shutil.rmtree") and str(arguments[0]).startswith(out) and next(left) == 0:
        os.kill(os.getpid(), number)
sys.addaudithook(hook)
from hazesynth_cli.hazesynth_main import main
main()
"""


@pytest.fixture(scope="module")
def jobs(nyu, small_indf, tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos")
    for index in range(24):
        (photos / str(index % 2 + 1)).mkdir(exist_ok=True)
        Image.fromarray(nyu.images[index]).save(photos / str(index % 2 + 1) / f"{index}.png")
    return {
        "make-indf": ["make-indf", "--nyu", nyu.path, "--images", 54, "--truth"],
        "make-cap": ["make-cap", photos],
        "make": ["make", nyu.path, "--recipe", "highway", "--frames", 6],
        "import": ["import", photos],
        "subset": ["subset", small_indf.path, "--where", "level=1"],
        "export": [
            "export",
            hazesynth.subset_dataset(small_indf.path, photos.with_name("few"), where=["level=1"]).path,
        ],
    }


@pytest.fixture
def job(request, jobs, hazesynth_cli, tmp_path, folder_bytes):
    """A command line that lacks its output, and a check that a stopped run of it is harmless."""
    line = [*jobs[request.param], "--out"]
    hazesynth_cli.json(*line, tmp_path / "whole")
    whole = folder_bytes(tmp_path / "whole")

    def finish(out):
        done = out.exists() if request.param == "export" else (out / "manifest.json").exists()
        if done:
            assert whole.items() <= folder_bytes(out).items()
        else:
            with pytest.raises(DatasetError):
                open_dataset(out)
        if not (done and request.param == "export"):
            hazesynth_cli.json(*line, out)
        assert folder_bytes(out) == whole

    return line, finish


@pytest.mark.parametrize("job", COMMANDS, indirect=True)
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=repr)
def test_a_full_disk_or_ctrl_c_at_every_few_writes(job, fault, hazesynth_cli, tmp_path, monkeypatch):
    (line, finish), real_open = job, Path.open
    for point in count(0, 3):
        out, writes = tmp_path / str(point), count()

        def failing_open(path, mode="r", *arguments, point=point, writes=writes, **options):
            file = real_open(path, mode, *arguments, **options)
            if "w" in mode and next(writes) >= point:
                file.close()
                raise fault
            return file

        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", failing_open)
            result = hazesynth_cli(*line, out)
        if result.exit_code == 0:
            break
        assert "No space left" in result.stderr or "Aborted" in result.stderr
        finish(out)
    assert point > 6


@pytest.mark.parametrize("job", COMMANDS, indirect=True)
@pytest.mark.parametrize(("signal", "point"), [(9, 3), (9, 22), (2, 12)])
def test_a_real_signal(job, tmp_path, signal, point):
    line, finish = job
    out = tmp_path / "stopped" / "out"
    arguments = map(str, [signal, point, *line, out])
    with subprocess.Popen(
        [sys.executable, "-c", SIGNAL_AT_A_WRITE, *arguments], stderr=subprocess.PIPE, start_new_session=True
    ) as run:
        assert b"Traceback" not in run.stderr.read()
    assert run.returncode == (-9 if signal == 9 else 1)
    with pytest.raises(ProcessLookupError):  # nothing is left in its process group
        os.killpg(run.pid, 0)
    finish(out)


@pytest.mark.parametrize("command", ["equidist", "report", "preview"])
def test_a_single_file_is_replaced_whole_or_not_at_all(command, small_indf, nyu, tmp_path, folder_bytes, hazesynth_cli):
    line, name = {
        "equidist": (["equidist", "--count", 9000, "--out"], "x.npy"),
        "report": (["report", small_indf.path, "--out"], "x.html"),
        "preview": (["make", nyu.path, "--recipe", "indf", "--preview"], "x.png"),
    }[command]
    hazesynth_cli.json(*line, tmp_path / name)  # compiles while the disk has room
    old = (tmp_path / name).read_bytes()
    limited = ["sh", "-c", 'ulimit -f 64; exec "$@"', "sh", Path(sys.executable).with_name("hazesynth")]
    result = subprocess.run([*limited, *map(str, line), tmp_path / name], capture_output=True, text=True)
    assert result.returncode == 1 and name in result.stderr and "Traceback" not in result.stderr
    assert folder_bytes(tmp_path) == {name: old}
    (tmp_path / name).write_text("mine")
    assert "did not write" in hazesynth_cli.error(*line, tmp_path / name)
    assert folder_bytes(tmp_path) == {name: b"mine"}


def test_reading_a_dataset_writes_nothing_into_it(small_indf, hazesynth_cli, tmp_path):
    changed = small_indf.path.stat().st_mtime_ns
    for line in (["verify"], ["report", "--out", tmp_path / "r.html"], ["export", "--out", tmp_path / "e"]):
        hazesynth_cli.json(*line, small_indf.path)
    assert small_indf.path.stat().st_mtime_ns == changed


def test_kernels_run_where_nothing_can_be_cached(monkeypatch):
    from numba.core import caching

    from hazesynth._runtime.jit import kernel

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])  # as with a read-only install and home
    assert kernel(lambda x: x + 1)(1) == 2


@pytest.mark.parametrize(
    "line",
    [["equidist", "--count", 10**12], ["equidist", "--bins", 10**12], ["make-indf", "--nyu", "x", "--images", 10**12]],
)
def test_counts_past_the_limit_are_refused_under_a_cap_on_memory(line):
    capped = ["sh", "-c", 'ulimit -d 1500000; exec "$@"', "sh", Path(sys.executable).with_name("hazesynth")]
    result = subprocess.run([*capped, *map(str, line)], capture_output=True, text=True)
    assert result.returncode == 1 and ",000,000" in result.stderr


def test_help_loads_no_heavy_library_and_hazesynth_never_loads_torch():
    script = """
import sys, hazesynth, hazesynth_cli.hazesynth_main, hazesynth_cli.visor_main
assert "numpy" not in sys.modules
from hazesynth import *
assert "numba" in sys.modules and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
