"""What a run folder holds, and who may write there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from operator import index
from pathlib import Path
from typing import Any, Self

from hazesynth._io.files import StrPath, locked, read_json, refuse_occupied, write_json
from hazesynth.dataset.levels import Levels
from hazesynth.errors import InputError, OutputError

from .errors import RunError
from .scale import FogScale
from .settings import Settings

FORMAT_VERSION = 1
_LOCK = ".lock"
_PARTIAL = ".????????.partial*"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How training went."""

    start: str  # the weights that it began with, in words
    device: str
    epochs: int
    kept_epoch: int
    seconds: float
    training_images: int
    validation_images: int
    validation: dict[str, float]  # the network's scores on those, if any
    groups: list[str]  # every room or camera that the model has seen


@dataclass(frozen=True, kw_only=True)
class Record:
    """The content of run.json. A run is finished once it has an outcome."""

    settings: Settings
    dataset: str
    fingerprint: str
    levels: Levels
    beta_unit: str | None
    outcome: Outcome | None = None

    @property
    def scale(self) -> FogScale:
        return FogScale(self.levels, self.beta_unit)

    def to_json(self) -> dict[str, Any]:
        levels = self.levels.to_json() | {"contrast": self.levels.contrast}
        return {"format": "visor run", "format_version": FORMAT_VERSION, **asdict(self), "levels": levels}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        levels, outcome = stored["levels"], stored["outcome"] and Outcome(**stored["outcome"])
        return cls(
            settings=Settings(**stored["settings"]),
            dataset=str(stored["dataset"]),
            fingerprint=stored["fingerprint"],
            levels=Levels.from_json(levels | {"count": index(levels["count"])}, float(levels["contrast"])),
            beta_unit=stored["beta_unit"],
            outcome=outcome and replace(outcome, groups=[str(group) for group in outcome.groups]),
        )


class RunFolder:
    """The names of a run's files. They are fixed, so nothing that a stranger's run says can lead elsewhere."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.record_file = self.path / "run.json"
        self.weights = self.path / "weights.safetensors"
        self.readout = self.path / "readout.safetensors"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.log = self.path / "metrics.csv"
        self.curves = self.path / "curves.png"

    def record(self) -> Record:
        if not self.record_file.is_file():
            raise RunError(f"{self.path}: " + ("not a run (no run.json)" if self.path.exists() else "no such run"))
        stored = read_json(self.record_file)
        if stored.get("format") != "visor run" or not isinstance(version := stored.get("format_version"), int):
            raise RunError(f"{self.record_file}: not written by visor")
        if version > FORMAT_VERSION:
            raise RunError(f"{self.record_file}: format version {version} is too new; upgrade hazesynth")
        try:
            return Record.from_json(stored)
        except (KeyError, TypeError, ValueError) as error:
            raise RunError(f"{self.record_file}: damaged ({error!r})") from error

    def finished_record(self) -> Record:
        record = self.record()
        if record.outcome is None:
            raise RunError(f"{self.path}: training is unfinished; run the command that began it again")
        return record

    def write_record(self, record: Record) -> None:
        write_json(self.record_file, record.to_json())

    def has_finished(self, wanted: Record) -> bool:
        """Whether the `wanted` run is here and complete. Any other work that is here raises `OutputError`."""
        if not self.record_file.exists():
            refuse_foreign(self.path)
            return False
        try:
            found = self.record()
        except InputError as error:
            raise OutputError(f"{error}; choose another --out") from error
        old, new = asdict(found.settings), asdict(wanted.settings)
        changes = [f"{name.replace('_', ' ')} {old[name]}, not {new[name]}" for name in old if old[name] != new[name]]
        changes += ["other data"] * (found.fingerprint != wanted.fingerprint)
        if changes and (found.outcome or self.checkpoint.exists()):
            state = "a finished" if found.outcome else "an unfinished"
            raise OutputError(f"{self.path}: holds {state} run with {changes[0]}; choose another --out, or delete it")
        return found.outcome is not None


def refuse_foreign(folder: Path) -> None:
    """Pass a folder that is absent, or holds only what a command leaves when it is killed at its very start."""
    if not folder.is_dir() or any(path.name != _LOCK and not path.match(_PARTIAL) for path in folder.iterdir()):
        refuse_occupied(folder)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder, and sweep up the half-written files of killed ones."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / _LOCK, folder):
        for partial in folder.glob(_PARTIAL):
            partial.unlink()
        yield
