"""Tests on their way to the PACS. One leaves the queue only when the PACS has confirmed all of it."""

from datetime import datetime
from typing import TYPE_CHECKING

from pydantic import BaseModel

from perimeter.core.errors import InputError
from perimeter.exchange.export_formats import ExportFormat
from perimeter.exchange.exporting import dicom_dataset
from perimeter.exchange.pacs import PacsError, PacsSettings, associated, require_settings
from perimeter.journal.records import FieldTest, Status
from perimeter.journal.store import Store

if TYPE_CHECKING:
    from pynetdicom.association import Association

_SOP_CLASSES = {
    ExportFormat.DICOM: "1.2.840.10008.5.1.4.1.1.80.1",
    ExportFormat.DICOM_PDF: "1.2.840.10008.5.1.4.1.1.104.1",
}


class Waiting(BaseModel):
    test: str
    patient: str
    queued_at: datetime
    attempts: int = 0
    error: str = ""


class Delivery(BaseModel):
    sent: list[str]
    waiting: list[Waiting]


class Outbox:
    def __init__(self, store: Store | None = None) -> None:
        self._store = store or Store()
        self._queue = self._store.notebook("outbox")

    def add(self, test_id: str, allow_simulated: bool = False) -> None:
        test = self._store.test(test_id)
        _refuse_unfit(test)
        if test.simulated and not allow_simulated:
            raise InputError(
                f"The test {test_id} is simulated, and would land in the record of patient {test.patient}. "
                "To try out a PACS, allow simulated tests (--simulated); it then goes marked as SIMULATED."
            )
        if not self._queue.get(test_id):
            self._keep(Waiting(test=test_id, patient=test.patient, queued_at=datetime.now()))

    def waiting(self) -> list[Waiting]:
        """The oldest first, each under its present patient: a test can be moved while it waits."""
        entries = (
            Waiting(**entry, test=test_id, patient=self._store.test(test_id).patient)
            for test_id, entry in self._queue.items().items()
        )
        return sorted(entries, key=lambda entry: entry.queued_at)

    def remove(self, test_id: str) -> None:
        if not self._queue.get(test_id):
            raise InputError(f"The test {test_id!r} is not waiting for the PACS.")
        self._queue.remove(test_id)

    def send(self, settings: PacsSettings | None = None) -> Delivery:
        """Try all that is waiting. What fails stays, with its cause."""
        settings = settings or require_settings(self._store)
        formats = list(_SOP_CLASSES) if settings.send_report else [ExportFormat.DICOM]
        sent: list[str] = []
        with self._store.claims.claim("outbox", "The queue is being sent by another program."):
            untried = self.waiting()
            try:
                while untried:  # a PACS may hang up on one test, which must not hold back the next
                    with associated(settings, settings.archive, [_SOP_CLASSES[f] for f in formats]) as association:
                        while untried and association.is_established:
                            entry = untried.pop(0)
                            sent += [entry.test] * self._deliver(entry, association, formats, settings)
            except PacsError as error:
                for entry in untried:
                    self._failed(entry, error)
        return Delivery(sent=sent, waiting=self.waiting())

    def _deliver(
        self, entry: Waiting, association: "Association", formats: list[ExportFormat], settings: PacsSettings
    ) -> bool:
        try:
            _refuse_unfit(self._store.test(entry.test))  # it may have been withdrawn while it waited
            offered = {context.abstract_syntax for context in association.accepted_contexts}
            for format in formats:
                if _SOP_CLASSES[format] in offered:
                    self._store_one(association, entry.test, format)
            if _SOP_CLASSES[ExportFormat.DICOM] not in offered:
                raise PacsError("The PACS takes the printout, but not visual field measurements (OPV).")
            if len(offered) < len(formats):
                raise PacsError("The PACS took the values, but takes no PDF. Switch off sending the printout.")
        except (InputError, PacsError) as error:
            self._failed(entry, error)
            return False
        with self._store.database.transaction():
            self._queue.remove(entry.test)
            self._store.log(entry.test, "sent", f"To {settings.archive}")
        return True

    def _store_one(self, association: "Association", test_id: str, format: ExportFormat) -> None:
        dataset = dicom_dataset(self._store, test_id, format)
        try:
            reply = association.send_c_store(dataset)
        except RuntimeError as error:
            raise PacsError("The PACS hung up.") from error
        if "Status" not in reply:
            association.abort()
            raise PacsError("The PACS hung up, or did not confirm in time.")
        if reply.Status != 0 and reply.Status >> 12 != 0xB:  # Bxxx is "stored, with a warning"
            comment = f": {reply.ErrorComment!r}" if reply.get("ErrorComment") else ""
            raise PacsError(f"The PACS refused it with the status {reply.Status:04X}{comment}.")

    def _failed(self, entry: Waiting, error: Exception) -> None:
        with self._store.database.transaction():
            if self._queue.get(entry.test):  # unless it was taken out meanwhile
                self._keep(entry.model_copy(update={"attempts": entry.attempts + 1, "error": str(error)}))

    def _keep(self, entry: Waiting) -> None:
        self._queue.put(entry.test, entry.model_dump(mode="json", exclude={"test", "patient"}))


def _refuse_unfit(test: FieldTest) -> None:
    if test.withdrawn or test.status is not Status.COMPLETE:
        state = "withdrawn" if test.withdrawn else test.status
        raise InputError(f"The test {test.id} is {state}. Only complete tests go to a PACS.")
