"""How one eye is changing, under choices that the clinician can make again."""

from typing import Any

from starlette.responses import Response

from perimeter.console.api.forms import AboutPatient
from perimeter.console.api.printing import pdf_response
from perimeter.console.desk import Desk
from perimeter.console.endpoints import Api
from perimeter.console.views import View, patient_view
from perimeter.core.geometry import Eye
from perimeter.printout.progression import write_progression
from perimeter.progression import wording
from perimeter.progression.eye import choose, forget_choices, progression, saved_choices

api = Api()


class AboutEye(AboutPatient):
    eye: Eye


class Changes(AboutEye):
    changes: dict[str, Any]
    """Fields of `Choices`."""


class Inclusion(AboutEye):
    test: str
    included: bool


@api.get("/progression")
def show(desk: Desk, form: AboutEye) -> View:
    result = progression(desk.store, form.patient, form.eye)
    return {
        "patient": patient_view(desk.store.patients.require(form.patient)),
        "result": result,
        "extent": wording.extent_text(result),
        "rates": wording.rate_rows(result),
    }


@api.post("/progression/choose")
def change(desk: Desk, form: Changes) -> None:
    choose(desk.store, form.patient, form.eye, simulated=None, **form.changes)


@api.post("/progression/include")
def include(desk: Desk, form: Inclusion) -> None:
    leave_out, keep = ([], [form.test]) if form.included else ([form.test], [])
    changes = saved_choices(desk.store, form.patient, form.eye).with_tests(leave_out=leave_out, keep=keep)
    choose(desk.store, form.patient, form.eye, simulated=None, **changes)


@api.post("/progression/forget")
def forget(desk: Desk, form: AboutEye) -> None:
    forget_choices(desk.store, form.patient, form.eye)


@api.get("/progression/report")
def report(desk: Desk, form: AboutEye) -> Response:
    result, patient = progression(desk.store, form.patient, form.eye), desk.store.patients.require(form.patient)
    name = f"{patient.id} {form.eye} progression"
    return pdf_response(desk, name, lambda out, paper: write_progression(result, patient, out, paper))
