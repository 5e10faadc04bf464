"""The errors of training, beside those of `hazesynth.errors`."""

from hazesynth.errors import HazesynthError, InputError


class RunError(InputError):
    """A run folder is unfinished, damaged or from a newer release."""


class TrainingError(HazesynthError):
    """Training cannot go on with these settings on this machine."""


class WeightsError(InputError):
    """Pretrained weights cannot be had, or are not the ones that are needed."""
