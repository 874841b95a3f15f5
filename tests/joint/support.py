import numpy as np

import perimeter
from perimeter.strategy.batch import Simulator
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.observers import Observers
from tests.strategies.support import GRID


def start(**options):
    return perimeter.start("joint", **{"age": 60, "seed": 1} | options)


def simulate(true_db, name="joint", settings=None, **known):
    """One test for each row."""
    cohort = Cohort(GRID, 60.0, np.arange(len(true_db)), **known)
    return Simulator(name, settings).run(cohort, Observers(true_db), trace=True)


def intervals_db(outcomes):
    """[low and high, test, location], from live tests that are told the same answers."""
    bounds_db = []
    for seed in range(len(outcomes.estimates_db)):
        test = start(seed=seed)
        for answer in outcomes.trials.answers(seed, GRID.points):
            test.update(answer.seen)
        bounds_db.append([(reading.low_db, reading.high_db) for reading in test.readings()])
    return np.moveaxis(bounds_db, -1, 0)
