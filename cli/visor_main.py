"""The `visor` command."""

import click

from .common import SETTINGS, Program
from .visor_eval import evaluate
from .visor_train import compare, train
from .visor_use import export, predict


@click.group(cls=Program, context_settings=SETTINGS, commands=[train, evaluate, predict, compare, export])
@click.version_option(package_name="hazesynth")
def main() -> None:
    """Train VISOR-NET and its rivals on a hazesynth dataset, and tell the fog in images."""
