"""A PACS that fails in each way, played by pynetdicom on the loopback interface."""

import socket
from types import SimpleNamespace

import pytest
from pydicom.uid import ImplicitVRLittleEndian
from pynetdicom import AE, evt, sop_class

from perimeter.core.errors import InputError
from perimeter.exchange.outbox import Outbox
from perimeter.exchange.pacs import PacsError, PacsSettings, echo, save_settings
from perimeter.exchange.worklist import admit, fetch_worklist
from perimeter.journal.patients import IdentityError
from perimeter.journal.records import Patient
from perimeter.journal.store import Store
from tests.exchange.conftest import PATIENT
from tests.exchange.files import data_set, imported, saved
from tests.support import run_command


@pytest.fixture
def pacs():
    state = SimpleNamespace(received=[], replies=[], matches=[])

    def on_store(event):
        reply = state.replies.pop(0) if state.replies else 0
        if reply == "hang up":
            event.assoc.abort()
        elif reply in (0, 0xB000):
            state.received.append(event.dataset)
        return 0 if reply == "hang up" else reply

    entity = AE("ARCHIVE")
    entity.require_called_aet = True
    entity.add_supported_context(sop_class.ModalityWorklistInformationFind)
    entity.add_supported_context(
        sop_class.OphthalmicVisualFieldStaticPerimetryMeasurementsStorage, ImplicitVRLittleEndian
    )
    handlers = [(evt.EVT_C_STORE, on_store), (evt.EVT_C_FIND, lambda event: iter(state.matches))]
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    state.settings = PacsSettings(
        host="127.0.0.1", port=server.server_address[1], ae_title="ARCHIVE", send_report=False
    )
    yield state
    server.shutdown()


@pytest.fixture
def dead_port():
    """Ours, so that nothing else can be listening on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


def test_nothing_is_dialled_until_a_host_is_set(store, examined):
    with pytest.raises(InputError, match="No PACS is set"):
        Outbox(store).send()
    assert PacsSettings.model_fields["host"].is_required()


def test_a_failed_send_stays_queued_and_visible_until_it_succeeds(store, examined, pacs, dead_port):
    test = examined()
    save_settings(store, pacs.settings.model_copy(update={"port": dead_port.getsockname()[1]}))
    assert "did not answer" in run_command("send", test.id, succeeds=False).stderr
    assert [(entry.test, entry.attempts) for entry in Outbox(store).waiting()] == [(test.id, 1)]
    assert test.id in run_command("send", "--list").stdout
    delivery = Outbox(store).send(pacs.settings)
    assert (delivery.sent, delivery.waiting, store.events(test.id)[-1].kind) == ([test.id], [], "sent")


@pytest.mark.parametrize(("reply", "cause"), [(0xA700, "status A700"), ("hang up", "hung up")])
def test_one_refused_test_holds_back_no_other(store, examined, pacs, reply, cause):
    outbox, tests = Outbox(store), [examined(), examined(eye="OD")]
    for test in tests:
        outbox.add(test.id)
    pacs.replies = [reply, 0xB000]
    delivery = outbox.send(pacs.settings)
    assert (delivery.sent, [entry.test for entry in delivery.waiting]) == ([tests[1].id], [tests[0].id])
    assert cause in delivery.waiting[0].error


def test_a_test_stays_queued_while_its_printout_is_missing(store, examined, pacs):
    Outbox(store).add(examined().id)
    (entry,) = Outbox(store).send(pacs.settings.model_copy(update={"send_report": True})).waiting
    assert ("takes no PDF" in entry.error, len(pacs.received)) == (True, 1)


def test_a_simulated_test_goes_only_on_request_and_marked(store, examined, pacs, tmp_path):
    outbox, test = Outbox(store), examined(simulated=True, trials=[])
    with pytest.raises(InputError, match="is simulated"):
        outbox.add(test.id)
    outbox.add(test.id, allow_simulated=True)
    outbox.send(pacs.settings)
    (dataset,) = pacs.received
    assert (dataset.SeriesDescription[:9], dataset.StudyDescription[:9]) == ("SIMULATED", "SIMULATED")
    assert dataset.QualityControlSubject == "YES"
    assert imported(Store(tmp_path / "elsewhere"), saved(dataset, tmp_path / "implicit.dcm")) == [test]


def test_the_queue_follows_a_test_that_is_moved_or_withdrawn(store, examined, pacs):
    outbox, test = Outbox(store), examined()
    outbox.add(test.id)
    store.move(test.id, store.patients.admit(Patient(id="other")).id, "Wrong patient")
    store.withdraw(test.id, "Wrong eye")
    (entry,) = outbox.send(pacs.settings).waiting
    assert (entry.patient, "is withdrawn" in entry.error, pacs.received) == ("other", True, [])


def test_refusal_and_silence_are_named(pacs, dead_port):
    with pytest.raises(PacsError, match="Check its AE title"):
        echo(pacs.settings.model_copy(update={"ae_title": "WRONG"}))
    with pytest.raises(PacsError, match="does not offer Verification"):
        echo(pacs.settings)
    dead_port.listen()
    with pytest.raises(PacsError, match="did not answer"):
        echo(pacs.settings.model_copy(update={"port": dead_port.getsockname()[1], "timeout_s": 0.2}))


def test_a_bad_worklist_entry_costs_no_other_and_a_clash_is_not_merged(store, pacs):
    store.patients.admit(PATIENT)
    pacs.matches = [(0xFF00, data_set(PatientName="No^Id")), (0xFF00, data_set(PatientID=PATIENT.id, PatientName="X"))]
    worklist = fetch_worklist(pacs.settings)
    assert (len(worklist.problems), len(worklist.appointments)) == (1, 1)
    with pytest.raises(IdentityError):
        admit(store, worklist.appointments[0])


def test_half_a_worklist_does_not_pass_for_the_whole(pacs):
    pacs.matches = [(0xFF00, data_set(PatientID="1")), (0xA700, None)]
    with pytest.raises(PacsError, match="before the worklist was complete"):
        fetch_worklist(pacs.settings)
