import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from hazesynth import import_photos


@pytest.fixture(scope="session")
def put_photos():
    """Writes a tiny photo under each name, no two alike."""

    def put(folder, names):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            noise = np.random.default_rng(zlib.crc32(name.encode())).integers(0, 256, (36, 48, 3), np.uint8)
            Image.fromarray(noise).save(folder / name)
        return folder

    return put


@pytest.fixture
def run(tmp_path_factory):
    """Imports photos with a table's text. The result has the notes, and gives a column in order of frames."""

    def imported(photos, text=None, **options):
        folder, notes = tmp_path_factory.mktemp("import"), []
        if text is not None:
            options["labels"] = folder / "labels.csv"
            options["labels"].write_bytes(text.encode())
        dataset = import_photos(photos, folder / "set", note=notes.append, **options)
        rows = sorted(dataset.samples, key=lambda row: row["frame"])
        return SimpleNamespace(dataset=dataset, notes="\n".join(notes), column=lambda name: [r[name] for r in rows])

    return imported
