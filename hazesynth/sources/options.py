"""The one definition of a source's options, for Python, recipes and the command line."""

from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from .._runtime.validation import Flag, Model, Number, Positive, one_of
from ..errors import InputError

DEPTH_UNITS = ("m", "cm", "mm", "kitti", "sunrgbd", "carla", "disparity", "inverse", "relative")
_FOR_ANY_SOURCE = ("group_by", "exclude")

Text = Annotated[str, BeforeValidator(lambda value: fspath(value) if isinstance(value, PathLike) else value)]


class SourceOptions(Model):
    """What a source's files do not say about themselves.

    Args:
        depth_unit: What the depth files hold: one of `DEPTH_UNITS`.
        depth_divisor: Stored values are divided by this to give the unit.
        depth_range: The nearest and farthest metres that each frame of inverse depth spans.
        sky: The stored value that means sky.
        missing: The stored value that means no measurement, as 0 and NaN do.
        intrinsics: fx, fy, cx and cy, in the image's pixels.
        baseline: The distance between the stereo cameras, in metres.
        disparity_offset: Pixels added to each disparity.
        trust_depth: Accept depth that grows toward the bottom of the picture.
        raw_depth: Use NYU's `rawDepths`.
        depth_folder: Where the depth files are, if not among the images.
        image_pattern: The images' paths, such as "left/*.jpg".
        depth_pattern: The depth files' paths, such as "z/*_d.npy". Files pair by what the stars match.
        group_by: "folder", "frame", "blocks", a number of folder levels, or a pattern such as "{group}_*".
        exclude: Groups or folders to leave out; each may hold stars.
    """

    depth_folder: Text | None = None
    depth_unit: Annotated[str, one_of(*DEPTH_UNITS)] | None = None
    depth_divisor: Positive | None = None
    depth_range: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    baseline: Positive | None = None
    intrinsics: Annotated[list[Number], Field(min_length=4, max_length=4)] | None = None
    raw_depth: Flag = False
    sky: Number | None = None
    missing: Number | None = None
    disparity_offset: Number | None = None
    trust_depth: Flag = False
    image_pattern: Text | None = None
    depth_pattern: Text | None = None
    group_by: str | None = None
    exclude: list[str] | None = None

    @field_validator("group_by", mode="before")
    @classmethod
    def _levels_as_text(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    @field_validator("exclude", mode="before")
    @classmethod
    def _one_as_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("intrinsics")
    @classmethod
    def _positive_focal_lengths(cls, value: list[float] | None) -> list[float] | None:
        if value and min(value[:2]) <= 0:
            raise InputError(f"expected positive focal lengths, then the centre, not {value}")
        return value

    def allow_only(self, what: str, *names: str) -> None:
        """An option that would be ignored is a misunderstanding, so it is refused."""
        for name, value in self:
            if value is not None and value is not False and name not in (*names, *_FOR_ANY_SOURCE):
                raise InputError(f"--{name.replace('_', '-')} does not apply to {what}")
