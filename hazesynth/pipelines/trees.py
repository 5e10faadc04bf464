"""Writing the files of foggy trees."""

from dataclasses import dataclass
from typing import Any

from .._io.png import encode_png
from ..errors import InputError
from ..sources.base import Source
from .contents import Contents
from .formats import Original
from .ledger import Ledger, chunks_of, state_of
from .sequences import SequenceFog


@dataclass(frozen=True)
class TreeWriter:
    source: Source
    contents: Contents
    fogs: list[SequenceFog]
    trees: dict[float, str]
    ledgers: dict[float, Ledger]

    def fog(self, index: int) -> bool | str:
        """Whether anything had to be written, or else why the frame is unusable."""
        name, fog, path = self.contents.frames[index], self.fogs[index], self.contents.originals[index]
        try:
            files = self.source.frame_files(index)
            made_from = state_of(files) if files else self.source.frame_id(index)
            states = {metres: state_of((), made_from, fog.describe(metres)) for metres in self.trees}
            if not (due := self._due(name, states)):
                return False
            frame, original = self.source.read(index), path and Original(path)
        except InputError as error:
            return str(error)
        except OSError as error:
            return f"{error.filename}: {error.strerror}"
        if original and (deep := original.deep_pixels()) is not None and fog.takes_16_bits:
            frame = frame._replace(image=deep)
        for metres, image in zip(due, fog.render(frame, name, due), strict=True):
            parts = original.encode(image) if original else [encode_png(image)]
            self.ledgers[metres].write(f"{self.trees[metres]}/{name}", parts, states[metres])
        return True

    def copy(self, name: str) -> None:
        """Never a link, through which an edit would reach the source."""
        path = self.contents.copies[name]
        state = state_of([path])
        for metres in self._due(name, dict.fromkeys(self.trees, state)):
            self.ledgers[metres].write(f"{self.trees[metres]}/{name}", chunks_of(path), state)

    def finish(self, job: dict[str, Any], failures: dict[str, str]) -> None:
        """Bring each tree in line with the source, and put its record beside it."""
        contents = self.contents
        names = {*contents.frames, *contents.copies} - failures.keys()
        sequences = {fog.name: fog for fog in self.fogs}
        for metres, tree in self.trees.items():
            ledger = self.ledgers[metres]
            ledger.keep_only({f"{tree}.json", *(f"{tree}/{name}" for name in names)})
            for folder in contents.empty_folders:
                (ledger.folder / tree / folder).mkdir(parents=True, exist_ok=True)
            record = {"visibility": metres, "unit": self.source.unit, **job}
            record["sequences"] = {name: fog.describe(metres) for name, fog in sequences.items()}
            ledger.write_record(
                f"{tree}.json", record | {"without_depth": contents.without_depth, "failures": failures}
            )

    def _due(self, name: str, states: dict[float, str]) -> list[float]:
        trees = self.trees.items()
        return [at for at, tree in trees if not self.ledgers[at].is_current(f"{tree}/{name}", states[at])]
