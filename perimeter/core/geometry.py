"""Positions in the visual field. Inside the product they are degrees in right-eye format: temporal is +x, up is +y."""

from enum import StrEnum

from perimeter.core.errors import InputError

Point = tuple[float, float]

FOVEA: Point = (0, 0)
BLIND_SPOT: Point = (15, -1.5)
BESIDE_BLIND_SPOT: frozenset[Point] = frozenset({(15, 3), (15, -3)})


class Eye(StrEnum):
    OD = "OD"
    OS = "OS"

    @classmethod
    def parse(cls, text: str) -> "Eye":
        """An eye as people write it. Never a digit: formats disagree on which eye 0 is."""
        word = text.strip().replace(".", "").casefold()
        if word in {"od", "r", "re", "right", "right eye"}:
            return cls.OD
        if word in {"os", "l", "le", "left", "left eye"}:
            return cls.OS
        raise InputError(f"{text!r} names no single eye: write OD (right) or OS (left).")

    @property
    def side(self) -> str:
        return "right" if self is Eye.OD else "left"

    def mirror(self, x_deg: float) -> float:
        """Turn x in right-eye format into x as this eye sees it, or back."""
        return x_deg if self is Eye.OD else 0 - x_deg  # unlike -x, this never gives -0.0
