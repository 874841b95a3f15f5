import numpy as np
import pytest

from perimeter.core.errors import InputError
from perimeter.core.field_tables import read_fields
from perimeter.core.fitting import FitRequest
from perimeter.progression.fit import fit_retest
from perimeter.progression.results import Mark
from perimeter.progression.retest import read_retest, standard_retest
from perimeter.progression.series import analyse_series
from tests.progression.eyes import field_test
from tests.support import shared


def test_the_committed_model_is_what_its_sources_give(tmp_path):
    *fields, healthy = (read_fields(shared(f"data/{name}")) for name in standard_retest().sources)
    fit_retest(FitRequest(tmp_path / "retest.json", tuple(fields), (healthy,)))
    refitted, committed = read_retest(tmp_path / "retest.json"), standard_retest()
    assert dict(refitted.scatter) == pytest.approx(dict(committed.scatter), abs=0.02)
    for zone in ("central", "peripheral"):
        assert getattr(refitted, zone).limit_db == pytest.approx(getattr(committed, zone).limit_db, abs=0.3)


def test_fields_without_retests_are_refused(tmp_path):
    with pytest.raises(InputError, match="three or more 24-2 tests"):
        fit_retest(FitRequest(tmp_path / "retest.json", (read_fields(shared("data/lei_paired_24d2.csv")),)))


def test_false_alarms_on_shuffled_stable_eyes_are_near_nominal():
    halifax, generator = read_fields(shared("data/halifax_retest_24d2.csv")), np.random.default_rng(0)
    results = [
        analyse_series([field_test(n, n / 2, halifax.db[row], age_years=65) for n, row in enumerate(order[:6])])
        for rows in halifax.rows_by_eye().values()
        for order in generator.permuted(np.tile(rows, (20, 1)), axis=1)
    ]
    marks = [place.mark for result in results for test in result.events.follow_ups for place in test.locations]
    assert 0.04 < np.mean([mark is not Mark.NONE for mark in marks if mark is not Mark.TOO_DAMAGED]) < 0.06
    assert 0.02 < np.mean([result.poplr_p <= 0.05 for result in results]) < 0.08
    assert 0.02 < np.mean([result.ols.p <= 0.05 for result in results]) < 0.08
    assert np.mean([not result.bayes.low < 0 < result.bayes.high for result in results]) < 0.05
