"""Labels that are plainly ranges of a number, such as `<100`, `10-19` and `60+`."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import inf

_NUMBER = r"[$€£]?(-?(?:\d{1,3}(?:,\d{3})+|0|[1-9]\d*)(?:\.\d+)?[km]?|-?inf)"
_UNIT = r"(?: ?(?:%|[$€£]|[a-z]{2,}))?"
_AMOUNT = _NUMBER + _UNIT
_NAME = r"(?:[a-z_]+|\.{2,3})"
_LESS, _MORE = "(?:<=?|≤)", "(?:>=?|≥)"
_BETWEEN = (
    rf"{_AMOUNT} ?{_LESS} ?{_NAME} ?{_LESS} ?{_AMOUNT}",
    rf"(?:from )?{_AMOUNT} ?(?:-|–|—|to|\.{{2,3}}|…) ?{_AMOUNT}",
    rf"[\[(]{_NUMBER}(?:, ?| ?[-;] ?){_NUMBER}[\])]",
)
_BELOW = (
    rf"(?:(?:{_NAME} ?)?{_LESS}|under|below|less than|fewer than|up to) ?{_AMOUNT}",
    rf"{_AMOUNT} (?:or|and) (?:less|fewer|under|below|younger)",
)
_ABOVE = (
    rf"(?:(?:{_NAME} ?)?{_MORE}|over|above|more than|at least) ?{_AMOUNT}",
    rf"{_AMOUNT} ?(?:\+|plus|more|(?:or|and) (?:more|over|above|older|up)){_UNIT}",
)
_SCALES = {"k": 1e3, "m": 1e6}
_MOST_LABELS = 100
_MOST_OTHERS = 2  # Such as "none" and "unknown".


def order_of_ranges(labels: Sequence[str]) -> tuple[str, ...]:
    """The labels that are ranges, lowest first. Empty unless they make one scale, with few labels beside it."""
    if len(labels) > _MOST_LABELS:
        return ()
    spans = {label: span for label in labels if (span := _span(label))}
    order = sorted(spans, key=spans.__getitem__)
    others = len(labels) - len(order)
    if len(labels) < 3 or others > _MOST_OTHERS or others >= len(order):
        return ()
    ranges = [spans[label] for label in order]
    if all(low == high for low, high in ranges) or len(set(ranges)) < len(ranges):
        return ()
    # Codes such as 100-200, 300-450 and 7000-7001 do not overlap either, but they leave wide gaps.
    gaps = [after[0] - before[1] for before, after in pairwise(ranges)]
    widest = max((high - low for low, high in ranges if high - low < inf), default=0)
    is_open = ranges[0][0] == -inf or ranges[-1][1] == inf
    is_scale = min(gaps) >= 0 and (is_open or (min(gaps) <= 1 and max(gaps) <= 3 * (widest + 1)))
    return tuple(order) if is_scale else ()


def _span(label: str) -> tuple[float, float] | None:
    text = " ".join(label.casefold().split())
    if between := _numbers(_BETWEEN, text):
        return (between[0], between[1]) if between[0] < between[1] else None
    if below := _numbers(_BELOW, text):
        return -inf, below[0]
    if above := _numbers(_ABOVE, text):
        return above[0], inf
    point = _numbers((_AMOUNT,), text)
    return (point[0], point[0]) if point else None


def _numbers(patterns: Sequence[str], text: str) -> list[float]:
    found = next(filter(None, (re.fullmatch(pattern, text) for pattern in patterns)), None)
    numbers = found.groups() if found else ()
    return [float(each.rstrip("km").replace(",", "")) * _SCALES.get(each[-1], 1) for each in numbers]
