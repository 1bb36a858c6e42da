"""The numbers that a setting or an argument may take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real

from rulec.core.errors import RulecError, shown


@dataclass(frozen=True)
class Range:
    description: str
    holds: Callable[[float], bool]
    whole: bool = False

    def require(self, name: str, value: object) -> None:
        """Refuse a value outside the range. None stands for "not set"."""
        is_number = isinstance(value, Integral if self.whole else Real) and not isinstance(value, bool)
        if value is not None and not (is_number and self.holds(float(value))):  # type: ignore[arg-type]
            raise RulecError(f"{name} must be {self.description}, not {shown(value)}.")


COUNT = Range("a whole number, 0 or more", lambda value: value >= 0, whole=True)
AT_LEAST_ONE = Range("a whole number, 1 or more", lambda value: value >= 1, whole=True)
FOLDS = Range("a number of folds, 2 or more", lambda value: value >= 2, whole=True)
POSITIVE = Range("a number above 0", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = Range("a number, 0 or more", lambda value: 0 <= value < math.inf)
SHARE = Range("a share between 0 and 1, such as 0.25", lambda value: 0 < value < 1)
PART = Range("a share from 0 to 1, such as 0.05", lambda value: 0 <= value <= 1)
TRIALS = Range("a whole number from 1 to 1,000", lambda value: 1 <= value <= 1000, whole=True)
TAIL = Range(
    "above 0 and at most 0.5: it is the chance that the bound is too high, so a 95% bound is 0.05",
    lambda value: 0 < value <= 0.5,
)
