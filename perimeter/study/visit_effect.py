"""The global visit effect of the S-ZEST paper's appendix.

A real retest, as deviations from that eye's median in units of the seeing curve's SD, is a template of a good or bad
day. A simulated test takes one template, shuffles it over the seeing locations and turns it back into dB.
"""

from typing import NamedTuple

import numpy as np

from perimeter.core.errors import InputError
from perimeter.core.field_tables import FieldTable
from perimeter.strategy.arrays import Floats, Integers
from perimeter.study.chance import derive
from perimeter.study.description import Observer
from perimeter.study.sample import Sample

MIN_RETESTS = 3
_CHOICE, _SHUFFLE = 101, 102  # streams of random numbers


def _spreads_db(observer: Observer, true_db: Floats) -> Floats:
    slope, intercept = observer.henson
    return np.minimum(observer.cap_db, np.exp(slope * true_db + intercept))


class VisitEffect(NamedTuple):
    observer: Observer
    deviations: Floats  # every template's seeing locations, end to end
    spans: Integers  # [template, (start, length)] within `deviations`
    at_floor: Floats  # [template, location]: these stay in place, as a median of 0 dB is no true threshold
    choices: Integers  # [eye, (first template, how many)]

    def offsets_db(self, eye_of_test: Integers, seeds: Integers, true_db: Floats) -> Floats:
        first, count = self.choices[eye_of_test].T
        template = first + derive(seeds, _CHOICE) % count
        start, length = self.spans[template].T[:, :, None]
        seeing = true_db > 0
        keys = derive(seeds[:, None], _SHUFFLE, np.arange(true_db.shape[1]))
        rank = np.where(seeing, -keys, 1).argsort(axis=1).argsort(axis=1)
        # Another eye's template may be longer or shorter, so it is read in a circle from a random start.
        shuffled = self.deviations[start + (rank + keys[:, :1] % length) % length]
        in_sds: Floats = np.where(seeing, shuffled, self.at_floor[template])
        return in_sds * _spreads_db(self.observer, true_db)


def visit_effect(observer: Observer, sample: Sample, retests: FieldTable, *, own: bool) -> VisitEffect:
    """With `own`, each eye of the sample has its own rows of `retests` as templates; otherwise all eyes share them."""
    rows_of = retests.rows_by_eye()
    wanted = [rows_of[key] for key in sample.keys] if own else rows_of.values()
    series = [retests.db[rows].clip(0) for rows in wanted if len(rows) >= MIN_RETESTS]
    if not series or (own and len(series) < len(sample)):
        raise InputError(
            f"The visit effect needs {MIN_RETESTS} or more tests of each eye, which {retests.source} lacks. "
            "Name a file of stable eyes' repeated tests as `retests` (--retests)."
        )
    in_place = own and sample.points == retests.pattern.points
    deviations, at_floor = [], []
    for rows_db in series:
        median_db = np.median(rows_db, axis=0)
        for in_sds in (rows_db - median_db) / _spreads_db(observer, median_db):
            deviations.append(in_sds[median_db > 0] if median_db.any() else np.zeros(1))
            at_floor.append(np.where(median_db > 0, 0, in_sds) if in_place else np.zeros(len(sample.points)))
    choices = _spans(list(map(len, series))) if own else np.tile([0, len(deviations)], (len(sample), 1))
    spans = _spans(list(map(len, deviations)))
    return VisitEffect(observer, np.concatenate(deviations), spans, np.array(at_floor), choices)


def _spans(lengths: list[int]) -> Integers:
    return np.column_stack([np.cumsum(lengths) - lengths, lengths])
