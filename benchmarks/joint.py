"""What the referee does not measure about `joint`, each beside ZEST in the same run.

    python -m benchmarks.joint SHARED {intervals,defects,diffuse,severity,retest,patterns,speed}...
                               [--tests N] [--data FOLDER] [--model FILE]

SHARED holds data/ and tools/referee.py. `benchmarks.joint_split` makes a FOLDER of patients that a model has not met.
"""

import argparse
import runpy
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perimeter.core.field_tables import Floats, read_fields
from perimeter.core.patterns import PATTERNS, Pattern
from perimeter.core.units import rescale_db
from perimeter.strategy.batch import Outcomes, Simulator
from perimeter.strategy.cohort import Cohort
from perimeter.strategy.natural_neighbours import sibson_weights
from perimeter.strategy.observers import Observers
from perimeter.strategy.registry import start
from perimeter_strategies.priors.population import load_population

CLINICS = {"UWHVF": "uwhvf_24d2.csv", "LEI": "lei_paired_24d2.csv", "Halifax": "halifax_retest_24d2.csv"}
GRID = PATTERNS["24-2"]
PRECISE = 20
FOUND_DB = 7
rng = np.random.default_rng(0)


@dataclass(frozen=True)
class Eyes:
    pattern: Pattern
    ages_years: Floats
    db: Floats

    @classmethod
    def read(cls, path: Path) -> "Eyes":
        table = read_fields(path)
        visits = table.rows_by_eye().values()
        db = np.array([np.median(table.db[rows], axis=0) for rows in visits]).clip(0, 40)
        return cls(table.pattern, table.ages_years[[rows[0] for rows in visits]], db)

    def draw(self, count: int, among: Floats | bool = True) -> "Eyes":
        rows = np.resize(rng.permutation(np.flatnonzero(np.broadcast_to(among, len(self.db)))), count)
        return Eyes(self.pattern, self.ages_years[rows], self.db[rows])

    def cohort(self, previous_db: Floats | None = None) -> Cohort:
        return Cohort(self.pattern, self.ages_years, rng.integers(2**62, size=len(self.db)), previous_db=previous_db)


@dataclass(frozen=True)
class Bench:
    shared: Path
    data: Path
    tests: int
    model: Path | None

    def clinic(self, name: str) -> Eyes:
        return Eyes.read(self.data / CLINICS[name])

    def joint(self, precision: float = 1) -> Simulator:
        return Simulator("joint", {"precision": precision, "model": self.model})

    def arms(self, *precisions: float) -> dict[str, Simulator]:
        return {"zest": Simulator("zest")} | {f"joint {each:g}": self.joint(each) for each in precisions}


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def presentations(outcomes: Outcomes) -> int:
    return round(outcomes.presentations.sum(axis=1).mean())


def intervals(bench: Bench) -> None:
    row("Clinic", "Given", "Covered below 20 dB", "Width", "Covered from 20 dB", "Width")
    joint = bench.joint()
    for name in CLINICS:
        eyes = bench.clinic(name).draw(bench.tests)
        cohorts = {"nothing": eyes.cohort()}
        for given, then_db in {"last test": eyes.db, "a better one": eyes.db + (30 - eyes.db).clip(1, 4)}.items():
            cohorts[given] = eyes.cohort(Simulator("zest").run(eyes.cohort(), Observers(then_db)).estimates_db)
        for given, cohort in cohorts.items():
            trials, bounds_db = joint.run(cohort, Observers(eyes.db), trace=True).trials, []
            for index in range(len(cohort)):
                test = joint.strategy_type(cohort.context(index), joint.settings)
                for answer in trials.answers(index, GRID.points):
                    test.update(answer.seen)
                bounds_db.append([(reading.low_db, reading.high_db) for reading in test.readings()])
            low_db, high_db = np.moveaxis(bounds_db, -1, 0)
            covered, width_db = (low_db <= eyes.db) & (eyes.db <= high_db), high_db - low_db
            bands = eyes.db < 20, eyes.db >= 20
            row(name, given, *(text for at in bands for text in (f"{covered[at].mean():.1%}", width_db[at].mean())))


