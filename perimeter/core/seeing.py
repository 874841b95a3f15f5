"""How likely a simulated patient is to press. Plain `math` only, so that numba can compile the same functions."""

import math

# Slope and intercept of ln(spread) against sensitivity (Henson et al., IOVS 2000): normal, glaucoma, combined.
HENSON_SLOPE_INTERCEPT = {"N": (-0.066, 2.81), "G": (-0.098, 3.62), "C": (-0.081, 3.27)}
HENSON_CAP_DB = 6.0


def henson_spread_db(true_db: float, slope: float, intercept: float, cap_db: float) -> float:
    """The SD of the seeing curve, which widens as sensitivity falls."""
    return min(cap_db, math.exp(slope * true_db + intercept))


def chance_seen(true_db: float, level_db: float, spread_db: float, fp_rate: float, fn_rate: float) -> float:
    detected = 0.5 * math.erfc((level_db - true_db) / (spread_db * math.sqrt(2)))
    return fp_rate + (1 - fp_rate - fn_rate) * detected
