"""Reads the cut points that a person has typed."""

import math
import re
from datetime import date

from rulec.core import limits
from rulec.core.errors import RulecError, shown
from rulec.core.schema import Kind, day_number
from rulec.core.values import NumberSet, ValueSet, excluding

_THOUSANDS = re.compile(r"0\d\d(\.\d*)?")


def read_cuts(text: str, kind: Kind) -> list[float]:
    words = [each for each in re.split(r",?[\s;]+", text.strip().rstrip(",")) if each]
    limits.GROUPS.require(len(words) + 1, "The split")
    bounds: list[float] = []
    for at, word in enumerate(words):
        if at and _THOUSANDS.fullmatch(word):
            typed = f"{words[at - 1]} {word}"
            raise RulecError(f"Cannot cut at {shown(typed)}. A space starts another cut, so write a number without.")
        if (bound := _bound(word, kind)) in bounds:
            raise RulecError(f"The cut {word} is given twice. Take one away.")
        bounds.append(bound)
    return sorted(bounds)


def ranges_between(bounds: list[float], *, keeps_equal: bool) -> list[ValueSet]:
    left: ValueSet = excluding(NumberSet())
    ranges: list[ValueSet] = []
    for bound in bounds:
        below = NumberSet.below(bound, closed=keeps_equal)
        ranges.append(left & below)
        left &= ~below
    return [*ranges, left]


def _bound(word: str, kind: Kind) -> float:
    try:
        bound = day_number(date.fromisoformat(word)) if kind is Kind.DATE else float(word)
    except ValueError:
        bound = math.nan
    if not math.isfinite(bound):
        example = "dates such as 2024-03-01" if kind is Kind.DATE else "numbers with a decimal point, such as 18 30.5"
        raise RulecError(f"Cannot cut at {shown(word)}. Give {example}, with spaces between them.")
    return bound
