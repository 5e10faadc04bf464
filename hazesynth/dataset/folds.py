"""Folds of whole groups, for cross-validation."""

from collections.abc import Sequence

import numpy as np


def deal_folds(groups: Sequence[str], labels: np.ndarray, count: int) -> np.ndarray:
    """Each sample's fold, from 0 and below `count`.

    Groups are dealt out in order of their mean label, so that foggy days reach every fold. A lone group is cut into
    runs of consecutive samples.
    """
    group = np.unique(groups, return_inverse=True)[1]
    if not group.any():
        return np.arange(len(group)) * count // len(group)
    means = np.bincount(group, labels) / np.bincount(group)
    ranks = means.argsort(kind="stable").argsort()
    return ranks[group] % count
