"""Rebuild `builtin:outdoor` from synthetic fog and clear photos. It reads nothing under real-fog/.

    python experiments/build_outdoor.py DATA WORK --out visor/builtin/outdoor

docs/outdoor.md describes DATA. WORK takes the sets and the run, and an interrupted build resumes there.
"""

from dataclasses import replace
from pathlib import Path

import click
from outdoor_sets import PARTS, make_part

import visor
from hazesynth import beta_for
from visor.inference.loading import save
from visor.runs.folder import RunFolder

# What tells fog on one camera, contrast in each place and features that follow the label, carries over badly to others.
KERNEL = {
    "importances": (1, 1, 1, 1, 0, 0),
    "relevance_power": 0,
    "sharpness": 0.3,
    "ridge": 1,
    "dimensions": 384,
    "centres": 3072,
    "fog_share": 0.1,
}
CLEAR_BEYOND = 5000  # metres: all that the labels of its real clear photos say
# Real cameras lie at about the radius that suits synthetic scenes, and this model is meant for any of them.
WIDENING = 1.15


def for_shipping(model: visor.Model) -> visor.Model:
    """Without local paths, and without what holds for synthetic fog alone: its intervals and scores."""
    record = model.record.replace(
        datasets=[used.replace(path=Path(used.path).name) for used in model.record.datasets],
        outcome=model.outcome.replace(identities=[], validation={}),
    )
    familiarity = model.familiarity.widened(WIDENING)
    return replace(model, record=record, intervals=None, familiarity=familiarity, least_beta=beta_for(CLEAR_BEYOND))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True)
def main(data: Path, work: Path, out: Path) -> None:
    sets = [make_part(name, data, work) for name in PARTS]
    model = for_shipping(visor.train(sets, work / "run", visor.preset("camera", kernel=KERNEL), device="cpu"))
    out.mkdir(parents=True, exist_ok=True)
    save(model, RunFolder(out))


if __name__ == "__main__":
    main()
