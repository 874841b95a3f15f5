"""The register of patients."""

import unicodedata

from perimeter.core.errors import InputError
from perimeter.journal.database import Database
from perimeter.journal.records import Patient

_NEXT_TOUCH = "(SELECT coalesce(max(touched), 0) + 1 FROM patients)"


class IdentityError(InputError):
    """Two different people came under one ID."""


def _folded(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


class Patients:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, patient_id: str) -> Patient | None:
        rows = self._database.rows("SELECT record FROM patients WHERE id = ?", (patient_id.strip(),))
        return Patient.model_validate_json(rows[0]["record"]) if rows else None

    def require(self, patient_id: str) -> Patient:
        if patient := self.get(patient_id):
            return patient
        raise InputError(f"There is no patient with the ID {patient_id!r}.")

    def search(self, text: str = "", limit: int = 50) -> list[Patient]:
        """Those whose ID or name holds every word of the text, the most recently used first."""
        words = _folded(text).replace(",", " ").split()[:10]
        where = " AND ".join(["1", *("instr(search, ?)" for _ in words)])
        sql = f"SELECT record FROM patients WHERE {where} ORDER BY touched DESC LIMIT ?"
        return [Patient.model_validate_json(row["record"]) for row in self._database.rows(sql, [*words, limit])]

    def admit(self, patient: Patient) -> Patient:
        """Add a patient, or fill in what a known one lacks. Details that disagree are never merged."""
        with self._database.transaction():
            if known := self.get(patient.id):
                for detail in ("family_name", "given_name", "birth_date", "sex"):
                    stored, given = getattr(known, detail), getattr(patient, detail)
                    if stored and given and _folded(str(stored)) != _folded(str(given)):
                        raise IdentityError(
                            f"The ID {patient.id!r} already belongs to someone with another {detail.replace('_', ' ')}."
                        )
                patient = patient.model_copy(update={name: value for name, value in known if value})
            self.save(patient)
        return patient

    def save(self, patient: Patient) -> None:
        """Store these details, replacing any under the same ID."""
        with self._database.transaction() as sql:
            sql.execute(
                f"INSERT INTO patients VALUES (?, ?, {_NEXT_TOUCH}, ?) ON CONFLICT (id) DO UPDATE "
                "SET search = excluded.search, touched = excluded.touched, record = excluded.record",
                (patient.id, _folded(f"{patient.id} {patient.name}"), patient.model_dump_json()),
            )
