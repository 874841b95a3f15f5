"""The kinds of device fault that call for different remedies."""

from perimeter.device.interface import DeviceError

QUOTED_CHARACTERS = 200


class LinkLostError(DeviceError):
    """The link is closed, so only a new one can help."""


class SilenceError(DeviceError):
    """No whole reply came in time."""


class RefusedError(DeviceError):
    """The device understood the request and said that it failed."""


def quoted(text: str | bytes) -> str:
    """A device's own words, short and safe to print."""
    words = text.decode("ascii", "replace") if isinstance(text, bytes) else text
    return repr(words.strip()[:QUOTED_CHARACTERS])
