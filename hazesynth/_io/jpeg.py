"""Decoding a JPEG while heeding libjpeg's warnings. Pillow ignores them, and paints what is missing a foggy grey."""

import re

import numpy as np
import simplejpeg

_DAMAGE = re.compile(r"corrupt|premature|inconsistent progression", re.IGNORECASE)
_SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_END = b"\xff\xd9"
_FEW_BYTES = 3  # as fill a file to a whole word


def decode_jpeg(data: bytes, *, small: bool = False) -> np.ndarray | None:
    """RGB uint8 as stored, or None if this JPEG is unusual and must be left to Pillow. Damage raises `ValueError`.

    `small` gives an eighth of the size, which reads every byte just the same and is several times quicker.
    """
    try:
        return simplejpeg.decode_jpeg(data, min_height=int(small), min_width=int(small), strict=True)
    except ValueError as error:
        if _DAMAGE.search(str(error)) and not _is_padding(str(error), data):
            raise
        return None


def _is_padding(warning: str, data: bytes) -> bool:
    """Many webcams pad a sound picture. Bytes left over from the picture itself mean that decoding went astray."""
    spare = _SPARE_BYTES.search(warning)
    if not spare:
        return False
    count, marker = int(spare[1]), int(spare[2], 16)
    if 0xD0 <= marker <= 0xD7:  # a restart marker, within the picture
        return False
    end = data.rfind(_END)
    return marker != _END[1] or count <= _FEW_BYTES or len(set(data[end - count : end])) == 1
