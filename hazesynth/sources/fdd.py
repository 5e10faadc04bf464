"""FRIDA's .fdd depth maps: a line of decimal numbers for each row of pixels."""

from pathlib import Path

import deflate
import numpy as np

from .._runtime.jit import kernel

_LONGEST = 2**26
_NEWLINE, _SPACE, _COMMENT, _POINT, _ZERO = b"\n %.0"


def read_fdd(path: Path) -> np.ndarray:
    """The values in a .fdd or .fdd.gz file. Anything but a table of numbers raises ValueError."""
    with path.open("rb") as file:
        text = file.read(_LONGEST)
    if path.suffix.lower() == ".gz":
        try:  # a gzip file ends with its content's length
            text = bytes(deflate.gzip_decompress(text, min(int.from_bytes(text[-4:], "little"), _LONGEST)))
        except deflate.DeflateError as error:
            raise ValueError("not gzip, cut short or too long") from error
    if len(text) == _LONGEST or not text.strip():
        raise ValueError("empty, or too long")
    table = _parse_plain(np.frombuffer(text + b"\n", np.uint8))
    return table if table.size else np.loadtxt(text.splitlines(), np.float32, comments="%", ndmin=2)


@kernel
def _parse_plain(text: np.ndarray) -> np.ndarray:
    """Unsigned decimals, as FRIDA writes them, without holding the GIL as `loadtxt` does. Empty for other text."""
    values = np.empty(len(text) // 2, np.float32)
    count = row_start = width = 0
    digits, scale, in_number, in_comment = 0.0, 0.0, False, False
    for byte in text:
        if _ZERO <= byte <= _ZERO + 9 and not in_comment:
            digits, scale, in_number = 10 * digits + (byte - _ZERO), 10 * scale, True
        elif byte == _POINT and in_number and scale == 0:
            scale = 1.0
        elif byte <= _SPACE or byte == _COMMENT or in_comment:
            if in_number:
                values[count] = digits / max(scale, 1.0)
                count += 1
                digits, scale, in_number = 0.0, 0.0, False
            in_comment = (in_comment or byte == _COMMENT) and byte != _NEWLINE
            if byte == _NEWLINE and count > row_start:
                width = width or count
                if count - row_start != width:
                    return np.empty((0, 0), np.float32)
                row_start = count
        else:
            return np.empty((0, 0), np.float32)
    return values[:count].reshape(count // max(width, 1), width)
