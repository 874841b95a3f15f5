"""Every file in ../shared/samples gives the values that its README lists."""

from collections import Counter
from datetime import date, datetime
from statistics import fmean, linear_regression, stdev

import pytest

from perimeter.core.geometry import BESIDE_BLIND_SPOT
from perimeter.core.patterns import PRINTED_POINTS
from perimeter.core.point_files import read_points
from perimeter.exchange.importing import import_files
from tests.exchange.files import imported, levels_of
from tests.support import shared

OCTOPUS_OFFSET_DB = 3.9794


def mean_db(test):
    return fmean(level for point, level in levels_of(test).items() if point not in BESIDE_BLIND_SPOT)


@pytest.mark.parametrize(
    ("line", "facts", "catch_trials", "first_point", "centre_db", "means_db"),
    [
        (0, ("OD", "G", "Dynamic", 59, 146, 381), (0, 7, 0, 8), (8, 8, 30.0, 29.2), 29.0, (25.754, 2.686)),
        (1, ("OS", "G", "Dynamic", 59, 146, 291), (0, 7, 1, 8), (-8, 8, 29.5, 29.5), 30.0, (27.373, 1.068)),
        (2, ("OD", "LVP", "Low vision", 76, 220, 599), (0, 11, 1, 11), (45, 45, 0, 11.4), 15.0, (11.000, 5.813)),
        (3, ("OD", "M", "Dynamic", 81, 186, 398), (0, 9, 0, 10), (2.5, 2.5, 34.5, 31.4), 31.0, (31.630, -0.356)),
    ],
)
def test_eyesuite(store, line, facts, catch_trials, first_point, centre_db, means_db):
    test = imported(store, shared("samples/eyesuite"), ids_from_names=True)[line]
    fp, fn = test.reliability.false_positives, test.reliability.false_negatives
    own_db = {found.point: found.db - OCTOPUS_OFFSET_DB for found in test.locations}
    normal_db = {point: db - OCTOPUS_OFFSET_DB for point, db in zip(own_db, test.reported["normal_db"], strict=True)}
    point = first_point[:2]
    assert (test.eye, test.pattern, test.strategy, len(own_db), test.presentations, test.duration_s) == facts
    assert (fp.errors, fp.trials, fn.errors, fn.trials) == catch_trials
    assert (own_db[point], normal_db[point], own_db[0, 0]) == pytest.approx((*first_point[2:], centre_db), abs=1e-3)
    mean = fmean(own_db.values())
    assert (mean, fmean(normal_db.values()) - mean) == pytest.approx(means_db, abs=1e-3)
    assert (levels_of(test)[point] == -2) == (first_point[2] == 0)
    assert test.conditions.size_deg == pytest.approx(1.73 if test.pattern == "LVP" else 0.43, abs=0.01)


def test_eyesuite_asks_for_the_id_of_each_of_its_three_people(store):
    path = shared("samples/eyesuite/eyesuite_4_exams.csv")
    report = import_files(path, {"patient": "only-one"}, store=store)
    assert (report.added, len(report.questions)) == (0, 3)
    tests = imported(store, path, **{question.key: f"e{n}" for n, question in enumerate(report.questions)})
    assert [test.patient for test in tests] == ["e0", "e0", "e1", "e2"]
    assert store.patients.get("e2").given_name == "Hüsker"
    assert import_files(path, store=store).duplicates == 4


def test_visualfields(store):
    tests = imported(store, shared("samples/visualfields"))
    assert Counter((test.patient, test.eye, test.pattern) for test in tests) == {
        ("sample1", "OD", "24-2"): 27,
        ("sample1", "OS", "24-2"): 15,
    }
    assert sum(found.state == "not-seen" and found.db == 0 for test in tests for found in test.locations) == 667
    assert [(tests[n].day.isoformat(), round(mean_db(tests[n]), 3)) for n in (0, 26, 27, 41)] == [
        ("1997-08-29", 17.173),
        ("2012-05-10", 11.327),
        ("1998-01-09", 28.731),
        ("2012-04-13", 22.154),
    ]
    assert (tests[0].duration_s, tests[0].reliability.false_negatives.share) == (402, 0.06)
    for series, slope in [(tests[:27], -0.2504), (tests[27:], -0.3024)]:
        years = [(test.day - date(1997, 1, 1)).days / 365.25 for test in series]
        assert linear_regression(years, list(map(mean_db, series))).slope == pytest.approx(slope, abs=1e-4)


