"""`perimeter fit structure`: S-ZEST's predictor and priors, from fields that are paired with RNFL thickness."""

from pathlib import Path

import numpy as np
from pydantic import ConfigDict, Field
from scipy.ndimage import gaussian_filter

from perimeter.core.errors import InputError
from perimeter.core.field_tables import FieldTable, read_fields
from perimeter.core.fitting import FitRequest
from perimeter.core.settings import Settings, checked
from perimeter.strategy.arrays import Flags, Floats
from perimeter.strategy.inputs import rnfl_columns, sector_name
from perimeter_strategies.priors.model_files import write_model
from perimeter_strategies.priors.population import SENSITIVITIES_DB, Histogram
from perimeter_strategies.structural.model import Predictor, Structure, features

MIN_PATIENTS = 10
MIN_PER_PREDICTION = 20  # a rarer prediction borrows the nearest one's measurements


class StructureFit(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    leave_out: str | None = None
    """A patient whose eyes take no part, for a fair test on that patient."""
    predicted: Path | None = None
    """An outside model's predictions, row for row with the fields. Only priors are then fitted."""
    ridge: float = Field(10, gt=0)
    """The penalty on the weights of the standardised features."""
    smoothing_db: float = Field(1, gt=0, le=10)
    """The SD of the Gaussian that smooths the table of measured against predicted values."""


def fit_structure(request: FitRequest) -> str:
    settings = checked(StructureFit, request.settings, "Settings of fit structure")
    if len(request.fields) != 1 or request.healthy:
        raise InputError("Give one file of paired eyes with --fields, healthy ones included.")
    (table,) = request.fields
    if settings.leave_out is not None and settings.leave_out not in table.patients:
        raise InputError(f"{table.source} has no patient {settings.leave_out} to leave out.")
    wanted = np.array([patient != settings.leave_out for patient in table.patients])
    if settings.predicted:
        predictor, used, predicted_db = None, wanted, _outside_predictions(table, settings.predicted)[wanted]
    else:
        predictor, used, predicted_db = _fit_predictor(table, wanted, settings.ridge)
    measured_db = table.db[used]
    measured = _measured_by_prediction(predicted_db, measured_db, settings.smoothing_db)
    write_model(Structure(sources=(table.source,), predictor=predictor, measured=measured), request.out)
    error_db = np.nanmean(np.abs(predicted_db.clip(0) - measured_db.clip(0)))
    return (
        f"Wrote {request.out} from {used.sum()} of the {len(used)} fields in {table.source}. The predictions' mean "
        f"absolute error is {error_db:.2f} dB{', each made without its own patient' if predictor else ''}. "
        f"Use it with --set model={request.out}."
    )


def _outside_predictions(table: FieldTable, path: Path) -> Floats:
    predicted = read_fields(path)
    if (predicted.pattern.points, predicted.patients, predicted.eyes) != (
        table.pattern.points,
        table.patients,
        table.eyes,
    ):
        raise InputError(f"{path.name} must have the locations of {table.source}, and its eyes in the same order.")
    return predicted.db


def _fit_predictor(table: FieldTable, wanted: Flags, ridge: float) -> tuple[Predictor, Flags, Floats]:
    """The predictor, the rows that it rests on, and their predictions by a fit without the patient concerned."""
    if not (rnfl_um := rnfl_columns(table)):
        raise InputError(f"{table.source} has no RNFL columns such as rnfl_TS_um.")
    inputs = features(table.ages_years, list(rnfl_um.values()))
    used = wanted & ~np.isnan(np.hstack([inputs, table.db])).any(axis=1)
    inputs, measured_db, patients = inputs[used], table.db[used], np.array(table.patients)[used]
    if (count := len(set(patients))) < MIN_PATIENTS:
        raise InputError(
            f"{table.source} has {count} patients with an age, every RNFL sector and a whole field; "
            f"the predictor needs {MIN_PATIENTS}."
        )
    design = np.column_stack([np.ones(len(inputs)), inputs])
    gram = design.T @ design + np.diag([0, *(ridge * np.maximum(inputs.var(axis=0), 1e-6))])
    moments = design.T @ measured_db
    predicted_db = np.empty_like(measured_db)
    for patient in set(patients):
        own = patients == patient
        without = np.linalg.solve(gram - design[own].T @ design[own], moments - design[own].T @ measured_db[own])
        predicted_db[own] = design[own] @ without
    predictor = Predictor(
        sectors=tuple(map(sector_name, rnfl_um)),
        points=table.pattern.points,
        lowest=inputs.min(axis=0).round(4).tolist(),
        highest=inputs.max(axis=0).round(4).tolist(),
        weights=np.linalg.solve(gram, moments).round(5).tolist(),
    )
    return predictor, used, predicted_db


def _measured_by_prediction(predicted_db: Floats, measured_db: Floats, smoothing_db: float) -> tuple[Histogram, ...]:
    first_db, last_db = SENSITIVITIES_DB
    known = ~np.isnan(predicted_db + measured_db)
    counts = np.zeros((last_db + 1, last_db - first_db + 1))
    rows = np.rint(predicted_db[known]).clip(0, last_db).astype(int)
    np.add.at(counts, (rows, np.rint(measured_db[known]).clip(first_db, last_db).astype(int) - first_db), 1)
    common = np.flatnonzero(counts.sum(axis=1) >= MIN_PER_PREDICTION)
    if not len(common):
        raise InputError(f"There are too few fields: no predicted value occurs {MIN_PER_PREDICTION} times.")
    nearest = common[np.abs(np.arange(len(counts))[:, None] - common).argmin(axis=1)]
    return tuple(Histogram.of(first_db, row) for row in gaussian_filter(counts, smoothing_db)[nearest])
