"""Changes that the network does not expect of an eye, but that a test must not hide."""

import numpy as np

from perimeter_strategies.joint.observers import GRID_DB, OBSERVER_SHARES, TOP_DB, Array
from perimeter_strategies.joint.posterior import Posterior, likelihoods, own_evidence, own_support, softmax

FALLS_FROM_DB, FALL_DEPTHS_DB = 20, np.arange(12, 26)
# The SD of two kinds of change in a whole field, at each threshold: all of it shifts, or its defects deepen.
SHIFT_SD_DB = np.interp(GRID_DB, [0, 6], [0.6, 1.8])
DEEPENING_SD_DB = np.interp(GRID_DB, [0, 6, 18, 30], [1.2, 4, 4, 0])
TREND_SHARPNESS = 2.5  # the priors already hold some doubt about a trend, which the intervals must not count twice
_SHIFTS, _DEEPENINGS = (sds.reshape(-1, 1) for sds in np.meshgrid(*[np.linspace(-2.4, 2.4, 13)] * 2))


def _moves(after_db: Array) -> Array:
    """[..., threshold before, threshold after], from each threshold's new value."""
    return np.asarray((1 - abs(after_db.clip(0, TOP_DB)[..., None] - GRID_DB)).clip(0), np.float32)


_FALLS = _moves(GRID_DB - FALL_DEPTHS_DB[:, None]).mean(axis=0) * (GRID_DB >= FALLS_FROM_DB)[:, None]
_TRENDS = _moves(GRID_DB + _SHIFTS * SHIFT_SD_DB + _DEEPENINGS * DEEPENING_SD_DB)
_LOG_TREND_CHANCES = -(_SHIFTS**2 + _DEEPENINGS**2) / 2


def wary_of_falls(posterior: Posterior, odds: float) -> Array:
    """Chances by threshold, given these odds beforehand that a location which looks sound has fallen by itself."""
    chances = (posterior.priors + odds * posterior.priors @ _FALLS) * posterior.support
    return np.asarray(chances / chances.sum(axis=-1, keepdims=True))


def open_to_trends(posterior: Posterior, tally: Array) -> Posterior:
    """Given a last test, or on a pattern not its own, the network is too sure of the field's height to follow a loss.

    Here the priors of all locations may move together, as far as their answers ask. The kind of patient is judged
    again with them, or else the misses that a diffuse loss causes would be put down to inattention.
    """
    moved, likelihood = posterior.priors[:, None] @ _TRENDS, likelihoods(tally)
    evidence = moved.swapaxes(1, 2) @ np.moveaxis(likelihood, 1, -1)  # [test, location, trend, observer]
    logs = _LOG_TREND_CHANCES + np.log(OBSERVER_SHARES) + np.log(evidence).sum(axis=1)
    chances = softmax(TREND_SHARPNESS * logs.reshape(len(logs), -1)).reshape(logs.shape)
    priors, observers = np.einsum("tk,tklg->tlg", chances.sum(axis=2), moved), chances.sum(axis=1)
    support = own_support(own_evidence(priors, likelihood), likelihood, observers)
    return Posterior(priors, support, posterior.roles, observers)
