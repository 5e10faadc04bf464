"""The `equidist` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .common import PATH, Result, command, seed_option

if TYPE_CHECKING:
    from hazesynth.equidist.files import Rebalanced

_BAR_WIDTH = 24
_MOST_BARS = 40


@command("equidist")
@click.argument("file", type=PATH, required=False)
@click.option("--bins", type=int, default=10, help="Bins of the histogram.")
@click.option("--count", type=int, default=1000, help="Values to draw when there is no FILE.")
@click.option("--range", "limits", type=float, nargs=2, metavar="LOW HIGH", help="[default: FILE's own, or 0 1]")
@click.option("--keep-order", is_flag=True, help="Remap every value, keeping their order, as for a depth PNG.")
@click.option("--out", type=PATH, help="Save the rebalanced values.")
@click.option("--plot", type=PATH, help="Save both histograms as a picture.")
@seed_option
def equidist(file: Path | None, bins: int, **options: Any) -> Result:
    """Flatten the histogram of FILE (.npy, a column of text, a depth PNG), or of random values."""
    from hazesynth.equidist.files import rebalance

    result = rebalance(file, bins, **options)
    count = int(result.before.sum())
    summary = f"{result.moved:,} of {count:,} values moved." + (f" Saved {options['out']}." if options["out"] else "")
    return Result({"count": count, "bins": bins, **vars(result), "out": options["out"]}, f"{_bars(result)}\n{summary}")


def _bars(result: "Rebalanced") -> str:
    before, after, edges = result.before.tolist(), result.after.tolist(), result.edges.tolist()
    if len(before) > _MOST_BARS:
        return f"A bin held {min(before):,} to {max(before):,} values, and now holds {min(after):,} to {max(after):,}."
    fullest = max(before)
    digits = len(str(fullest))

    def bar(count: int) -> str:
        return f"{'█' * round(_BAR_WIDTH * count / fullest):<{_BAR_WIDTH}} {count:>{digits}}"

    names = [f"{edges[k]:.4g} to {edges[k + 1]:.4g}" for k in range(len(before))]
    width = max(map(len, names))
    lines = [f"{'bin':<{width}}  {'before':<{_BAR_WIDTH + digits + 1}}   after"]
    lines += [f"{name:<{width}}  {bar(old)}   {bar(new)}" for name, old, new in zip(names, before, after, strict=True)]
    return "\n".join(lines)


COMMANDS = [equidist]
