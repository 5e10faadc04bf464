"""The options that describe a source of images and depth. `SourceOptions` checks their values."""

from typing import Any

import click

from .common import stacked

raw_depth_option = click.option("--raw-depth", is_flag=True, default=None, help="Use NYU's rawDepths, holes filled.")

source_options = stacked(
    click.option(
        "--depth-unit", metavar="UNIT", help="m, cm, mm, kitti, sunrgbd, carla, disparity, inverse or relative."
    ),
    click.option("--depth-divisor", type=float, help="Stored values are divided by this to give the unit."),
    click.option("--depth-range", type=float, nargs=2, metavar="NEAR FAR", help="The metres that inverse depth spans."),
    click.option("--sky", type=float, metavar="CODE", help="The stored value that means sky."),
    click.option("--missing", type=float, metavar="CODE", help="The stored value that means no measurement."),
    click.option("--intrinsics", type=float, nargs=4, metavar="FX FY CX CY", help="The camera, in pixels."),
    click.option("--baseline", type=float, help="The stereo baseline in metres, for disparity."),
    click.option("--disparity-offset", type=float, metavar="PIXELS", help="Added to each disparity."),
    click.option("--trust-depth", is_flag=True, default=None, help="Accept depth that grows toward the bottom."),
    raw_depth_option,
    click.option("--depth-folder", metavar="DIR", help="Where the depth files are, if not in SOURCE."),
    click.option("--image-pattern", metavar="PATTERN", help="The images' paths, such as 'left/*.jpg'."),
    click.option("--depth-pattern", metavar="PATTERN", help="The depth files' paths, such as 'z/*_d.npy'."),
    click.option(
        "--group-by", metavar="RULE", help="folder, frame, blocks, a number of folder levels, or '{group}_*'."
    ),
    click.option("--exclude", multiple=True, metavar="GROUP", help="Leave out a group or folder; may hold stars."),
)


def source_settings(options: dict[str, Any]) -> dict[str, Any]:
    """The recipe's `source.` keys for the options that were given."""
    from hazesynth.sources.options import SourceOptions

    given = [name for name in SourceOptions.model_fields if options.get(name) not in (None, ())]
    return {f"source.{name}": options[name] for name in given}
