"""Reading a recipe by name, from a TOML file or from a dataset's manifest."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._io.files import StrPath
from .._io.tables import read_text
from .._runtime.validation import plain_name, unknown, word_from
from ..dataset.layout import MANIFEST, read_manifest
from ..errors import InputError
from .recipe import Recipe

BUILTIN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
_LONGEST_FILE = 1_000_000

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
        return _from_table(manifest["recipe"], "custom").replace(seed=manifest.get("seed", 0))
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
    base = Recipe()
    for key in table.keys() - rest.keys():
        base = load_recipe(word_from(table[key], BUILTIN))
    return base.replace(name=name).updated(rest)
