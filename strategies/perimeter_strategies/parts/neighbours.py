"""Which locations adjoin, on a grid or any other pattern."""

from functools import lru_cache

import numpy as np

from perimeter.core.geometry import Point
from perimeter.strategy.arrays import Flags, Floats

REACH = 1.45  # in local spacings: a grid's diagonals are neighbours, and nothing farther


def distances_deg(points: tuple[Point, ...]) -> Floats:
    x, y = np.array(points, float).T
    apart_deg: Floats = np.hypot(x - x[:, None], y - y[:, None])
    return apart_deg


@lru_cache(maxsize=8)
def adjoining(points: tuple[Point, ...]) -> Flags:
    """[location, location]. Glaucoma respects the horizontal midline, so no neighbours lie across it."""
    apart_deg = distances_deg(points)
    spacing_deg = np.sort(apart_deg, axis=1)[:, min(2, len(points) - 1)]  # to the second nearest
    half = np.sign([y for _, y in points])
    near = (apart_deg > 0) & (apart_deg <= REACH * np.maximum.outer(spacing_deg, spacing_deg))
    linked: Flags = near & np.equal.outer(half, half)
    return linked
