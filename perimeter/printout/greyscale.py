"""The grey-scale picture of a field."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from perimeter.analysis.indices import counted_db
from perimeter.core.field_tables import Floats
from perimeter.core.readings import Reading, State
from perimeter.printout.field_plot import FieldPlot
from perimeter.printout.page import GREY, SMALL_PT, Box, Page

_BAND_TOPS_DB = (0, 5, 10, 15, 20, 25, 30, 35)
_BAND_GREYS = ("0", "0.14", "0.27", "0.4", "0.55", "0.71", "0.85", "0.925", "0.975")
_TILES_A_SIDE = 60
_NEIGHBOURS = 6


def draw_greyscale(plot: FieldPlot, readings: Sequence[Reading]) -> None:
    """Blank around a location that was not measured."""
    points = np.array([reading.point for reading in readings], float)
    # Black means that the brightest stimulus was missed, however bright the device can go.
    db = np.array([-2 if reading.state is State.NOT_SEEN else counted_db(reading) for reading in readings], float)
    tile_deg = 2 * plot.reach_deg / _TILES_A_SIDE
    steps_deg = (np.arange(_TILES_A_SIDE) + 0.5) * tile_deg - plot.reach_deg
    tiles = _within_pattern(np.stack(np.meshgrid(steps_deg, steps_deg), axis=-1).reshape(-1, 2), points, tile_deg)
    tile_db = _interpolated(tiles, points, db)
    bands = np.digitize(tile_db.round(), _BAND_TOPS_DB, right=True)
    # Each band also lies under the darker ones, so that no paper shows where two meet.
    for band in reversed(range(len(_BAND_GREYS))):
        covered = tiles[(bands <= band) & ~np.isnan(tile_db)]
        plot.page.squares(plot.place(covered), tile_deg * plot.mm_a_deg, _BAND_GREYS[band])


def draw_grey_key(page: Page, box: Box) -> None:
    width_mm = box.width / len(_BAND_GREYS)
    for band, grey in enumerate(_BAND_GREYS):
        page.shapes([Box(box.left + band * width_mm, box.top, width_mm, box.height).corners], grey)
    for band, top_db in enumerate(_BAND_TOPS_DB, start=1):
        x_mm, y_mm = box.left + band * width_mm, box.bottom + 1.6
        page.text(x_mm, y_mm, str(top_db), size_pt=SMALL_PT - 1, colour=GREY, align="center")
    page.text(box.right, box.bottom + 1.6, "dB", size_pt=SMALL_PT - 1, colour=GREY, align="right")


def _within_pattern(tiles: Floats, points: Floats, tile_deg: float) -> Floats:
    """The tiles up to half a step beyond the outermost locations."""
    step_deg = np.quantile(KDTree(points).query(points, k=[2])[0], 0.75) if len(points) > 1 else 0
    corners = max(step_deg, 2 * tile_deg) * np.array(Box(-0.5, -0.5, 1, 1).corners)
    edges = ConvexHull((points[:, None] + corners).reshape(-1, 2)).equations
    return np.asarray(tiles[(tiles @ edges[:, :2].T + edges[:, 2] <= 1e-9).all(axis=1)])


def _interpolated(tiles: Floats, points: Floats, db: Floats) -> Floats:
    """By inverse distance within each quadrant, so that a step at a midline stays as sharp as it was measured."""
    tile_db = np.full(len(tiles), np.nan)
    for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        here, sources = (tiles * signs > 0).all(axis=1), (points * signs >= 0).all(axis=1)
        if not sources.any():
            continue
        ranks = list(range(1, min(_NEIGHBOURS, sources.sum()) + 1))
        distances_deg, nearest = KDTree(points[sources]).query(tiles[here], k=ranks)
        near_db = db[sources][nearest]
        weights = ~np.isnan(near_db) / (distances_deg**3 + 1e-6) + 1e-30
        tile_db[here] = np.where(np.isnan(near_db[:, 0]), np.nan, np.average(np.nan_to_num(near_db), 1, weights))
    return tile_db
