"""GOANNA's locations, its seeds, and what lies between each pair."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

from perimeter.core.errors import InputError
from perimeter.core.geometry import Point
from perimeter.core.patterns import reading_order
from perimeter.strategy.arrays import Floats, Integers
from perimeter_strategies.parts.levels import TIE
from perimeter_strategies.parts.neighbours import distances_deg

MAX_LOCATIONS = 700  # every pair is weighed before each stimulus
CLEARANCE = 0.7  # in spacings, between an added location and one of the pattern
BLIND_SPOT_X_DEG, BLIND_SPOT_REACH_DEG = 15, 3
SETTLING_ROUNDS = 3
MOST_TIES = 4
NOBODY = -1


class Pairs(NamedTuple):
    """Arrays are [location, location]."""

    per_degree: Floats
    midpoints: NDArray[np.int16]  # the locations that tie for nearest, then NOBODY


@lru_cache(maxsize=8)
def grid_points(points: tuple[Point, ...], spacing_deg: float) -> tuple[Point, ...]:
    """The pattern, then a lattice within its outline that avoids the midlines and the blind spot."""
    points_deg = np.array(points, float)
    added: list[Point] = []
    if spacing_deg and np.linalg.matrix_rank(points_deg - points_deg[0]) == 2:
        steps = np.arange(1, np.abs(points_deg).max() // spacing_deg + 1)
        axis = (np.concatenate([-steps, steps]) * spacing_deg).round(6)
        lattice = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        inside = Delaunay(points_deg).find_simplex(lattice, tol=TIE) >= 0
        clear = KDTree(points_deg).query(lattice)[0] > CLEARANCE * spacing_deg
        sighted = np.abs(lattice - (BLIND_SPOT_X_DEG, 0)).max(axis=1) > BLIND_SPOT_REACH_DEG
        added = [(x, y) for x, y in lattice[inside & clear & sighted].tolist()]
    if (count := len(points) + len(added)) > MAX_LOCATIONS:
        raise InputError(f"GOANNA takes {MAX_LOCATIONS} locations at most, not {count}. Raise spacing_deg.")
    return points + reading_order(added)


@lru_cache(maxsize=8)
def seed_locations(points: tuple[Point, ...], count: int) -> Integers:
    """Evenly spread: each is picked far from those before it, and then moves to the middle of its own patch."""
    apart_deg = distances_deg(points).round(6)
    seeds = [int(np.linalg.norm(points, axis=1).round(6).argmax())]
    while len(seeds) < min(count, len(points)):
        seeds.append(int(apart_deg[seeds].min(axis=0).argmax()))
    for _ in range(SETTLING_ROUNDS):
        patch_of = apart_deg[seeds].argmin(axis=0)
        patches = [np.flatnonzero(patch_of == patch) for patch in range(len(seeds))]
        seeds = [patch[(apart_deg[np.ix_(patch, patch)] ** 2).sum(axis=0).round(2).argmin()] for patch in patches]
    return np.array(seeds)


@lru_cache(maxsize=8)
def pairs_of(points: tuple[Point, ...]) -> Pairs:
    """For two locations with none between them, the nearest to their midpoint are those two themselves."""
    points_deg, apart_deg = np.array(points, float), distances_deg(points)
    away_deg, nearest = KDTree(points_deg).query((points_deg[:, None] + points_deg) / 2, k=MOST_TIES)
    tied = np.where(away_deg <= np.min(away_deg, axis=-1, keepdims=True) + TIE, nearest, NOBODY)
    in_order = -np.sort(-tied)  # the tree's order of ties is its own affair
    return Pairs(1 / np.where(apart_deg > 0, apart_deg, np.inf), in_order.astype(np.int16))
