from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from perimeter.core.errors import InputError
from perimeter.core.settings import checked
from perimeter.study.description import Arm, Change, Cohort, Observer, Study

PARTS = {"cohorts": Cohort, "strategies": Arm, "observers": Observer, "changes": Change}
SMALLEST = {"cohorts": [{"fields": "clinic.csv"}], "strategies": ["zest"]}

scalars = (
    st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(["nan", "~nobody/x", "all"])
)
values = scalars | st.lists(scalars, max_size=3)


@given(st.data(), st.sampled_from(list(PARTS)))
def test_any_study_file_is_accepted_whole_or_refused_in_words(data, key):
    tables = st.dictionaries(st.sampled_from(list(PARTS[key].model_fields)), values, max_size=3)
    parts = data.draw(st.lists(tables | scalars, max_size=3))
    with suppress(InputError):
        assert len(getattr(checked(Study, SMALLEST | {key: parts}, "study.toml"), key)) == len(parts)


def test_a_tilde_that_names_no_user_is_part_of_the_name():
    assert str(Cohort(fields="~no-such-user.csv").fields) == "~no-such-user.csv"
