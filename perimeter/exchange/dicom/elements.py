"""Values out of other makers' data sets, in which anything may be absent or empty."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from typing import Any

import numpy as np
from pydicom.dataset import Dataset
from pydicom.valuerep import DA, TM, PersonName

from perimeter.core.errors import InputError, PerimeterError
from perimeter.exchange.dicom import codes
from perimeter.exchange.readers.values import sex_of


@contextmanager
def damage_explained() -> Iterator[None]:
    """pydicom parses each element on first use, and then raises whatever the damage happens to cause."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they quote values, which may name the patient
            yield
    except PerimeterError:
        raise
    except RecursionError as error:
        raise InputError("its sequences are nested too deeply") from error
    except Exception as error:
        raise InputError(f"its DICOM is damaged or cut short ({str(error)[:120]})") from error


def first(dataset: Dataset, *keywords: str) -> Dataset:
    """The first item of a sequence, and so on inwards; an empty one where there is none."""
    for keyword in keywords:
        dataset = next(iter(dataset.get(keyword) or ()), Dataset())
    return dataset


def text(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    return "" if value is None else str(value).strip()


def number(dataset: Dataset, keyword: str) -> float | None:
    """The shortest decimal that a 32-bit value stands for, so that 27.4 comes back as 27.4."""
    value = dataset.get(keyword)
    return None if value in (None, "") or not math.isfinite(value) else float(str(np.float32(value)))


def day(dataset: Dataset, keyword: str) -> date | None:
    written = text(dataset, keyword)
    try:
        found = DA(written.replace("-", "")) if written.strip("0") else None
    except ValueError as error:
        raise InputError(f"its {keyword}, {written!r}, is not a date") from error
    return found and date(found.year, found.month, found.day)


def clock(dataset: Dataset, keyword: str) -> time | None:
    written = text(dataset, keyword)
    try:
        found = TM(written.replace(":", "")) if written else None
    except ValueError as error:
        raise InputError(f"its {keyword}, {written!r}, is not a time") from error
    return found and time(found.hour, found.minute, found.second)


def person(dataset: Dataset) -> dict[str, Any]:
    name = PersonName(text(dataset, "PatientName").lstrip("="))
    return {
        "id": text(dataset, "PatientID"),
        "family_name": name.family_name,
        "given_name": name.given_name,
        "birth_date": day(dataset, "PatientBirthDate"),
        "sex": sex_of(text(dataset, "PatientSex")),
    }


def private_text(dataset: Dataset, element: int) -> str:
    """A PACS that has changed the transfer syntax hands private text back as bytes."""
    try:
        value = dataset.get_private_item(codes.PRIVATE_GROUP, element, codes.PRIVATE_CREATOR).value or ""
    except KeyError:
        return ""
    return (value.decode("ascii") if isinstance(value, bytes) else str(value)).strip()
