"""The `hazesynth` command."""

import click

from . import cap, curate, equidist, make, quality
from .common import SETTINGS, Program


@click.group(
    cls=Program,
    context_settings=SETTINGS,
    commands=[*make.COMMANDS, *equidist.COMMANDS, *curate.COMMANDS, *cap.COMMANDS, *quality.COMMANDS],
)
@click.version_option(package_name="hazesynth")
def main() -> None:
    """Make, check and curate foggy image datasets; remove haze and score the result."""
