import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazesynth import InputError
from hazesynth._io.tables import csv_text, parse_numbers, split_table, unguarded


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")) | st.text("=+-@'\t\r\n\",a"))
def test_text_survives_csv_and_is_never_a_formula(text):
    _, (cell, number) = csv.reader(io.StringIO(csv_text(["a", "b"], [{"a": text, "b": -1.5}]), newline=""))
    assert not cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    assert (unguarded(cell), number) == (text, "-1.5")


@pytest.mark.parametrize(
    "cells",
    [
        ["1210", "71.2"],
        ["1210", "71,2"],
        ["1,210", "71.2"],
        ["1.210", "71,2"],
        ["1 210", "71,2"],
        ["１２１０", "71.2"],
        ["1.21e3", "+71.20"],
    ],
)
def test_the_column_settles_its_decimal_mark(cells):
    assert parse_numbers([*cells, "", "nan", "1e999"], "t") == [1210, 71.2, None, None, None]


@pytest.mark.parametrize(
    ("cells", "locale"),
    [
        (["1,210", "5"], False),
        (["1.215", "5"], True),
        (["1.200", "30"], False),
        (["1.215", "850"], False),
        (["1.5", "2,5"], False),
    ],
)
def test_ambiguous_numbers_are_refused(cells, locale):
    with pytest.raises(InputError, match=cells[0]):
        parse_numbers(cells, "t", comma_locale=locale)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=8), st.sampled_from(".,"))
def test_written_numbers_read_back(numbers, mark):
    assert parse_numbers([repr(n).replace(".", mark) for n in [0.5, *numbers]], "t") == [0.5, *numbers]


@given(st.text('01.,;\t"\n\r e-'))
def test_any_text_gives_cells_or_a_named_error(text):
    with suppress(InputError):
        for line in split_table(text, "t")[0]:
            assert len(parse_numbers(line.cells, "t")) == len(line.cells)


def test_decimal_commas_do_not_pass_for_separators():
    lines, separator = split_table("Fog, 2015\n\nfile;m\na.jpg;1,5\nb.jpg;2,5\n;\n", "t")
    assert separator == ";" and lines[-1] == (5, ["b.jpg", "2,5"])
