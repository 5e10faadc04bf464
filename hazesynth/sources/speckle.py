"""False matches: small patches of depth that lie far from everything around them, and that the image does not show."""

import cv2
import numpy as np

from .._runtime.jit import kernel

_CELLS = 32  # along the shorter side
_SMALLEST_CELL = 6
_BINS = 64  # of half an octave each, from 2⁻¹² up
_BIN_SHIFT, _FIRST_BIN = 22, 2 * (127 - 12)  # a float's top bits are a logarithm
_FULL_WINDOW = 15  # cells' worth of measurements
_OUTLIER_SHARE = 0.2
_DENSE_FACTOR, _SPARSE_FACTOR = 2.0, 3.0
_SAME_SURFACE = 1.4  # a ratio of depths
_LEAST_CONTRAST = 8  # grey levels
_SUPPORTED, _VISIBLE, _FALSE = 0, 1, 2


def find_speckle(image: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of isolated measurements, which must not spread into holes, and of those that are real.

    A measurement is isolated if it is several times farther or nearer than most around it, and belongs to no
    surface or long thin thing. It is real all the same if the image shows something there. In sparse depth, such
    as a laser's, a lone near point is how a pole looks, so only far ones count.
    """
    known = depth > 0
    cell = max(_SMALLEST_CELL, min(depth.shape) // _CELLS)
    enclosed = cv2.erode(known.view(np.uint8), np.ones((3, 3), np.uint8))
    dense = 2 * np.count_nonzero(enclosed) > np.count_nonzero(known)
    nearest, farthest = _usual_range(depth, cell)
    if dense:
        outlier = _outside(depth, cell, nearest / _DENSE_FACTOR, farthest * _DENSE_FACTOR)
    else:
        outlier = _outside(depth, cell, np.zeros_like(nearest), farthest * _SPARSE_FACTOR)
    indices = np.flatnonzero(outlier)
    if not len(indices):
        return indices, indices
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(outlier.view(np.uint8))
    margin = 2 if dense else cell // 2
    verdicts = _judge(np.ascontiguousarray(image), depth, labels, boxes, cell, margin)
    verdict = verdicts[labels.ravel()[indices]]
    return indices[verdict != _SUPPORTED], indices[verdict == _VISIBLE]


def _usual_range(depth: np.ndarray, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, depths between which most measurements around it lie."""
    counts = _histograms(depth, cell)
    totals = counts.sum(axis=2)
    enough = _FULL_WINDOW * totals.sum() // max(1, np.count_nonzero(totals))
    low, high = _quantile_bins(counts, min(enough, totals.sum()))
    edges = (np.arange(_FIRST_BIN, _FIRST_BIN + _BINS + 1, dtype=np.int32) << _BIN_SHIFT).view(np.float32)
    edges[0], edges[-1] = 0, np.inf
    return edges[low], edges[high + 1]


@kernel
def _histograms(depth: np.ndarray, cell: int) -> np.ndarray:
    height, width = depth.shape
    counts = np.zeros((-(-height // cell), -(-width // cell), _BINS), np.int32)
    bits = depth.view(np.int32)
    for y in range(height):
        for column in range(counts.shape[1]):
            histogram = counts[y // cell, column]
            for x in range(column * cell, min((column + 1) * cell, width)):
                if depth[y, x] > 0:
                    histogram[min(max((bits[y, x] >> _BIN_SHIFT) - _FIRST_BIN, 0), _BINS - 1)] += 1
    return counts


@kernel
def _quantile_bins(counts: np.ndarray, enough: int) -> tuple[np.ndarray, np.ndarray]:
    """The bins of the outer quantiles around each cell. A window grows until it holds `enough` measurements."""
    rows, columns, _ = counts.shape
    sums = np.zeros((rows + 1, columns + 1, _BINS), np.int32)  # over the cells above and left, and the nearer bins
    for y in range(rows):
        for x in range(columns):
            nearer = 0
            for b in range(_BINS):
                nearer += counts[y, x, b]
                sums[y + 1, x + 1, b] = nearer + sums[y, x + 1, b] + sums[y + 1, x, b] - sums[y, x, b]
    low, high = np.zeros((rows, columns), np.intp), np.zeros((rows, columns), np.intp)
    for y in range(rows):
        for x in range(columns):
            radius, total = 2, -1
            while total < enough:
                top, bottom = max(y - radius, 0), min(y + radius + 1, rows)
                left, right = max(x - radius, 0), min(x + radius + 1, columns)
                total = sums[bottom, right, -1] - sums[top, right, -1] - sums[bottom, left, -1] + sums[top, left, -1]
                radius += 1
            for b in range(_BINS):
                nearer = sums[bottom, right, b] - sums[top, right, b] - sums[bottom, left, b] + sums[top, left, b]
                low[y, x] += nearer < _OUTLIER_SHARE * total
                high[y, x] += nearer < (1 - _OUTLIER_SHARE) * total
    return low, high


@kernel
def _outside(depth: np.ndarray, cell: int, nearest: np.ndarray, farthest: np.ndarray) -> np.ndarray:
    """Whether each measurement is outside its cell's range. The sky never is."""
    outlier = np.empty(depth.shape, np.bool_)
    width = depth.shape[1]
    low, high = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(len(depth)):
        if y % cell == 0:
            for x in range(width):
                low[x], high[x] = nearest[y // cell, x // cell], farthest[y // cell, x // cell]
        for x in range(width):
            z = depth[y, x]
            outlier[y, x] = (z > 0) & (z < np.inf) & ((z < low[x]) | (z > high[x]))
    return outlier


@kernel
def _judge(
    image: np.ndarray, depth: np.ndarray, labels: np.ndarray, boxes: np.ndarray, cell: int, margin: int
) -> np.ndarray:
    """A verdict on each patch of outliers, from its size and from the `margin` around its box."""
    verdicts = np.full(len(boxes), _SUPPORTED, np.uint8)
    for label in range(1, len(boxes)):
        left, top, width, height, area = boxes[label]
        rows = slice(max(top - margin, 0), top + height + margin)
        columns = slice(max(left - margin, 0), left + width + margin)
        patch = labels[rows, columns] == label
        holes, alike, nearer, farther = _compare_depths(depth[rows, columns], patch)
        on_rim = 5 * holes >= patch.size - area
        # Poles, wires and gaps are long. Large false matches are too, but lie far off and on the rim of a hole.
        if alike > 1 or (max(width, height) > cell and not (on_rim and nearer >= farther)):
            continue
        verdicts[label] = _VISIBLE if _stands_out(image[rows, columns], patch) else _FALSE
    return verdicts


@kernel
def _compare_depths(depth: np.ndarray, patch: np.ndarray) -> tuple[int, int, int, int]:
    """How many pixels outside the patch are holes, at its depth, nearer, and farther."""
    inside = depth.ravel()[patch.ravel()]
    low, high = inside.min() / _SAME_SURFACE, inside.max() * _SAME_SURFACE
    holes = alike = nearer = farther = 0
    for z in depth.ravel()[~patch.ravel()]:
        holes += not z > 0
        alike += low <= z <= high
        nearer += 0 < z < low
        farther += z > high
    return holes, alike, nearer, farther


@kernel
def _stands_out(image: np.ndarray, patch: np.ndarray) -> bool:
    """Whether the patch's mean colour is more than two standard deviations from that of its surroundings."""
    for channel in range(3):
        values = image[:, :, channel].ravel().astype(np.float32)
        inside, around = values[patch.ravel()], values[~patch.ravel()]
        if not len(around) or abs(inside.mean() - around.mean()) > 2 * around.std() + _LEAST_CONTRAST:
            return True
    return False
