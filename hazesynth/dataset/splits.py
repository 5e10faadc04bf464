"""Choosing frames, and sharing them and their samples between training and test."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError

DEFAULT_TEST_FRACTION = 0.2
_TRIES = 20


def split_groups(
    groups: Sequence[str], test_share: float, rng: np.random.Generator, *, in_blocks: bool = False
) -> np.ndarray:
    """Whether each item is a test item. Whole groups go to the test, as near to `test_share` as they allow.

    Groups that are only runs of consecutive frames give their last runs, so that the two splits meet just once.
    """
    names = {name: number for number, name in enumerate(dict.fromkeys(groups))}
    member = np.array([names[name] for name in groups])
    sizes = np.bincount(member)
    if len(names) < 2:
        raise InputError(
            f"every frame is in one group, {groups[0]}, so none can be held out: "
            "use --split none, or --split image if scenes may occur in both training and test"
        )
    order = np.arange(len(names))[::-1] if in_blocks else rng.permutation(len(names))
    taken = 1 + np.abs(np.cumsum(sizes[order])[:-1] - test_share * len(groups)).argmin()
    return np.isin(member, order[:taken])


def split_evenly(strata: np.ndarray, test_count: int, rng: np.random.Generator) -> np.ndarray:
    """Whether each item is one of `test_count` random test items, which each stratum gives in proportion."""
    order = np.lexsort((rng.random(len(strata)), strata))
    is_test = np.zeros(len(strata), bool)
    is_test[order[(2 * np.arange(test_count) + 1) * len(strata) // max(1, 2 * test_count)]] = True
    return is_test


def pick(frames: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(frames, min(count, len(frames)), replace=False))


def repeat_to(frames: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A frame for each of `count` samples, with every frame used about equally often."""
    return np.sort(np.resize(rng.permutation(frames), count))


def split_labelled(
    by: str, groups: Sequence[str], levels: np.ndarray, test_share: float, rng: np.random.Generator
) -> np.ndarray:
    """Split samples whose levels are already fixed, by "group", by "image" or not at all ("none").

    Of several random splits by group, take the one that leaves the fewest levels out of training, then out of
    the test, then comes nearest to `test_share`.
    """
    if by not in ("group", "image", "none"):
        raise InputError(f'the split must be "group", "image" or "none", not {by!r}')
    if not 0 < test_share < 1:
        raise InputError(f"the test fraction must be between 0 and 1, not {test_share}")
    if by != "group":
        count = min(max(1, round(test_share * len(levels))), len(levels) - 1)
        return split_evenly(levels, count if by == "image" else 0, rng)

    def shortfall(is_test: np.ndarray) -> tuple[int, int, float]:
        in_train, in_test = len(np.unique(levels[~is_test])), len(np.unique(levels[is_test]))
        return -in_train, -in_test, abs(is_test.mean() - test_share)

    return min((split_groups(groups, test_share, rng) for _ in range(_TRIES)), key=shortfall)
