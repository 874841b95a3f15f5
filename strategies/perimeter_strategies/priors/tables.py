"""Priors tabulated by the level that they centre on, so that starting a location only copies a row."""

import numpy as np

from perimeter.strategy.arrays import Floats
from perimeter.strategy.jit import kernel
from perimeter_strategies.priors.population import Population

BLIND_WIDTH_DB = 2
ROWS_PER_DB = 4
HIGHEST_CENTRE_DB = 50
CENTRES_DB = np.arange(HIGHEST_CENTRE_DB * ROWS_PER_DB + 1) / ROWS_PER_DB


@kernel
def row_for(centre_db: float) -> int:
    return int(min(max(centre_db, 0.0), HIGHEST_CENTRE_DB) * ROWS_PER_DB + 0.5)


def normalised(weights: Floats) -> Floats:
    """Each row as shares. One that lies wholly outside the domain becomes flat."""
    positive = weights + np.finfo(float).tiny
    shares: Floats = positive / positive.sum(axis=-1, keepdims=True)
    return shares


def with_blindness(shares: Floats, domain_db: Floats, blind_share: float) -> Floats:
    """Mixed with a peak at 0 dB, where absolute defects pile up."""
    return (1 - blind_share) * normalised(shares) + blind_share * normalised(np.exp(-abs(domain_db) / BLIND_WIDTH_DB))


def with_floor(shares: Floats, floor: Floats | float) -> Floats:
    """The floor keeps within reach a threshold that the prior thinks absurd."""
    return normalised(np.maximum(shares, floor))


def bimodal_table(population: Population, domain_db: Floats, damaged_share: float) -> Floats:
    """[centre, threshold]: healthy eyes about the centre, mixed with damaged ones."""
    healthy = normalised(population.healthy.at(domain_db - CENTRES_DB[:, None]))
    return (1 - damaged_share) * healthy + damaged_share * normalised(population.damaged.at(domain_db))


def gaussian_table(domain_db: Floats, spreads_db: Floats | float, floor: float) -> Floats:
    """[centre, threshold]"""
    distances = (domain_db - CENTRES_DB[:, None]) / np.reshape(spreads_db, (-1, 1))
    return with_floor(normalised(np.exp(-0.5 * distances**2)), floor)
