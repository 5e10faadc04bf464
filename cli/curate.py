"""The commands that check, cut, describe and export datasets."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .common import (
    PATH,
    Result,
    choice,
    command,
    new_dataset_option,
    note,
    progress_display,
    seed_option,
    workers_option,
)
from .summary import dataset_result

_dataset = click.argument("dataset", type=PATH)


@command("verify")
@_dataset
@workers_option
def verify(dataset: Path, workers: int | None) -> Result:
    """Check every byte of DATASET against its manifest."""
    from hazesynth.dataset.reader import verify_dataset

    with progress_display() as progress:
        damage = verify_dataset(dataset, workers=workers, progress=progress)
    for line in damage:
        note(line)
    text = f"{dataset}: {len(damage)} damaged shards" if damage else f"{dataset}: every checksum is right"
    return Result({"ok": not damage, "problems": damage}, text, failed=bool(damage))


@command("audit")
@_dataset
@workers_option
def audit(dataset: Path, workers: int | None) -> Result:
    """Look for leaks, blank images, imbalance and labels that depth predicts. A finding exits with 1."""
    from hazesynth.curate.audit import audit_dataset

    with progress_display() as progress:
        result = audit_dataset(dataset, workers=workers, progress=progress)
    lines = [f"{finding.kind}: {finding.message}" for finding in result.findings] or [f"{dataset}: no findings"]
    lines += [f"Not checked: {check}." for check in result.skipped]
    return Result({"ok": not result.findings, **asdict(result)}, "\n".join(lines), failed=bool(result.findings))


@command("subset")
@click.argument("datasets", type=PATH, nargs=-1, required=True)
@new_dataset_option
@click.option("--where", multiple=True, metavar="CONDITION", help="Keep only such rows: 'level>=3', 'group=kitchen*'.")
@click.option("--split", type=choice("group", "image", "none"), help="Split anew.")
@click.option("--test-fraction", type=float, help="The new test split's share.  [default: as before]")
@click.option("--drop-findings", is_flag=True, help="Drop blank images, and test images that leak.")
@click.option("--balance", is_flag=True, help="Cut each split's levels down to its rarest.")
@seed_option
@workers_option
def subset(datasets: tuple[Path, ...], out: Path, **options: Any) -> Result:
    """Filter, merge, re-split, clean or balance DATASETS into a new one."""
    from hazesynth.curate.subset import subset_dataset

    with progress_display() as progress:
        return dataset_result(subset_dataset(datasets, out, progress=progress, note=note, **options))


@command("report")
@_dataset
@click.option("--out", type=PATH, default="report.html", help="The page to write.")
@workers_option
def report(dataset: Path, out: Path, workers: int | None) -> Result:
    """Describe and audit DATASET on one self-contained HTML page."""
    from hazesynth.curate.report import write_report

    with progress_display() as progress:
        findings = write_report(dataset, out, workers=workers, progress=progress).findings
    return Result({"path": out, "findings": len(findings)}, f"{out}: written; audit findings: {len(findings)}")


@command("export")
@_dataset
@click.option("--out", type=PATH, required=True, help="A new or empty folder.")
@click.option("--format", type=choice("dehaze", "imagefolder"), help="[default: dehaze, if the set stores its truth]")
@workers_option
def export(dataset: Path, out: Path, **options: Any) -> Result:
    """Write DATASET as plain folders, for dehazing code or Hugging Face datasets."""
    from hazesynth.curate.export import export_dataset

    with progress_display() as progress:
        format_ = export_dataset(dataset, out, progress=progress, **options)
    return Result({"path": out, "format": format_}, f"{out}: exported as {format_}")


COMMANDS = [verify, audit, subset, report, export]
