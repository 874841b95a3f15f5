"""Anderson and Johnson's simulation: how well does each method tell the rate of eyes whose true rate is known?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from perimeter.analysis.formulas import Flags
from perimeter.core.field_tables import Floats
from perimeter.core.settings import Settings
from perimeter.progression.bayes import calibrated_posterior, paper_posterior
from perimeter.progression.priors import PRIORS
from perimeter.progression.regression import Timeline, fit_lines
from perimeter.progression.results import FAST_DB_PER_YEAR, MODERATE_DB_PER_YEAR
from perimeter.progression.retest import standard_retest

# PPV and NPV at four fields, for rates under -1 dB a year.
PUBLISHED = {"matched prior": (0.46, 0.93), "unmatched prior": (0.42, 0.94), "least squares": (0.38, 0.95)}
_BLOCK_SERIES = 500  # keeps the posteriors' curves small in memory


class Experiment(Settings):
    """The defaults are the paper's."""

    series: int = Field(30_000, ge=1, le=1_000_000)
    fields: tuple[Annotated[int, Field(ge=3, le=100)], ...] = Field((3, 4, 6, 12), min_length=1)
    noise_db: float = Field(1.0, gt=0, le=10)
    interval_years: float = Field(0.5, ge=0.01, le=10)
    true_rate: float | None = Field(None, ge=-10, le=10)
    """Give every eye this rate, in place of one drawn from the treated prior."""
    seed: int = Field(1, ge=0)


@dataclass(frozen=True)
class Score:
    """Predictive values are None where the method never gave that answer."""

    fields: int
    method: str
    ppv_fast: float | None
    npv_fast: float | None
    ppv_moderate: float | None
    npv_moderate: float | None
    median_error: float
    coverage: float
    median_width: float


def run_experiment(experiment: Experiment) -> list[Score]:
    generator = np.random.default_rng(experiment.seed)
    rates = PRIORS["treated"].draw(experiment.series, generator)
    if experiment.true_rate is not None:
        rates[:] = experiment.true_rate
    years = np.arange(max(experiment.fields)) * experiment.interval_years
    found: dict[tuple[int, str], list[Floats]] = {}
    for block in np.split(rates, range(_BLOCK_SERIES, len(rates), _BLOCK_SERIES)):
        md_db = np.outer(years, block) + generator.normal(0, experiment.noise_db, (len(years), len(block)))
        for fields in sorted(set(experiment.fields)):
            for method, slope_low_high in estimates(Timeline.of(years[:fields]), md_db[:fields]):
                found.setdefault((fields, method), []).append(slope_low_high)
    return [_score(fields, method, rates, np.hstack(blocks)) for (fields, method), blocks in found.items()]


def estimates(timeline: Timeline, md_db: Floats) -> Iterator[tuple[str, Floats]]:
    """Each method's rate and the two ends of its interval, for MD as [test, series]."""
    lines = fit_lines(timeline, md_db)
    posteriors = {
        "matched prior": paper_posterior(lines, PRIORS["treated"], len(md_db)),
        "unmatched prior": paper_posterior(lines, PRIORS["untreated"], len(md_db)),
        "calibrated": calibrated_posterior(lines, PRIORS["treated"], standard_retest().scatter),
    }
    yield "least squares", np.array([lines.slope, *lines.interval])
    for method, posterior in posteriors.items():
        yield method, np.array([posterior.peak, *posterior.interval])


def _score(fields: int, method: str, rates: Floats, slope_low_high: Floats) -> Score:
    slopes, lows, highs = slope_low_high
    return Score(
        fields,
        method,
        *_predictive_values(slopes < FAST_DB_PER_YEAR, rates < FAST_DB_PER_YEAR),
        *_predictive_values(slopes < MODERATE_DB_PER_YEAR, rates < MODERATE_DB_PER_YEAR),
        median_error=float(np.median(slopes - rates)),
        coverage=float(np.mean((lows <= rates) & (rates <= highs))),
        median_width=float(np.median(highs - lows)),
    )


def _predictive_values(called: Flags, true: Flags) -> tuple[float | None, float | None]:
    positive, negative = (float(right.mean()) if len(right) else None for right in (true[called], ~true[~called]))
    return positive, negative
