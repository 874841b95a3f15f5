"""Changes that the network does not expect of an eye, but that a test must not hide."""

import numpy as np

from perimeter_strategies.joint.observers import GRID_DB, TOP_DB, Array
from perimeter_strategies.joint.posterior import Posterior, softmax

FALLS_FROM_DB, FALL_DEPTHS_DB = 20, np.arange(12, 26)
# The SD of two kinds of change in a whole field, at each threshold: all of it shifts, or its defects deepen.
SHIFT_SD_DB = np.interp(GRID_DB, [0, 6], [0.5, 1.5])
DEEPENING_SD_DB = np.interp(GRID_DB, [0, 6, 18, 30], [1.2, 4, 4, 0])
TREND_SHARPNESS = 2.5  # the priors already hold some doubt about a trend, which the intervals must not count twice
_SHIFTS, _DEEPENINGS = (sds.reshape(-1, 1) for sds in np.meshgrid(*[np.linspace(-2.4, 2.4, 13)] * 2))


def _moves(after_db: Array) -> Array:
    """[..., threshold before, threshold after], from each threshold's new value."""
    return np.asarray((1 - abs(after_db.clip(0, TOP_DB)[..., None] - GRID_DB)).clip(0), np.float32)


_FALLS = _moves(GRID_DB - FALL_DEPTHS_DB[:, None]).mean(axis=0) * (GRID_DB >= FALLS_FROM_DB)[:, None]
_TRENDS = _moves(GRID_DB + _SHIFTS * SHIFT_SD_DB + _DEEPENINGS * DEEPENING_SD_DB)
_LOG_TREND_CHANCES = -(_SHIFTS**2 + _DEEPENINGS**2).ravel() / 2


def wary_of_falls(posterior: Posterior, odds: float) -> Array:
    """Chances by threshold, given these odds beforehand that a location which looks sound has fallen by itself."""
    chances = (posterior.priors + odds * posterior.priors @ _FALLS) * posterior.support
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


def open_to_trends(posterior: Posterior) -> Posterior:
    """The network expects an eye to be much as at its last test, and so would report only half of a worsening.

    Here the priors of all locations may move together, as far as their answers ask.
    """
    moved = posterior.priors[:, None] @ _TRENDS
    evidence = np.einsum("tklg,tlg->tkl", moved, posterior.support)
    trends = softmax(TREND_SHARPNESS * (_LOG_TREND_CHANCES + np.log(evidence).sum(axis=-1)))
    return posterior._replace(priors=np.einsum("tkl,tklg->tlg", trends[..., None] / evidence, moved))
