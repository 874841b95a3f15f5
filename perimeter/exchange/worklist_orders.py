"""The orders taken from a worklist, so that a test goes back to the PACS under the study that asked for it."""

from datetime import date

from perimeter.journal.store import Store

_TOPIC = "orders"


def remember_order(store: Store, patient_id: str, day: date, accession: str, study_uid: str) -> None:
    store.notebook(_TOPIC).put(f"{day} {patient_id}", [accession, study_uid])


def order_for(store: Store, patient_id: str, day: date | None) -> tuple[str, str] | None:
    """The accession number and the study's UID."""
    order = store.notebook(_TOPIC).get(f"{day} {patient_id}")
    return (order[0], order[1]) if order else None
