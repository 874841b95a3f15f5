"""A strategy of your own. Try it with: perimeter simulate --fields FILE.csv --strategy examples/bisection.py"""

import random

from perimeter import Ask, Strategy


class Bisection(Strategy):
    """Halves the range at each location five times. It is quick, and one wrong answer misleads it."""

    def __init__(self, context, settings):
        super().__init__(context, settings)
        points, levels = context.pattern.points, context.levels
        self.ranges = dict.fromkeys(points, (levels.brightest_db, min(levels.dimmest_db, 40)))
        self.queue = list(points) * 5
        random.Random(context.seed).shuffle(self.queue)  # all chance comes from the seed, so that a test can resume

    def propose(self):
        return Ask(*self.queue[-1], round(sum(self.ranges[self.queue[-1]]) / 2)) if self.queue else None

    def update(self, seen):
        level_db, point = self.propose().db, self.queue.pop()
        low_db, high_db = self.ranges[point]
        self.ranges[point] = (level_db, high_db) if seen else (low_db, level_db)

    def estimate(self):
        return {point: sum(range_db) / 2 for point, range_db in self.ranges.items()}
