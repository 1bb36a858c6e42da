"""The moves of slopes. One input's slopes never overlap, so each can be read alone.

A gain is exact, as in orthogonal least squares: it allows for all other terms being fitted again.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.search.histogram import RIDGE
from rulec.search.least_squares import LeastSquares, Piece, Pieces, Ramp
from rulec.search.loss import Regression

_FEWEST_BINS = 2  # Within one bin, a slope would be a step.


class Swap(NamedTuple):
    """`saving` is the loss that it saves, and may be negative."""

    saving: float
    removed: tuple[Piece, ...]
    added: tuple[Piece, ...]


def possible_ramps(pieces: Pieces) -> Mask:
    """By input, low knot and high knot. One with too few rows inside would be a step, and one row could set it."""
    rows, places = pieces.rows, pieces.places
    inside, is_new = np.zeros((2, *places.shape)), np.diff(places, prepend=-1) > 0
    for at in np.flatnonzero(places[:, -1]):
        ordered = np.sort(pieces.positions[at])
        inside[:, at] = [np.searchsorted(ordered, places[at], side) for side in ("left", "right")]
    is_possible = inside[0][:, None, :] - inside[1][:, :, None] >= rows.fewest
    is_possible &= np.arange(rows.width) - np.arange(rows.width)[:, None] >= _FEWEST_BINS
    is_backed = is_new & (rows.count - inside[0] >= rows.fewest)
    return np.asarray(is_possible & is_backed[:, None, :] & is_new[:, :, None])


def slope_swaps(
    squares: LeastSquares, possible: Mask, design: list[Piece], fit: Regression, dispersion: float
) -> Iterator[Swap]:
    """For each input its best new slope. For each slope and each knot between two, doing without it, and moving it."""
    pieces, spread = squares.pieces, np.linalg.inv(fit.hessian)
    residuals = squares.residuals(design, fit.coefficients)[1] / dispersion
    every_cross = np.array([squares.cross(each)[1] for each in design]) / dispersion
    is_before = np.triu(np.ones(possible.shape[1:], np.bool_))
    for name in np.flatnonzero(possible.any(axis=(1, 2))).tolist():
        crosses = every_cross[:, name]
        places, hinges, squared = pieces.places[name], crosses[0], squares.squared_hinges[name] / dispersion
        products = squared[:, None] + places[:, None] * (hinges - hinges[:, None])
        made_up = spread @ crosses
        left = np.where(is_before, products, products.T) - crosses.T @ made_up
        ramps = sorted(each for each in design if isinstance(each, Ramp) and each.input == name)
        scan = _Scan(name, possible[name], RIDGE * (places - places[:, None]) ** 2, pieces.rows.direction(name))
        if best := scan.best(ramps, residuals[name], left):
            yield _swap(best[0], ramps, best[1])
        for fewer, parts in _one_fewer(ramps, pieces):
            at, contrast = [design.index(each) for each in parts], np.array(list(parts.values()))
            error = np.sqrt(contrast @ spread[at][:, at] @ contrast)
            score, freed = float(contrast @ fit.coefficients[at] / error), contrast @ made_up[at] / error
            yield _swap(-(score**2) / 2, ramps, fewer)
            best = scan.best(fewer, residuals[name] + score * freed, left + np.outer(freed, freed))
            if best and best[1] != ramps:
                yield _swap(best[0] - score**2 / 2, ramps, best[1])


def _swap(saving: float, old: list[Ramp], new: list[Ramp]) -> Swap:
    return Swap(saving, tuple(each for each in old if each not in new), tuple(each for each in new if each not in old))


def _one_fewer(ramps: list[Ramp], pieces: Pieces) -> Iterator[tuple[list[Ramp], dict[Ramp, float]]]:
    """The slopes that are left, and the contrast of coefficients that is then 0."""
    for ramp in ramps:
        yield [each for each in ramps if each != ramp], {ramp: 1.0}
    for at, (one, other) in enumerate(pairwise(ramps)):
        if one.high == other.low:
            joined = [*ramps[:at], one._replace(high=other.high), *ramps[at + 2 :]]
            yield joined, {one: 1 / pieces.width(one), other: -1 / pieces.width(other)}


class _Scan(NamedTuple):
    """Of one input's ramps, by low knot and high knot."""

    input: int
    possible: Mask
    ridge: Floats
    direction: int

    def best(self, ramps: list[Ramp], residuals: Floats, products: Floats) -> tuple[float, list[Ramp]] | None:
        """With one more slope: in a gap, or by parting one in two. The arrays are of the hinges, net of the design."""
        rises, own = residuals - residuals[:, None], products.diagonal()
        allowed = self.possible & (rises * self.direction >= 0)
        for _, low, high in ramps:
            allowed[:high, low + 1 :] = False
            allowed[low, low:high] = self.possible[low, low:high] & self.possible[low:high, high]
        spreads = np.maximum(own + own[:, None] - 2 * products, 0) + self.ridge + 1e-12
        gains = np.where(allowed, rises**2 / spreads / 2, 0)
        low, high = divmod(int(gains.astype(np.float32).argmax()), len(own))
        if not gains[low, high]:
            return None
        others = (each._replace(low=high) if each.low == low else each for each in ramps)
        return float(gains[low, high]), sorted([*others, Ramp(self.input, low, high)])
