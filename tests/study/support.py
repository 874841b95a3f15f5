import csv
import subprocess
import time

import numpy as np

from perimeter.core.patterns import PATTERNS
from tests.support import COMMAND

POINTS = PATTERNS["24-2"].points

# Asks once at each location, at 20 dB. `{step}` is run before each proposal.
SCREENER = """
import os, sys, time
from pathlib import Path
import perimeter

class Screener(perimeter.Strategy):
    def __init__(self, context, settings):
        super().__init__(context, settings)
        self.found = {{}}

    def propose(self):
        {step}
        left = self.context.pattern.points[len(self.found):]
        return perimeter.Ask(*left[0], 20) if left else None

    def update(self, seen):
        self.found[self.context.pattern.points[len(self.found)]] = 30 if seen else 10

    def estimate(self):
        return self.found
"""


def write_screener(folder, step="pass"):
    path = folder / "screener.py"
    path.write_text(SCREENER.format(step=step), encoding="utf-8")
    return str(path)


def example_fields_db(eyes):
    random = np.random.default_rng(0)
    return (random.normal(29, 2, (eyes, 52)) - 25 * (random.random((eyes, 52)) < random.random((eyes, 1)) / 2)).round()


def write_fields(path, fields_db, points=POINTS, keys=None):
    keys = keys or [(f"p{row // 2}", ("OD", "OS")[row % 2]) for row in range(len(fields_db))]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["patient", "eye", "age", *(f"x{x}_y{y}" for x, y in points)])
        writer.writerows([*key, 60, *row] for key, row in zip(keys, fields_db, strict=True))
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def start_command(*arguments):
    """In its own process group, as under a terminal."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], encoding="utf-8", start_new_session=True, **pipes)


def wait_until(condition, limit_s=120):
    deadline_s = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
