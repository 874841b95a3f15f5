"""Fitting normal values, choosing among them, and how often they flag healthy eyes."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.false_alarms import held_out_results, percentages, rows_of
from perimeter.analysis.fit import NormalsSettings, fitted_normals
from perimeter.analysis.library import read_normals, reference_for
from perimeter.analysis.single_field import analyse
from perimeter.core.errors import InputError
from perimeter.core.field_tables import FieldTable, read_fields
from perimeter.core.geometry import Eye
from perimeter.core.home import data_folder
from perimeter.core.patterns import PATTERNS
from perimeter.core.plugins import installed
from perimeter.device.profile import load_profile
from perimeter.examination.examination import Examination
from perimeter.examination.order import Order
from perimeter.journal.records import Conditions
from tests.analysis.fields import NORMALS, field_test
from tests.support import run_command, shared

QUICK = {"strategies": []}


def made_up_eyes(pattern="G", count=300):
    """30 dB at 60, less 0.1 dB a year, with an SD of 2 dB."""
    rng, points = np.random.default_rng(0), PATTERNS[pattern].points
    ages = rng.uniform(20, 80, count)
    db = rng.normal(30 - 0.1 * (ages[:, None] - 60), 2, (count, len(points)))
    return FieldTable(
        "ours.csv", PATTERNS[pattern], tuple(map(str, range(count))), (Eye.OD,) * count, ages, db, None, None, {}
    )


def test_the_fit_finds_a_known_population():
    normals, _ = fitted_normals([made_up_eyes()], NormalsSettings(**QUICK))
    limits = normals.measured
    assert limits.normal.at_pivot_db == pytest.approx(30, abs=0.5)
    assert limits.normal.slope_db_per_year == pytest.approx(-0.1, abs=0.015)
    assert limits.td_db.mean(axis=1) == pytest.approx(2 * np.array([-1.645, -2.054, -2.326, -2.576]), rel=0.05)


def test_fields_with_gaps_are_left_out_and_counted():
    table = made_up_eyes()
    table.db[0, 0] = table.ages_years[1] = np.nan
    normals, remarks = fitted_normals([table], NormalsSettings(**QUICK))
    assert (normals.eyes, remarks) == (298, ["Fields left out for lack of an age or a location: 2."])


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([made_up_eyes(), made_up_eyes("10-2")], "different patterns"),
        ([rows_of(made_up_eyes(), list(range(29)))], "there are 29"),
        ([replace(made_up_eyes(), ages_years=np.full(300, 50.0))], "span 20 years"),
        ([replace(made_up_eyes(), ages_years=np.linspace(1940, 2000, 300))], "in years"),
        ([replace(made_up_eyes(), db=made_up_eyes().db - 28)], "not all healthy"),
    ],
)
def test_unfit_data_is_refused(tables, message):
    with pytest.raises(InputError, match=message):
        fitted_normals(tables, NormalsSettings(**QUICK))


def test_a_clinics_own_normal_values_serve_its_device_once_they_are_in_the_data_folder():
    out = data_folder("normals")
    settings = ["name=Our clinic", "device=compass", "strategies=[]", "measured_with=ZEST", "simulated_eyes=1000"]
    healthy = shared("data/sunyiu_healthy_24d2.csv")
    run_command("fit", "normals", "--healthy", healthy, "--out", out, *(f"--set={text}" for text in settings))
    assert analyse(field_test(conditions=Conditions(device="Compass"))).normals.startswith("Our clinic")
    assert analyse(field_test(conditions=Conditions(device="imo"))).normals.startswith("SUNY-IU")


def test_own_normal_values_open_up_another_pattern():
    normals, _ = fitted_normals([made_up_eyes()], NormalsSettings(**QUICK))
    assert analyse(field_test(pattern="G"), [normals]).md_db < 0.5


def test_damaged_normal_values_are_named_and_never_silently_replaced():
    (data_folder("normals") / "ours.json").write_text('{"name": ', encoding="utf-8")
    assert "ours.json" in analyse(field_test()).thresholds_only


json_values = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda values: st.lists(values, max_size=4) | st.dictionaries(st.text(max_size=3), values, max_size=2),
)


@given(data=st.data(), value=json_values)
def test_a_file_with_any_value_spoilt_is_refused_or_still_works(tmp_path, data, value):
    content = NORMALS["24-2"].model_dump(mode="json", exclude={"simulated"})
    measured = content["measured"]
    table = data.draw(st.sampled_from([content, measured, measured["normal"], measured["hemifield"]]))
    table[data.draw(st.sampled_from(sorted(table)))] = value
    (tmp_path / "n.json").write_text(json.dumps(content), encoding="utf-8")
    try:
        normals = read_normals(tmp_path / "n.json")
    except InputError as error:
        assert "n.json" in str(error)
    else:
        assert analyse(field_test("arcuate"), [normals]).model_dump_json()


@pytest.mark.parametrize(
    "name", [name for name, entry in installed("strategies").items() if entry.dist.name == "perimeter"]
)
def test_every_strategy_of_ours_has_limits(name):
    for normals in NORMALS.values():
        assert any(limits.strategy == name and not limits.settings for limits in normals.simulated)


@pytest.mark.parametrize(
    ("details", "strategy", "caveat"),
    [
        ({"strategy": "zest"}, "zest", None),
        ({"strategy": "sita standard", "source": "dicom"}, "SITA Standard", None),
        ({"strategy": "zest", "details": {"settings": {"stop_value": 3}}}, "zest", "other settings"),
        ({"strategy": "zest", "details": {"given": ["rnfl"]}}, "zest", "other prior knowledge"),
        ({"strategy": "zest", "source": "opiapp"}, "SITA Standard", "no limits for zest"),
        ({"strategy": "mine.py"}, "SITA Standard", "no limits for mine.py"),
        ({"strategy": ""}, "SITA Standard", "unknown strategy"),
    ],
)
def test_borrowed_limits_are_always_owned_up_to(details, strategy, caveat):
    _, limits, caveats = reference_for(field_test(**details))
    assert limits.strategy == strategy
    assert [caveat in text for text in caveats] == ([True] if caveat else [])


def test_limits_can_be_fitted_for_other_settings():
    settings = NormalsSettings(strategies="zest", variants={"zest": {"stop_value": 4}}, simulated_eyes=2000)
    normals, _ = fitted_normals([made_up_eyes("24-2")], settings)
    usual, hasty = (
        reference_for(field_test(strategy="zest", details={"settings": changes}), [normals])
        for changes in ({}, {"stop_value": 4})
    )
    assert not usual.caveats + hasty.caveats
    assert (usual.limits.settings, hasty.limits.settings) == ({}, {"stop_value": 4})
    assert not np.allclose(usual.limits.td_db, hasty.limits.td_db, atol=0.5)


def test_held_out_healthy_eyes_have_one_point_in_twenty_flagged():
    table = read_fields(shared("data/sunyiu_healthy_24d2.csv"))
    results = held_out_results(table, NormalsSettings(strategies="zest", simulated_eyes=2000), fold_count=5, repeats=1)
    assert list(results) == ["SITA Standard, real tests", "zest"]
    for analyses in results.values():
        assert percentages(analyses)[:2] == pytest.approx([5, 5], abs=2)


def test_a_live_test_finds_the_limits_of_its_strategy(store):
    profile = load_profile("sim-henson", overrides={"options": {"field": "healthy"}})
    order = Order(patient="P1", eye="OS", age_years=60, profile=profile, strategy="ZEST", seed=1)
    analysis = analyse(Examination(order, store=store, gap_ms=0).run())
    assert (analysis.limits, analysis.caveats) == ("zest", [])
    assert abs(analysis.md_db) < 2
