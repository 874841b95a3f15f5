"""The hemifield test: five zones of the upper 24-2 field against their mirror images."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from perimeter.analysis.formulas import probability
from perimeter.analysis.normals import P_LEVELS, HemifieldLimits
from perimeter.core.field_tables import Floats
from perimeter.core.patterns import PATTERNS

_UPPER_ZONES = (
    {(-9, 3), (-3, 3), (3, 3)},
    {(-9, 9), (-3, 9), (3, 9), (9, 9)},
    {(-21, 9), (-15, 9), (-27, 3), (-21, 3), (-15, 3)},
    {(-9, 21), (-3, 21), (-15, 15), (-9, 15), (-3, 15), (3, 15)},
    {(3, 21), (9, 21), (9, 15), (15, 15)},
)
# [upper or lower, pair of zones, location]
ZONES = np.array(
    [[[(x, y * half) in zone for x, y in PATTERNS["24-2"].points] for zone in _UPPER_ZONES] for half in (1, -1)]
)


class Hemifield(StrEnum):
    WITHIN = "within normal limits"
    BORDERLINE = "borderline"
    OUTSIDE = "outside normal limits"
    GENERAL_REDUCTION = "general reduction of sensitivity"
    BORDERLINE_AND_REDUCTION = "borderline, with general reduction"
    ABNORMALLY_HIGH = "abnormally high sensitivity"


def zone_scores(pd_db: Floats, pd_limits_db: Floats) -> Floats:
    """[field, upper or lower, pair of zones]"""
    p = probability(pd_db, pd_limits_db)
    depth = 10 * pd_db / np.minimum(pd_limits_db[P_LEVELS.index(0.01)], -0.1)
    scores = np.where(p <= 0.01, depth, np.where(p <= 0.02, 5, 2 * (p <= 0.05)))
    return np.asarray(np.tensordot(scores, ZONES, axes=(1, 2)))


def _differences(scores: Floats) -> Floats:
    return np.abs(scores[:, 0] - scores[:, 1])


def healthy_limits(scores: Floats, height_db: Floats) -> HemifieldLimits:
    return HemifieldLimits(
        height_db=tuple(np.quantile(height_db, [0.005, 0.995]).round(3)),
        borderline_difference=np.quantile(_differences(scores), 0.97, axis=0),
        outside_difference=np.quantile(_differences(scores), 0.99, axis=0),
        outside_score=np.quantile(scores, 0.995, axis=0),
    )


def hemifield_test(scores: Floats, height_db: Floats, limits: HemifieldLimits) -> NDArray[np.str_]:
    differences = _differences(scores)
    both_zones_outside = (scores > limits.outside_score).all(axis=1)
    borderline = (differences > limits.borderline_difference).any(axis=1)
    reduced = height_db < limits.height_db[0]
    first_that_holds = {
        Hemifield.ABNORMALLY_HIGH: height_db > limits.height_db[1],
        Hemifield.OUTSIDE: ((differences > limits.outside_difference) | both_zones_outside).any(axis=1),
        Hemifield.BORDERLINE_AND_REDUCTION: borderline & reduced,
        Hemifield.BORDERLINE: borderline,
        Hemifield.GENERAL_REDUCTION: reduced,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), Hemifield.WITHIN)