def reported_losses_db(bench: Bench, arms: dict[str, Simulator], eyes: Eyes, now: Observers) -> list[Floats]:
    """By each arm, and then by `joint` given ZEST's test of the eyes as they were."""
    last_db = arms["zest"].run(eyes.cohort(), Observers(eyes.db)).estimates_db
    runs = [*((arm, eyes.cohort()) for arm in arms.values()), (bench.joint(), eyes.cohort(last_db))]
    return [eyes.db - arm.run(cohort, now).estimates_db for arm, cohort in runs]


def defects(bench: Bench) -> None:
    """Shapes and depths that the referee does not plant, and eyes that it does not plant them in."""
    x, y = np.array(GRID.points).T
    radius = np.hypot(x, y)
    shapes = {
        "One point, 10 dB": (10, lambda at: (x == x[at]) & (y == y[at])),
        "One point, 25 dB": (25, lambda at: (x == x[at]) & (y == y[at])),
        "Two points far apart, 15 dB": (15, lambda at: (abs(x) == abs(x[at])) & (y * x == y[at] * x[at])),
        "A column in one half, 12 dB": (12, lambda at: (x == x[at]) & (y * y[at] > 0)),
        "An arc, 9 dB": (9, lambda at: (abs(radius - radius[at]) < 3) & (y * y[at] > 0)),
        "The four central points, 12 dB": (12, lambda at: radius < 5),
        "Relative hemianopia, 12 dB": (12, lambda at: x * x[at] > 0),
    }
    clinic, arms = bench.clinic("UWHVF"), bench.arms(1, 8)
    sound = clinic.db.min(axis=1) >= 22
    row("Missed", "Eye", *arms, "joint 1, given the last test")
    cases = [(name, "sound", sound, *shape) for name, shape in shapes.items()]
    cases += [(name, "damaged", ~sound & (clinic.db.max(axis=1) >= 26), *shapes[name]) for name in list(shapes)[:4]]
    for name, kind, among, depth_db, shape in cases:
        eyes = clinic.draw(bench.tests, among)
        struck = np.array([shape(rng.choice(np.flatnonzero(db >= 22))) for db in eyes.db]) & (eyes.db >= 22)
        observers = Observers((eyes.db - depth_db * struck).clip(0))
        losses_db = reported_losses_db(bench, arms, eyes, observers)
        row(name, kind, *(f"{(loss_db[struck] < FOUND_DB).mean():.0%}" for loss_db in losses_db))


