"""The day's patients, from a modality worklist."""

import datetime as dt

from pydantic import BaseModel
from pydicom.dataset import Dataset
from pydicom.uid import UID

from perimeter.core.errors import InputError
from perimeter.core.settings import checked
from perimeter.exchange.dicom import elements
from perimeter.exchange.dicom.codes import item
from perimeter.exchange.dicom.instance import date_text, short_text
from perimeter.exchange.pacs import PacsError, PacsSettings, associated
from perimeter.exchange.worklist_orders import remember_order
from perimeter.journal.records import Patient
from perimeter.journal.store import Store

MAX_APPOINTMENTS = 2000
_WORKLIST_FIND = "1.2.840.10008.5.1.4.31"
_PENDING = (0xFF00, 0xFF01)


class Appointment(BaseModel):
    patient: Patient
    day: dt.date
    time: dt.time | None = None
    accession: str = ""
    study_uid: str = ""
    description: str = ""


class Worklist(BaseModel):
    appointments: list[Appointment] = []
    problems: list[str] = []


def fetch_worklist(settings: PacsSettings, day: dt.date | None = None) -> Worklist:
    """The earliest first. An entry that cannot be read is named, and costs no other."""
    day = day or dt.date.today()
    worklist = Worklist()
    for number, match in enumerate(_matches(settings, day), 1):
        try:
            with elements.damage_explained():
                worklist.appointments.append(_appointment(match, day))
        except InputError as error:
            worklist.problems.append(f"Entry {number} of the worklist: {str(error).rstrip('.')}.")
    worklist.appointments.sort(key=lambda appointment: appointment.time or dt.time.max)
    return worklist


def admit(store: Store, appointment: Appointment) -> Patient:
    """Register the patient, and remember the order. Raises `IdentityError` if the ID is someone else's."""
    with store.database.transaction():
        patient = store.patients.admit(appointment.patient)
        remember_order(store, patient.id, appointment.day, appointment.accession, appointment.study_uid)
    return patient


def _matches(settings: PacsSettings, day: dt.date) -> list[Dataset]:
    step = item(
        Modality=settings.modality,
        ScheduledProcedureStepStartDate=date_text(day),
        ScheduledProcedureStepStartTime="",
        ScheduledProcedureStepDescription="",
    )
    wanted = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyInstanceUID")
    query = item(SpecificCharacterSet="ISO_IR 192", ScheduledProcedureStepSequence=[step], **dict.fromkeys(wanted, ""))
    matches, peer = [], settings.worklist
    with associated(settings, peer, [_WORKLIST_FIND]) as association:
        for reply, match in association.send_c_find(query, _WORKLIST_FIND):
            status = reply.get("Status")
            if status in _PENDING:
                matches.append(match or Dataset())
            elif status != 0:
                cause = "hung up or fell silent" if status is None else f"gave the status {status:04X}"
                raise PacsError(f"{peer} {cause} before the worklist was complete.")
            if len(matches) > MAX_APPOINTMENTS:
                raise PacsError(f"{peer} lists more than the limit of {MAX_APPOINTMENTS} appointments for one day.")
    return matches


def _appointment(match: Dataset, day: dt.date) -> Appointment:
    step = elements.first(match, "ScheduledProcedureStepSequence")
    study_uid = UID(elements.text(match, "StudyInstanceUID"))
    return Appointment(
        patient=checked(Patient, elements.person(match), "the patient"),
        day=elements.day(step, "ScheduledProcedureStepStartDate") or day,
        time=elements.clock(step, "ScheduledProcedureStepStartTime"),
        accession=short_text(elements.text(match, "AccessionNumber"), 16),
        study_uid=study_uid if study_uid.is_valid else "",
        description=short_text(elements.text(step, "ScheduledProcedureStepDescription")),
    )
