"""Natural-neighbour interpolation (Sibson 1981), from the exact areas of Voronoi cells.

A new point's cell takes area from the cells of its neighbours, and those areas are their weights. On or outside the
hull of the known points that cell has no end, so there it is cut off at the edge of the field.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from perimeter.core.geometry import Point
from perimeter.strategy.arrays import Floats, Integers
from perimeter.strategy.jit import compiled, kernel

MARGIN_DEG = 3.0  # from the outermost points to the edge of the field
FAR_DEG = 1e4  # a cell that reaches this far has no end
TOUCHING = 1e-7


class Tessellation(NamedTuple):
    """The points as [point, x and y], and room to work. Polygons are [corner, x and y] about the new point."""

    points_deg: Floats
    edges_deg: Floats  # left, bottom, right, top
    cell: Floats
    piece: Floats
    spare: Floats
    neighbours: Integers
    weights: Floats

    @classmethod
    def of(cls, points: Sequence[Point]) -> Self:
        points_deg, room = np.array(points, float), 2 * len(points) + 8
        edges_deg = np.concatenate([points_deg.min(axis=0) - MARGIN_DEG, points_deg.max(axis=0) + MARGIN_DEG])
        cell, piece, spare = np.zeros((3, room, 2))
        return cls(points_deg, edges_deg, cell, piece, spare, np.zeros(room, np.int64), np.zeros(room))


def sibson_weights(known: Sequence[Point], wanted: Sequence[Point]) -> Floats:
    """[wanted, known], so that `values @ weights.T` interpolates. The known points must all differ."""
    plane, sites = Tessellation.of([*known, *wanted]), np.arange(len(known))
    weights = np.zeros((len(wanted), len(known)))
    for row in range(len(wanted)):
        count = compiled(find_neighbours)(plane, sites, len(known) + row)
        weights[row, plane.neighbours[:count]] = plane.weights[:count]
    return weights


@kernel
def find_neighbours(plane: Tessellation, sites: Integers, new: int) -> int:
    """Fill `neighbours` and `weights` for the point `new` among the points `sites`, and return how many there are."""
    for site in sites:
        if _offset(plane, site, new) == (0.0, 0.0):
            plane.neighbours[0], plane.weights[0] = site, 1.0
            return 1
    corners, count = _carve_cell(plane, sites, new), 0
    for site in sites:
        x, y = _offset(plane, site, new)
        if _overshoot(plane.cell, corners, x, y, (x * x + y * y) / 2) > -TOUCHING:
            plane.neighbours[count] = site
            count += 1
    total = 0.0
    for index in range(count):
        plane.weights[index] = _area_taken(plane, corners, count, plane.neighbours[index], new)
        total += plane.weights[index]
    for index in range(count):
        plane.weights[index] /= total
    return count


@kernel
def _offset(plane: Tessellation, site: int, origin: int) -> tuple[float, float]:
    points_deg = plane.points_deg
    return points_deg[site, 0] - points_deg[origin, 0], points_deg[site, 1] - points_deg[origin, 1]


@kernel
def _carve_cell(plane: Tessellation, sites: Integers, new: int) -> int:
    cell, corners = plane.cell, 4
    for corner in range(corners):
        cell[corner, 0] = FAR_DEG if corner in (1, 2) else -FAR_DEG
        cell[corner, 1] = FAR_DEG if corner >= 2 else -FAR_DEG
    for site in sites:
        x, y = _offset(plane, site, new)
        corners = _cut(cell, plane.spare, corners, x, y, (x * x + y * y) / 2)
    reach_deg = 0.0
    for corner in range(corners):
        reach_deg = max(reach_deg, abs(cell[corner, 0]), abs(cell[corner, 1]))
    if reach_deg > FAR_DEG - 1:
        for edge in range(4):
            axis, outward = edge % 2, 1.0 if edge >= 2 else -1.0
            limit = outward * (plane.edges_deg[edge] - plane.points_deg[new, axis])
            corners = _cut(cell, plane.spare, corners, outward * (1 - axis), outward * axis, limit)
    return corners


@kernel
def _area_taken(plane: Tessellation, corners: int, neighbour_count: int, site: int, new: int) -> float:
    """The part of the new cell that is nearer to this neighbour than to any other."""
    piece = plane.piece
    _copy(plane.cell, piece, corners)
    x, y = _offset(plane, site, new)
    for index in range(neighbour_count):
        rival_x, rival_y = _offset(plane, plane.neighbours[index], new)
        limit = (rival_x * rival_x + rival_y * rival_y - x * x - y * y) / 2
        corners = _cut(piece, plane.spare, corners, rival_x - x, rival_y - y, limit)
    twice_area = 0.0
    for corner in range(corners):
        before = (corner or corners) - 1
        twice_area += piece[before, 0] * piece[corner, 1] - piece[corner, 0] * piece[before, 1]
    return abs(twice_area) / 2


@kernel
def _overshoot(polygon: Floats, corners: int, a: float, b: float, limit: float) -> float:
    most = -np.inf
    for corner in range(corners):
        most = max(most, a * polygon[corner, 0] + b * polygon[corner, 1] - limit)
    return most


@kernel
def _cut(polygon: Floats, spare: Floats, corners: int, a: float, b: float, limit: float) -> int:
    """Keep the part of a convex polygon where ax + by <= limit, and return its number of corners."""
    if _overshoot(polygon, corners, a, b, limit) <= TOUCHING:
        return corners
    kept = 0
    for corner in range(corners):
        before = (corner or corners) - 1
        from_x, from_y, x, y = polygon[before, 0], polygon[before, 1], polygon[corner, 0], polygon[corner, 1]
        was_beyond, beyond = a * from_x + b * from_y - limit, a * x + b * y - limit
        if (was_beyond > 0) != (beyond > 0):
            along = was_beyond / (was_beyond - beyond)
            spare[kept, 0], spare[kept, 1] = from_x + along * (x - from_x), from_y + along * (y - from_y)
            kept += 1
        if beyond <= 0:
            spare[kept, 0], spare[kept, 1] = x, y
            kept += 1
    _copy(spare, polygon, kept)
    return kept


@kernel
def _copy(source: Floats, target: Floats, corners: int) -> None:
    for corner in range(corners):
        target[corner, 0], target[corner, 1] = source[corner, 0], source[corner, 1]
