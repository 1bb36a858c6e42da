"""A loss to second order, as in iteratively reweighted least squares, over columns that are functions of the bins.

One pass over the rows gives a column's product with every band and slope that there could be. Fits then need no rows.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Mask
from rulec.core.numbers import shortest_near
from rulec.core.schema import Kind
from rulec.core.terms import FAR
from rulec.data.bins import Ranges
from rulec.data.table import OrderedColumn, Table
from rulec.search.binned_rows import BinnedRows
from rulec.search.histogram import Conjunction


class Ramp(NamedTuple):
    """It rises evenly from 0 to 1 between two of an input's knots, and is 0 for a missing value."""

    input: int
    low: int
    high: int


Piece = Ramp | Conjunction  # With no split, the intercept; with one, a band; with two, a two-input term.


@dataclass(frozen=True)
class Pieces:
    """The columns of a design. Bin b of an input lies between its `knots` b - 1 and b.

    The `positions` of the rows run from 0 to 1 between the outer knots. An input that can have no slope has only zeros.
    """

    rows: BinnedRows
    knots: Floats
    positions: Floats

    @classmethod
    def of(cls, rows: BinnedRows, table: Table, *, has_slopes: bool) -> "Pieces":
        knots, positions = np.zeros((len(rows.inputs), rows.width)), np.zeros(rows.bins.shape)
        for at, binner in enumerate(rows.inputs if has_slopes else ()):
            column = table.columns[binner.feature.name]
            if isinstance(binner, Ranges) and isinstance(column, OrderedColumn) and binner.feature.kind is Kind.NUMBER:
                cuts = [each.bound for each in binner.cuts]
                low, high = _ends(column.values, cuts, math.ceil(rows.fewest))
                if high - low > 1e9 / FAR and max(-low, high) < FAR / 1e9:
                    knots[at] = np.clip([low, *cuts, *[high] * (rows.width - len(cuts) - 1)], low, high)
                    positions[at] = np.nan_to_num((column.values.clip(low, high) - low) / (high - low))
        return cls(rows, knots, positions)

    @cached_property
    def places(self) -> Floats:
        """The positions of the knots."""
        above = self.knots - self.knots[:, :1]
        return np.asarray(above / np.maximum(above[:, -1:], 1 / FAR))

    def width(self, ramp: Ramp) -> float:
        return float(self.places[ramp.input, ramp.high] - self.places[ramp.input, ramp.low])

    def column(self, piece: Piece) -> Floats | Mask:
        if isinstance(piece, Ramp):
            return np.asarray(
                ((self.positions[piece.input] - self.places[piece.input, piece.low]) / self.width(piece)).clip(0, 1)
            )
        passes = np.ones(self.rows.count, np.bool_)
        for split in piece:
            passes &= self.rows.passing(split)
        return passes

    def sums(self, values: Floats) -> Floats:
        """The products of `values` with each bin, and then with each hinge: the position, cut off at a knot."""
        of_bins, of_positions = self._matrices
        by_bin = (of_bins @ values).reshape(self.knots.shape)
        if of_positions is None:
            return np.array([by_bin, np.zeros_like(by_bin)])
        within = (of_positions @ values).reshape(self.knots.shape)
        return np.array([by_bin, within.cumsum(axis=1) + self.places * beyond(by_bin)])

    def squared_hinges(self, weights: Floats) -> Floats:
        by_input = zip(self.rows.bins, self.positions, strict=True)
        within = np.array([np.bincount(bins, weights * each**2, self.rows.width) for bins, each in by_input])
        return np.asarray(within.cumsum(axis=1) + self.places**2 * beyond(self.sums(weights)[0]))

    @cached_property
    def _matrices(self) -> tuple[Any, Any]:
        from scipy.sparse import csc_array

        inputs, count = self.rows.bins.shape
        keys = (self.rows.bins.T + np.arange(inputs, dtype=np.int32) * self.rows.width).ravel()
        layout, shape = (keys, np.arange(count + 1, dtype=np.int32) * inputs), (self.knots.size, count)
        of_positions = csc_array((self.positions.T.ravel(), *layout), shape) if self.knots.any() else None
        return csc_array((np.ones(len(keys)), *layout), shape), of_positions


def beyond(by_bin: Floats) -> Floats:
    """The sum of the later bins."""
    return np.asarray(by_bin.sum(axis=-1, keepdims=True) - by_bin.cumsum(axis=-1))


