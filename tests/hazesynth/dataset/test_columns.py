import math
from pathlib import Path

import numpy as np
import pytest

from hazesynth import InputError, open_dataset
from hazesynth.dataset.writer import Sample, write_dataset

OLD = open_dataset(Path(__file__).with_name("format-1"))


def write(out, **columns):
    cells = zip(*columns.values(), strict=True)
    rows = [dict(zip(columns, row, strict=True), split="train", group="a", frame=n) for n, row in enumerate(cells)]
    keys = ("recipe", "seed", "source", "split", "levels", "beta_unit", "contrast", "plain_fog")
    description = {key: OLD.manifest[key] for key in keys} | {"depth": None}
    return write_dataset(out, description, rows, lambda rows: [Sample(row, {"hazy.png": b""}) for row in rows])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2.5, None], [1.0, 2.5, None]),
        ([np.int64(3), "", math.nan], [3, None, None]),
        ([1, "n/a", 2.5], ["1", "n/a", "2.5"]),
        ([True, np.False_], [1, 0]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([math.inf, 1.0], ["inf", "1.0"]),
        (["=1+1", "a\r\nb", "'", "007"], ["=1+1", "a\r\nb", "'", "007"]),
    ],
)
def test_a_mixed_column_reads_back(tmp_path, cells, expected):
    assert repr([row["extra"] for row in write(tmp_path, extra=cells).samples]) == repr(expected)


def test_a_cell_too_long_to_read_back_is_refused(tmp_path):
    with pytest.raises(InputError, match="column extra is past the limit"):
        write(tmp_path, extra=["x" * 200_000])


def test_a_label_is_an_interval_of_beta(tmp_path):
    dataset = write(tmp_path, beta=[0.1, 0.1, 0.1, None], bound=[None, "<", ">", None], level=[1, 1, 1, 2])
    intervals = [dataset.beta_interval(row) for row in dataset.samples]
    assert intervals[:3] == [(0.1, 0.1), (0.1, math.inf), (0, 0.1)]
    assert intervals[3] == pytest.approx((2.9957 / 125, 2.9957 / 75), rel=1e-4)
    assert OLD.beta_interval(OLD.samples[0]) == (OLD.samples[0]["beta"],) * 2
