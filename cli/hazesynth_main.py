"""The `hazesynth` command."""

import click

from . import cap, curate, equidist, ingest, make, pipelines, quality
from .common import SETTINGS, Program


@click.group(
    cls=Program,
    context_settings=SETTINGS,
    commands=[
        command for group in (make, pipelines, equidist, ingest, curate, cap, quality) for command in group.COMMANDS
    ],
)
@click.version_option(package_name="hazesynth")
def main() -> None:
    """Make, check and curate foggy image datasets; remove haze and score the result."""
