import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data, which is not part of the project. Tests that need it skip without it."""
    folder = Path(os.environ.get("HAZESYNTH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set HAZESYNTH_DATA")
    return folder


class Program:
    """Runs a command-line program in this process."""

    def __init__(self, main):
        self.main = main

    def __call__(self, *arguments):
        return CliRunner().invoke(self.main, [str(argument) for argument in arguments], catch_exceptions=False)

    def json(self, *arguments):
        """The JSON of a run that must succeed."""
        result = self(*arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, *arguments):
        """The message of a run that must fail."""
        result = self(*arguments)
        assert result.exit_code != 0, result.stdout
        return result.stderr


@pytest.fixture(scope="session")
def hazesynth_cli():
    from hazesynth_cli.hazesynth_main import main

    return Program(main)


@pytest.fixture(scope="session")
def visor_cli():
    from hazesynth_cli.visor_main import main

    return Program(main)
