"""Tests with fields of a known shape."""

import numpy as np

from perimeter.analysis.library import built_in_normals
from perimeter.core.patterns import PATTERNS
from perimeter.core.readings import Reading, State
from perimeter.journal.records import FieldTest

NORMALS = {normals.pattern: normals for normals in built_in_normals()}
# The loss in dB at a position in right-eye format.
LOSSES = {
    "healthy": lambda x, y: 0,
    "arcuate": lambda x, y: 34 * np.exp(-(((np.hypot(x + 3, 1.3 * y) - 18) / 8) ** 2)) * (y > 0) * (x < 18),
    "hemianopic": lambda x, y: 50 * (x > 0),
    "upper temporal": lambda x, y: 50 * (x > 0 and y > 0),
    "cataract": lambda x, y: 7,
    "blind": lambda x, y: 50,
}


def reading(point, db, brightest_db=0):
    return Reading(*point, brightest_db, State.NOT_SEEN) if db < brightest_db else Reading(*point, float(db))


def field_test(shape="healthy", pattern="24-2", *, points=None, brightest_db=0, noise_db=0.0, **details):
    """An eye of 60, exactly normal but for its loss and noise."""
    normals = NORMALS["10-2" if pattern == "10-2" else "24-2"]
    normal_db = dict(zip(normals.points, normals.measured.normal.at_pivot_db, strict=True))
    rng = np.random.default_rng(1)
    locations = [
        reading(point, rng.normal(normal_db.get(point, 29) - LOSSES[shape](*point), noise_db), brightest_db)
        for point in points or PATTERNS[pattern].points
    ]
    usual = {"id": "t1", "patient": "P1", "eye": "OD", "age_years": 60, "strategy": "SITA Standard"}
    return FieldTest(**usual | {"pattern": pattern, "locations": locations} | details)
