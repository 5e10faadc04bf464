"""`hazesynth fog` beside a tuned OpenCV script. The depth is dense, since the script fills no holes."""

from harness import Comparison, script, time_commands

VISIBILITIES = ["10", "20", "40"]


def run(inputs):
    for suffix, tree in inputs.pairs.items():
        ours = [
            "hazesynth",
            "fog",
            tree,
            "--out",
            inputs.out,
            "--visibility",
            ",".join(VISIBILITIES),
            "--depth-unit=mm",
        ]
        plain = script("plain_fog.py", tree, inputs.out, 1000, *VISIBILITIES)
        job = f"`fog`, {inputs.pair_count} frames as .{suffix}, three visibilities"
        yield Comparison(job, *time_commands(inputs, ours, plain), "tuned script")
