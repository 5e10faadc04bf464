"""A running median over time. It picks a neighbour's whole answer, so level, metres and interval stay consistent."""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hazesynth.ingest.photo_times import around_time, name_has_time

from .prediction import Prediction


def smoothed(predictions: Sequence[Prediction], window: timedelta) -> list[Prediction]:
    """Each answer becomes the median of its camera's within half a `window` of it. One withheld or untimed stays."""
    cameras: dict[Hashable, list[tuple[float, int]]] = defaultdict(list)
    for index, prediction in enumerate(predictions):
        if prediction.level is not None and (moment := _moment(prediction)) is not None:
            cameras[_camera(prediction), *prediction.flags].append((moment, index))
    results = list(predictions)
    for series in cameras.values():
        for index, median in _medians(sorted(series), predictions, window.total_seconds() / 2):
            own = predictions[index]
            results[index] = replace(predictions[median], file=own.file, time=own.time, seconds=own.seconds)
    return results


def _medians(
    series: list[tuple[float, int]], predictions: Sequence[Prediction], reach: float
) -> Iterator[tuple[int, int]]:
    """Each index in a camera's `series` of moments and indices, with the index of the median around it."""
    ranked = [(predictions[index].beta or 0, -(predictions[index].level or 0), index) for _, index in series]
    near: list[tuple[float, int, int]] = []
    first = last = 0
    for (moment, index), own in zip(series, ranked, strict=True):
        while last < len(series) and series[last][0] <= moment + reach:
            insort(near, ranked[last])
            last += 1
        while series[first][0] < moment - reach:
            del near[bisect_left(near, ranked[first])]
            first += 1
        lower, upper = near[(len(near) - 1) // 2], near[len(near) // 2]
        yield index, (lower if own <= lower else upper)[-1]  # of two middles, the one on its own side


def _moment(prediction: Prediction) -> float | None:
    if prediction.seconds is None and isinstance(time := prediction.time, datetime):
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return prediction.seconds


def _camera(prediction: Prediction) -> Hashable:
    """A video; or the photos of one folder whose names differ only in their time, or in their last number."""
    file = prediction.file
    if file is None or prediction.seconds is not None:
        return file
    return file.parent, around_time(file.stem) if name_has_time(file.stem) else re.sub(r"\d+(?=\D*$)", "", file.stem)
