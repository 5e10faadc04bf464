"""The scale, the validation set and the cache."""

import errno
import math
import os

import numpy as np
import pytest
import torch

import visor
from hazesynth import InputError, OutputError
from hazesynth.dataset.levels import Levels
from visor.data.cache import cached_records
from visor.data.scale import FogScale
from visor.data.training_set import TrainingSet

INDF = Levels(9, "beta", tuple(np.linspace(0, 4.5, 10).tolist()), "per unit")
FHVI = Levels(6, "visibility", (0, 50, 100, 200, 500, 1000, math.inf), "m")
TWO = Levels(2, "visibility", (0, 100, math.inf), "m")


@pytest.mark.parametrize(("levels", "logarithmic"), [(INDF, False), (FHVI, True), (TWO, True)])
def test_positions_keep_the_datasets_levels_and_give_beta_back(levels, logarithmic):
    scale = FogScale(levels, "per metre")
    beta = torch.linspace(0.01, 4.49, 97) if levels is INDF else torch.logspace(-4, -0.5, 97)
    quantity = beta if levels is INDF else -math.log(0.05) / beta
    assert scale.logarithmic == logarithmic
    assert scale.level(scale.label(beta)).tolist() == levels.of(quantity.numpy()).tolist()
    torch.testing.assert_close(scale.beta(scale.label(beta)), beta)


def test_beta_stays_within_the_levels():
    assert FogScale(INDF, "per unit").beta(torch.tensor([-99.0, 0, 99])).tolist() == [4.5, 2.25, 0]


def test_a_bound_is_open_on_its_far_side_and_gives_no_exact_beta():
    scale = FogScale(FHVI, "per metre")
    rows = [{"level": 4, "beta": 0.01, "bound": bound} for bound in (None, ">", "<")]
    labels, edges = visor.Labels.of(rows, scale), scale.edges
    assert labels.low.tolist() == pytest.approx([edges[3], edges[3], edges[0]])
    assert labels.high.tolist() == pytest.approx([edges[4], edges[6], edges[4]])
    assert labels.position.isnan().tolist() == [False, True, True]


def test_validation_is_a_seeded_share_of_whole_groups(small_indf, quick):
    data, other = (TrainingSet([small_indf], quick(seed=seed, validation_share=0.3)) for seed in (0, 1))
    training, validation = ({data.rows[i]["group"] for i in part} for part in (data.training, data.validation))
    assert not training & validation and 0.2 < len(data.validation) / len(data.rows) < 0.4
    assert data.validation.tolist() != other.validation.tolist()


def test_the_paper_trains_on_every_image(rooms):
    data = TrainingSet([rooms], visor.preset("paper"))
    assert len(data.training) == len(rooms.split("train")) and not len(data.validation)


def test_smaller_fractions_lie_within_larger_ones(rooms, quick):
    small, large = (TrainingSet([rooms], quick(train_fraction=share)) for share in (0.3, 0.6))
    assert len(small.training) == round(0.3 * 259) and torch.isin(small.training, large.training).all()
    assert torch.equal(small.validation, large.validation)


class TestCache:
    VALUES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)

    @pytest.fixture(autouse=True)
    def empty_cache(self, tmp_path, monkeypatch):
        self.folder, self.decodings = tmp_path / "cache", 0
        monkeypatch.setenv("VISOR_CACHE", str(self.folder))

    def decode(self):
        self.decodings += 1
        return self.VALUES

    def read(self, key="key", decode=None):
        records = cached_records(key, (4, 2, 3), torch.uint8, torch.device("cpu"), decode or self.decode)
        assert np.array_equal(records[torch.tensor([3, 0])], self.VALUES[[3, 0]])

    def files(self):
        return [path for path in self.folder.iterdir() if path.suffix == ".visor-records"]

    def test_each_key_is_decoded_once(self):
        for key in ("a", "b", "a"):
            self.read(key)
        assert self.decodings == 2

    def test_the_least_recently_used_files_make_room(self, monkeypatch):
        monkeypatch.setenv("VISOR_CACHE_GB", "6e-8")  # two files
        self.folder.mkdir()
        (own := self.folder / ("0" * 32)).write_bytes(bytes(100))
        for key in "abac":
            for path in self.folder.iterdir():  # a minute passes
                os.utime(path, (0, path.stat().st_mtime - 60))
            self.read(key)
        self.read("a")
        assert self.decodings == 3 and len(self.files()) == 2 and own.exists()
        self.read("b")
        assert self.decodings == 4

    @pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"\x01" + data[1:], lambda data: b""])
    def test_a_damaged_file_is_decoded_again(self, damage):
        self.read()
        (path,) = self.files()
        path.write_bytes(damage(path.read_bytes()))
        self.read()
        assert self.decodings == 2

    @pytest.mark.parametrize(
        ("fault", "raised", "words"),
        [
            (OSError(errno.ENOSPC, "No space left"), OutputError, "VISOR_CACHE"),
            (InputError("a shard"), InputError, "shard"),
        ],
    )
    def test_a_failure_leaves_no_part_behind(self, fault, raised, words):
        def failing():
            yield self.VALUES[0]
            raise fault

        with pytest.raises(raised, match=words):
            self.read(decode=failing)
        assert not self.files()

    def test_a_folder_that_cannot_be_made_names_the_cure(self, tmp_path, monkeypatch):
        (tmp_path / "file").touch()
        monkeypatch.setenv("VISOR_CACHE", str(tmp_path / "file" / "a" / "b"))
        with pytest.raises(OutputError, match="VISOR_CACHE"):
            self.read()
