"""How soon `joint` and ZEST show that an eye is getting worse, at the same rate of false alarms.

    python -m benchmarks.joint_progression FIELDS.csv [--eyes N] [--model FILE] [--precisions P ...] [--day-sd-db SD]

FIELDS.csv needs each location's slope, as UWHVF has. Its eyes that lose 0.5 to 2.5 dB a year are tested twice a year,
each location falling at its own rate. The same eyes, held stable, set each alarm's limit.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import stdtr

from benchmarks.joint import row
from perimeter.core.field_tables import Floats, read_fields
from perimeter.core.patterns import Pattern
from perimeter.core.seeing import HENSON_CAP_DB, HENSON_SLOPE_INTERCEPT, chance_seen, henson_spread_db
from perimeter.strategy.batch import Simulator
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.observers import Observers

YEARS = np.arange(8) / 2
FIRST_LOOK = 3  # at 1.5 years
FALSE_ALARMS = 0.05
INFORMED_PRESENTATIONS = 80
SHUFFLES, RESAMPLES = 10, 200
spread_db = np.vectorize(lambda true_db: henson_spread_db(true_db, *HENSON_SLOPE_INTERCEPT["C"], HENSON_CAP_DB))


@dataclass(frozen=True)
class Course:
    pattern: Pattern
    ages_years: Floats
    middle_db: Floats  # [eye, location], halfway through the follow-up
    slopes_db_per_year: Floats
    day_sd_db: float

    def fields_db(self, *, worsening: bool) -> Floats:
        changes_db = worsening * self.slopes_db_per_year * (YEARS - YEARS.mean())[:, None, None]
        return (self.middle_db + changes_db).clip(0, 40)

    def visits(self, *, worsening: bool, rng: np.random.Generator) -> list[Observers]:
        days_db = rng.normal(0, self.day_sd_db, (len(YEARS), len(self.middle_db), 1))
        fields_db = self.fields_db(worsening=worsening)
        return [Observers(db, offsets_db=day_db) for db, day_db in zip(fields_db, days_db, strict=True)]


Series = tuple[Floats, float]  # [visit, eye, location], and the presentations in a test
Arm = Callable[[Course, bool], Series]


def tested(name: str, settings: dict[str, object], course: Course, worsening: bool, *, given: bool = False) -> Series:
    simulator, rng = Simulator(name, settings), np.random.default_rng(int(worsening))
    results = []
    for observers in course.visits(worsening=worsening, rng=rng):
        last_db = results[-1].estimates_db if given and results else None
        seeds = rng.integers(2**62, size=len(course.ages_years))
        results.append(simulator.run(Cohort(course.pattern, course.ages_years, seeds, previous_db=last_db), observers))
    counts = [each.presentations.sum(axis=1) for each in results]
    return np.array([each.estimates_db for each in results]), float(np.mean(counts))


def informed(location_count: int, course: Course, worsening: bool) -> Series:
    """A yardstick, though no strict bound. It is told the field, and spends its stimuli on change and none on defects.

    Each stimulus is at the threshold of mid follow-up. An answer counts by how fast such locations fall, over their
    spread, which is the efficient score. The stimuli go to the locations where that is largest.
    """
    rng, levels_db = np.random.default_rng(int(worsening)), course.middle_db
    usual_slopes = [course.slopes_db_per_year[abs(levels_db - db) < 2].mean() for db in range(round(levels_db.max()))]
    weights = -np.interp(levels_db, range(len(usual_slopes)), usual_slopes) / spread_db(levels_db)
    rank, (each, spare) = (-weights).argsort(axis=1).argsort(axis=1), divmod(INFORMED_PRESENTATIONS, location_count)
    counts = each * (rank < location_count) + (rank < spare)
    chances = [
        np.vectorize(chance_seen)(
            day.true_db + day.offsets_db, levels_db, spread_db(day.true_db), day.fp_rate, day.fn_rate
        )
        for day in course.visits(worsening=worsening, rng=rng)
    ]
    scores = (rng.binomial(counts, chances) - counts / 2) * weights
    # Their mean then scatters about as much as a field's does in dB.
    return scores * len(weights.T) / np.sqrt((counts * weights**2).sum(axis=1, keepdims=True)), INFORMED_PRESENTATIONS


def evidence_of_loss(series_db: Floats) -> Floats:
    """[look, statistic, eye]: -ln p that the field's mean falls, and the sum of that over locations, as in PoPLR."""

    def surprise(values_db: Floats) -> Floats:
        years = YEARS[: len(values_db)]
        centred, deviations_db = years - years.mean(), values_db - values_db.mean(axis=0)
        trend_db = np.tensordot(centred / np.linalg.norm(centred), deviations_db, 1)
        scatter_db = np.sqrt(((deviations_db**2).sum(axis=0) - trend_db**2 + 1e-3) / (len(years) - 2))
        return -np.log(stdtr(len(years) - 2, trend_db / scatter_db))

    so_far = (series_db[: look + 1] for look in range(FIRST_LOOK, len(YEARS)))
    return np.array([(surprise(db.mean(axis=-1)), surprise(db).sum(axis=-1)) for db in so_far])


