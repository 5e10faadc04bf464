"""What every command shares: --json, one-line errors, notes, progress and tables."""

import atexit
import functools
import gc
import io
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from hazesynth.errors import HazesynthError

PATH = click.Path(path_type=Path)
SETTINGS = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110}

seed_option = click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, help="Seed of every random draw.")
new_dataset_option = click.option("--out", type=PATH, required=True, help="The new dataset's folder.")
workers_option = click.option("--workers", type=int, help="Cores to use.  [default: one a core]")


class Program(click.Group):
    """A group of commands, with the settings that suit a short-lived process."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        # Numba and torch make a great many objects on import, and there is no gain in scanning them over and over.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode β
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **options)


def choice(*words: str) -> click.Choice:
    return click.Choice(words, case_sensitive=False)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several options as one decorator."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


@dataclass(frozen=True)
class Result:
    """What a command has to say: `data` under --json, and `text` otherwise."""

    data: dict[str, Any]
    text: str
    failed: bool = False


def command(name: str) -> Callable[[Callable[..., Result]], click.Command]:
    """Make a command from a function that returns a `Result`."""

    def decorate(function: Callable[..., Result]) -> click.Command:
        @functools.wraps(function)
        def run(as_json: bool, **arguments: Any) -> None:
            from hazesynth._runtime.parallel import worker_processes

            try:
                with worker_processes():
                    result = function(**arguments)
            except HazesynthError as error:
                raise click.ClickException(_printable(str(error))) from error
            except OSError as error:
                cause = f"{error.filename}: {error.strerror}" if error.filename and error.strerror else str(error)
                raise click.ClickException(_printable(cause)) from error
            except MemoryError as error:
                raise click.ClickException("out of memory: use fewer workers or smaller images") from error
            if output := json.dumps(_plain(result.data)) if as_json else _printable(result.text):
                click.echo(output)
            if result.failed:
                sys.exit(1)

        made = click.command(name)(run)
        made.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."))
        return made

    return decorate


def note(text: str) -> None:
    """Tell the user something, apart from the result."""
    click.echo(_printable(text), err=True)


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """A progress callback: bars on a terminal, and a line every few seconds in a log."""
    from .progress import bars, log_lines

    with bars() if sys.stderr.isatty() else log_lines() as report:
        yield report


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)


def _printable(text: str) -> str:
    """A file's name must not be able to send control codes to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def _plain(value: Any) -> Any:
    """JSON has no paths, arrays, NaN or infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
