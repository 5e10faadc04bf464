"""The share of a job's CPU time for which one process holds the GIL. Its inverse bounds the cores that can help.

Needs Linux and a C compiler.
"""

import json
import subprocess

from harness import HERE, empty, run_command, script


def run(inputs):
    library, report, out = inputs.scratch / "gil_probe.so", inputs.scratch / "gil.json", ["--out", inputs.out]
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, HERE / "gil_probe.c"], check=True)

    def shares(kind, arguments):
        empty(inputs.out)
        run_command(*script("gil_probe.py", library, report, kind, *arguments))
        seconds, *held = json.loads(report.read_text())
        return seconds, *(part / seconds for part in held)

    (photos, labels, _), indf, times = inputs.webcam, inputs.indf, inputs.count(8, 1)
    hazy, clear = (inputs.repeated(folder, times) for folder in inputs.hazy_and_clear)
    pairs, frames = [inputs.repeated(inputs.pairs["png"], times), "--depth-unit", "mm"], times * inputs.pair_count
    images = inputs.count(4934, 45)
    counts, folder = ["--frames", inputs.count(1000, 10), "--images", images], f"{len(list(hazy.iterdir()))} images"
    dcpdn = ["--recipe", "dcpdn", "--per-frame", 4, "--split", "none"]
    jobs = {
        f"`make-indf`, {images:,} images": ["make-indf", "--nyu", inputs.nyu, *counts, *out],
        f"`make`, {4 * frames:,} images": ["make", *pairs, *dcpdn, *out],
        f"`fog`, {frames:,} frames": ["fog", *pairs, "--visibility", "10,20,40", *out],
        f"`import`, {inputs.photo_count:,} photos": ["import", photos, "--labels", labels, *out],
        f"`export`, {len(indf)} images": ["export", indf.path, *out],
        f"`dehaze`, {folder}": ["dehaze", hazy, *out],
        f"`score`, {folder}": ["score", hazy, "--clear", clear],
        f"visor's decoding, {len(indf.split('train'))} images": ["decode", indf.path],
    }
    for job, arguments in jobs.items():
        _, with_threads = shares("threads", arguments)
        seconds, main, *workers = shares("processes", arguments)
        yield {
            "Job": job,
            "CPU time": f"{seconds:.1f} s",
            "With threads": f"{with_threads:.1%}",
            "Main process": f"{main:.1%} ({main * seconds:.2f} s)",
            "Busiest worker": f"{max(workers):.1%}" if workers else "",
        }
