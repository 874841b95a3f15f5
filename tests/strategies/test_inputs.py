from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perimeter.core.errors import InputError
from perimeter.strategy.inputs import parse_rnfl, read_predicted, read_rnfl


def saved(folder, text):
    path = folder / "eye.csv"
    path.write_text(text, "utf-8")
    return path


@pytest.mark.parametrize("text", ["T=72.5,TS=132", " t = 72,5, ts = 132 ", "T:72.5µm; ST:132 um", "T=72.5 TS=132,"])
def test_typed_rnfl(text):
    assert parse_rnfl(text) == {"T": 72.5, "TS": 132}


@pytest.mark.parametrize("text", ["", "72,132", "T=72,TS", "T=72,t=80", "T=-72", "T=0.072", "T=7x2", "T=72,TS=1320"])
def test_mistyped_rnfl_is_refused(text):
    with pytest.raises(InputError, match="RNFL"):
        parse_rnfl(text)


@pytest.mark.parametrize(
    "text",
    [
        "T,TS\n72.5,132",
        "patient,age,rnfl_T_um,rnfl_TS_um,x3_y3\n7,60,72.5,132,30",
        "Spectralis export\n\nT (µm);ST (µm)\n72,5;132\n;\n",
        "Sector,Thickness (µm)\nt,72.5\nts,132",
    ],
)
def test_rnfl_files(tmp_path, text):
    assert read_rnfl(saved(tmp_path, text)) == {"T": 72.5, "TS": 132}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("T,TS\n72,132\n70,130", "2 rows"), ("T,TS\n72,", "no value"), ("a,b\n1,2", "no header"), ("T,TS\n", "0 rows")],
)
def test_an_rnfl_file_must_hold_one_whole_eye(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_rnfl(saved(tmp_path, text))


@pytest.mark.parametrize("text", ["x,y,db\n3,3,30.5\n-9,21,<0", "patient,x-9_y21,x3_y3,x9_y9\n7,<0,30.5,"])
def test_a_predicted_field_in_either_layout(tmp_path, text):
    assert read_predicted(saved(tmp_path, text)) == {(3, 3): 30.5, (-9, 21): -1}


def test_a_table_of_several_predicted_fields_is_refused(tmp_path):
    with pytest.raises(InputError, match="2 fields"):
        read_predicted(saved(tmp_path, "x3_y3\n30\n29"))


@given(
    pieces=st.lists(st.sampled_from(["T", "TS", "sector", "thickness", "x3_y3", "72", "-", "=", ",", ";", "\n", '"']))
)
def test_any_text_gives_numbers_or_a_plain_error(tmp_path, pieces):
    text = "".join(pieces)
    for read, source in [
        (parse_rnfl, text),
        (read_rnfl, saved(tmp_path, text)),
        (read_predicted, saved(tmp_path, text)),
    ]:
        with suppress(InputError):
            assert all(isinstance(value, float) for value in read(source).values())
