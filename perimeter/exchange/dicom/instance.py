"""What every object of ours says of its patient, study, series and maker."""

import io
import re
import secrets
import uuid
from dataclasses import dataclass
from datetime import date, datetime, time
from importlib.metadata import version

from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian

from perimeter.core.errors import InputError
from perimeter.exchange.dicom.codes import SIMULATED, item
from perimeter.exchange.worklist_orders import order_for
from perimeter.journal.records import FieldTest, Patient, Status
from perimeter.journal.store import Store

MAKER = "Perimeter"
VERSION = version("perimeter")


@dataclass(frozen=True)
class Subject:
    """A test, and what names it to other systems."""

    patient: Patient
    test: FieldTest
    anonymous: bool
    secret: str  # keeps two clinics' UIDs apart, and keeps a UID from giving away what it was made from
    accession: str = ""
    study_uid: str = ""

    @classmethod
    def of(cls, store: Store, patient: Patient, test: FieldTest, *, anonymous: bool = False) -> "Subject":
        notebook = store.notebook("dicom")
        with store.database.transaction():
            if not notebook.get("secret"):
                notebook.put("secret", secrets.token_hex(16))
        order = None if test.simulated else order_for(store, patient.id, test.day)
        return cls(patient, test, anonymous, notebook.get("secret"), *order or ())

    def uid(self, *facts: object) -> UID:
        """The same for the same facts, so that a PACS knows an object that is sent twice."""
        return UID(f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr((self.secret, *facts))).int}")


def short_text(text: str, length: int = 64) -> str:
    """Without what DICOM reads as a separator or forbids, and cut to a length in bytes."""
    return re.sub(r"[\\\x00-\x1f\x7f]", " ", text).encode()[:length].decode(errors="ignore").strip()


def description(test: FieldTest) -> str:
    marks = [
        *[SIMULATED] * test.simulated,
        *["WITHDRAWN"] * test.withdrawn,
        *["INCOMPLETE"] * (test.status is not Status.COMPLETE),
    ]
    return short_text(" ".join([*marks, "Visual field", test.eye, test.pattern, test.strategy]))


def date_text(day: date | None) -> str:
    return f"{day:%Y%m%d}" if day else ""


def time_text(at: datetime | time | None) -> str:
    return f"{at:%H%M%S}" if at else ""


def instance(subject: Subject, sop_class: UID) -> Dataset:
    patient, test = subject.patient, subject.test
    if short_text(patient.id) != patient.id:
        raise InputError(f"DICOM cannot hold the ID {patient.id!r}: it allows 64 bytes and no backslash.")
    day, clock = date_text(test.day), time_text(test.started_at)
    # A test that was moved, annotated or finished since is another object, which a PACS must not take for a repeat.
    content = (sop_class, patient.model_dump_json(), test.model_dump_json(exclude={"trials"}), subject.study_uid)
    dataset = item(
        SpecificCharacterSet="ISO_IR 192",
        SOPClassUID=sop_class,
        SOPInstanceUID=subject.uid("instance", *content),
        InstanceNumber=1,
        PatientID=patient.id,
        PatientName=_person_name(patient),
        PatientBirthDate=date_text(patient.birth_date),
        PatientSex=patient.sex,
        PatientAge=None if test.age_years is None else f"{int(test.age_years):03}Y",
        PatientIdentityRemoved="YES" if subject.anonymous else None,
        DeidentificationMethod="Pseudonym, shifted dates, no free text" if subject.anonymous else None,
        QualityControlSubject="YES" if test.simulated else None,
        StudyInstanceUID=subject.study_uid or subject.uid("study", patient.id, day or test.id, test.simulated),
        StudyDate=day,
        StudyTime=clock,
        StudyID=day or "1",
        StudyDescription=f"{SIMULATED} visual fields" if test.simulated else "Visual fields",
        AccessionNumber=subject.accession,
        ReferringPhysicianName="",
        Modality="OPV",
        SeriesInstanceUID=subject.uid("series", *content),
        SeriesNumber=1,
        SeriesDate=day or None,
        SeriesTime=clock or None,
        SeriesDescription=description(test),
        Manufacturer=MAKER,
        ManufacturerModelName=short_text(test.conditions.device) or "unknown",
        DeviceSerialNumber="unknown",
        SoftwareVersions=VERSION,
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def _person_name(patient: Patient) -> str:
    parts = (re.sub(r"[\^=]", " ", part) for part in (patient.family_name, patient.given_name))
    return short_text("^".join(parts)) if patient.name else ""


def encoded(dataset: Dataset) -> bytes:
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
