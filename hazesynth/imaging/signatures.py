"""Whether an image is blank, and which scene it shows, whatever its fog."""

from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from .._runtime.jit import kernel

_GRID, _OUTLINE_GRID = (48, 36), (16, 12)
_FAINTEST_DETAIL = 0.2  # grey levels, after averaging
_BLANK_SHARE = 0.95
_SAME_SCENE = 0.38  # unrelated scenes stay below 0.25, and one scene in two fogs is mostly above 0.6
_SECOND_DIFFERENCE = np.array([-0.5, 1, -0.5])
_TABLES, _KEY_BITS, _WINDOW = 96, 24, 12


class Signature(NamedTuple):
    """Fog scales a scene's fine detail but keeps its sign, so the signs identify the scene in any fog."""

    blank: bool
    signs: np.ndarray  # two rows of packed bits: where the detail is positive, and where it is large enough to count
    outline: np.ndarray  # the coarse picture as a unit vector, which a small move of the camera keeps


def signature_of(image: np.ndarray) -> Signature:
    """From an RGB uint8 image."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    counts = np.bincount(grey[::3, ::3].ravel(), minlength=256)
    blank = np.convolve(counts, np.ones(3)).max() > _BLANK_SHARE * counts.sum()
    # A whole factor takes OpenCV's fast path, and floats keep detail fainter than one grey level.
    factor = max(1, min(grey.shape[1] // (2 * _GRID[0]), grey.shape[0] // (2 * _GRID[1])))
    fine = cv2.resize(grey.astype(np.float32), None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    cells = cv2.resize(fine, _GRID, interpolation=cv2.INTER_AREA)
    # Differencing both ways cancels the horizon and the fog's own ramp, which all road scenes share.
    detail = cv2.sepFilter2D(cells, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    signs = np.packbits([detail > 0, np.abs(detail) > _FAINTEST_DETAIL]).view(np.uint64).reshape(2, -1)
    coarse = cv2.resize(cells, _OUTLINE_GRID, interpolation=cv2.INTER_AREA)
    outline = (coarse - coarse.mean(axis=1, keepdims=True)).ravel()
    return Signature(bool(blank), signs.copy(), outline / max(np.linalg.norm(outline), 1e-3))


def find_twins(signatures: list[Signature], among: list[Signature]) -> np.ndarray:
    """For each signature, the index in `among` of one that shows the same scene, or −1.

    Comparing all pairs would take quadratic time. Instead `among` is sorted by a random few of its bits, many
    times over, and each signature meets only its neighbours in each order.
    """
    best, twins = np.full(len(signatures), _SAME_SCENE), np.full(len(signatures), -1)
    if not signatures or not among:
        return twins
    ours, theirs = (np.array([signature.signs for signature in side]) for side in (signatures, among))
    rng = np.random.default_rng(0)
    for _ in range(_TABLES):
        cells = rng.choice(_GRID[0] * _GRID[1], _KEY_BITS, replace=False).astype(np.uint64)
        our_keys, their_keys = _keys(ours, cells), _keys(theirs, cells)
        order = np.argsort(their_keys, kind="stable")
        _meet_neighbours(ours, theirs, order, np.searchsorted(their_keys[order], our_keys), best, twins)
    return twins


def scene_numbers(signatures: list[Signature]) -> list[int]:
    """For each of a few signatures, the first one that shows its scene, directly or by way of others."""
    scenes = list(range(len(signatures)))
    for first, second in combinations(range(len(signatures)), 2):
        if _likeness(signatures[first].signs, signatures[second].signs) > _SAME_SCENE:
            kept, merged = sorted((scenes[first], scenes[second]))
            scenes = [kept if scene == merged else scene for scene in scenes]
    return scenes


def _keys(signatures: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return (signatures[:, 0, cells // 64] >> cells % 64 & 1) @ (1 << np.arange(len(cells), dtype=np.uint64))


@kernel
def _meet_neighbours(
    ours: np.ndarray, theirs: np.ndarray, order: np.ndarray, places: np.ndarray, best: np.ndarray, twins: np.ndarray
) -> None:
    for index, place in enumerate(places):
        for other in order[max(place - _WINDOW, 0) : place + _WINDOW]:
            likeness = _likeness(ours[index], theirs[other])
            if likeness > best[index]:
                best[index], twins[index] = likeness, other


@kernel
def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The cosine between two signatures as vectors of +1, −1 and 0."""
    agreement, in_first, in_second = 0, 0, 0
    for word in range(first.shape[1]):
        both = first[1, word] & second[1, word]
        agreement += _ones(both) - 2 * _ones(both & (first[0, word] ^ second[0, word]))
        in_first += _ones(first[1, word])
        in_second += _ones(second[1, word])
    return agreement / np.sqrt(max(in_first, 1) * max(in_second, 1))


@kernel
def _ones(word: np.uint64) -> int:
    count = 0
    while word:  # the compiler turns this loop into one instruction
        word &= word - np.uint64(1)
        count += 1
    return count
