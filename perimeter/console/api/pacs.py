"""The PACS: its settings, the queue of tests for it, and the day's worklist."""

import asyncio
import threading
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from perimeter.console.api.forms import AboutTest
from perimeter.console.desk import Desk
from perimeter.console.endpoints import Api
from perimeter.console.views import View
from perimeter.core.errors import InputError, PerimeterError
from perimeter.exchange.outbox import Delivery, Outbox
from perimeter.exchange.pacs import PacsSettings, echo, load_settings, save_settings
from perimeter.exchange.worklist import Appointment, Worklist, admit, fetch_worklist
from perimeter.journal.records import Patient

RETRY_S = 120

_one_at_a_time = threading.Lock()
api = Api()


class Sending(AboutTest):
    allow_simulated: bool = False


@api.get("/pacs")
def state(desk: Desk) -> View:
    store = desk.store
    waiting = [{**dict(entry), "patient": store.patients.get(entry.patient)} for entry in Outbox(store).waiting()]
    defaults = {name: field.default for name, field in PacsSettings.model_fields.items() if not field.is_required()}
    return {"settings": load_settings(store), "defaults": defaults, "waiting": waiting}


@api.post("/pacs/settings")
def save(desk: Desk, settings: PacsSettings) -> None:
    save_settings(desk.store, settings)


@api.post("/pacs/echo")
def check(_desk: Desk, settings: PacsSettings) -> None:
    echo(settings)


@api.post("/pacs/send")
def send(desk: Desk, form: Sending) -> Delivery:
    _settings(desk)
    Outbox(desk.store).add(form.test, allow_simulated=form.allow_simulated)
    desk.note_change()
    return send_waiting(desk)


@api.post("/pacs/retry")
def send_waiting(desk: Desk) -> Delivery:
    with _one_at_a_time:
        return Outbox(desk.store).send(_settings(desk))


@api.post("/pacs/remove")
def remove(desk: Desk, form: AboutTest) -> None:
    Outbox(desk.store).remove(form.test)


@api.get("/worklist")
def worklist(desk: Desk) -> Worklist:
    return fetch_worklist(_settings(desk))


@api.post("/worklist/admit")
def admit_appointment(desk: Desk, appointment: Appointment) -> Patient:
    return admit(desk.store, appointment)


async def keep_sending(desk: Desk) -> None:
    """Try again what the operator has sent and the PACS has not yet taken."""

    def try_again() -> None:
        if Outbox(desk.store).waiting():
            send_waiting(desk)
            desk.note_change()

    while True:
        await asyncio.sleep(RETRY_S)
        with suppress(PerimeterError):  # the queue shows each test's own failure
            await run_in_threadpool(try_again)


def _settings(desk: Desk) -> PacsSettings:
    if settings := load_settings(desk.store):
        return settings
    raise InputError("No PACS is set up yet. Enter its details on the PACS page.")
