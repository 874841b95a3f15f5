"""Synthetic defects with sharp edges, which fields interpolated from a 6° grid lack."""

import numpy as np

from perimeter.core.geometry import Point
from perimeter.strategy.arrays import Flags, Floats

DEPTH_DB = (12, 30)


def scotoma_loss_db(points: tuple[Point, ...], random: np.random.Generator) -> Floats:
    """One defect of even depth, kept to one side of the horizontal midline as in glaucoma."""
    x, y = np.array(points, dtype=float).T
    from_midline = y * random.choice([-1, 1])
    shape = (_arcuate, _nasal_step, _patch)[random.integers(3)]
    inside = shape(x, from_midline, random) & (from_midline > 0)
    return np.where(inside, random.uniform(*DEPTH_DB), 0)


def _arcuate(x: Floats, y: Floats, random: np.random.Generator) -> Flags:
    inner_deg, width_deg = random.uniform(4, 14), random.uniform(4, 10)
    radius_deg = np.hypot(x, y)
    return (radius_deg >= inner_deg) & (radius_deg <= inner_deg + width_deg)


def _nasal_step(x: Floats, y: Floats, random: np.random.Generator) -> Flags:
    apex_deg, rise = random.uniform(3, 12), random.uniform(0.6, 1.5)
    return y <= rise * (-x - apex_deg)


def _patch(x: Floats, y: Floats, random: np.random.Generator) -> Flags:
    centre_x, centre_y, radius_deg = random.uniform(-15, 9), random.uniform(3, 12), random.uniform(4, 9)
    return np.hypot(x - centre_x, y - centre_y) <= radius_deg