def diffuse(bench: Bench) -> None:
    """Sound eyes that lose the same everywhere, which can pass for inattention."""
    arms = bench.arms(1, 8)
    row("Loss reported, dB", *arms, "joint 1, given the last test")
    healthy = Eyes.read(bench.shared / "data/sunyiu_healthy_10d2.csv")
    for clinic in bench.clinic("UWHVF"), healthy:
        eyes = clinic.draw(bench.tests // 6, clinic.db.min(axis=1) >= 24)
        losses_db = reported_losses_db(bench, arms, eyes, Observers(eyes.db - 4))
        row(f"{eyes.pattern.name}, 4 dB", *(loss_db.mean() for loss_db in losses_db))


def errors(label: str, eyes: Eyes, arms: dict[str, Simulator]) -> None:
    cells = []
    for arm in arms.values():
        outcomes = arm.run(eyes.cohort(), Observers(eyes.db))
        cells.append(f"{abs(outcomes.estimates_db - eyes.db).mean():.2f} dB in {presentations(outcomes)}")
    row(label, *cells)


def severity(bench: Bench) -> None:
    arms = bench.arms(1)
    row("Mean error, by points below 20 dB", *arms)
    for name in "UWHVF", "LEI":
        clinic = bench.clinic(name)
        deep = (clinic.db < 20).sum(axis=1)
        for least, most in (0, 0), (1, 10), (11, 52):
            errors(f"{name}, {least}-{most}", clinic.draw(bench.tests // 2, (least <= deep) & (deep <= most)), arms)


def patterns(bench: Bench) -> None:
    arms, normal_db = bench.arms(1), load_population().normal_db
    row("Mean error", *arms)
    errors("10-2, healthy", Eyes.read(bench.shared / "data/sunyiu_healthy_10d2.csv").draw(bench.tests), arms)
    octopus = Eyes.read(bench.shared / "data/grape_paired_g1.csv").draw(bench.tests)
    on_our_scale_db = np.where(octopus.db > 0, octopus.db + rescale_db(0, from_asb=4000, to_asb=10000), 0)
    errors("G, glaucoma", Eyes(octopus.pattern, octopus.ages_years, on_our_scale_db), arms)
    eyes = bench.clinic("LEI").draw(bench.tests)
    for pattern in PATTERNS["30-2"], PATTERNS["24-2C"], PATTERNS["10-2"]:
        deviations_db = (eyes.db - normal_db(GRID.points, eyes.ages_years)) @ sibson_weights(
            GRID.points, pattern.points
        ).T
        db = (normal_db(pattern.points, eyes.ages_years) + deviations_db).clip(0, 40)
        errors(f"{pattern.name}, interpolated from LEI", Eyes(pattern, eyes.ages_years, db), arms)


def retest(bench: Bench) -> None:
    row("Strategy", "Presentations", "Mean error", "Retest SD", "Below 20 dB", "Of the field's mean")
    eyes = bench.clinic("LEI").draw(bench.tests // 2)
    for name, arm in bench.arms(0.25, 1, 4, PRECISE).items():
        first, second = (arm.run(eyes.cohort(), Observers(eyes.db)) for _ in range(2))
        noise_db = (first.estimates_db - second.estimates_db) / np.sqrt(2)
        spreads_db = noise_db.std(), noise_db[eyes.db < 20].std(), noise_db.mean(axis=1).std()
        row(name, presentations(first), abs(first.estimates_db - eyes.db).mean(), *spreads_db)


def speed(bench: Bench) -> None:
    eyes, referee = bench.clinic("UWHVF").draw(bench.tests), runpy.run_path(str(bench.shared / "tools/referee.py"))
    started_s = time.process_time()
    referee["zest"](np.tile(eyes.db, (10, 1)), referee["RELIABLE"], rng)
    zest_s = (time.process_time() - started_s) / (10 * bench.tests)
    bench.joint().run(eyes.draw(1).cohort(), Observers(eyes.db[0]))
    started_s = time.process_time()
    bench.joint().run(eyes.cohort(), Observers(eyes.db))
    joint_s = (time.process_time() - started_s) / bench.tests
    print(f"A test: {joint_s * 1e3:.1f} ms, {joint_s / zest_s:.0f} times the referee's ZEST ({zest_s * 1e3:.2f} ms)")
    tenfold = Pattern("tenfold", tuple((x, y) for x in range(-25, 26, 2) for y in range(-19, 20, 2)))
    for pattern, count in (GRID, 50), (tenfold, 2):
        steps_s = []
        for seed in range(count):
            test = start("joint", pattern=pattern, age=60, seed=seed, model=bench.model)
            while ask := test.propose():
                started_s = time.process_time()
                test.update(ask.db < rng.normal(28 if ask.y < 0 else 12, 2))
                steps_s.append(time.process_time() - started_s)
        print(
            f"A choice among {len(pattern.points)} locations: {np.percentile(steps_s, 99) * 1e3:.2f} ms, 99th centile"
        )


def main() -> None:
    parts = {part.__name__: part for part in (intervals, defects, diffuse, severity, retest, patterns, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--tests", type=int, default=300)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    bench = Bench(options.shared, options.data or options.shared / "data", options.tests, options.model)
    for part in options.parts:
        print(f"\n{part}")
        parts[part](bench)


if __name__ == "__main__":
    main()
