"""The options that describe a source of images and depth."""

from dataclasses import fields
from typing import Any

import click

from .common import stacked

raw_depth_option = click.option(
    "--raw-depth", is_flag=True, default=None, help="Use NYU's rawDepths, holes filled."
)


source_options = stacked(
    click.option("--depth-unit", metavar="UNIT", help="m, cm, mm, kitti, disparity, inverse or relative."),
    click.option("--depth-divisor", type=float, help="Stored values are divided by this to give the unit."),
    click.option("--depth-range", type=float, nargs=2, metavar="NEAR FAR", help="The metres that inverse depth spans."),
    click.option("--depth-folder", metavar="DIR", help="Where the depth files are, if not in SOURCE."),
    click.option("--intrinsics", type=float, nargs=4, metavar="FX FY CX CY", help="The camera, in pixels."),
    click.option("--baseline", type=float, help="The stereo baseline in metres, for disparity."),
    raw_depth_option,
)


def source_settings(options: dict[str, Any]) -> dict[str, Any]:
    """The recipe's `source.` keys for the options that were given."""
    from hazesynth.sources.base import SourceOptions

    names = [field.name for field in fields(SourceOptions)]
    return {f"source.{name}": options[name] for name in names if options.get(name) not in (None, ())}
