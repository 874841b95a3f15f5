"""Strategies, drivers, emulators and fitters are found through entry points, ours just as a third party's."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

from perimeter.core.errors import InputError

Kind = Literal["strategies", "drivers", "emulators", "fitters"]


@cache
def installed(kind: Kind) -> dict[str, EntryPoint]:
    return {entry.name.casefold(): entry for entry in entry_points(group=f"perimeter.{kind}")}


def load_plugin(kind: Kind, name: str) -> Any:
    entry = installed(kind).get(name.strip().casefold())
    if entry is None:
        raise InputError(f"{name!r} is not among the installed {kind}: {', '.join(sorted(installed(kind)))}.")
    try:
        return entry.load()
    except Exception as error:  # a third party's code
        raise InputError(f"{name} ({entry.value}) failed to load: {type(error).__name__}: {error}.") from error
