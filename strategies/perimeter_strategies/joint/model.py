"""The file that `perimeter fit joint` writes, and how its model is carried over to another pattern."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np

from perimeter.core.errors import InputError
from perimeter.core.geometry import Point
from perimeter_strategies.joint import network
from perimeter_strategies.joint.losses import KINDS
from perimeter_strategies.joint.observers import GRID_SIZE, TOP_DB, Array
from perimeter_strategies.joint.plans import Plans
from perimeter_strategies.joint.posterior import INPUT_WIDTHS

SHIPPED = Path(__file__).with_name("model.npz")
MAX_MB = 20
MAX_MODEL_LOCATIONS = 200
ACROSS_MIDLINE_DEG = 30  # added to a distance, since damage respects the midlines


class Model(NamedTuple):
    points_deg: Array
    weights: network.Arrays
    plans: Plans
    is_carried_over: bool = False  # from another pattern


def save_model(model: Model, path: Path) -> None:
    arrays = {"points_deg": model.points_deg, **model.plans._asdict(), **model.weights}
    try:
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def load_model(path: Path | None, points: tuple[Point, ...]) -> Model:
    """A user's model or else ours, for these points. Its own points are these, then any that it needs as context."""
    path = (path or SHIPPED).expanduser()
    if not path.is_file():
        raise InputError(f"There is no model file {path}.")
    return _load(path.absolute(), path.stat().st_mtime_ns, points)


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int, points: tuple[Point, ...]) -> Model:
    try:
        model = _read(path)
    except Exception as error:  # zipfile, zlib and numpy have a dozen ways to refuse a damaged file
        raise InputError(f"{path.name} is not a model that `perimeter fit joint` wrote.") from error
    points_deg = np.array(points, np.float32)
    return model if np.array_equal(points_deg, model.points_deg) else _carried_over(model, points_deg)


def _read(path: Path) -> Model:
    with ZipFile(path) as zipped:
        if sum(member.file_size for member in zipped.infolist()) > MAX_MB * 2**20:
            raise ValueError("too large")
    with np.load(path) as archive:
        arrays = {name: np.asarray(values, np.float32) for name, values in archive.items()}
    if not all(np.isfinite(values).all() for values in arrays.values()):
        raise ValueError("not finite")
    points_deg, plans = arrays.pop("points_deg"), Plans(arrays.pop("levels_db").astype(np.intp), arrays.pop("costs"))
    if points_deg.shape[1:] != (2,) or not 1 < len(points_deg) <= MAX_MODEL_LOCATIONS:
        raise ValueError("too few or too many locations")
    expected = network.initial_weights(points_deg, INPUT_WIDTHS, np.random.default_rng(0))
    if _shapes(arrays) != _shapes(expected) or plans.costs.shape != (*plans.levels_db.shape, KINDS * GRID_SIZE):
        raise ValueError("another layout")
    if not 0 <= plans.levels_db.min() <= plans.levels_db.max() <= TOP_DB:
        raise ValueError("levels out of range")
    return Model(points_deg, arrays, plans)


def _shapes(arrays: network.Arrays) -> dict[str, tuple[int, ...]]:
    return {name: values.shape for name, values in arrays.items()}


def _carried_over(model: Model, points_deg: Array) -> Model:
    """Each point stands in for the model's nearest location in its quadrant. Those left over stay, never asked."""
    apart_deg = np.linalg.norm(points_deg[:, None] - model.points_deg, axis=-1)
    across = (points_deg[:, None] * model.points_deg < 0).sum(axis=-1)
    cells = (apart_deg + ACROSS_MIDLINE_DEG * across).argmin(axis=1)
    unused = np.setdiff1d(np.arange(len(model.points_deg)), cells)
    weights = network.for_cells(model.weights, np.concatenate([cells, unused]))
    return Model(np.concatenate([points_deg, model.points_deg[unused]]), weights, model.plans, is_carried_over=True)
