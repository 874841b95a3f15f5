"""Failures as the operator reads them: in plain words, and beside the field that caused them."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from starlette.responses import JSONResponse, Response

from perimeter.core.errors import InputError, PerimeterError
from perimeter.core.logs import log


class FieldError(InputError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class TooLargeError(InputError):
    """A request ran past its stated limit."""


@contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except (PerimeterError, OSError) as error:
        raise FieldError(field, explain(error)) from error


def explain(error: Exception) -> str:
    """An unforeseen error is logged by its kind and place alone, as its text could name a patient."""
    if isinstance(error, PerimeterError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    trail = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    log.error("console failure", kind=type(error).__name__, trail=trail)
    return f"Something went wrong inside Perimeter ({type(error).__name__}). Stored tests are safe."


def refusal(error: Exception) -> Response:
    if isinstance(error, ValidationError):
        fields = {".".join(map(str, problem["loc"])): _plain(problem["msg"]) for problem in error.errors()}
        message = " ".join(f"{name}: {problem}".removeprefix(": ") for name, problem in fields.items())
    else:
        message = explain(error)
        fields = {error.field: message} if isinstance(error, FieldError) else {}
    foreseen = isinstance(error, PerimeterError | ValidationError)
    status = 413 if isinstance(error, TooLargeError) else 400 if foreseen else 500
    return JSONResponse({"message": message, "fields": fields}, status)


def _plain(problem: str) -> str:
    if problem.startswith("String should match pattern"):
        return "This holds a character that cannot be used here."
    if problem == "Field required":
        return "Fill this in."
    return f"{problem.removeprefix('Value error, ').replace('String should', 'Input should').rstrip('.')}."
