from datetime import datetime
from typing import Annotated

import typer

from perimeter.cli.options import AsJson, Assignments, print_json

app = typer.Typer()


@app.command(rich_help_panel="Records")
def pacs(
    host: Annotated[str | None, typer.Option(help="The PACS's name or address.")] = None,
    port: Annotated[int | None, typer.Option(help="Its DICOM port.")] = None,
    ae_title: Annotated[str | None, typer.Option(help="Its AE title.")] = None,
    our_ae_title: Annotated[str | None, typer.Option(help="The AE title that it knows this computer by.")] = None,
    assignments: Assignments = None,
    check: Annotated[bool, typer.Option("--check", help="Ask the PACS for an echo.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show or change where the PACS and the worklist are."""
    from perimeter.core.settings import checked, gather_settings
    from perimeter.exchange.pacs import PacsSettings, echo, load_settings, require_settings, save_settings
    from perimeter.journal.store import Store

    store = Store()
    named = {"host": host, "port": port, "ae_title": ae_title, "our_ae_title": our_ae_title}
    changes = gather_settings(None, assignments or []) | {key: v for key, v in named.items() if v is not None}
    if changes:
        save_settings(store, checked(PacsSettings, dict(load_settings(store) or ()) | changes, "The PACS's settings"))
    settings = require_settings(store)
    if check:
        echo(settings)
    if as_json:
        print_json(settings.model_dump(mode="json"))
        return
    print("\n".join(f"{key} = {value}" for key, value in settings if value is not None))
    if check:
        print(f"{settings.archive} answered.")


@app.command(rich_help_panel="Records")
def send(
    exams: Annotated[list[str] | None, typer.Argument(metavar="EXAM...", help="Tests to add to the queue.")] = None,
    simulated: Annotated[bool, typer.Option("--simulated", help="Allow simulated tests, which go marked.")] = False,
    show: Annotated[bool, typer.Option("--list", help="Only list what is waiting.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Take these tests out of the queue.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send tests to the PACS, with any that are still waiting. What fails stays queued."""
    from perimeter.exchange.outbox import Delivery, Outbox
    from perimeter.exchange.pacs import require_settings
    from perimeter.journal.store import Store

    store = Store()
    outbox, sending = Outbox(store), not (show or cancel)
    if sending:
        require_settings(store)
    with store.database.transaction():
        for exam in exams or ():
            if cancel:
                outbox.remove(exam)
            elif sending:
                outbox.add(exam, allow_simulated=simulated)
    delivery = outbox.send() if sending else Delivery(sent=[], waiting=outbox.waiting())
    if as_json:
        print_json(delivery.model_dump(mode="json"))
    else:
        print(f"Sent: {len(delivery.sent)}. " * sending + f"Waiting: {len(delivery.waiting)}.")
    failed = sending and bool(delivery.waiting)
    for entry in delivery.waiting if failed or not as_json else ():
        typer.echo(
            f"{entry.test} of {entry.patient}, queued {entry.queued_at:%Y-%m-%d %H:%M}: {entry.error or 'not tried'}",
            err=failed,
        )
    if failed:
        typer.echo("`perimeter send` tries them again.", err=True)
        raise typer.Exit(1)


@app.command(rich_help_panel="Records")
def worklist(
    day: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Today, unless given.")] = None,
    as_json: AsJson = False,
) -> None:
    """Take the day's patients from the modality worklist into the register."""
    from perimeter.exchange.pacs import require_settings
    from perimeter.exchange.worklist import admit, fetch_worklist
    from perimeter.journal.patients import IdentityError
    from perimeter.journal.store import Store

    store = Store()
    found = fetch_worklist(require_settings(store), day.date() if day else None)
    for appointment in list(found.appointments):
        try:
            admit(store, appointment)
        except IdentityError as error:
            found.appointments.remove(appointment)
            found.problems.append(f"{appointment.patient.name} was left out. {error}")
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif not found.appointments:
        print("Nobody is on the worklist for that day.")
    for entry in () if as_json else found.appointments:
        cells = (entry.time and f"{entry.time:%H:%M}", entry.patient.id, entry.patient.name, entry.patient.birth_date)
        print(*filter(None, [*cells, entry.description]), sep="  ")
    for problem in found.problems:
        typer.echo(f"Error: {problem}", err=True)
    if found.problems:
        raise typer.Exit(1)