def years_to_alarm(stable_db: Floats, worsening_db: Floats, *, independent: bool) -> tuple[Floats, Floats]:
    """The mean for each statistic, and its standard error. An eye with no alarm counts one more visit.

    Independent tests of a stable eye could have come in any order, so shuffling them steadies the limits.
    """
    rng = np.random.default_rng(0)
    orders = [rng.permutation(stable_db) for _ in range(SHUFFLES)] if independent else [stable_db]
    highest = np.array([evidence_of_loss(order).max(axis=0) for order in orders])
    highest_yet = np.maximum.accumulate(evidence_of_loss(worsening_db))

    def mean_wait(eyes: Floats) -> Floats:
        limits = np.quantile(highest[..., eyes], 1 - FALSE_ALARMS, axis=(0, 2))
        return YEARS[FIRST_LOOK] + (highest_yet[..., eyes] <= limits[:, None]).sum(axis=0).mean(axis=1) * YEARS[1]

    count = stable_db.shape[1]
    resampled = [mean_wait(rng.integers(count, size=count)) for _ in range(RESAMPLES)]
    return mean_wait(np.arange(count)), np.std(resampled, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fields", type=Path)
    parser.add_argument("--eyes", type=int, default=500)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--precisions", type=float, nargs="*", default=[8, 20])
    parser.add_argument("--day-sd-db", type=float, default=0, help="good and bad days, which shift the whole field")
    options = parser.parse_args()
    table = read_fields(options.fields)
    rates = table.slopes_db_per_year.mean(axis=1)
    rows = np.resize(np.flatnonzero((rates > -2.5) & (rates < -0.5)), options.eyes)
    course = Course(
        table.pattern,
        table.ages_years[rows],
        table.db[rows].clip(0, 40),
        table.slopes_db_per_year[rows],
        options.day_sd_db,
    )

    def joint(precision: float, *, given: bool = False) -> Arm:
        return partial(tested, "joint", {"precision": precision, "model": options.model}, given=given)

    following = joint(1, given=True)
    arms: dict[str, Arm] = {
        "ZEST": partial(tested, "zest", {}),
        **{f"Informed observer, {count} locations": partial(informed, count) for count in (52, 16)},
        "`joint`": joint(1),
        "`joint`, given the last test": following,
        **{f"`joint`, precision {precision:g}": joint(precision) for precision in options.precisions},
    }
    true_loss_db = np.mean(course.fields_db(worsening=True)[0] - course.fields_db(worsening=True)[-1])
    row("Strategy", "Presentations", "Years to an alarm: mean", "pointwise", "Loss reported")
    with ProcessPoolExecutor() as pool:
        runs = {
            name: [pool.submit(arm, course, worsening) for worsening in (False, True)] for name, arm in arms.items()
        }
        for name, futures in runs.items():
            (stable_db, _), (worsening_db, count) = (future.result() for future in futures)
            waits = years_to_alarm(stable_db, worsening_db, independent=arms[name] is not following)
            cells = (f"{years:.2f} ± {error:.2f}" for years, error in zip(*waits, strict=True))
            share = np.mean(worsening_db[0] - worsening_db[-1]) / true_loss_db
            row(name, round(count), *cells, "" if name.startswith("Informed") else f"{share:.0%}")


if __name__ == "__main__":
    main()
