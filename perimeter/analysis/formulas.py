"""The indices' formulas, on arrays of [field, location]."""

import numpy as np
from numpy.typing import NDArray

from perimeter.analysis.normals import NOT_FLAGGED, P_LEVELS
from perimeter.core.field_tables import Floats
from perimeter.core.patterns import PATTERNS

Flags = NDArray[np.bool_]

SEVERE_DEPRESSION_MD_DB = -20  # below this, too few locations are left to tell the general height
_P_BY_LIMITS_PASSED = np.array([NOT_FLAGGED, *P_LEVELS])
_VFI_RING_EDGES_DEG = (5, 10, 16, 22)
_VFI_RING_WEIGHTS = np.array([3.29, 1.28, 0.79, 0.57, 0.45])
VFI_WEIGHTS = _VFI_RING_WEIGHTS[np.digitize(np.hypot(*np.transpose(PATTERNS["24-2"].points)), _VFI_RING_EDGES_DEG)]


def best_first(td_db: Floats) -> Floats:
    """The Bebie curve. A missing location sorts first."""
    return np.sort(td_db, axis=1)[:, ::-1]


def general_height_db(td_db: Floats) -> Floats:
    """About the 85th percentile: the 7th highest of 52 deviations, the 10th of 68."""
    rank = max(1, int(0.15 * td_db.shape[1]))
    return np.where(np.isnan(td_db).any(axis=1), np.nan, best_first(td_db)[:, rank - 1])


def mean_deviation_db(td_db: Floats, sd_db: Floats) -> Floats:
    weights = sd_db**-2
    return np.asarray(td_db @ weights / weights.sum())


def pattern_sd_db(td_db: Floats, sd_db: Floats) -> Floats:
    """As Heijl, Lindgren and Olsson (1987) define it."""
    squares = (td_db - mean_deviation_db(td_db, sd_db)[:, None]) ** 2
    return np.asarray(np.sqrt(np.mean(sd_db**2) * (squares @ sd_db**-2) / (len(sd_db) - 1)))


def probability(values: Floats, lower_limits: Floats) -> Floats:
    """The smallest of `P_LEVELS` whose limit each value falls below, or `NOT_FLAGGED`."""
    passed = np.zeros(values.shape, np.int8)
    for limit in lower_limits:
        passed += values < limit
    return np.where(np.isnan(values), np.nan, _P_BY_LIMITS_PASSED[passed])


def visual_field_index(td_db: Floats, normal_db: Floats, flagged: Flags, unseen: Flags, weights: Floats) -> Floats:
    """In per cent, after Bengtsson and Heijl (2008): only flagged locations lose any of their score."""
    loss = np.where(unseen, 1, flagged * np.minimum(1, np.abs(td_db) / normal_db))
    return np.asarray(100 * (1 - loss @ weights / weights.sum()).clip(0, 100))
