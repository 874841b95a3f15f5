"""Random numbers that are a function of which test it is, so that no result depends on how the work was divided."""

import numpy as np
from numpy.typing import ArrayLike

from perimeter.strategy.arrays import Integers

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def derive(seeds: ArrayLike, *counters: ArrayLike) -> Integers:
    """New 63-bit seeds, broadcast over all the arguments. Each counter goes through SplitMix64's mixer in turn."""
    bits = np.atleast_1d(seeds).astype(np.uint64)
    for counter in counters:
        bits = bits + (np.atleast_1d(counter).astype(np.uint64) + np.uint64(1)) * _GOLDEN_GAMMA
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(1)).astype(np.int64)
