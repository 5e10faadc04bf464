"""`hazesynth fog` beside a tuned OpenCV script. The depth is dense, since the script fills no holes."""

from itertools import product

from harness import Comparison, script, time_commands

VISIBILITIES = ["10", "20", "40"]


def run(inputs):
    for (suffix, tree), times in product(inputs.pairs.items(), inputs.count((1, 8), (1,))):
        source = inputs.repeated(tree, times)
        options = ["--out", inputs.out, "--visibility", ",".join(VISIBILITIES), "--depth-unit=mm"]
        plain = script("plain_fog.py", source, inputs.out, 1000, *VISIBILITIES)
        job = f"`fog`, {times * inputs.pair_count:,} frames as .{suffix}, three visibilities"
        yield Comparison(job, *time_commands(inputs, ["hazesynth", "fog", source, *options], plain), "tuned script")
