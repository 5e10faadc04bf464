"""The scale, the validation set and the cache."""

import errno
import math

import numpy as np
import pytest
import torch

import visor
from hazesynth import InputError, OutputError
from hazesynth.dataset.levels import Levels
from visor.cache import cached_records
from visor.data import TrainingData, split_for_validation
from visor.scale import FogScale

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


def rows_of(groups):
    return [{"group": group, "frame": frame} for frame, group in enumerate(groups)]


def test_a_seeded_tenth_of_the_groups_validates():
    rows = rows_of([f"room {index % 40}" for index in range(200)])
    training, validation = ({rows[i]["group"] for i in part} for part in split_for_validation(rows, False, 0))
    assert len(validation) == 4 and len(training) == 36
    assert validation != {rows[i]["group"] for i in split_for_validation(rows, False, 1)[1]}


def test_an_image_split_validates_on_a_tenth_of_the_images():
    training, validation = split_for_validation(rows_of("aaaaabbbbbcccccdddddeeeee" * 8), True, 0)
    assert len(validation) == 20 and sorted([*training, *validation]) == list(range(200))


def test_one_camera_validates_on_consecutive_frames():
    validation = split_for_validation(rows_of("a" * 100), False, 3)[1]
    assert validation.diff().tolist() == [1] * 9


def test_the_paper_trains_on_every_image(rooms):
    data = TrainingData(rooms, visor.preset("paper"))
    assert len(data.training) == len(rooms.split("train")) and not len(data.validation)


def test_smaller_fractions_lie_within_larger_ones(rooms, quick):
    small, large = (TrainingData(rooms, quick(train_fraction=share)) for share in (0.3, 0.6))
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
        return [path for path in self.folder.iterdir() if not path.suffix]

    def test_each_key_is_decoded_once(self):
        for key in ("a", "b", "a"):
            self.read(key)
        assert self.decodings == 2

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
