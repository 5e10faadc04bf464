"""Small pictures for people to look at."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from ..errors import InputError
from .outputs import writing_output

_TITLE_HEIGHT, _GAP = 24, 3


def thumbnail(image: np.ndarray, side: int = 240) -> np.ndarray:
    """The image scaled so that its longer side is `side`."""
    size = [max(1, round(length * side / max(image.shape[:2]))) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")


def save_sheet(path: Path, titles: Sequence[str], rows: Sequence[Sequence[np.ndarray]]) -> None:
    """Save rows of RGB thumbnails under a title for each column."""
    check_picture_name(path)
    pitch = _GAP + max(cell.shape[1] for row in rows for cell in row)
    tops = np.cumsum([_TITLE_HEIGHT, *(_GAP + max(len(cell) for cell in row) for row in rows)]).tolist()
    sheet = Image.new("RGB", (pitch * len(titles) - _GAP, tops[-1] - _GAP), (32, 35, 40))
    for column, title in enumerate(titles):
        ImageDraw.Draw(sheet).text((column * pitch + 6, 3), title, font_size=15)
        for top, row in zip(tops, rows, strict=False):
            sheet.paste(Image.fromarray(row[column]), (column * pitch, top))
    with writing_output(path) as partial:
        sheet.save(partial, quality=90)
