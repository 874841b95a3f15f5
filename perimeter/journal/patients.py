"""The register of patients."""

import unicodedata
from datetime import date

from perimeter.core.errors import InputError
from perimeter.core.units import MAX_AGE_YEARS
from perimeter.journal.database import Database
from perimeter.journal.records import AGE_TOLERANCE_YEARS, DAYS_A_YEAR, Patient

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
        with self._database.decoding():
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
        rows = self._database.rows(sql, [*words, limit])
        with self._database.decoding():
            return [Patient.model_validate_json(row["record"]) for row in rows]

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
                if not known.birth_date and any(
                    stored is not None and abs(age - stored) > AGE_TOLERANCE_YEARS
                    for _, stored, age in self._ages(patient)
                ):
                    raise IdentityError(f"The ID {patient.id!r} already has tests of someone of another age.")
                patient = patient.model_copy(update={name: value for name, value in known if value})
            self._write(patient)
        return patient

    def save(self, patient: Patient) -> None:
        """Correct a patient's details. A new birth date corrects the age at each test, and so its normal values."""
        with self._database.transaction() as sql:
            known = self.get(patient.id)
            if known and known.birth_date != patient.birth_date:
                for test_id, _, age_years in self._ages(patient):
                    if not 0 <= age_years <= MAX_AGE_YEARS:
                        raise InputError(f"That birth date would make the patient {age_years:.0f} at a stored test.")
                    sql.execute("UPDATE tests SET age_years = ? WHERE id = ?", (age_years, test_id))
            self._write(patient)

    def likely_age_years(self, patient: Patient, day: date) -> float | None:
        """From the birth date, or else from the age at the patient's latest dated test, a real one if there is any."""
        rows = self._database.rows(
            "SELECT age_years + (julianday(?) - julianday(day)) / ? FROM tests WHERE patient = ? AND NOT withdrawn "
            "AND day NOT NULL AND age_years NOT NULL ORDER BY simulated, day DESC LIMIT 1",
            (day.isoformat(), DAYS_A_YEAR, patient.id),
        )
        return rows[0][0] if rows and not patient.birth_date else patient.age_years_on(day)

    def _ages(self, patient: Patient) -> list[tuple[str, float | None, float]]:
        """Each dated test's ID, its stored age, and the age that this birth date gives it."""
        rows = self._database.rows(
            "SELECT id, age_years, day FROM tests WHERE patient = ? AND day NOT NULL", (patient.id,)
        )
        ages = ((row["id"], row["age_years"], patient.age_years_on(date.fromisoformat(row["day"]))) for row in rows)
        return [(test_id, stored, age) for test_id, stored, age in ages if age is not None]

    def _write(self, patient: Patient) -> None:
        with self._database.transaction() as sql:
            sql.execute(
                f"INSERT INTO patients VALUES (?, ?, {_NEXT_TOUCH}, ?) ON CONFLICT (id) DO UPDATE "
                "SET search = excluded.search, touched = excluded.touched, record = excluded.record",
                (patient.id, _folded(f"{patient.id} {patient.name}"), patient.model_dump_json()),
            )
