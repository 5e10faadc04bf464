"""A recipe: typed settings for how many samples to make, how to split them, and what fog they get."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, GetPydanticSchema, PlainSerializer, PlainValidator, ValidationInfo, WrapValidator

from .._runtime.validation import Flag, Model, Positive, Share, Whole, known_keys, one_of, plain_name, word_from
from ..dataset.layout import MAX_SAMPLES
from ..dataset.levels import DEFAULT_CONTRAST
from ..errors import InputError
from ..sources.options import SourceOptions, Text
from .draws import Draw, parse_colour

MAX_DEPTH_BINS = 16384
_RIVALS = [("images", "per_frame"), ("split.test_fraction", "split.test_per_level"), ("fog.beta", "fog.visibility")]
_ALWAYS_RECORDED = ("split.by", "depth.scale", "depth.map", "fog.airlight", "fog.contrast")

_as_written = PlainSerializer(lambda value: value.spec if isinstance(value, Draw) else value, return_type=Any)


def _word_or(other: Any, *words: str) -> GetPydanticSchema:
    """Text must be one of the words, and anything else of the type `other`. A union would blame both."""
    either = WrapValidator(lambda value, check: word_from(value, words) if isinstance(value, str) else check(value))
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(Annotated[other, either, _as_written]))


def _draw(value: Any, field: ValidationInfo) -> Draw:
    return Draw.parse(str(field.field_name), value)


def _airlight(value: Any) -> Draw | list[float] | str:
    if isinstance(value, str):
        return word_from(value, ("estimated", "sky"))
    return parse_colour(value) if isinstance(value, list | tuple) else Draw.parse("airlight", value)


Drawn = Annotated[Draw, PlainValidator(_draw), _as_written]
Count = Annotated[Whole, Field(ge=1, le=MAX_SAMPLES)]


class SplitSettings(Model):
    by: Annotated[str, one_of("group", "image", "official", "none")] = "group"
    file: Text | None = None
    test_fraction: Share | None = None
    test_per_level: Annotated[Whole, Field(ge=0, le=MAX_SAMPLES)] | None = None


class DepthSettings(Model):
    scale: Annotated[float | str, _word_or(Positive, "metres", "frame-max")] = "metres"
    map: Annotated[str, one_of("measured", "equidistributed", "random")] = "measured"
    sampler: Annotated[str, one_of("enhanced", "plain", "uniform")] = "enhanced"
    bins: Annotated[Whole, Field(ge=1, le=MAX_DEPTH_BINS)] = 254


class FogSettings(Model):
    beta: Drawn | None = None
    visibility: Drawn | None = None
    airlight: Annotated[Draw | list[float] | str, PlainValidator(_airlight), _as_written] = Draw(
        values=(1.0,), spec=1.0
    )
    tint: Drawn | None = None
    patchiness: Drawn | None = None
    cloudiness: Drawn | None = None
    layer_height: Drawn | None = None
    sky_distance: Drawn | None = None
    airlight_ratio: Drawn | None = None
    airlight_gradient: Drawn | None = None
    glow: Drawn | None = None
    clear_beyond: Positive | None = None
    contrast: Share = DEFAULT_CONTRAST
    linear_light: Flag = False
    edge_aware: Flag = False
    along_ray: Annotated[bool | Literal["if-known"], _word_or(Flag, "if-known")] = False


class LightSettings(Model):
    overcast: Drawn | None = None
    sun_path: Drawn | None = None
    dusk: Drawn | None = None
    lamps: Drawn | None = None


class CameraSettings(Model):
    exposure: Drawn | None = None
    blur: Drawn | None = None
    noise: Drawn | None = None
    jpeg: Drawn | None = None
    crop: Drawn | None = None
    flare: Drawn | None = None
    vignetting: Drawn | None = None
    white_balance: Drawn | None = None
    auto_exposure: Drawn | None = None
    auto_contrast: Drawn | None = None
    gamma: Drawn | None = None
    saturation: Drawn | None = None
    sharpening: Drawn | None = None
    caption: Drawn | None = None


class Recipe(Model):
    """The keys, their units and their defaults are those of docs/recipes.md."""

    name: str = "custom"
    frames: Count | None = None
    images: Count | None = None
    per_frame: Count | None = None
    truth: Flag = False
    source: SourceOptions = Field(default_factory=SourceOptions)
    split: SplitSettings = Field(default_factory=SplitSettings)
    depth: DepthSettings = Field(default_factory=DepthSettings)
    fog: FogSettings = Field(default_factory=FogSettings)
    light: LightSettings = Field(default_factory=LightSettings)
    camera: CameraSettings = Field(default_factory=CameraSettings)
    seed: Annotated[Whole, Field(ge=0, exclude=True)] = 0  # a manifest's own, so that it rebuilds its set

    @cached_property
    def draws(self) -> dict[str, Draw]:
        """Each quantity that is a number in every sample, by its column's name."""
        parts = dict((*self.fog, *self.camera, *self.light))
        if bound := self.fog.clear_beyond:  # without depth there is no air, and no telling the sky from the ground
            parts = {
                "visibility": Draw(values=(bound,)),
                **dict(self.camera),
                "dusk": self.light.dusk,
                "lamps": self.light.lamps,
            }
        return {name: value for name, value in parts.items() if isinstance(value, Draw)}

    @property
    def needs_depth(self) -> bool:
        return self.depth.map != "random" and not self.fog.clear_beyond

    @property
    def fixed_airlight(self) -> Any:
        """The colour or the word that stands for the airlight, or None if it is drawn."""
        return None if isinstance(self.fog.airlight, Draw) or self.fog.clear_beyond else self.fog.airlight

    @property
    def density(self) -> str:
        """The quantity that sets how thick the fog is."""
        for name in ("beta", "visibility"):
            if name in self.draws:
                return name
        raise InputError(f"recipe {self.name}: give the fog's density, as fog.visibility or fog.beta")

    def sections(self) -> dict[str, Any]:
        """The settings that were given, as the nested tables of a TOML file or a manifest."""
        return _nested(self._settings())

    def updated(self, table: Mapping[str, Any]) -> "Recipe":
        """This recipe with other settings, given as sections or as dotted keys. None restores a default."""
        changes, settings = dotted_keys(table), self._settings()
        given = {key for key, value in changes.items() if value is not None}
        outdated: set[str] = set()
        for rivals in _RIVALS:
            if given.issuperset(rivals):
                raise InputError(f"give {' or '.join(rivals)}, not both")
            if given.intersection(rivals):
                outdated.update(rivals)
        if any(_has_each(changes.get(key)) for key in ("fog.beta", "fog.visibility")):
            # The old counts were there to cover a range of densities, which the listed values now do.
            outdated.update(("images", "per_frame", "split.test_per_level"))
        settings = {key: value for key, value in settings.items() if key not in outdated} | changes
        return Recipe(**_nested(settings), seed=self.seed)

    def _settings(self) -> dict[str, Any]:
        given = dotted_keys(self.model_dump(exclude_unset=True, exclude_none=True))
        every = dotted_keys(self.model_dump())
        return {key: value for key, value in every.items() if key in given or key in _ALWAYS_RECORDED}


_SECTIONS: dict[str, Any] = {
    name: field.annotation for name, field in Recipe.model_fields.items() if field.default_factory
}
KEYS = (
    *(name for name in Recipe.model_fields if name not in (*_SECTIONS, "seed")),
    *(f"{name}.{key}" for name, section in _SECTIONS.items() for key in section.model_fields),
)


def dotted_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's settings under their plain dotted keys, such as "fog.beta", however they were nested or spelled."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if plain_name(key) in _SECTIONS and isinstance(value, Mapping):
            flat |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            flat[key] = value
    return known_keys(flat, KEYS)


def _nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        if value is not None:
            table = nested.setdefault(section, {}) if section else nested
            table[name] = value
    return nested


def _has_each(spec: Any) -> bool:
    return isinstance(spec, Mapping) and "each" in map(plain_name, spec)
