"""Our JSON: whole tests, each with its patient."""

from collections.abc import Iterable, Iterator

from perimeter.exchange.remainder import TestId
from perimeter.journal.records import FieldTest, Patient

FORMAT = "perimeter-fields"
VERSION = 1


class ExportedTest(FieldTest):
    id: TestId
    person: Patient


def write_json(tests: Iterable[tuple[Patient, FieldTest]]) -> Iterator[str]:
    """One test a line."""
    yield f'{{"format": "{FORMAT}", "version": {VERSION}, "tests": ['
    for number, (patient, test) in enumerate(tests):
        yield ("," if number else "") + "\n" + ExportedTest(**dict(test), person=patient).model_dump_json()
    yield "\n]}\n"
