"""Which code wrote a set."""

import hashlib
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import cv2
import numpy as np
import PIL


@cache
def package_version() -> str:
    try:
        return version("hazesynth")
    except PackageNotFoundError:  # run from a source tree
        return "unknown"


@cache
def renderer_id() -> str:
    """A hash of all that can change a sample's pixels. Two commits may share a version, so the code counts too."""
    found = hashlib.sha256(f"{package_version()} {np.__version__} {cv2.__version__} {PIL.__version__}".encode())
    package = Path(__file__).parents[1]
    for folder in ("_io", "dataset", "equidist", "fog", "imaging", "recipes", "sources"):
        for path in sorted((package / folder).rglob("*.py")):
            found.update(path.read_bytes())
    return found.hexdigest()
