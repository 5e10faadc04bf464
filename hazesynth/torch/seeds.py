"""NumPy's draws, tied to torch's seed."""

import numpy as np
import torch


def next_generator() -> np.random.Generator:
    """A generator seeded from torch's, so it follows `torch.manual_seed` and differs among a loader's workers."""
    return np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
