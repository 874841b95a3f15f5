"""Finds a strategy by name or file, and starts a test with it."""

import importlib.util
import inspect
import math
import secrets
import sys
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from perimeter.core.errors import InputError
from perimeter.core.geometry import Point
from perimeter.core.patterns import Pattern, load_pattern
from perimeter.core.plugins import load_plugin
from perimeter.core.settings import checked
from perimeter.core.units import Levels
from perimeter.strategy.inputs import checked_rnfl
from perimeter.strategy.interface import Answer, Context, Strategy, StrategySettings

MAX_AGE_YEARS = 125


def strategy_file(name: str) -> Path | None:
    return Path(name).expanduser().resolve() if name.casefold().endswith(".py") else None


def load_strategy(name: str) -> type[Strategy]:
    """An installed strategy by name, or the one subclass of `Strategy` in a Python file."""
    path = strategy_file(name)
    found: type[Strategy] = _load_file(path) if path else load_plugin("strategies", name)
    return found


def name_of(strategy: str | type[Strategy]) -> str:
    return strategy if isinstance(strategy, str) else strategy.__name__


def configure(strategy: str | type[Strategy], settings: Mapping[str, Any]) -> tuple[type[Strategy], StrategySettings]:
    strategy_type = load_strategy(strategy) if isinstance(strategy, str) else strategy
    return strategy_type, checked(strategy_type.settings_type, dict(settings), f"Settings of {name_of(strategy)}")


def _load_file(path: Path) -> type[Strategy]:
    module_name = f"perimeter_user_strategy_{sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(module_name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no strategy file {path}.")
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} failed to load: {type(error).__name__}: {error}") from error
    classes = [
        value
        for value in vars(module).values()
        if inspect.isclass(value) and issubclass(value, Strategy) and value.__module__ == module_name
        if not inspect.isabstract(value)
    ]
    if len(classes) != 1:
        raise InputError(
            f"{path.name} must define one subclass of perimeter.Strategy with propose, update and estimate; "
            f"it has {len(classes)}."
        )
    return classes[0]


def start(
    strategy: str | type[Strategy],
    *,
    pattern: Pattern | Path | str = "24-2",
    age: float,
    seed: int | None = None,
    levels: Levels | None = None,
    previous: Mapping[Point, float] | None = None,
    previous_answers: Sequence[Answer] = (),
    predicted: Mapping[Point, float] | None = None,
    rnfl: Mapping[str, float] | None = None,
    settings: Mapping[str, Any] | None = None,
    **more_settings: Any,
) -> Strategy:
    """Begin one test. Further keywords are the strategy's own settings."""
    if not 0 <= age <= MAX_AGE_YEARS:
        raise InputError(f"The age must be from 0 to {MAX_AGE_YEARS} years, not {age}.")
    if seed is not None and not 0 <= seed < 2**63:
        raise InputError(f"The seed must be a whole number from 0 to 2^63 - 1, not {seed}.")
    given: dict[str, Mapping[Any, float] | None] = {"previous": previous, "predicted": predicted, "rnfl": rnfl}
    for name, values in given.items():
        if values and not all(map(math.isfinite, values.values())):
            raise InputError(f"{name} holds a value that is not a number; leave out what was not measured.")
    strategy_type, own_settings = configure(strategy, {**(settings or {}), **more_settings})
    context = Context(
        pattern=load_pattern(pattern),
        age_years=float(age),
        seed=secrets.randbits(32) if seed is None else int(seed),
        levels=levels or Levels(),
        previous=previous,
        previous_answers=tuple(previous_answers),
        predicted=predicted,
        rnfl=checked_rnfl(rnfl.items()) if rnfl else None,
    )
    return strategy_type(context, own_settings)
