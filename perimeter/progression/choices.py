"""What a clinician has decided about one eye's series."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator

from perimeter.core.settings import Settings
from perimeter.progression.priors import RatePrior


class Choices(Settings):
    """Tests are named by their IDs."""

    prior: Annotated[str, AfterValidator(lambda text: RatePrior.parse(text).name)] = "treated"
    """treated, untreated, or three numbers B,C,t."""
    method: Literal["calibrated", "paper"] = "calibrated"
    """The paper's method takes the scatter from this eye alone, and is overconfident with few tests."""
    baseline: tuple[str, str] | None = None
    """The two tests that event analysis compares later ones with."""
    since: str | None = None
    """Start at this test, as after a change of treatment."""
    leave_out: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    """Unreliable tests to use all the same."""
    unreliable: Literal["false-positives", "all", "none"] = "false-positives"
    """Which unreliable tests to leave out. False negatives rise with damage: dropping those would hide it."""
    series: str | None = None
    """Which to analyse, where the eye has several patterns or stimuli."""
    pool: bool = False
    """Take all devices and strategies to read alike."""

    def with_tests(self, *, leave_out: Sequence[str], keep: Sequence[str]) -> dict[str, list[str]]:
        """The changes that leave out and keep these tests too. The newer decision about a test wins."""
        return {
            "leave_out": sorted(set(self.leave_out) - set(keep) | set(leave_out)),
            "keep": sorted(set(self.keep) - set(leave_out) | set(keep)),
        }
