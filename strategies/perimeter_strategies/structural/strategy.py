"""S-ZEST and its spatial version."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from perimeter.core.errors import InputError
from perimeter.strategy.cohort import Cohort
from perimeter_strategies.parts.priors import Priors
from perimeter_strategies.parts.zest_settings import InformedSettings, revised_default
from perimeter_strategies.priors.tables import with_blindness, with_floor
from perimeter_strategies.structural.model import load_structure
from perimeter_strategies.zest.spatial import NeighbourSettings, SpatialState, SpatialZest
from perimeter_strategies.zest.standard import Zest, ZestState

STRUCTURE = frozenset({"predicted", "rnfl"})
USUAL_UP_TO_DB = 33
FLOOR_ABOVE = 0.1


class StructuralSettings(InformedSettings):
    stop_value: float = revised_default("stop_value", 1.7)
    prior_floor: float = Field(0.0025, ge=0, le=0.1)
    """The least probability of any threshold up to 33 dB, whatever is predicted; above that, a tenth of it."""
    blind_share: float = Field(0.11, ge=0, le=1)
    """The weight of a peak at 0 dB in every prior, for absolute defects that an OCT of the disc cannot foresee."""
    model: Path | None = None
    """A file from `perimeter fit structure`, in place of our predictor and priors."""


class SpatialStructuralSettings(StructuralSettings, NeighbourSettings):
    # Neighbours lend support to a normal prediction, so shallow defects need more of the prior than they do alone.
    stop_value: float = revised_default("stop_value", 1.6)
    prior_floor: float = revised_default("prior_floor", 0.005, StructuralSettings)
    blind_share: float = revised_default("blind_share", 0.05, StructuralSettings)
    max_gap_db: float = Field(3, ge=0)
    """Neighbours whose predictions are farther apart than this do not inform each other."""


def structural_priors(cohort: Cohort, settings: StructuralSettings) -> Priors:
    """A predicted field, if there is one, goes before RNFL thickness."""
    structure, predicted_db = load_structure(settings.model), cohort.predicted_db
    if predicted_db is None:
        if not cohort.rnfl_um:
            raise InputError("S-ZEST needs the eye's RNFL thickness or a predicted field. With neither, use zest.")
        predicted_db = structure.predict_db(cohort.pattern.points, cohort.ages_years, cohort.rnfl_um)
    if np.isnan(predicted_db).all(axis=1).any():
        raise InputError(f"The predicted field has none of the locations of {cohort.pattern.name}.")
    domain_db = settings.domain_db
    floor = settings.prior_floor * np.where(domain_db <= USUAL_UP_TO_DB, 1, FLOOR_ABOVE)
    table = with_blindness(with_floor(structure.prior_table(domain_db), floor), domain_db, settings.blind_share)
    return Priors.of(cohort, settings).informed_by(predicted_db, table)


class StructuralZest(Zest):
    """ZEST that starts from the field that the eye's OCT predicts."""

    settings_type = StructuralSettings
    uses = needs_one_of = STRUCTURE

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> ZestState:
        return ZestState.of(cohort, settings, structural_priors(cohort, settings))


class SpatialStructuralZest(SpatialZest):
    """ZEST from the eye's OCT, in which each answer also informs neighbours with a like prediction."""

    settings_type = SpatialStructuralSettings
    uses = needs_one_of = STRUCTURE

    @classmethod
    def prepare(cls, cohort: Cohort, settings: Any) -> SpatialState:
        return SpatialState.of(cohort, settings, structural_priors(cohort, settings), settings.max_gap_db)
