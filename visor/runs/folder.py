"""What a run folder holds, and who may write there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hazesynth._io.files import StrPath, locked, read_json, refuse_occupied, write_json
from hazesynth.errors import InputError, OutputError

from ..errors import RunError
from .migration import upgrade_record, upgrade_weights
from .record import Record
from .tensor_files import Tensors, read_tensors

FORMAT_VERSION = 2
_FORMAT = "visor run"
_BUILTIN, _BUILTIN_RUNS = "builtin:", Path(__file__).parents[1] / "builtin"
_LOCK = ".lock"
_PARTIAL = ".????????.partial*"


class RunFolder:
    """The names of a run's files. "builtin:NAME" stands for a run that comes with the package."""

    def __init__(self, path: StrPath) -> None:
        path = Path(path)
        self.is_builtin = path.name.startswith(_BUILTIN) and not path.is_dir()
        self.name = path.name if self.is_builtin else str(path)
        self.path = _builtin_run(path.name) if self.is_builtin else path
        self.record_file = self.path / "run.json"
        self.weights = self.path / "weights.safetensors"
        self.readout = self.path / "readout.safetensors"
        self.trunk = self.path / "trunk"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.log = self.path / "metrics.csv"
        self.curves = self.path / "curves.png"

    def _stored(self) -> tuple[int, dict[str, Any]]:
        """The format's version, and the rest of run.json."""
        if not self.record_file.is_file():
            raise RunError(f"{self.path}: " + ("not a run (no run.json)" if self.path.exists() else "no such run"))
        stored = read_json(self.record_file)
        if stored.pop("format", None) != _FORMAT or not isinstance(version := stored.pop("format_version", None), int):
            raise RunError(f"{self.record_file}: not written by visor")
        if version > FORMAT_VERSION:
            raise RunError(f"{self.record_file}: format version {version} is too new; upgrade hazesynth")
        return version, stored

    @property
    def is_format_1(self) -> bool:
        return self._stored()[0] == 1

    def record(self) -> Record:
        version, stored = self._stored()
        try:
            return Record(**upgrade_record(stored) if version == 1 else stored)
        except (KeyError, TypeError, ValueError) as error:
            raise RunError(f"{self.record_file}: damaged ({error})") from error

    def finished_record(self) -> Record:
        record = self.record()
        if record.outcome is None:
            raise RunError(f"{self.path}: training is unfinished; run the command that began it again")
        return record

    def write_record(self, record: Record) -> None:
        write_json(self.record_file, {"format": _FORMAT, "format_version": FORMAT_VERSION, **record.model_dump()})

    def read_weights(self, record: Record) -> Tensors:
        weights, _ = read_tensors(self.weights)
        return upgrade_weights(record.settings.backbone, weights) if self.is_format_1 else weights

    def has_finished(self, wanted: Record) -> bool:
        """Whether the `wanted` run is here and complete. Any other work that is here raises `OutputError`."""
        if self.is_builtin:
            raise OutputError(f"{self.name}: is part of the package; --init starts from it, and --out names a folder")
        if not self.record_file.exists():
            refuse_foreign(self.path)
            return False
        try:
            found = self.record()
        except InputError as error:
            raise OutputError(f"{error}; choose another --out") from error
        if self.is_format_1 and not found.outcome and self.checkpoint.exists():
            # Resuming would validate on images that its first epochs trained on.
            raise OutputError(
                f"{self.path}: holds an unfinished run of an earlier release, which chose other validation images; "
                "finish it with that release, choose another --out, or delete it"
            )
        old, new = dict(found.settings), dict(wanted.settings)
        changes = [f"{name.replace('_', ' ')} {old[name]}, not {new[name]}" for name in old if old[name] != new[name]]
        if [used.fingerprint for used in found.datasets] != [used.fingerprint for used in wanted.datasets]:
            changes.append("other data")
        if changes and (found.outcome or self.checkpoint.exists()):
            state = "a finished" if found.outcome else "an unfinished"
            raise OutputError(f"{self.path}: holds {state} run with {changes[0]}; choose another --out, or delete it")
        return found.outcome is not None


def _builtin_run(name: str) -> Path:
    runs = {_BUILTIN + record.parent.name: record.parent for record in sorted(_BUILTIN_RUNS.glob("*/run.json"))}
    if name not in runs:
        raise RunError(f"{name}: no such built-in model; there is {', '.join(runs) or 'none'}")
    return runs[name]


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
