import os
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import active_children, get_context
from pathlib import Path

import pytest

from hazesynth import DatasetError, OutputError, make_dataset, open_dataset

TRUTH = {"truth": True}


class Stop(Exception):
    pass


def interrupt(source, out, **options):
    def progress(stage, done, total):
        if stage == "Writing" and done == 2:
            raise Stop

    with pytest.raises(Stop):
        make_dataset(source, "indf", out, settings=TRUTH, workers=1, progress=progress, **options)


@pytest.mark.parametrize("workers", [1, 5])
def test_the_bytes_depend_on_the_seed_and_not_the_workers(nyu, small_indf, tmp_path, folder_bytes, workers):
    make_dataset(nyu.path, "indf", tmp_path / "a", settings=TRUTH, workers=workers)
    assert folder_bytes(tmp_path / "a") == folder_bytes(small_indf.path)
    assert make_dataset(nyu.path, "indf", tmp_path / "b", settings=TRUTH, seed=1).samples != small_indf.samples


def test_resume_keeps_sound_shards_and_remakes_damaged_ones(nyu, small_indf, tmp_path, folder_bytes):
    interrupt(nyu.path, tmp_path)
    with pytest.raises(DatasetError, match="unfinished"):
        open_dataset(tmp_path)
    kept = (tmp_path / "train-00000.tar").stat().st_ino
    os.truncate(tmp_path / "train-00001.tar", 512)
    make_dataset(nyu.path, "indf", tmp_path, settings=TRUTH)
    assert (tmp_path / "train-00000.tar").stat().st_ino == kept
    assert folder_bytes(tmp_path) == folder_bytes(small_indf.path)


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize("change", ["seed", "settings", "source", "source's date"])
def test_another_job_never_touches_the_folder(tmp_path, write_nyu, folder_bytes, finished, change):
    source, out = tmp_path / "nyu.mat", tmp_path / "out"
    write_nyu(source)
    if finished:
        make_dataset(source, "indf", out, settings=TRUTH)
    else:
        interrupt(source, out)
    before = folder_bytes(out)
    if change == "source":
        write_nyu(source, edit=lambda images, depths: images[3].fill(9))
    if change == "source's date":
        os.utime(source, (time.time() + 9,) * 2)
    with pytest.raises(OutputError, match="choose another --out"):
        make_dataset(source, "indf", out, settings={"truth": change != "settings"}, seed=int(change == "seed"))
    assert folder_bytes(out) == before


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "train-00000.tar", ".hidden"])
def test_a_folder_that_holds_anything_else_is_left_alone(nyu, tmp_path, folder_bytes, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(OutputError):
        make_dataset(nyu.path, "indf", tmp_path)
    assert folder_bytes(tmp_path) == {name: b"mine"}


def test_two_commands_on_one_folder(nyu, small_indf, tmp_path, folder_bytes, hazesynth_cli):
    refusals = []

    def progress(stage, done, total):
        if (stage, done) == ("Writing", 1):
            refusals.append(hazesynth_cli.error("make-indf", "--nyu", nyu.path, "--out", tmp_path, "--truth"))

    make_dataset(nyu.path, "indf", tmp_path, settings=TRUTH, progress=progress)
    assert "another command is writing there" in refusals[0]
    assert folder_bytes(tmp_path) == folder_bytes(small_indf.path)


def test_spawned_workers_with_one_killed(nyu, small_indf, tmp_path, folder_bytes):
    def kill_a_worker(stage, done, total):
        if (stage, done) == ("Writing", 0):
            active_children()[0].kill()

    with ProcessPoolExecutor(2, get_context("spawn")) as pool, pytest.raises(BrokenExecutor):
        make_dataset(nyu.path, "indf", tmp_path, settings=TRUTH, workers=pool, progress=kill_a_worker)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        make_dataset(nyu.path, "indf", tmp_path, settings=TRUTH, workers=pool)
    assert folder_bytes(tmp_path) == folder_bytes(small_indf.path)


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_bytes(tmp_path, folder_bytes):
    from distributed import Client

    def start(program, *arguments):
        return subprocess.Popen(
            [Path(sys.executable).with_name(program), *arguments], stderr=subprocess.DEVNULL, cwd=tmp_path
        )

    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", tmp_path / "scheduler.json"]
    processes = [start("dask", "scheduler", "--port", "0", *local)]
    try:
        processes += [start("dask", "worker", "--nthreads", "1", "--no-nanny", *local) for _ in range(2)]
        with Client(scheduler_file=tmp_path / "scheduler.json", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        line = ["make", "builtin:rooms", "--recipe", "indf", "--out", "cluster", "--scheduler", address]
        processes.append(build := start("hazesynth", *line))
        while not list(tmp_path.glob("cluster/*.tar")) and build.poll() is None:
            time.sleep(0.01)
        processes[1].kill()
        assert not (tmp_path / "cluster" / "manifest.json").exists()
        assert build.wait(timeout=240) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    make_dataset("builtin:rooms", "indf", tmp_path / "local")
    assert folder_bytes(tmp_path / "cluster") == folder_bytes(tmp_path / "local")
