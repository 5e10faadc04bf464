"""The commands that build and read datasets, as whole processes."""

from harness import Comparison, script, time_commands


def run(inputs):
    out, indf, pairs, count = inputs.out, inputs.indf, inputs.pairs["jpg"], inputs.pair_count
    photos, labels, log = inputs.webcam

    def beside_script(job, command, plain):
        costs = time_commands(inputs, ["hazesynth", *command, "--out", out], script("plain_datasets.py", *plain))
        return Comparison(job, *costs, "tuned script")

    def alone(job, *command, **options):
        return Comparison(job, *time_commands(inputs, ["hazesynth", *command], **options))

    frames, images = inputs.count(1000, 10), inputs.count(4934, 45)
    command = ["make-indf", "--nyu", inputs.nyu, "--frames", frames, "--images", images]
    yield beside_script(f"`make-indf`, {images:,} images", command, ["make_indf", inputs.nyu, out, frames, images])
    command = ["make", pairs, "--recipe", "dcpdn", "--depth-unit", "mm", "--set", "truth=false"]
    yield beside_script(f"`make` by `dcpdn`, {8 * count:,} images", command, ["make_pairs", pairs, out])
    command = ["make-cap", pairs / "rgb", "--sampler", "plain"]
    yield beside_script(f"`make-cap --sampler plain`, {count} photos", command, ["make_cap", pairs / "rgb", out])
    yield beside_script(f"`export`, {len(indf)} images", ["export", indf.path], ["export", indf.path, out])
    job = f"`import`, {inputs.photo_count:,} photos"
    yield beside_script(job, ["import", photos, "--labels", labels], ["import_photos", photos, labels, out])

    rows = len(log.read_text().splitlines()) - 1
    yield alone(f"{job} and a log of {rows:,} rows", "import", photos, "--labels", log, "--out", out)
    size = f"{len(indf)} images"
    yield alone(f"`verify`, {size}", "verify", indf.path)
    yield alone(f"`audit`, {size}", "audit", indf.path, exit_codes=(0, 1))
    yield alone(f"`report`, {size}", "report", indf.path, "--out", out / "report.html")
    yield alone(f"`subset`, five levels of {size}", "subset", indf.path, "--where", "level>4", "--out", out)
    yield alone(f"`fit-cap`, {size}", "fit-cap", indf.path, "--out", out / "theta.json")
    command = ["make", "builtin:roads", "--recipe", "outdoor", "--frames", inputs.count(40, 4), "--per-frame", 3]
    yield alone(f"`make` by `outdoor`, {3 * command[-3]} images", *command, "--split", "none", "--out", out)
