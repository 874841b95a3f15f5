"""Gathers the commands, and turns every expected failure into a plain message."""

import atexit
import gc
import io
import os
import pkgutil
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from perimeter.cli import commands
from perimeter.core.errors import PerimeterError

PANELS = ("Testing", "Results", "Records", "Devices", "Research")


class Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=lambda name: PANELS.index(getattr(self.commands[name], "rich_help_panel", "")))

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # which typer would end in silence
            print("Interrupted. What was stored before is safe.", file=sys.stderr)
            raise


app = typer.Typer(
    cls=Commands,
    help="Measure visual fields. With no command, open the console. Not a certified medical device.",
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks could print a patient's details
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)


@app.callback()
def start_logging() -> None:
    from perimeter.core.log_file import log_to_data_folder

    with suppress(PerimeterError):  # a command that needs the data folder reports this itself
        log_to_data_folder()


def run() -> None:
    os.umask(0o077)  # every file that we write may describe a patient
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and on a busy machine threads stall
    gc.set_threshold(50_000)  # importing numba and scipy would otherwise set off hundreds of collections
    atexit.register(gc.freeze)  # the last collection would spend 0.4 s walking numba and scipy
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks most scripts
    try:
        app(args=sys.argv[1:] or ["console"], prog_name="perimeter")
    except PerimeterError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
