"""Moves a threshold to the roundest number that the rows cannot tell from the best.

As in minimum description length, digits have a penalty: a threshold keeps one only if that mends enough errors.
"""

import math
from functools import lru_cache

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.cuts import Cut, cuts_of, from_cuts
from rulec.core.numbers import cut_between, significant_digits
from rulec.core.schema import Feature, Kind
from rulec.core.values import ValueSet

# Of a condition's penalty, for the square of the digits: a second one is easy to read, and a fourth is not.
_DIGIT_PENALTY = 0.25
# In digits: what a number is spared for a last 5, or for its only digit, and what a less usual sign adds.
_SEVERAL_DIGITS, _UNUSUAL_SIGN = {"5": 0.5}, 0.1
_LONE_DIGIT = {"0": 1.0, "1": 0.5, "5": 0.4, "2": 0.25}
# Too little to outweigh a row. It settles ties: the rounder threshold wins, and then the nearer.
_TIE = 1e-6
_TYPICAL_ROWS = 1.0  # Where no search sets a penalty, a condition's is what so many rows gain.


def with_best_cut(feature: Feature, values: ValueSet, at: int, numbers: Floats, gains: Floats) -> ValueSet:
    """With one threshold where it gains most between its neighbours, and then rounded."""
    cuts, starts_inside = cuts_of(values), -math.inf in values
    if sum(each.bound == cuts[at].bound for each in cuts) > 1:
        return values
    ends = cuts[at - 1].last_below if at else -math.inf, cuts[at + 1].last_below if at + 1 < len(cuts) else math.inf
    is_between = (numbers > ends[0]) & (numbers <= ends[1]) & np.isfinite(numbers)
    numbers, gains, is_upper = numbers[is_between], gains[is_between], starts_inside == (at % 2 == 0)
    levels, codes = np.unique(numbers, return_inverse=True)
    if len(levels) < 2 or not gains.any():
        return values
    below = np.cumsum(np.bincount(codes, gains))[:-1] * (1 if is_upper else -1)
    bests = np.flatnonzero(below >= below.max() - 1e-9)
    low, high = levels[bests[np.abs(levels[bests] - cuts[at].bound).argmin()] :][:2].tolist()
    if feature.kind is Kind.DATE:
        cuts[at] = Cut(low, True) if cuts[at].is_above else Cut(high, False)
    else:
        is_whole, penalty = (
            not (np.floor(levels) < levels).any(),
            _TYPICAL_ROWS * float(np.abs(gains[gains != 0]).mean()),
        )
        within = math.nextafter(levels[0], -math.inf), float(levels[-1])
        cuts[at], _ = roundest(Cut(cut_between(low, high), True), within, is_upper, is_whole, numbers, gains, penalty)
    return from_cuts(cuts, starts_inside=starts_inside, missing=values.missing)


def roundest(
    cut: Cut,
    ends: tuple[float, float],
    is_upper: bool,
    is_whole: bool,
    numbers: Floats,
    gains: Floats | None,
    penalty: float,
) -> tuple[Cut, float]:
    """Between the `ends`. `gains` are what the rows with these `numbers` gain by passing; None forbids moving any."""
    options, lasts, lengths, nearness = _choice(cut, ends, is_upper, is_whole)
    now = options.index(cut)
    below = np.bincount(lasts.searchsorted(numbers), gains, len(options))[: len(options)].cumsum()
    lost = np.abs(below - below[now]) if gains is None else (below[now] - below) * (1 if is_upper else -1)
    best = int((lost + (penalty * _DIGIT_PENALTY + _TIE) * lengths + _TIE / 1000 * nearness).argmin())
    return options[best], penalty * _DIGIT_PENALTY * float(lengths[now] - lengths[best])


@lru_cache(1 << 10)
def _choice(
    cut: Cut, ends: tuple[float, float], is_upper: bool, is_whole: bool
) -> tuple[list[Cut], Floats, Floats, Floats]:
    """The options, the last number below each, their lengths, and their ranks by nearness, from 0 to 1."""
    options = [each for each in _options(cut, is_whole) if each == cut or ends[0] < each.last_below < ends[1]]
    lengths = np.array([_length(each, is_upper, is_whole) for each in options]) ** 2
    nearness = np.argsort(np.argsort([abs(each.bound - cut.bound) for each in options], kind="stable")) / len(options)
    return options, np.array([each.last_below for each in options]), lengths, nearness


def _options(cut: Cut, is_whole: bool) -> tuple[Cut, ...]:
    """The cut, and both sides of the neighbouring multiples of each power of ten, and of half of it, in order."""
    top = math.floor(math.log10(abs(cut.bound))) if cut.bound else 0
    bounds = {0.0}
    for exponent in range(top, top - significant_digits(cut.bound) - 1, -1):
        for step in (5, 1) if exponent < top else (1,):
            if -300 < exponent < 300:
                below = math.floor(cut.bound / (step * 10.0**exponent))
                bounds.update(float(f"{step * each}e{exponent}") for each in (below - 1, below, below + 1))
    if is_whole:
        last = float(math.floor(cut.last_below))
        bounds = {each for each in bounds if each.is_integer()} | {last, last + 1}
    options = dict.fromkeys([cut, *(Cut(each, is_above) for each in sorted(bounds) for is_above in (True, False))])
    return tuple(sorted(options, key=lambda each: each.last_below))


@lru_cache(1 << 12)
def _length(cut: Cut, is_upper: bool, is_whole: bool) -> float:
    """Counts read best as "at most" and "at least"; other numbers as "at most" and "above"."""
    digits = significant_digits(cut.bound)
    last = f"{abs(cut.bound):.{digits - 1}e}".partition("e")[0][-1]
    is_usual = cut.is_above == (is_upper or not is_whole)
    if is_whole and not cut.bound.is_integer():
        return digits + 2
    bonuses = _SEVERAL_DIGITS if digits > 1 else _LONE_DIGIT
    bonus = 0.0 if is_whole and abs(cut.bound) < 10 else bonuses.get(last, 0.0)
    return digits - bonus + (0.0 if is_usual else _UNUSUAL_SIGN)
