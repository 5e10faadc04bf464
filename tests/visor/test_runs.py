"""Interruptions, damage, and folders that belong to something else."""

import errno
import json
import pickle
import shutil
from itertools import count
from pathlib import Path

import pytest
import torch

import visor
from hazesynth import InputError, OutputError
from visor.runs.folder import sole_writer

MODEL_FILES = ("weights.safetensors", "readout.safetensors")


@pytest.fixture(autouse=True)
def checkpoint_every_epoch(monkeypatch):
    monkeypatch.setattr("visor.training.history._WORK_A_CHECKPOINT", 0)


def model_bytes(run):
    return [(run / name).read_bytes() for name in MODEL_FILES]


def interrupt(dataset, run, settings, share=0.8):
    def progress(stage, done, total):
        if stage == "Training" and done >= share * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        visor.train(dataset.path, run, settings, device="cpu", progress=progress)


@pytest.mark.parametrize(
    "changes",
    [{}, {"method": "interval", "fresh_fog": True}, {"name": "paper", "backbone": "scnn", "train_fraction": 0.04}],
)
def test_a_resumed_run_equals_an_unbroken_one(changes, small_indf, quick, tmp_path):
    settings, notes = quick(epochs=3, **changes), []
    visor.train(small_indf.path, tmp_path / "whole", settings, device="cpu")
    interrupt(small_indf, tmp_path / "broken", settings)
    visor.train(small_indf.path, tmp_path / "broken", settings, device="cpu", note=notes.append)
    assert "resuming after epoch 2" in notes[1]
    assert model_bytes(tmp_path / "broken") == model_bytes(tmp_path / "whole")


def test_a_full_disk_at_any_write_loses_nothing(small_indf, quick, tmp_path, monkeypatch):
    settings, replace = quick(method="interval", train_fraction=0.2), Path.replace
    visor.train(small_indf.path, tmp_path / "whole", settings, device="cpu")
    for point in range(10):  # the record twice, the checkpoint twice, the log thrice, the curves and the model's two
        run, writes = tmp_path / str(point), count()

        def failing(partial, target, point=point, writes=writes):
            if next(writes) == point:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replace(partial, target)

        with monkeypatch.context() as patch, pytest.raises(OSError, match=str(run)):
            patch.setattr(Path, "replace", failing)
            visor.train(small_indf.path, run, settings, device="cpu")
        with pytest.raises(visor.RunError):
            visor.load(run)
        visor.train(small_indf.path, run, settings, device="cpu")
        assert model_bytes(run) == model_bytes(tmp_path / "whole")


def test_an_unfinished_run_refuses_other_settings_and_other_data(small_indf, rooms, quick, tmp_path, folder_bytes):
    interrupt(small_indf, tmp_path, quick())
    before = folder_bytes(tmp_path)
    with pytest.raises(OutputError, match="an unfinished run with seed 0, not 1"):
        visor.train(small_indf.path, tmp_path, quick(seed=1))
    with pytest.raises(OutputError, match="other data"):
        visor.train(rooms.path, tmp_path, quick())
    assert folder_bytes(tmp_path) == before


def test_a_run_that_saved_nothing_gives_way(small_indf, quick, tmp_path):
    interrupt(small_indf, tmp_path, quick(), share=0)
    assert visor.train(small_indf.path, tmp_path, quick(epochs=1)).outcome.epochs == 1


def test_a_finished_run_is_never_written_again(trained, rooms, quick, folder_bytes):
    before = folder_bytes(trained)
    assert visor.train(rooms.path, trained, quick(epochs=8)).outcome.epochs == 8
    with pytest.raises(OutputError, match="a finished run with epochs 8, not 9"):
        visor.train(rooms.path, trained, quick(epochs=9))
    assert folder_bytes(trained) == before


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "weights.safetensors"])
def test_a_foreign_folder_is_left_as_it_is(name, small_indf, quick, tmp_path, folder_bytes):
    (tmp_path / name).write_text("{}")
    with pytest.raises(OutputError, match="another --out"):
        visor.train(small_indf.path, tmp_path, quick())
    assert folder_bytes(tmp_path) == {name: b"{}"}


def test_a_second_command_is_turned_away(small_indf, quick, tmp_path):
    with sole_writer(tmp_path), pytest.raises(OutputError, match="another command"):
        visor.train(small_indf.path, tmp_path, quick())


def test_the_dataset_is_only_read(small_indf, quick, tmp_path, folder_bytes):
    before = folder_bytes(small_indf.path)
    visor.evaluate(visor.train(small_indf.path, tmp_path, quick(epochs=1, fresh_fog=True)))
    assert folder_bytes(small_indf.path) == before


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-9] ^= 1
    path.write_bytes(data)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize("damage", [flip_a_bit, cut_short])
def test_a_damaged_checkpoint_is_named_with_its_cure(damage, small_indf, quick, tmp_path):
    interrupt(small_indf, tmp_path, quick())
    damage(tmp_path / "checkpoint.safetensors")
    with pytest.raises(visor.RunError, match=r"checkpoint.safetensors: damaged; delete it"):
        visor.train(small_indf.path, tmp_path, quick())
    (tmp_path / "checkpoint.safetensors").unlink()
    assert visor.train(small_indf.path, tmp_path, quick()).outcome.epochs == 2


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "a copy of 跑.v1")


@pytest.mark.parametrize("damage", [flip_a_bit, cut_short, Path.unlink])
@pytest.mark.parametrize("name", MODEL_FILES)
def test_a_damaged_model_is_refused(name, damage, copy):
    damage(copy / name)
    with pytest.raises(visor.RunError, match=name):
        visor.load(copy)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda record: record.update(format_version=3), "upgrade hazesynth"),
        (lambda record: record.pop("levels"), "damaged"),
        (lambda record: record["levels"].update(count=10**12), "damaged"),
        (lambda record: record["levels"].update(count=9.0), "damaged"),
        (lambda record: record["settings"].update(backbone="os:system"), "pass its class"),
        (lambda record: record["settings"].update(backbone="fognet"), "do not belong together"),
        (lambda record: record["outcome"].update(identities=7), "damaged"),
    ],
)
def test_an_edited_record_is_refused(edit, words, copy):
    record = json.loads((copy / "run.json").read_text())
    edit(record)
    (copy / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=words):
        visor.load(copy)


def test_a_loaded_model_keeps_no_file_mapped(copy):
    if not (maps := Path("/proc/self/maps")).exists():
        pytest.skip("only Linux lists a process's mappings")
    model = visor.load(copy, device="cpu")
    assert len(model.readout.library_scores) and str(copy) not in maps.read_text()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("save", [torch.save, lambda value, path: path.write_bytes(pickle.dumps(value))])
def test_a_pickle_is_never_opened(save, copy):
    save(Touches(copy / "opened"), copy / "weights.safetensors")
    with pytest.raises(visor.RunError, match="damaged"):
        visor.load(copy)
    assert not (copy / "opened").exists()
