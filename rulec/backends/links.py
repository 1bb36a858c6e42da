"""How the terms of a model make a number, in what every language shares."""

from collections.abc import Callable
from typing import NamedTuple

from rulec.core.model import Link
from rulec.core.terms import FAR, Slope

# An engine's exp may differ from the evaluator's by this part of the answer.
EXP_TOLERANCE = 1e-12


class Computation(NamedTuple):
    """The terms are joined by the `sign`. The `formula` then takes e to the `exponent`, if there is one."""

    about: str
    sign: str = "+"
    exponent: str = ""
    formula: str = "{}"

    @property
    def neutral(self) -> float:
        return 1.0 if self.sign == "*" else 0.0

    def of(self, total: str, exp: Callable[[str], str]) -> str:
        """`exp` cuts its argument off at `MOST_EXPONENT`."""
        return self.formula.format(exp(self.exponent.format(total))) if self.exponent else total


COMPUTATIONS = {
    Link.SUM: Computation("The answer is the sum of the terms."),
    Link.PRODUCT: Computation("The answer is the product of the terms.", "*"),
    Link.EXP: Computation("The answer is exp(total), for the total of the terms.", exponent="{}"),
    Link.LOGISTIC: Computation(
        "The answer is 1 / (1 + exp(-total)), for the total of the terms.", exponent="-({})", formula="1 / (1 + {})"
    ),
}


def takes_exp(link: Link) -> bool:
    return link in COMPUTATIONS and bool(COMPUTATIONS[link].exponent)


def units_at_ends(slope: Slope) -> tuple[float, float]:
    """What it counts at and below its low end, and at and above its high one."""
    below, above = (end - slope.origin for end in (slope.low, slope.high))
    return below if abs(below) >= 1 / FAR else 0.0, above if abs(above) >= 1 / FAR else 0.0
