"""Two-input terms. As in FAST (Lou, Caruana, Gehrke and Hooker), a table of residuals by the bins of both inputs
scores every corner. The best few then get their exact gain."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.limits import FEW_ROWS
from rulec.search.histogram import RIDGE, BinSplit, Conjunction
from rulec.search.least_squares import LeastSquares, Piece
from rulec.search.loss import Regression
from rulec.search.slopes import Swap

_SHORTLIST = 16
# Of the rows of either test. A term is the exception, so that each input's own table is true of most rows. Of the four
# corners of two cuts, the smallest always qualifies.
_MOST_OVERLAP = 0.5
_OWN_PART = 0.05  # Of a corner's variance, which the terms of one input are taken not to make up for.


class PairFinder:
    def __init__(self, squares: LeastSquares) -> None:
        self.squares, self.rows = squares, squares.pieces.rows
        self._tables: dict[tuple[int, int], tuple[Integers, Floats]] = {}

    def swaps(
        self, orders: dict[int, Integers], design: list[Piece], fit: Regression, dispersion: float, least: float
    ) -> Iterator[Swap]:
        """`orders` has the inputs to pair, each with the bins to scan. A corner has to promise the `least` gain."""
        squares, spread = self.squares, np.linalg.inv(fit.hessian)
        margins = sum(each * squares.pieces.column(piece) for piece, each in zip(design, fit.coefficients, strict=True))
        residuals = squares.targets - squares.weights * margins
        pairs = combinations(sorted(orders), 2)
        promising = (each for pair in pairs for each in self._corners(pair, orders, residuals, 2 * least * dispersion))
        for _, pair in sorted(promising, key=lambda each: -each[0])[:_SHORTLIST]:
            products, targets = (each / dispersion for each in squares.normal_equations([*design, pair]))
            crosses = products[-1, :-1]
            left = products[-1, -1] - crosses @ spread @ crosses
            # A term that differs from the others by a row or two would tell those rows.
            if pair not in design and left > FEW_ROWS / 2 * products[0, 0] / self.rows.count:
                yield Swap(float((targets[-1] - crosses @ fit.coefficients) ** 2 / (left + RIDGE) / 2), (), (pair,))

    def _corners(
        self, pair: tuple[int, int], orders: dict[int, Integers], residuals: Floats, least: float
    ) -> Iterator[tuple[float, Conjunction]]:
        """The best of each of the four kinds."""
        rows, width = self.rows, self.rows.width
        if pair not in self._tables:
            cells = rows.bins[pair[0]].astype(np.intp) * width + rows.bins[pair[1]]
            fixed: Floats = np.array(
                [np.bincount(cells, each, width**2) for each in (None, self.squares.weights)], float
            )
            self._tables[pair] = cells.astype(np.min_scalar_type(width**2)), fixed
        cells, fixed = self._tables[pair]
        table = np.vstack([fixed, np.bincount(cells, residuals, width**2)]).reshape(3, width, width)
        table = table[:, orders[pair[0]][:, None], orders[pair[1]]]
        bins = [orders[each] for each in pair]
        for side in (0, 1):
            if not rows.inputs[pair[side]].is_ordered:
                order = _by_residual(table.swapaxes(1, 2) if side else table)
                table, bins[side] = table.take(order, axis=1 + side), bins[side][order]
        sums = table.cumsum(axis=1).cumsum(axis=2)
        both, first, second, whole = sums[:, :-1, :-1], sums[:, :-1, -1:], sums[:, -1:, :-1], sums[:, -1:, -1:]
        # By statistic, the side of the first input's cut, that of the second's, and the two cuts.
        corners = np.array([[both, first - both], [second - both, whole - first - second + both]])
        corners = np.moveaxis(corners, 2, 0)
        (counts, weights, gradients), one, other = corners, *(corners[:2].sum(at, keepdims=True) for at in (2, 1))
        own = (1 - weights / (one[1] + 1e-12)) * (1 - weights / (other[1] + 1e-12))
        variances = np.abs(weights * (own + _OWN_PART * (1 - weights / (whole[1] + 1e-12)))) + 1e-12
        narrower = np.minimum(one[0], other[0])
        is_corner = (np.minimum(counts, narrower - counts) >= rows.fewest) & (counts <= _MOST_OVERLAP * narrower)
        gains = np.where(is_corner, gradients**2 / variances, 0).astype(np.float32)
        for are_high in product((0, 1), repeat=2):
            stops = divmod(int(gains[are_high].argmax()), gains.shape[-1])
            if (gain := float(gains[are_high][stops])) > least:
                parts = (
                    each[stop + 1 :] if is_high else each[: stop + 1]
                    for each, stop, is_high in zip(bins, stops, are_high, strict=True)
                )
                yield (
                    gain,
                    tuple(BinSplit(at, tuple(sorted(e.tolist())), 1.0) for at, e in zip(pair, parts, strict=True)),
                )


def _by_residual(table: Floats) -> Integers:
    """The order of the first input's categories, on that side of a cut of the second where they differ most."""
    _, weights, residuals = table.cumsum(axis=2)
    means = residuals / (weights + RIDGE)
    return np.argsort(means[:, (means * residuals).sum(axis=0).astype(np.float32).argmax()].round(9), kind="stable")
