"""The errors that this project raises on purpose. Each message names the file or value, and the cause."""


class HazesynthError(Exception):
    """The base of every error that a user can put right."""


class InputError(HazesynthError, ValueError):
    """A value, array, setting or file cannot be used as given."""


class DatasetError(InputError):
    """A dataset folder is unfinished, damaged or from a newer release."""


class OutputError(HazesynthError):
    """The output is in use, or writing it would destroy something."""
