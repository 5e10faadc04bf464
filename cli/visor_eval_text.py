"""An evaluation's summary, in words and tables."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from .common import table

Part = dict[str, Any]

_SHARE, _ERROR, _FACTOR = "{:.1%}", "{:.3f}", "×{:.2f}"


def cautions(summary: Part) -> Iterator[str]:
    """What makes the scores kinder than those of new images would be."""
    images = summary["images"]
    if seen := summary["images_of_seen_groups"]:
        frames = summary["images_of_seen_frames"]
        same = f", and {frames} the very same frame" if frames else ""
        yield (
            f"{seen} of {images} images show a room, camera or day that is also in training{same}: "
            "expect less on new ones."
        )
    if remembered := summary["images_remembered"]:
        yield f"{remembered} of {images} images were read from training images of the same view, not by the network."


def report(summary: Part) -> str:
    sets = {part["dataset"]: part for part in summary["by_set"]}
    cameras = {
        f"{part['dataset']}: " * (len(sets) > 1) + part["camera"]: part
        for part in sorted(summary["by_camera"], key=lambda part: (part["dataset"], part["camera"]))
    }
    levels = {str(part["level"]): part for part in summary["by_level"]} | {"all": summary}
    divisions = {title: parts for title, parts in (("set", sets), ("camera", cameras)) if len(parts) > 1}
    if summary["log_mae"] is None:
        sections = ["\n".join([_level_table("level", levels), *_level_remarks(summary), *_withheld(summary)])]
        sections += [_level_table(title, parts) for title, parts in divisions.items()]
    else:
        ranges = {_range(part["from_m"], part["to_m"]): part for part in summary["by_range"]}
        sections = [_headline(summary), "\n".join([*_metre_remarks(summary), *_withheld(summary)])]
        sections += [_metre_table(title, parts) for title, parts in divisions.items()]
        sections += [_range_table(ranges), _worst_table(summary["worst"], several_sets=len(sets) > 1)]
    return "\n\n".join(filter(None, sections))


def _headline(summary: Part) -> str:
    baseline, counts = summary["baseline"], summary["fog_counts"]
    metres, call = (
        f"always {_metres(baseline['visibility_m'])}",
        f"always {'fog' if baseline['calls_fog'] else 'clear'}",
    )
    fog, clear = counts["found"] + counts["missed"], counts["false_alarms"] + counts["rightly_clear"]
    lines = [
        ("mean |log error|", "log_mae", _ERROR, metres),
        ("median factor", "median_factor", _FACTOR, metres),
        (f"fog found: {counts['found']} of {fog} fog images", "fog_found", _SHARE, call),
        (f"false alarms: {counts['false_alarms']} of {clear} clear images", "false_alarms", _SHARE, call),
        ("CSI: found / (fog + false alarms)", "csi", _ERROR, call),
        ("level accuracy", "accuracy", _SHARE, f"always level {baseline['level']}"),
    ]
    header = f"{summary['images']} images; fog is under {_metres(summary['fog_below'])}"
    rows = [
        [title, _cell(summary[key], form), _cell(baseline[key], form), answer] for title, key, form, answer in lines
    ]
    return table([header, "model", "constant", "which is"], rows)


def _metre_remarks(summary: Part) -> Iterator[str]:
    if bounds := summary["images_of_bounds"]:
        yield f"{bounds} labels are bounds: an estimate on the true side has no error."
    if unsettled := summary["fog_counts"]["unsettled"]:
        yield f"{unsettled} of them do not settle whether there is fog, and are left out of the three fog scores."
    for suffix, opening in (("", "The 90% intervals"), ("_in_fog", "In fog they")):
        if (coverage := summary[f"interval_coverage{suffix}"]) is not None:
            factor = summary[f"interval_factor{suffix}"]
            yield f"{opening} cover {coverage:.1%} of the images, and the median one spans a factor of {factor:.2f}."


def _level_remarks(summary: Part) -> Iterator[str]:
    yield "Always giving level {level} has an accuracy of {accuracy:.1%}.".format(**summary["baseline"])
    if summary["beta_unit"]:
        yield f"β is {summary['beta_unit']}."
    if summary["interval_coverage"] is not None:
        yield f"The 90% intervals cover {summary['interval_coverage']:.1%} of the images."


def _withheld(summary: Part) -> Iterator[str]:
    if not (count := summary["images_withheld"]):
        yield "predict would withhold none of the images."
        return
    reasons = ", ".join(f"{number} {reason}" for reason, number in summary["withheld_reasons"].items())
    fog = f", {summary['fog_images_withheld']} of them in fog" if "fog_images_withheld" in summary else ""
    yield f"predict would withhold {count} of {summary['images']} images ({reasons}){fog}. The scores include them."


def _metre_table(title: str, parts: Mapping[str, Part]) -> str:
    def cells(part: Part) -> Part:
        counts = part["fog_counts"]
        return _error_cells(part) | {
            "fog": counts["found"] + counts["missed"],
            "found": _cell(part["fog_found"], _SHARE),
            "false alarms": _cell(part["false_alarms"], _SHARE),
            "CSI (constant)": _beside_constant(part, "csi", _ERROR),
            "withheld": part["images_withheld"],
        }

    return _table(title, {name: cells(part) for name, part in parts.items()})


def _range_table(parts: Mapping[str, Part]) -> str:
    def cells(part: Part) -> Part:
        return _error_cells(part) | {
            "estimate / truth": f"{part['median_ratio']:.2f}",
            "called fog": _SHARE.format(part["called_fog"]),
            "coverage": _cell(part["interval_coverage"], _SHARE),
            "withheld": part["images_withheld"],
        }

    return _table("truth", {name: cells(part) for name, part in parts.items()})


def _error_cells(part: Part) -> Part:
    return {
        "images": part["images"],
        "log error (constant)": _beside_constant(part, "log_mae", _ERROR),
        "factor": _cell(part["median_factor"], _FACTOR),
    }


def _worst_table(frames: list[Part], *, several_sets: bool) -> str:
    rows = [
        [
            f"{frame['dataset']}: " * several_sets + (frame["name"] or ""),
            frame["key"],
            (frame["bound"] or "") + _metres(frame["true_m"]),
            _metres(frame["estimated_m"]),
            _FACTOR.format(frame["factor"]),
            ", ".join(frame["flags"]) or "-",
        ]
        for frame in frames
    ]
    return table(["worst images", "key", "truth", "estimate", "factor", "flags"], rows) if rows else ""


def _level_table(title: str, parts: Mapping[str, Part]) -> str:
    def cells(part: Part) -> Part:
        row = {"images": part["images"], "accuracy": f"{part['accuracy']:.1%}", "level MAE": f"{part['level_mae']:.3f}"}
        row["±1 level"] = f"{part['within_one_level']:.1%}"
        if part["beta_mae"] is not None:
            row["β MAE"] = f"{part['beta_mae']:#.3g}"
            row |= {f"CA({c})": f"{share:.1%}" for c, share in part["cumulative_accuracy"].items()}
        return row

    return _table(title, {name: cells(part) for name, part in parts.items()})


def _table(title: str, rows: Mapping[str, Part]) -> str:
    columns = dict.fromkeys(key for row in rows.values() for key in row)
    return table([title, *columns], [[name, *(row.get(key, "") for key in columns)] for name, row in rows.items()])


def _beside_constant(part: Part, key: str, form: str) -> str:
    return f"{_cell(part[key], form)} ({_cell(part['baseline'][key], form)})"


def _cell(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)


def _range(near: float, far: float) -> str:
    if math.isinf(far):
        return f"over {_metres(near)}"
    return f"{near:,} to {_metres(far)}" if near else f"under {_metres(far)}"


def _metres(value: float) -> str:
    return f"{value:,.0f} m"
