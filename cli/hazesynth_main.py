"""The `hazesynth` command."""

import click

from . import make
from .common import SETTINGS


@click.group(context_settings=SETTINGS, commands=[*make.COMMANDS])
@click.version_option(package_name="hazesynth")
def main() -> None:
    """Make, check and curate foggy image datasets; remove haze and score the result."""
