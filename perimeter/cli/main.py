"""Gathers the commands, and turns every expected failure into a plain message."""

import pkgutil
import sys
from importlib import import_module

import typer

from perimeter.cli import commands
from perimeter.core.errors import PerimeterError

app = typer.Typer(
    help="Measure visual fields. With no command, open the console. Not a certified medical device.",
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks could print a patient's details
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)


def main() -> None:
    try:
        app(args=sys.argv[1:] or ["console"], prog_name="perimeter")
    except PerimeterError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
