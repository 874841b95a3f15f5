"""Errors whose message is written for the user, so that every view can show it as it is."""


class PerimeterError(Exception):
    """Something went wrong that the user can mend; the message says what."""


class InputError(PerimeterError, ValueError):
    """A file, name or setting that the user gave cannot be used."""