def _ends(values: Floats, cuts: list[float], fewest: int) -> tuple[float, float]:
    """Round numbers with `fewest` rows at or beyond each, so that neither tells a row's value."""
    known = np.sort(values[np.isfinite(values)])
    if len(known) < 3 * fewest or not cuts:
        return 0.0, 0.0
    low, high, slack = float(known[fewest - 1]), float(known[-fewest]), max(fewest, len(known) // 200)
    # A value that many rows share, as 0 or a cap, stays as it is.
    return (
        shortest_near(low, low, float(known[fewest - 1 + slack])),
        shortest_near(high, float(known[-fewest - slack]), high),
    )


class LeastSquares:
    """About these `margins`. With no pieces, the loss would be its `constant`."""

    def __init__(self, pieces: Pieces, margins: Floats) -> None:
        rows, self.pieces = pieces.rows, pieces
        values = rows.loss.inverse_link(margins)
        gradients, _ = rows.loss.derivatives(rows.soft, values)
        # Fisher's scoring: the Hessians to expect, which no single outcome can make tiny.
        _, self.weights = rows.loss.derivatives(rows.loss.statistics(rows.soft[0], values), values)
        self.targets = self.weights * margins - gradients
        self.loss = float(rows.loss.of_groups(rows.soft, values).sum())
        self.constant = self.loss + float((self.weights * margins / 2 - gradients) @ margins)
        # The sandwich estimate, which is right for counts that vary more than Poisson's, and for uneven weights.
        self.dispersion = float(gradients @ gradients / self.weights.sum())
        self.of_targets = pieces.sums(self.targets)
        self._crosses: dict[Piece, Floats] = {}
        self._places: dict[Piece, int] = {}
        self._products, self._with_targets = np.empty((0, 0)), list[float]()
        self._passing: dict[Piece, Any] = {}

    @cached_property
    def squared_hinges(self) -> Floats:
        return self.pieces.squared_hinges(self.weights)

    def cross(self, piece: Piece) -> Floats:
        """The `sums` of its weighted column."""
        if piece not in self._crosses:
            self._crosses[piece] = self.pieces.sums(self.weights * self.pieces.column(piece))
        return self._crosses[piece]

    def normal_equations(self, design: list[Piece]) -> tuple[Floats, Floats]:
        """The pieces' products with each other, and with the targets."""
        at = np.array([self._place(each) for each in design])
        products = self._products[at][:, at]
        for one, other in np.argwhere(np.isnan(np.triu(products))).tolist():
            products[one, other] = products[other, one] = self._product(design[one], design[other])
            self._products[at[one], at[other]] = self._products[at[other], at[one]] = products[one, other]
        return products, np.take(self._with_targets, at)

    def residuals(self, design: list[Piece], coefficients: Floats) -> Floats:
        """Their weighted `sums`."""
        return np.asarray(self.of_targets - np.tensordot(coefficients, [self.cross(each) for each in design], 1))

    def _place(self, piece: Piece) -> int:
        if piece not in self._places:
            self._places[piece] = len(self._places)
            if is_pair(piece):
                self._passing[piece] = self.pieces.column(piece)
                self._with_targets.append(float(self.targets @ self._passing[piece]))
            else:
                self._with_targets.append(self._picked(piece, self.of_targets))
            if len(self._places) > len(self._products):
                self._products = np.pad(self._products, (0, 128), constant_values=np.nan)
        return self._places[piece]

    def _product(self, one: Piece, other: Piece) -> float:
        if is_pair(one) and is_pair(other):
            return float(self.weights @ (self._passing[one] & self._passing[other]))
        return self._picked(other, self.cross(one)) if is_pair(one) else self._picked(one, self.cross(other))

    def _picked(self, piece: Piece, sums: Floats) -> float:
        """The product of a piece of at most one input with the column that has these sums."""
        if isinstance(piece, Ramp):
            hinges = sums[1, piece.input]
            return float(hinges[piece.high] - hinges[piece.low]) / self.pieces.width(piece)
        return float(sums[0, piece[0].input].take(piece[0].bins).sum() if piece else sums[0, 0].sum())


def is_pair(piece: Piece) -> bool:
    return not isinstance(piece, Ramp) and len(piece) == 2
