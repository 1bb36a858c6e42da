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
_MOST_OVERLAP = 0.75  # Of the rows of either test. A term that kept more would be a band in disguise.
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
        corners = (each for pair in combinations(sorted(orders), 2) for each in self._corners(pair, orders, residuals))
        promising = (each for each in corners if each[0] / dispersion / 2 > least)
        for _, pair in sorted(promising, key=lambda each: -np.float32(each[0]))[:_SHORTLIST]:
            products, targets = (each / dispersion for each in squares.normal_equations([*design, pair]))
            crosses = products[-1, :-1]
            left = products[-1, -1] - crosses @ spread @ crosses
            # A term that differs from the others by a row or two would tell those rows.
            if pair not in design and left > FEW_ROWS / 2 * products[0, 0] / self.rows.count:
                yield Swap(float((targets[-1] - crosses @ fit.coefficients) ** 2 / (left + RIDGE) / 2), (), (pair,))

    def _corners(
        self, pair: tuple[int, int], orders: dict[int, Integers], residuals: Floats
    ) -> Iterator[tuple[float, Conjunction]]:
        """The best of each of the four kinds."""
        rows, width = self.rows, self.rows.width
        if pair not in self._tables:
            cells = rows.bins[pair[0]].astype(np.intp) * width + rows.bins[pair[1]]
            fixed: Floats = np.array([np.bincount(cells, each, width**2) for each in (None, self.squares.weights)], float)
            self._tables[pair] = cells.astype(np.min_scalar_type(width**2)), fixed
        cells, fixed = self._tables[pair]
        table = np.vstack([fixed, np.bincount(cells, residuals, width**2)]).reshape(3, width, width)
        for one, other in product(*((orders[each], orders[each][::-1]) for each in pair)):
            sums = table[:, one[:, None], other].cumsum(axis=1).cumsum(axis=2)
            (counts, weights, gradients), whole = sums[:, :-1, :-1], sums[1] + 1e-12
            own = (1 - weights / whole[:-1, -1:]) * (1 - weights / whole[-1:, :-1])
            variances = weights * (own + _OWN_PART * (1 - weights / whole[-1, -1])) + 1e-12
            narrower = np.minimum(sums[0, :-1, -1:], sums[0, -1:, :-1])
            is_corner = np.minimum(counts, narrower - counts) >= rows.fewest
            gains = np.where(is_corner & (counts <= _MOST_OVERLAP * narrower), gradients**2 / variances, 0)
            stops = divmod(int(gains.astype(np.float32).argmax()), gains.shape[1])
            if gains[stops]:
                sides = zip(pair, (one, other), stops, strict=True)
                splits = (BinSplit(at, tuple(sorted(order[: stop + 1].tolist())), 1.0) for at, order, stop in sides)
                yield float(gains[stops]), tuple(splits)
