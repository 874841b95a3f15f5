from pathlib import Path
from typing import Annotated

import typer

from perimeter.cli.options import AsJson, print_json

app = typer.Typer()


@app.command(rich_help_panel="Records")
def backup(
    target: Annotated[Path | None, typer.Argument(help="A new file, or a folder; this one, unless given.")] = None,
    out: Annotated[Path | None, typer.Option(help="The same, as an option.")] = None,
    as_json: AsJson = False,
) -> None:
    """Copy all patients, tests and settings into one file. Safe while a test runs."""
    from perimeter.exchange.backup import back_up

    made = back_up(target or out or Path())
    if as_json:
        print_json(made.model_dump(mode="json"))
    else:
        print(f"Backed up to {made.path}. Patients: {made.patients}. Tests: {made.tests}.")


@app.command(rich_help_panel="Records")
def restore(
    source: Annotated[Path, typer.Argument(metavar="BACKUP", help="A file from `perimeter backup`.")],
    as_json: AsJson = False,
) -> None:
    """Go back to a backup. The present data is set aside, not deleted."""
    from perimeter.exchange import backup as backups

    restored = backups.restore(source)
    if as_json:
        print_json(restored.model_dump(mode="json"))
        return
    print(f"Restored {restored.path}. Patients: {restored.patients}. Tests: {restored.tests}.")
    if restored.set_aside:
        print(f"What was here before is in {restored.set_aside}. Restoring that folder brings it back.")
