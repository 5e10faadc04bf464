"""What a model says of a frame, and a table of such answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from hazesynth._io.files import StrPath
from hazesynth._io.outputs import writing_output
from hazesynth._io.tables import write_csv

COLUMNS = (
    *("file", "time", "seconds", "level", "visibility_m", "visibility_low_m", "visibility_high_m", "at_cap"),
    *("beta", "beta_low", "beta_high", "flags"),
)


@dataclass(frozen=True)
class Prediction:
    """What a model says of one image. What its labels cannot support is None, as is every number that is withheld."""

    file: Path | None
    level: int | None = None  # from 1, the densest fog
    beta: float | None = None  # in the model's `beta_unit`
    beta_interval: tuple[float, float] | None = None  # 90%
    visibility_m: float | None = None
    visibility_interval_m: tuple[float, float] | None = None
    remembered: bool = False  # whether the answer came from training images of the same view
    flags: list[str] = field(default_factory=list, hash=False)  # the reasons not to trust a number
    at_cap: bool = False  # whether it is about the most that the labels reach, so that the air may be far clearer
    time: date | None = None  # a datetime, unless only the day is known
    seconds: float | None = None  # into a video


def write_predictions(predictions: Iterable[Prediction], path: StrPath) -> None:
    """Write a CSV file with a row for each prediction. `path` is never a file of the user's."""
    with (
        writing_output(Path(path)) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write_csv(file, COLUMNS, map(_row, predictions))


def _row(prediction: Prediction) -> dict[str, Any]:
    numbers = {"beta": prediction.beta, "visibility_m": prediction.visibility_m}
    numbers.update(zip(("beta_low", "beta_high"), prediction.beta_interval or (), strict=False))
    numbers.update(zip(("visibility_low_m", "visibility_high_m"), prediction.visibility_interval_m or (), strict=False))
    return {name: value and float(f"{value:.6g}") for name, value in numbers.items()} | {
        "file": prediction.file and str(prediction.file),
        "time": prediction.time and prediction.time.isoformat(),
        "seconds": prediction.seconds,
        "level": prediction.level,
        "at_cap": None if prediction.visibility_m is None else int(prediction.at_cap),
        "flags": " ".join(prediction.flags),
    }
