"""Choosing frames, and sharing them and their samples between training and test."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError

DEFAULT_TEST_FRACTION = 0.2


def split_groups(
    groups: Sequence[str], test_share: float, rng: np.random.Generator, *, in_blocks: bool = False
) -> np.ndarray:
    """Whether each item is a test item. Whole groups go to the test, as near to `test_share` as they allow.

    Groups that are only runs of consecutive frames give their last runs, so that the two splits meet just once.
    """
    names, member, sizes = np.unique(np.array(groups), return_inverse=True, return_counts=True)
    if len(names) < 2:
        raise InputError(
            f"every frame is in one group, {names[0]}, so none can be held out: "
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
