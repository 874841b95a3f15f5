import pytest

from tests.study.support import example_fields_db, write_fields


@pytest.fixture
def fields(tmp_path):
    """Six eyes of three patients."""
    return write_fields(tmp_path / "clinic.csv", example_fields_db(6))
