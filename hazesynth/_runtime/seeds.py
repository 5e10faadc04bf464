"""What a function that draws at random accepts."""

import numpy as np

Rng = np.random.Generator | int | None
"""A generator, a seed, or None for fresh entropy."""
