"""One self-contained HTML page about a dataset."""

import base64
import io
import json
from collections.abc import Iterable
from html import escape
from itertools import pairwise
from pathlib import Path
from string import Template

import numpy as np
from PIL import Image

from .._io.files import StrPath
from .._io.outputs import check_output, write_output
from .._io.pictures import thumbnail
from .._runtime.parallel import Progress, Workers, silent
from ..dataset.layout import Row
from ..dataset.reader import Dataset, open_dataset
from ..errors import InputError
from ..fog.limits import LIMITS
from .audit import Audit, audit_dataset

_PLOTTED = ("level", *LIMITS, "median_depth", "depth_scale_m")
_BARS = 18
_DEPTH_BANDS = 5
_PICTURES_A_LEVEL, _MOST_LEVELS_SHOWN = 6, 24


def write_report(path: StrPath, out: StrPath, *, workers: Workers = None, progress: Progress = silent) -> Audit:
    """Write the recipe, histograms, the level × depth table, a contact sheet and the audit, which is returned.

    `path` is the dataset and `out` an .html file. `workers` and `progress` are those of `audit_dataset`.
    """
    dataset, out = open_dataset(path), Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: a report's name must end in .html")
    check_output(out)
    audit = audit_dataset(dataset, workers=workers, progress=progress)
    page = Template(Path(__file__).with_suffix(".html").read_text("utf-8")).substitute(
        name=escape(dataset.path.resolve().name),
        summary=escape(_summary(dataset)),
        audit=_audit_list(audit),
        histograms="".join(_histogram(dataset, column) for column in _PLOTTED),
        depth_table=_depth_table(dataset),
        sheet=_contact_sheet(dataset),
        recipe=escape(json.dumps(dataset.provenance, indent=2, ensure_ascii=False)),
    )
    write_output(out, page.encode(errors="replace"))
    return audit


def _summary(dataset: Dataset) -> str:
    frames, groups = (len({row[column] for row in dataset.samples}) for column in ("frame", "group"))
    return (
        f"{len(dataset):,} images ({len(dataset.split('train')):,} train, {len(dataset.split('test')):,} test) "
        f"of {frames:,} frames in {groups:,} groups. Split: {dataset.manifest['split']}."
        + (f" β is {dataset.beta_unit}." if dataset.beta_unit else "")
    )


def _each(tag: str, texts: Iterable[object]) -> str:
    return "".join(f"<{tag}>{escape(str(text))}</{tag}>" for text in texts)


def _audit_list(audit: Audit) -> str:
    lines = [f"{finding.kind}: {finding.message}" for finding in audit.findings] or ["No findings."]
    lines += [f"Not checked: {check}." for check in audit.skipped]
    return f'<ul class="audit {"" if audit.findings else "passed"}">{_each("li", lines)}</ul>'


def _with_number(dataset: Dataset, column: str) -> list[Row]:
    return [row for row in dataset.samples if isinstance(row.get(column), int | float) and np.isfinite(row[column])]


def _histogram(dataset: Dataset, column: str) -> str:
    rows = _with_number(dataset, column)
    values, is_test = np.array([row[column] for row in rows]), np.array([row["split"] == "test" for row in rows])
    if not rows or values.min() == values.max():
        return ""
    low, high = values.min(), values.max()
    log = column in ("beta", "visibility") and dataset.metric and high > 10 * low > 0
    edges = (np.geomspace if log else np.linspace)(low, high, _BARS + 1)
    if column == "level" and dataset.levels:
        low, high = 1, dataset.levels.count
        edges = np.arange(high + 1) + 0.5
    train, test = (np.histogram(values[side], edges)[0] for side in (~is_test, is_test))
    tallest = max((train + test).max(), 1)
    bars = "".join(
        f'<div title="{left:.4g} to {right:.4g}: {a} train, {b} test">'
        f'<i class="test" style="height:{b / tallest:.1%}"></i>'
        f'<i class="train" style="height:{a / tallest:.1%}"></i></div>'
        for (left, right), a, b in zip(pairwise(edges), train, test, strict=True)
    )
    title = f"<b>{column}</b>{', log scale' if log else ''} (tallest bar: {tallest:,})"
    axis = _each("span", [f"{low:.4g}", f"{high:.4g}"])
    return (
        f'<figure><figcaption>{title}</figcaption><div class="bars">{bars}</div><div class="axis">{axis}</div></figure>'
    )


def _depth_table(dataset: Dataset) -> str:
    rows = _with_number(dataset, "median_depth")
    if not rows or not dataset.levels:
        return "<p>This set lacks levels or measured depth.</p>"
    depths, levels = np.array([row["median_depth"] for row in rows]), np.array([row["level"] for row in rows])
    edges = np.quantile(depths, np.linspace(0, 1, _DEPTH_BANDS + 1))
    lines = [_each("th", ["median depth", *(f"{near:.3g} to {far:.3g}" for near, far in pairwise(edges))])]
    for level in range(1, dataset.levels.count + 1):
        lines.append(f"<th>level {level}</th>{_each('td', np.histogram(depths[levels == level], edges)[0])}")
    lead = "<p>Images by the median depth that the fog saw. Like rows mean that depth says nothing of the level.</p>"
    return f"{lead}<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _contact_sheet(dataset: Dataset) -> str:
    by_level: dict[int, list[Row]] = {}
    for row in dataset.samples:
        by_level.setdefault(row["level"] or 0, []).append(row)
    bounds = dict(enumerate((dataset.levels and dataset.levels.bounds()) or (), 1))
    parts = []
    for level in _spread_over(sorted(by_level), _MOST_LEVELS_SHOWN):
        title = f"Level {level}" if level else "All images"
        if dataset.levels and level in bounds:
            low, high = bounds[level]
            title += f": {dataset.levels.quantity} {low:.4g} to {high:.4g} {dataset.levels.unit}"
        figures = "".join(_figure(dataset, row) for row in _spread_over(by_level[level], _PICTURES_A_LEVEL))
        parts.append(f'{_each("h3", [title])}<div class="sheet">{figures}</div>')
    return "".join(parts)


def _spread_over(items: list, most: int) -> list:
    count = min(most, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _figure(dataset: Dataset, row: Row) -> str:
    picture = io.BytesIO()
    Image.fromarray(thumbnail(dataset.image(row))).save(picture, "JPEG", quality=80)
    caption = escape(f"{row['key']}, {row['split']}: {row.get('name') or row['group']}")
    source = f"data:image/jpeg;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>'
