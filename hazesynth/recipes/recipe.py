"""A recipe: its keys, and reading one by name, from a TOML file or from a dataset's manifest."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from .._io.files import StrPath
from .._io.tables import read_text
from ..dataset.layout import MANIFEST, MAX_SAMPLES, read_manifest
from ..dataset.levels import DEFAULT_CONTRAST
from ..errors import InputError
from ..fog.limits import check_limit
from ..sources.base import SourceOptions
from .draws import Draw
from .source_keys import SOURCE_CHECKS
from .values import flag, known_keys, number, numbers, one_of, plain_name, positive, share, text, unknown, whole

BUILTIN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
MAX_DEPTH_BINS = 16384
_LONGEST_FILE = 1_000_000
_SECTIONS = ("source", "split", "depth", "fog", "camera")
_DRAWN = (
    *(f"fog.{name}" for name in ("beta", "visibility", "airlight", "tint", "patchiness", "cloudiness", "layer_height")),
    *(f"camera.{name}" for name in ("exposure", "blur", "noise", "jpeg")),
)


def _drawn(name: str, spec: Any) -> Any:
    Draw.parse(name, spec)
    if not isinstance(spec, dict):
        return number(spec)
    plain: dict[str, Callable[[Any], Any]] = {"scale": plain_name, "bins": int}
    return {plain_name(key): plain.get(plain_name(key), numbers)(value) for key, value in spec.items()}


def _airlight(spec: Any) -> Any:
    if not isinstance(spec, list | tuple):
        return _drawn("airlight", spec)
    for channel in numbers(spec, 3):
        check_limit("airlight", channel)
    return numbers(spec)


_count = whole(1, MAX_SAMPLES)
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "name": text,
    "frames": _count,
    "images": _count,
    "per_frame": _count,
    "truth": flag,
    **SOURCE_CHECKS,
    "split.by": one_of("group", "image", "official", "none"),
    "split.file": text,
    "split.test_fraction": share,
    "split.test_per_level": whole(0, MAX_SAMPLES),
    "depth.scale": one_of("metres", "frame-max", otherwise=positive),
    "depth.map": one_of("measured", "equidistributed", "random"),
    "depth.sampler": one_of("enhanced", "plain", "uniform"),
    "depth.bins": whole(1, MAX_DEPTH_BINS),
    **{key: partial(_drawn, key.partition(".")[2]) for key in _DRAWN},
    "fog.airlight": one_of("estimated", "sky", otherwise=_airlight),
    "fog.contrast": share,
    "fog.linear_light": flag,
    "fog.edge_aware": flag,
    "fog.along_ray": one_of("if-known", otherwise=flag),
}
_DEFAULTS = {
    "split.by": "group",
    "depth.scale": "metres",
    "depth.map": "measured",
    "fog.airlight": 1.0,
    "fog.contrast": DEFAULT_CONTRAST,
}
_RIVALS = [("images", "per_frame"), ("split.test_fraction", "split.test_per_level"), ("fog.beta", "fog.visibility")]


@dataclass(frozen=True)
class Recipe:
    """Checked settings under dotted keys, such as "fog.beta". A key that is not set reads as None."""

    settings: dict[str, Any]
    seed: int = 0  # a manifest's own seed, so that it rebuilds its set

    def __getitem__(self, key: str) -> Any:
        assert key in _CHECKS
        return self.settings.get(key)

    def updated(self, table: Mapping[str, Any]) -> "Recipe":
        """This recipe with other settings, given as sections or as dotted keys. None removes a key."""
        changes = known_keys(_flattened(table), _CHECKS)
        settings = dict(self.settings)
        for rivals in _RIVALS:
            given = [key for key in rivals if changes.get(key) is not None]
            if len(given) > 1:
                raise InputError(f"give {' or '.join(rivals)}, not both")
            if given:
                settings = {key: value for key, value in settings.items() if key not in rivals}
        for key, value in changes.items():
            try:
                settings[key] = _DEFAULTS.get(key) if value is None else _CHECKS[key](value)
            except InputError as error:
                raise InputError(f"{key}: {error}") from None
        return Recipe({key: settings[key] for key in _CHECKS if settings.get(key) is not None}, self.seed)

    @cached_property
    def draws(self) -> dict[str, Draw]:
        """Each quantity that is a number in every sample, by its column's name."""
        specs = {key.partition(".")[2]: self[key] for key in _DRAWN}
        return {name: Draw.parse(name, spec) for name, spec in specs.items() if isinstance(spec, dict | float)}

    @property
    def density(self) -> str:
        """The quantity that sets how thick the fog is."""
        for name in ("beta", "visibility"):
            if name in self.draws:
                return name
        raise InputError(f"recipe {self['name']}: give the fog's density, as fog.visibility or fog.beta")

    @property
    def source_options(self) -> SourceOptions:
        return SourceOptions(**self.sections().get("source", {}))

    def sections(self) -> dict[str, Any]:
        """The settings as nested tables, as a TOML file or a manifest has them."""
        nested: dict[str, Any] = {}
        for key, value in self.settings.items():
            section, _, name = key.rpartition(".")
            (nested.setdefault(section, {}) if section else nested)[name] = value
        return nested


RecipeLike = StrPath | Mapping[str, Any] | Recipe


def load_recipe(recipe: RecipeLike) -> Recipe:
    """A built-in recipe by name, a .toml file, a dataset's manifest.json, or a table of settings."""
    if isinstance(recipe, Recipe):
        return recipe
    if isinstance(recipe, Mapping):
        return _from_table(recipe, "custom")
    path = BUILTIN.get(str(recipe).lower().replace("_", "-"), Path(recipe))
    if path.name == MANIFEST:
        manifest = read_manifest(path.parent)
        if not isinstance(manifest.get("recipe"), dict) or "fog" not in manifest["recipe"]:
            raise InputError(f"{path}: this set was imported or cut from others, so it has no fog recipe")
        return Recipe(_from_table(manifest["recipe"], "custom").settings, manifest.get("seed", 0))
    if not path.is_file():
        raise InputError(f"{path}: no such file") if path.suffix else unknown("recipe", str(recipe), BUILTIN)
    if path.stat().st_size > _LONGEST_FILE:
        raise InputError(f"{path}: too long for a recipe")
    content = read_text(path)
    try:
        return _from_table(tomllib.loads(content), path.stem)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "text goes in quotes, true and false in lower case, and decimals take a point"
        raise InputError(f"{path}: not valid TOML: {error}; {hint}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_table(table: Mapping[str, Any], name: str) -> Recipe:
    rest = {key: value for key, value in table.items() if plain_name(key) != "extends"}
    base = Recipe(dict(_DEFAULTS))
    for key in table.keys() - rest.keys():
        base = load_recipe(one_of(*BUILTIN)(table[key]))
    return base.updated({"name": name}).updated(rest)


def _flattened(table: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if plain_name(key) in _SECTIONS and isinstance(value, Mapping):
            flat |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            flat[key] = value
    return flat
