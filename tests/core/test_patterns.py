import pytest

from perimeter.core.errors import InputError
from perimeter.core.field_tables import read_fields
from perimeter.core.geometry import Eye
from perimeter.core.patterns import PATTERNS, PRINTED_POINTS, load_pattern
from perimeter.core.tables import read_table
from perimeter.core.units import Levels, db_to_cd_m2, rescale_db
from tests.support import shared


@pytest.mark.parametrize(
    ("name", "printed", "beside_blind_spot"),
    [("24-2", 54, [26, 35]), ("30-2", 76, [36, 46]), ("10-2", 68, []), ("24-2C", 64, [30, 41]), ("G", 59, [])],
)
def test_locations_are_numbered_as_instruments_do(name, printed, beside_blind_spot):
    points = PRINTED_POINTS[name]
    assert len(points) == printed
    assert [number for number, point in enumerate(points, 1) if point not in PATTERNS[name].points] == beside_blind_spot


def test_24_2_matches_the_published_coordinates():
    table = read_table(shared("samples/uwhvf/Coord_242.csv"), lambda keys: "x" in keys, "x")
    assert tuple((row.number("x"), row.number("y")) for row in table) == PRINTED_POINTS["24-2"]


@pytest.mark.parametrize(("file", "name"), [("grape_paired_g1.csv", "G"), ("sunyiu_healthy_10d2.csv", "10-2")])
def test_public_data_is_recognised_by_its_locations(file, name):
    assert read_fields(shared(f"data/{file}")).pattern is PATTERNS[name]


def test_a_file_cannot_pass_for_a_standard_pattern(tmp_path):
    path = tmp_path / "24-2.csv"
    path.write_text("x,y\n1,2\n")
    assert load_pattern(path).name == "custom 24-2"
    assert load_pattern("24-2c") is PATTERNS["24-2C"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n3,3\n3,3\n", "already on line 2"),
        ("x,y\n150,30\n", "degrees"),
        ("x,y\n", "no locations"),
        ("1,2", "header"),
    ],
)
def test_a_bad_pattern_names_its_fault(tmp_path, text, cause):
    (tmp_path / "own.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_pattern(tmp_path / "own.csv")


def test_20_db_on_both_scales():
    assert db_to_cd_m2(20) == pytest.approx(31.83, abs=0.005)
    assert db_to_cd_m2(20, 4000) == pytest.approx(12.73, abs=0.005)
    assert rescale_db(20, from_asb=4000, to_asb=10000) == pytest.approx(23.98, abs=0.005)


def test_levels_hold_only_what_a_device_can_show():
    assert [level in Levels(4, 50) for level in (3, 4, 4.5, 50, 51, float("nan"))] == [0, 1, 0, 1, 0, 0]
    assert 25.3 in Levels(0, 50, 0.1)


def test_a_digit_never_names_an_eye():
    assert [Eye.parse(text) for text in ("od", " Left", "R", "O.S.")] == [Eye.OD, Eye.OS, Eye.OD, Eye.OS]
    for text in ("0", "1", "OU", ""):
        with pytest.raises(InputError):
            Eye.parse(text)
