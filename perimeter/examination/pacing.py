"""How long the patient has to answer."""

from collections.abc import Sequence

import numpy as np

from perimeter.journal.records import Trial, TrialKind

TOO_EARLY_MS = 150  # nobody reacts to a light sooner
FIRST_WINDOW_MS = 1500
WINDOW_RANGE_MS = (800, 2000)
_MARGIN_MS = 300
_LEAST_PRESSES = 5
_RECENT_TRIALS = 40


def response_window_ms(trials: Sequence[Trial], device_range_ms: tuple[int, int]) -> int:
    """Recent response times plus three SDs: presses near threshold are slow, and cutting them off lowers it."""
    times_ms = [
        trial.response_ms
        for trial in trials[-_RECENT_TRIALS:]
        if trial.kind in {TrialKind.THRESHOLD, TrialKind.FOVEA} and trial.response_ms and not trial.early
    ]
    window_ms: float = FIRST_WINDOW_MS
    if len(times_ms) >= _LEAST_PRESSES:
        window_ms = float(np.mean(times_ms)) + max(_MARGIN_MS, 3 * float(np.std(times_ms, ddof=1)))
    for shortest_ms, longest_ms in (WINDOW_RANGE_MS, device_range_ms):
        window_ms = min(max(window_ms, shortest_ms), longest_ms)
    return round(window_ms)
