"""How common each rate of change is before an eye has been tested."""

import numpy as np
from pydantic import Field
from scipy.special import expit

from perimeter.core.cells import parse_number
from perimeter.core.errors import InputError
from perimeter.core.field_tables import Floats
from perimeter.core.settings import Settings, checked


class RatePrior(Settings):
    """A modified hyperbolic secant over dB a year."""

    b: float = Field(ge=0.05, le=50)
    """How steeply improving rates become rare."""
    c: float = Field(ge=0.05, le=50)
    """How steeply worsening rates become rare."""
    t: float = Field(ge=-10, le=10)
    """The commonest rate."""

    @classmethod
    def parse(cls, text: str) -> "RatePrior":
        if prior := PRIORS.get(text.strip().casefold()):
            return prior
        try:
            numbers = dict(zip("bct", map(parse_number, text.split(",")), strict=True))
        except ValueError:
            raise InputError(
                f"There is no prior {text!r}. Choose {', '.join(PRIORS)}, or three numbers B,C,t such as 3.5,1.2,-0.1."
            ) from None
        return checked(cls, numbers, "The prior")

    @property
    def name(self) -> str:
        """The text that `parse` reads."""
        return next((name for name, prior in PRIORS.items() if prior == self), f"{self.b:g},{self.c:g},{self.t:g}")

    def log_density(self, rates: Floats) -> Floats:
        offsets = rates - self.t
        log_sum: Floats = np.logaddexp(np.log(self.b) - self.c * offsets, np.log(self.c) + self.b * offsets)
        return self._log_scale() - log_sum

    def pull(self, rates: Floats) -> Floats:
        """The slope of the log density, which falls steadily from c to -b."""
        steepness = self.b + self.c
        return np.asarray(self.c - steepness * expit(steepness * (rates - self.t) + np.log(self.c / self.b)))

    def draw(self, count: int, generator: np.random.Generator) -> Floats:
        """The distribution is a shifted and scaled logit of a beta variable, so of a ratio of two gammas."""
        steepness = self.b + self.c
        odds = generator.gamma(self.c / steepness, size=count) / generator.gamma(self.b / steepness, size=count)
        rates: Floats = self.t + np.log(odds * self.b / self.c) / steepness
        return rates

    def _log_scale(self) -> float:
        """What brings the area under the density to 1."""
        steepness = self.b + self.c
        share = self.c / steepness
        weight = self.b ** (1 - share) * self.c**share
        return float(np.log(weight * steepness * np.sin(np.pi * share) / np.pi))


# Anderson and Johnson's fits to the Canadian Glaucoma Study and to the Early Manifest Glaucoma Trial.
PRIORS = {"treated": RatePrior(b=3.55, c=1.65, t=0.0076), "untreated": RatePrior(b=6.31, c=0.660, t=0.103)}
