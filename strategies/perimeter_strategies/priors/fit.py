"""`perimeter fit priors`: the hill of vision and its spread from healthy eyes, and damage from a clinic's."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field
from scipy.ndimage import gaussian_filter1d

from perimeter.core.errors import InputError
from perimeter.core.field_tables import FieldTable
from perimeter.core.fitting import FitRequest
from perimeter.core.settings import Settings, checked
from perimeter.strategy.arrays import Flags, Floats
from perimeter_strategies.priors.model_files import write_model
from perimeter_strategies.priors.population import (
    SENSITIVITIES_DB,
    Histogram,
    Population,
    decades_past_reference,
    hill_terms,
    load_population,
)
from perimeter_strategies.priors.tables import with_blindness

MIN_HEALTHY_EYES = 20
MIN_DAMAGED_LOCATIONS = 100
DEVIATIONS_DB = (-15, 15)


class PriorsFit(Settings):
    damaged_below_db: float = Field(5, gt=0)
    """A location counts as damaged from this far below normal."""
    blind_share: float = Field(0.3, ge=0, le=1)
    """The weight of a peak at 0 dB among damaged locations, which averaged or mild fields have too little of."""
    smoothing_db: float = Field(1.5, gt=0, le=10)
    """The SD of the Gaussian that smooths both histograms."""


def fit_priors(request: FitRequest) -> str:
    """Whichever of the healthy and the clinic's eyes are not given, that part stays as we ship it."""
    settings = checked(PriorsFit, request.settings, "Settings of fit priors")
    if not request.healthy and not request.fields:
        raise InputError("Give healthy eyes with --healthy, a clinic's eyes with --fields, or both.")
    sources = [table.source for table in (*request.healthy, *request.fields)]
    if not (request.healthy and request.fields):
        sources.append("the shipped priors")
    healthy_part = _fit_healthy(request.healthy, settings) if request.healthy else load_population()
    damaged = _fit_damaged(request.fields, healthy_part, settings) if request.fields else load_population().damaged
    population = healthy_part.model_copy(update={"sources": tuple(sources), "damaged": damaged})
    write_model(population, request.out)
    at_50, at_60 = population.normal_db([(9, 9)], np.array([50.0, 60.0]))[:, 0]
    return (
        f"Wrote {request.out} from {', '.join(sources)}. Normal at (9, 9) and age 60 is {at_60:.1f} dB, "
        f"changing by {at_60 - at_50:.2f} dB a decade. Use it with --set priors={request.out}."
    )


def _usable(tables: Sequence[FieldTable]) -> Iterator[tuple[FieldTable, Flags, Floats]]:
    """Each table, its cells that have a value and an age, and weights for them that count each eye once."""
    for table in tables:
        known = ~np.isnan(table.db + table.ages_years[:, None])
        if not known.any():
            raise InputError(f"{table.source} has no field with an age; priors need the column age.")
        weights = np.empty(table.db.shape)
        for rows in table.rows_by_eye().values():
            weights[rows] = 1 / len(rows)
        yield table, known, weights[known]


def _fit_healthy(tables: Sequence[FieldTable], settings: PriorsFit) -> Population:
    if (eyes := sum(len(table.rows_by_eye()) for table in tables)) < MIN_HEALTHY_EYES:
        raise InputError(f"Normal values need at least {MIN_HEALTHY_EYES} healthy eyes, not {eyes}.")
    parts = []
    for table, known, weights in _usable(tables):
        rows, locations = np.nonzero(known)
        terms = hill_terms(table.pattern.points)[locations]
        ageing = terms[:, :2] * decades_past_reference(table.ages_years[rows])[:, None]
        parts.append((np.hstack([terms, ageing]), table.db[known], weights))
    design, measured_db, weights = map(np.concatenate, zip(*parts, strict=True))
    fitted, _, rank, _ = np.linalg.lstsq(design * np.sqrt(weights)[:, None], measured_db * np.sqrt(weights))
    if rank < design.shape[1]:
        raise InputError("The healthy eyes must differ in age, and their locations must spread over the field.")
    healthy = _histogram(measured_db - design @ fitted, weights, DEVIATIONS_DB, settings)
    *hill_db, at_fovea, per_degree = fitted.round(5).tolist()
    return Population(
        sources=(),
        hill_db=tuple(hill_db),
        ageing_db_per_decade=(at_fovea, per_degree),
        healthy=healthy,
        damaged=healthy,
    )


def _fit_damaged(tables: Sequence[FieldTable], population: Population, settings: PriorsFit) -> Histogram:
    parts = []
    for table, known, weights in _usable(tables):
        loss_db = population.normal_db(table.pattern.points, table.ages_years) - table.db
        damaged = loss_db[known] >= settings.damaged_below_db
        parts.append((table.db[known][damaged], weights[damaged]))
    measured_db, weights = map(np.concatenate, zip(*parts, strict=True))
    if len(measured_db) < MIN_DAMAGED_LOCATIONS:
        raise InputError(f"The fields hold {len(measured_db)} damaged locations; priors need {MIN_DAMAGED_LOCATIONS}.")
    found = _histogram(measured_db, weights, SENSITIVITIES_DB, settings)
    return Histogram.of(found.first_db, with_blindness(np.array(found.shares), found.values_db, settings.blind_share))


def _histogram(values_db: Floats, weights: Floats, span_db: tuple[int, int], settings: PriorsFit) -> Histogram:
    first_db, last_db = span_db
    bins = np.rint(values_db).clip(first_db, last_db).astype(int) - first_db
    counts = gaussian_filter1d(np.bincount(bins, weights, last_db - first_db + 1).astype(float), settings.smoothing_db)
    return Histogram.of(first_db, counts)
