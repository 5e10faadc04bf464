"""The keys of a recipe that describe its source."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._runtime.validation import SettingError
from ..errors import InputError
from ..sources.options import SourceOptions


def _checked(name: str, value: Any) -> Any:
    try:
        return getattr(SourceOptions(**{name: value}), name)
    except SettingError as error:
        raise InputError(error.problem) from None


SOURCE_CHECKS: dict[str, Callable[[Any], Any]] = {
    f"source.{name}": partial(_checked, name) for name in SourceOptions.model_fields
}
