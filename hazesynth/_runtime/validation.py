"""Typed settings: the base of every model, the types that they share, and plain messages for what they refuse."""

import difflib
from collections.abc import Collection, Mapping
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Strict, TypeAdapter, ValidationError

from ..errors import InputError

_EXPECTED = {
    "float_type": "a number",
    "float_parsing": "a number",
    "finite_number": "a number",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_parsing_size": "a smaller number",
    "int_from_float": "a whole number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "string_type": "text in quotes",
    "list_type": "a list",
    "tuple_type": "a list",
    "too_short": "a list of {min_length} or more",
    "too_long": "a list of at most {max_length}",
    "model_type": "a table",
    "greater_than": "a number above {gt:,.12g}",
    "greater_than_equal": "{ge:,.12g} or more",
    "less_than": "a number below {lt:,.12g}",
    "less_than_equal": "at most {le:,.12g}",
    "literal_error": "{expected}",
}


class SettingError(InputError):
    """A setting that cannot be used. `key` is its dotted name, or empty if several settings disagree."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}" if self.key else self.problem


class Model(BaseModel):
    """Frozen settings. Making one raises `InputError` for an unknown key or a bad value."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**known_keys(values, type(self).model_fields))
        except ValidationError as error:
            raise input_error(error) from None

    def replace(self, **changes: Any) -> Self:
        """A copy with other values, which are checked, unlike those of `model_copy`."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)


def checked(kind: Any, value: Any) -> Any:
    """One value as the type `kind`, outside any model."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise input_error(error) from None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))


def input_error(error: ValidationError) -> SettingError:
    """The first fault, as "fog.contrast: expected a number below 1, not 5"."""
    fault = error.errors(include_url=False)[0]
    context = fault.get("ctx", {})
    cause = context.get("error")
    path = [part for part in fault["loc"] if isinstance(part, str) and part.isidentifier()]
    if isinstance(cause, SettingError):  # from a nested model
        return SettingError(".".join(filter(None, [*path, cause.key])), cause.problem)
    if cause is not None:
        problem = str(cause)
    elif fault["type"] in _EXPECTED:
        problem = f"expected {_EXPECTED[fault['type']].format_map(context)}, not {fault['input']!r}"
    elif fault["type"] == "missing":
        problem = "a value is missing"
    else:
        problem = f"{fault['msg'].lower()}, not {fault['input']!r}"
    return SettingError(".".join(path), problem)


def plain_name(name: str) -> str:
    """Keys are alike whatever their letter case, and with -, _ or a space between words."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def unknown(what: str, name: str, known: Collection[str]) -> InputError:
    """The error for a name that is not among `known`, with the likeliest one that was meant."""
    elsewhere = [key for key in known if key.rpartition(".")[2] == name.rpartition(".")[2]]
    close = elsewhere or difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return InputError(f"unknown {what} {name!r}; {hint}")


def known_keys(table: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """The table under the plain names of its keys, each of which must be known."""
    found: dict[str, Any] = {}
    for key, value in table.items():
        name = plain_name(key)
        if name not in known:
            raise unknown("key", name, known)
        if name in found:
            raise InputError(f"{name} is given twice")
        found[name] = value
    return found


def word_from(value: Any, words: Collection[str]) -> str:
    """The one of `words` that a value spells, in any letter case and with -, _ or a space between its parts."""
    if not isinstance(value, str):
        raise InputError(f"expected text in quotes, not {value!r}")
    spellings = {plain_name(word): word for word in words}
    name = plain_name(value).replace("meters", "metres")
    if name not in spellings:
        raise unknown("value", value, words)
    return spellings[name]


def one_of(*words: str) -> BeforeValidator:
    """For a field such as `Annotated[str, one_of("linear", "log")]`."""
    return BeforeValidator(lambda value: word_from(value, words))


def _refuse_text_and_flags(value: Any) -> Any:
    """Pydantic would read "1" and true as 1. Its strict mode refuses them, but NumPy's numbers too."""
    if isinstance(value, str | bytes | bool):
        raise InputError(f"expected a number, not {value!r}")
    return value


Number = Annotated[float, BeforeValidator(_refuse_text_and_flags)]
Whole = Annotated[int, BeforeValidator(_refuse_text_and_flags)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, lt=1)]
Flag = Annotated[bool, Strict()]
