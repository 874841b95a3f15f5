"""A line through each location's values, and the rules that call a location worsening or improving."""

import numpy as np

from perimeter.analysis.formulas import Flags
from perimeter.core.field_tables import Floats
from perimeter.progression.regression import Timeline, fit_lines

CHANGING_DB_PER_YEAR = 1.0
CHANGING_P = 0.01  # one-sided


def falling(timeline: Timeline, values_db: Floats) -> Flags:
    """Which locations of values [test, location] lose 1 dB a year or more, with p ≤ 1%."""
    if not timeline.has_slope or timeline.freedom < 2:  # three whole numbers line up exactly far too often
        return np.zeros(values_db.shape[1], dtype=bool)
    lines = fit_lines(timeline, values_db)
    return (lines.slope <= -CHANGING_DB_PER_YEAR) & (lines.p_falling <= CHANGING_P)


def falling_twice(timeline: Timeline, values_db: Floats) -> Flags:
    """The "two-omitting" rule: falling without the last test, and again without the last but one."""
    tests = np.arange(len(values_db))
    without_last, without_previous = (np.delete(tests, omitted) for omitted in (-1, -2))
    return falling(timeline[without_last], values_db[without_last]) & falling(
        timeline[without_previous], values_db[without_previous]
    )
