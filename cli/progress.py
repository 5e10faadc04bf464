"""Two ways to show progress on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from hazesynth._runtime.parallel import Progress

LOG_INTERVAL_S = 3.0
_REDRAW_INTERVAL_S = 0.1


@contextmanager
def bars() -> Iterator[Progress]:
    """A bar a stage, which vanishes at the end."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    tasks: dict[str, progress.TaskID] = {}
    console, last = Console(stderr=True), 0.0
    # Redrawing by itself would take a thread, beside which no workers are forked.
    display = progress.Progress(*columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False)
    with display:

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total)
            if done in (0, total) or time.monotonic() - last >= _REDRAW_INTERVAL_S:
                last = time.monotonic()
                display.refresh()

        yield report


@contextmanager
def log_lines() -> Iterator[Progress]:
    """A line every few seconds, so quick work prints none."""
    last = time.monotonic()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal last
        if done and time.monotonic() - last >= LOG_INTERVAL_S:
            last = time.monotonic()
            click.echo(f"{stage}: {done}/{total}", err=True)

    yield report
