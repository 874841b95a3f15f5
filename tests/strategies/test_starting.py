"""What a researcher hands to `perimeter.start`: fields, and strategy files."""

import numpy as np
import pytest

import perimeter
from perimeter.core.errors import InputError
from perimeter.core.patterns import BESIDE_BLIND_SPOT, PATTERNS
from perimeter.core.plugins import installed
from tests.strategies.support import GRID, finish, start
from tests.support import ROOT

FIELD = dict.fromkeys([*GRID.points, *BESIDE_BLIND_SPOT], 28)
BISECTION = (ROOT / "examples/bisection.py").read_text("utf-8")
given_fields = pytest.mark.parametrize(("name", "given"), [("z-gauss", "previous"), ("s-zest", "predicted")])


@given_fields
@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_gap_in_a_field_is_a_location_left_out(name, given, gap):
    as_numpy = {(np.int8(x), np.float32(y)): np.int8(level_db) for (x, y), level_db in FIELD.items()}
    left_out = {point: level_db for point, level_db in FIELD.items() if point != (9, 9)}
    fields = (as_numpy | {(9, 9): gap}, left_out, FIELD)
    with_gap, without, whole = (finish(start(name, **{given: field}), lambda ask: ask.db < 20) for field in fields)
    assert with_gap == without != whole


@given_fields
@pytest.mark.parametrize(
    ("field", "complaint"),
    [
        (np.full(52, 28), r"as \{\(x, y\): db\}"),
        (dict(enumerate(FIELD.values())), r"as \{\(x, y\): db\}"),
        (FIELD | {(9, 9): 999}, r"999 at \(9, 9\)"),
        (FIELD | {(9, 9): -np.inf}, "no sensitivity"),
    ],
)
def test_an_impossible_field_is_refused(name, given, field, complaint):
    with pytest.raises(InputError, match=complaint):
        start(name, **{given: field})


@given_fields
@pytest.mark.parametrize("pattern", ["24-2", "24-2C", "30-2", "G"])
def test_a_field_in_left_eye_format_is_refused(name, given, pattern):
    with pytest.raises(InputError, match="only when mirrored"):
        start(name, PATTERNS[pattern], **{given: {(-x, y): 28 for x, y in PATTERNS[pattern].points}})


def test_a_third_partys_entry_points_start_or_say_why_not(tmp_path, monkeypatch, request):
    (tmp_path / "my_lab.py").write_text(BISECTION, "utf-8")
    (package := tmp_path / "my_lab-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: my-lab", "utf-8")
    entries = "[perimeter.strategies]\nMine = my_lab:Bisection\nmodule = my_lab\nabsent = my_lab:Other"
    (package / "entry_points.txt").write_text(entries, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    installed.cache_clear()
    request.addfinalizer(installed.cache_clear)
    assert perimeter.start("Mine", age=60).propose().db == 20
    for name, complaint in [("module", "module:Class"), ("absent", "failed to load: AttributeError")]:
        with pytest.raises(InputError, match=complaint):
            perimeter.start(name, age=60)


def test_a_misspelt_prior_is_refused_in_words():
    with pytest.raises(InputError, match="prior: choose bimodal, uniform or a list of weights, not 'flat'"):
        start("zest", prior="flat")


def test_an_edit_to_a_strategy_file_counts_at_once(tmp_path):
    path = tmp_path / "mine.py"
    for rounds in (2, 3):
        path.write_text(BISECTION.replace("* 5", f"* {rounds}"), "utf-8-sig", newline="\r\n")
        assert len(finish(perimeter.start(path, age=60), lambda _: True)) == 52 * rounds
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (BISECTION.replace("def estimate", "def estimates"), "Bisection in mine.py does not define estimate"),
        (f"{BISECTION}class Other(Bisection): pass", "it has 2"),
        ("", "it has 0"),
        ("import json\njson.loads('')", r"JSONDecodeError.*\(mine.py, line 2\)"),
        ("\ndef (", r"SyntaxError.*\(mine.py, line 2\)"),
        ("import my_helpers", "only what is installed"),
    ],
)
def test_a_strategy_file_that_cannot_load_says_why(tmp_path, source, complaint):
    (path := tmp_path / "mine.py").write_text(source, "utf-8")
    with pytest.raises(InputError, match=complaint):
        perimeter.start(path, age=60)
