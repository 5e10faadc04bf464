"""Finding pretrained weights."""

from contextlib import suppress
from pathlib import Path

from ..errors import WeightsError

WEIGHTS_FILE = "model.safetensors"
FILES = ("config.json", WEIGHTS_FILE)


def fetch(weights: str, revision: str | None = None) -> Path:
    """The folder that holds `weights`: a folder already, or a name on huggingface.co, which is downloaded once."""
    if (folder := Path(weights)).is_absolute():
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise WeightsError(f"{folder}: has no {missing[0]}")
        return folder
    from huggingface_hub import hf_hub_download

    def download(**options: bool) -> Path:
        files = [hf_hub_download(weights, name, revision=revision, **options) for name in FILES]
        return Path(files[-1]).parent

    with suppress(OSError, ValueError):  # a copy that is here already needs no network
        return download(local_files_only=True)
    try:
        return download()
    except Exception as error:  # the hub passes on its HTTP library's errors, which differ between its releases
        raise WeightsError(f"the weights {weights} could not be fetched ({type(error).__name__})") from error
