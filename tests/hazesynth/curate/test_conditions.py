import pytest

from hazesynth import InputError
from hazesynth.curate.conditions import parse_condition

COLUMNS = ("group", "time", "visibility", "bound", "Temp (C)", "note")
ROWS = [
    dict(zip(COLUMNS, cells, strict=True))
    for cells in [
        ("north", "2020-02-09T23:00:00", 50.0, "<", "9", "fog, thick"),
        ("South Gate", "2020-02-10T08:00:00", 50.0, None, "10", "[dry]"),
        ("North 2", "2020-02-11T08:00:00", 10000.0, ">", "n/a", None),
    ]
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("group!=North", [1, 2]),
        ("GROUP = NORTH*", [0, 2]),
        ("group=south  gate,north", [0, 1]),
        ("note=Fog, thick", [0]),
        ("note=[dry]", [1]),
        ("note=", [2]),
        ("temp (c)>9.5", [1]),
        ("time<=2020-02-10", [0, 1]),
        ("time=2020-02-10", [1]),
        ("time>2020-02-10 07:00", [1, 2]),
        ("visibility<50", [0]),
        ("visibility>10000", [2]),
        ("visibility<20000", [0, 1]),
    ],
)
def test_a_condition_means_what_it_says(text, expected):
    meets = parse_condition(text, ROWS)
    assert [index for index, row in enumerate(ROWS) if meets(row)] == expected


def test_a_value_that_no_row_has_is_never_passed_over():
    notes = []
    assert all(map(parse_condition("group!=harbour", ROWS, notes.append), ROWS)) and "'harbour'" in notes[0]
    with pytest.raises(InputError, match="did you mean 'north'"):
        parse_condition("group!=Nort", ROWS)
    with pytest.raises(InputError, match="write a time as"):
        parse_condition("time>10/02/2020", ROWS)
