"""The errors that this project raises on purpose. Each message names the file or value, and the cause."""

from collections.abc import Sequence


class HazesynthError(Exception):
    """The base of every error that a user can put right."""


class InputError(HazesynthError, ValueError):
    """A value, array, setting or file cannot be used as given."""


class DatasetError(InputError):
    """A dataset folder is unfinished, damaged or from a newer release."""


class OutputError(HazesynthError):
    """The output is in use, or writing it would destroy something."""


def name_some(names: Sequence[object], most: int = 5) -> str:
    """For a message: "7 (a, b, c, d, e and 2 more)"."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return f"{len(names)} ({', '.join(map(str, names[:most]))}{rest})"
