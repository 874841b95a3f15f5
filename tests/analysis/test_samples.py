"""Our indices against other programs' own, from the shared samples."""

import csv

import numpy as np
import pytest

from perimeter.analysis import formulas
from perimeter.analysis.single_field import analyse
from perimeter.core.geometry import BESIDE_BLIND_SPOT
from perimeter.core.patterns import PRINTED_POINTS
from tests.analysis.fields import field_test, reading
from tests.support import shared

POINTS = PRINTED_POINTS["24-2"]
ANALYSED = [number for number, point in enumerate(POINTS, start=1) if point not in BESIDE_BLIND_SPOT]


def rows(name):
    with shared(f"samples/{name}").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def analysed(row, prefix, age):
    locations = [reading(point, float(row[f"{prefix}{number}"])) for number, point in enumerate(POINTS, start=1)]
    return analyse(field_test(locations=locations, age_years=float(age)))


@pytest.mark.parametrize(
    ("line", "mean_db", "tmd", "psd", "gh", "vfi"),
    [
        (1, 17.173, -12.503, 14.017, -0.580, 58.091),
        (27, 11.327, -16.934, 13.713, -1.567, 45.425),
        (28, 28.731, -0.917, 1.793, 1.176, 98.499),
        (42, 22.154, -6.399, 6.094, -0.891, 85.248),
    ],
)
def test_indices_agree_with_visualfields(line, mean_db, tmd, psd, gh, vfi):
    row = rows("visualfields/vfpwgSunyiu24d2.csv")[line - 1]
    analysis = analysed(row, "l", row["age"])
    assert analysis.mean_db == pytest.approx(mean_db, abs=0.001)
    assert analysis.general_height_db == pytest.approx(gh, abs=0.4)  # its normal values are smoothed otherwise
    assert analysis.md_db == pytest.approx(tmd, abs=0.4)  # it weights by 1/SD, we by 1/SD²
    assert analysis.psd_db == pytest.approx(psd, rel=0.12)  # Heijl's factor mean(SD²)·mean(1/SD²) exceeds 1
    assert analysis.vfi_percent == pytest.approx(vfi, abs=3.5)  # it weights by a curve, we by rings


def test_formulas_give_uwhvfs_indices_from_its_deviations_and_equal_weights():
    table = rows("uwhvf/small_UWHVF.csv")
    td_db, pd_db = (np.array([[row[f"{kind}_{n}"] for n in ANALYSED] for row in table], float) for kind in ("TD", "PD"))
    mtd, psd, gh = np.array([[row[name] for row in table] for name in ("MTD", "PSD", "GH")], float)
    assert (mtd[0], psd[0], gh[0]) == pytest.approx((-4.6233, 1.5092, -3.21), abs=1e-4)
    assert formulas.mean_deviation_db(td_db, np.ones(52)) == pytest.approx(mtd, abs=1e-4)
    assert formulas.pattern_sd_db(td_db, np.ones(52)) == pytest.approx(psd, abs=1e-4)
    assert formulas.general_height_db(td_db) == pytest.approx(gh, abs=1e-4)
    assert td_db - formulas.general_height_db(td_db)[:, None] == pytest.approx(pd_db, abs=1e-4)


def test_md_differs_from_uwhvfs_by_the_gap_between_the_normal_values():
    row = rows("uwhvf/small_UWHVF.csv")[0]
    analysis = analysed(row, "Sens_", row["Age"])
    gap_db = float(row["MS"]) - float(row["MTD"]) - np.mean([spot.normal_db for spot in analysis.locations])
    assert analysis.mean_db == pytest.approx(27.8329, abs=0.001)
    assert gap_db == pytest.approx(1.9, abs=0.2)
    assert analysis.md_db - gap_db == pytest.approx(-4.6233, abs=0.3)
    assert analysis.general_height_db - gap_db == pytest.approx(-3.21, abs=0.3)
    assert analysis.psd_db == pytest.approx(1.5092, abs=0.3)


def test_md_is_minus_the_octopus_mean_defect_given_its_normal_values():
    lines = shared("samples/eyesuite/eyesuite_4_exams.csv").read_text(encoding="latin-1").splitlines()
    for line, mean_defect_db in zip(lines, (2.686, 1.068, 5.813, -0.356), strict=True):
        cells = line.split(";")
        points = np.array(cells[43 : 43 + 5 * int(cells[29])], float).reshape(-1, 5) / 10
        td_db = (points[:, 2] - points[:, 4])[None]
        assert -formulas.mean_deviation_db(td_db, np.ones(len(points)))[0] == pytest.approx(mean_defect_db, abs=0.001)
