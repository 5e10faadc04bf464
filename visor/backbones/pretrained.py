"""Finding pretrained weights, and making sure that a run gets the same ones again."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path
from typing import Self

from hazesynth._io.downloads import download_failure
from hazesynth._io.files import sha256_of
from hazesynth._runtime.validation import Model

from ..errors import RunError, WeightsError

WEIGHTS_FILE = "model.safetensors"
FILES = ("config.json", WEIGHTS_FILE)


class Source(Model):
    """Where a run's trunk is."""

    weights: str | None  # a name on huggingface.co, a folder, or None for the run's own folder
    revision: str | None = None  # the commit on huggingface.co
    sha256: str

    @classmethod
    def of(cls, weights: str | None, folder: Path) -> Self:
        on_hub = weights is not None and not Path(weights).is_absolute()
        return cls(weights=weights, revision=folder.name if on_hub else None, sha256=digest(folder))


def digest(folder: Path) -> str:
    return hashlib.sha256(" ".join(sha256_of(folder / name) for name in FILES).encode()).hexdigest()


def locate(source: Source, own_folder: Path) -> Path:
    """The folder with exactly the weights of `source`. A copy in the run's `own_folder` comes first."""
    with suppress(FileNotFoundError):
        if digest(own_folder) == source.sha256:
            return own_folder
    if source.weights is None:
        raise RunError(f"{own_folder}: missing or damaged")
    cure = f"put a copy of the {' and '.join(FILES)} that the run was trained with in {own_folder}"
    try:
        folder = fetch(source.weights, source.revision)
    except WeightsError as error:
        raise WeightsError(f"{error}; {cure}") from error
    if digest(folder) != source.sha256:
        raise WeightsError(f"the weights {source.weights} have changed; {cure}")
    return folder


def fetch(weights: str, revision: str | None = None) -> Path:
    """The folder that holds `weights`: a folder already, or a name on huggingface.co, which is downloaded once."""
    if (folder := Path(weights)).is_absolute():
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise WeightsError(f"{folder}: has no {missing[0]}")
        return folder
    from huggingface_hub import hf_hub_download

    def download(*, local_files_only: bool = False) -> Path:
        files = [hf_hub_download(weights, name, revision=revision, local_files_only=local_files_only) for name in FILES]
        return Path(files[-1]).parent

    with suppress(OSError, ValueError):  # a copy that is here already needs no network
        return download(local_files_only=True)
    logger = logging.getLogger("huggingface_hub")  # which would report each retry
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        return download()
    except Exception as error:  # the hub passes on its HTTP library's errors, which differ between its releases
        raise WeightsError(f"the weights {weights} could not be fetched: {download_failure(error)}") from error
    finally:
        logger.setLevel(level)