def test_uwhvf(store):
    tests = imported(store, shared("samples/uwhvf"))
    first, levels = tests[0], levels_of(tests[0])
    assert (len(tests), len({(t.patient, t.eye) for t in tests}), len({t.patient for t in tests})) == (15, 8, 5)
    assert (first.patient, first.eye, first.age_years, first.day) == ("647", "OD", 52.7967, None)
    assert (levels[-9, 21], levels[15, 3], levels[15, -3]) == (26.34, 21, -2)
    indices = [first.reported[name] for name in ("mean_db", "md_db", "psd_db", "general_height_db")]
    assert indices == pytest.approx([27.8329, -4.6233, 1.5092, -3.21], abs=1e-4)
    for test in tests:
        td_db = [td for td in test.reported["td_db"] if td is not None]
        mean = fmean(found.db for found in test.locations if found.point not in BESIDE_BLIND_SPOT)
        computed = [mean, fmean(td_db), stdev(td_db), sorted(td_db)[-7]]
        assert computed == pytest.approx(
            [test.reported[n] for n in ("mean_db", "md_db", "psd_db", "general_height_db")]
        )
    assert tuple(read_points(shared("samples/uwhvf/Coord_242.csv"))) == PRINTED_POINTS["24-2"]


def test_opiapp(store):
    (test,) = imported(store, shared("samples/opiapp"))
    assert (test.eye, test.strategy, test.duration_s, test.fovea.db, test.simulated) == ("OD", "ZEST", 55, 30.8, True)
    assert test.started_at == datetime(2022, 8, 10, 21, 24, 12)
    assert levels_of(test) == {
        (-10, 10): 29.8,
        (10, 10): 31.4,
        (-10, -10): 28.3,
        (10, -10): 29.1,
        (10, -16): 29.1,
        (16, -16): 32.6,
        (16, -22): 30.0,
    }
    kinds = Counter(trial.kind for trial in test.trials)
    assert kinds == {"fovea": 10, "threshold": 84, "false-positive": 3, "false-negative": 1}
    times_ms = [trial.response_ms for trial in test.trials if trial.kind == "threshold" and trial.seen]
    assert (len(times_ms), round(fmean(times_ms))) == (63, 652)
    reliability = test.reliability
    assert (str(reliability.false_positives), str(reliability.false_negatives)) == ("0/3 (0%)", "0/1 (0%)")
    assert reliability.early_presses.errors == 0  # though rt150 is 21


def test_lei_sfd(store):
    tests = imported(store, shared("samples/lei-sfd"), age=60, visit_months=6)
    first = tests[0]
    assert (len(tests), first.patient, first.eye, first.pattern) == (50, "90", "OS", "24-2")
    assert (mean_db(first), len(first.reported["td_db"])) == (pytest.approx(12.596, abs=1e-3), 52)
    assert first.reported["rnfl_um"] == {"T": 41, "TS": 112, "NS": 49, "N": 53, "NI": 61, "TI": 52}
    assert [test.age_years for test in tests[:3]] == [60, 60.5, 61]


@pytest.mark.parametrize(
    ("name", "tests", "pattern"),
    [
        ("halifax_retest_24d2", 180, "24-2"),
        ("lei_paired_24d2", 127, "24-2"),
        ("sunyiu_healthy_24d2", 263, "24-2"),
        ("sunyiu_healthy_10d2", 55, "10-2"),
    ],
)
def test_data_sets_need_no_option(store, name, tests, pattern):
    assert [test.pattern for test in imported(store, shared(f"data/{name}.csv"))] == [pattern] * tests


def test_grape_is_asked_for_its_scale(store):
    path = shared("data/grape_paired_g1.csv")
    (question,) = import_files(path, store=store).questions
    tests = imported(store, path, **{question.key: 4000})
    assert (question.option, len(tests), tests[0].pattern) == ("--scale", 263, "G")
    assert levels_of(tests[0])[0, 0] == pytest.approx(21 + OCTOPUS_OFFSET_DB)


def test_one_series_in_two_layouts_goes_in_once(store):
    imported(store, shared("samples/visualfields"))
    report = import_files(shared("data/sunyiu_glaucoma_series_24d2.csv"), store=store)
    assert (report.added, report.duplicates, report.ok) == (0, 42, True)
