"""The additive search for a number. Beside bands, it has slopes and two-input terms.

It works on the loss to second order, in units of the dispersion, and approximates it anew until no move pays.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats, Integers, Mask
from rulec.core.constraints import Constraints
from rulec.core.progress import Progress
from rulec.data.bins import Groups
from rulec.search.additive import Additive, AdditiveSearch, Bands, renumbered, ridge_of
from rulec.search.histogram import RIDGE, BinSplit, newton_steps
from rulec.search.least_squares import LeastSquares, Piece, Pieces, Ramp, beyond, is_pair
from rulec.search.loss import Regression, regression
from rulec.search.pairs import PairFinder
from rulec.search.slopes import Swap, possible_ramps, slope_swaps

# A condition must gain this much log likelihood, as in an information criterion, and this share of all that is gained.
_LEAST_EVIDENCE, _LEAST_SHARE = 4.0, 0.0004
_SLOPE_LENGTH = 1.1  # In conditions.
_PAIR_EVIDENCE = 3.0  # Beyond that of its two conditions, as it is the best of so many.
_CATEGORY_EVIDENCE = 0.3  # What sorting the categories into bands gains from noise, for each beyond two.
_MOST_PAIRS, _PAIRED_INPUTS = 6, 7
_ROUNDS, _MOST_SCANS = 4, 300
# A scan tries the moves that promise this share of the best one's gain, and a few that seem to fall just short.
_NEAR_BEST, _SLACK, _LEAST_GAIN, _TRIES = 0.15, 0.3, 0.02, 4


@dataclass(frozen=True)
class Shaped(Additive):
    """With `others`: its slopes and two-input terms."""

    others: tuple[Piece, ...]
    design: list[Piece]

    @property
    def amounts(self) -> dict[Piece, float]:
        """Those of the others."""
        return dict(zip(self.others, self.fit.coefficients[len(self.design) - len(self.others) :], strict=True))


class _Move(NamedTuple):
    gain: float
    bands: Bands
    removed: tuple[Piece, ...] = ()
    added: tuple[Piece, ...] = ()

    @property
    def inputs(self) -> set[int]:
        """Those whose bands or slopes it changes."""
        return {*self.bands, *(each.input for each in (*self.removed, *self.added) if isinstance(each, Ramp))}


def _inputs_of(piece: Piece) -> list[int]:
    return [piece.input] if isinstance(piece, Ramp) else [each.input for each in piece]


class NumberSearch(AdditiveSearch):
    """The outcomes are scaled so that margins of 0 give their mean, and a step of 1 is a large one.

    Each row is worth 1 / `design_effect` independent ones.
    """

    def __init__(self, pieces: Pieces, constraints: Constraints, brevity: float, design_effect: float) -> None:
        super().__init__(pieces.rows, constraints, brevity)
        self.pieces, self.design_effect, self.possible = pieces, design_effect, possible_ramps(pieces)
        self._approximate(np.zeros(self.rows.count))
        self.null, self.dispersion = self.squares, self.squares.dispersion
        # Too few missing or rare values to say anything go with the largest band, as unseen ones do.
        self.sizes = self.rows.sizes.copy()
        for sizes, binner in zip(self.sizes, self.rows.inputs, strict=True):
            odd = [0, binner.size - 1] if isinstance(binner, Groups) and binner.has_others else [0]
            sizes[odd] = np.where(sizes[odd] < self.rows.fewest, 0, sizes[odd])
        # The cuts of these are added one by one, and placed anew only when the quicker moves are spent.
        self._is_plain = self.rows.is_ordered & (self.sizes[:, 0] == 0)

    def shaped(self, progress: Progress, *, is_quadratic: bool) -> Shaped:
        now = self._solved({}, ())
        for _ in range(_ROUNDS):
            before, now = now.design, self._improved(now, progress)
            if is_quadratic:
                break
            now = self._exact(now)
            if now.design == before:
                break
        return now

    def _approximate(self, margins: Floats) -> None:
        self.squares = LeastSquares(self.pieces, margins)
        self.pairs, self._pair_gain = PairFinder(self.squares), 0.0

    def _exact(self, near: Shaped) -> Shaped:
        """Fitted on the loss itself, which is then approximated there."""
        rows = self.rows
        while True:
            columns = np.array([self.pieces.column(each) for each in near.design], np.float64)
            ridge = ridge_of(near.bands, len(near.others)) * self.dispersion
            starts = near.fit.coefficients, np.zeros(len(columns))
            start = min(
                starts, key=lambda at: rows.loss.of_groups(rows.soft, rows.loss.inverse_link(at @ columns)).sum()
            )
            self._approximate(regression(rows.loss, rows.soft, columns, start, ridge).coefficients @ columns)
            if (found := self._solved(near.bands, near.others)).design == near.design:
                return found
            near = found

    def _improved(self, now: Shaped, progress: Progress) -> Shaped:
        for _ in range(_MOST_SCANS):
            progress("Adding terms", now.size, now.size + 1)
            self._price(now)
            start = now = self._solved(now.bands, now.others)
            moves = self._moves(now)
            if max((each.gain for each in moves), default=0.0) < self._pair_gain * _NEAR_BEST:
                now = self._after(now, [*moves, *self._pair_moves(now)])
            elif (now := self._after(now, moves)) is start:
                banded = self._is_plain & np.isin(np.arange(len(self.sizes)), list(now.bands))
                now = self._after(now, [*self._band_moves(now, banded), *self._pair_moves(now)])
            if now is start and (now := self._turned(now)) is start:
                break
        return now

    def _turned(self, now: Shaped) -> Shaped:
        """Beside a band for A, "A and B" says what "A and not B" does. One of them may not need the band."""
        for pair in (each for each in now.others if not isinstance(each, Ramp)):
            for kept, other in (pair, pair[::-1]):
                bands, present = now.bands.get(kept.input), np.flatnonzero(self.sizes[other.input, 1:]) + 1
                if bands is None or set(bands[list(kept.bins)]) & set(np.delete(bands, [0, *kept.bins])):
                    continue
                is_ordered = self.rows.inputs[other.input].is_ordered
                every = range(1, self.rows.inputs[other.input].size) if is_ordered else present.tolist()
                turned = tuple(sorted((kept, other._replace(bins=tuple(e for e in every if e not in other.bins)))))
                if turned not in now.others and self.pieces.column(turned).sum() >= self.rows.fewest:
                    tried = self._solved(now.bands, tuple(turned if each == pair else each for each in now.others))
                    mergers = [_Move(gain, {name: each}) for gain, name, each in self._merged(tried) if gain > 0]
                    tried = self._after(tried, mergers)
                    if self._total_cost(tried) < self._total_cost(now) - self.penalty * _SLACK:
                        return tried
        return now

    def _price(self, now: Shaped) -> None:
        loss = max(now.fit.loss * self.dispersion, 0.0)
        dispersion = self.squares.dispersion * min(loss / max(self.squares.loss, 1e-300), 1.0)
        self.dispersion = max(dispersion, 1e-7 * self.null.dispersion)
        gained = max(self.null.loss - loss, 0.0) / self.dispersion
        self.penalty = self.brevity * (_LEAST_EVIDENCE * self.design_effect + _LEAST_SHARE * gained)

    def _after(self, now: Shaped, moves: list[_Move]) -> Shaped:
        """Takes the best moves that pay, but no two of one input."""
        moved, least, tries = set[int](), -self.penalty * _SLACK, _TRIES
        for move in sorted(moves, key=lambda each: -np.float32(each.gain)):
            if move.gain < least or not tries:
                break
            if moved & move.inputs:
                continue
            kept = (each for each in now.others if each not in move.removed)
            tried = self._solved({**now.bands, **move.bands}, (*kept, *move.added))
            bar = max(self.penalty * _LEAST_GAIN, least)
            if self._total_cost(now) - self._total_cost(tried) > bar and self._is_allowed(tried):
                now, least, moved = tried, max(least, move.gain * _NEAR_BEST), moved | move.inputs
            else:
                tries -= 1
        return now

    def _is_allowed(self, model: Shaped) -> bool:
        """No step may cut against a slope, as a saw's tooth does: one unit more would undo many."""
        ways = self._ways(model)
        if any((np.diff(each) * ways[name, : len(each) - 1] < 0).any() for name, each in model.steps.items()):
            return False
        return self.constraints.room(model.size) >= 0 and sum(map(is_pair, model.others)) <= _MOST_PAIRS

    def _ways(self, model: Shaped) -> Floats:
        """By input and inner knot, the sign of any slope that reaches it."""
        ways = np.zeros(self.sizes.shape)
        for piece, amount in model.amounts.items():
            if isinstance(piece, Ramp):
                ways[piece.input, max(piece.low, 1) : piece.high + 1] += np.sign(amount)
        return ways

    def _total_cost(self, model: Shaped) -> float:
        bands = self.penalty * (model.size - len(model.others)) + sum(map(self._sorting_cost, model.bands))
        return model.fit.loss + bands + self._cost_of(model.others)

    def _cost_of(self, others: tuple[Piece, ...]) -> float:
        of_pair = 2 * self.penalty + _PAIR_EVIDENCE * self.design_effect
        return sum(of_pair if is_pair(each) else _SLOPE_LENGTH * self.penalty for each in others)

    def _sorting_cost(self, name: int) -> float:
        sorted_bins = 0 if self.rows.inputs[name].is_ordered else np.count_nonzero(self.sizes[name])
        return _CATEGORY_EVIDENCE * self.design_effect * max(int(sorted_bins) - 2, 0)

    def _solved(self, given: Bands, others: tuple[Piece, ...]) -> Shaped:
        """Less any step or slope that would go against an assertion."""
        bands, design = {name: each for name, each in given.items() if each.any()}, list[Piece]([()])
        for name, band in bands.items():
            members = (tuple(np.flatnonzero(band == at).tolist()) for at in range(1, band.max() + 1))
            design += [(BinSplit(name, each, 1.0),) for each in members]
        design += others
        products, targets = (each / self.dispersion for each in self.squares.normal_equations(design))
        hessian = products + ridge_of(bands, len(others))
        coefficients = np.asarray(np.linalg.solve(hessian, targets), np.float64)
        loss = self.squares.constant / self.dispersion - float(coefficients @ targets) / 2
        model = Shaped(bands, Regression(coefficients, hessian, loss, np.empty(0)), others, design)
        if any(self.rows.directions):
            if mended := self._mended(model):
                return self._solved(mended, others)
            for piece, amount in model.amounts.items():
                if isinstance(piece, Ramp) and amount * self.rows.direction(piece.input) < 0:
                    return self._solved(bands, tuple(each for each in others if each != piece))
        return model

    def _derivatives(self, now: Shaped) -> Floats:
        residuals = self.squares.residuals(now.design, now.fit.coefficients)
        return np.array([-residuals[0] / self.dispersion, self.squares.cross(())[0] / self.dispersion])

    def _moves(self, now: Shaped) -> list[_Move]:
        moves = [_Move(gain, {name: bands}) for gain, name, bands in (*self._merged(now), *self._parted(now))]
        moves += self._band_moves(now, ~self._is_plain)
        swaps = [*slope_swaps(self.squares, self.possible, now.design, now.fit, self.dispersion), *_dropped_pairs(now)]
        has_room = not self.constraints.is_full(now.size)
        return [*moves, *(self._move(each) for each in swaps if has_room or len(each.added) <= len(each.removed))]

    def _band_moves(self, now: Shaped, inputs: Mask) -> list[_Move]:
        return [
            _Move(gain - (0 if name in now.bands else self._sorting_cost(name)), {name: bands})
            for gain, name, bands in self._rebanded(now, self._derivatives(now), np.flatnonzero(inputs).tolist())
        ]

    def _parted(self, now: Shaped) -> Iterator[tuple[float, int, Integers]]:
        """Each ordered input's best further cut, by its exact gain. A slope may be making up for the lack of it."""
        crosses = beyond(np.array([self.squares.cross(each)[0] for each in now.design])) / self.dispersion
        made_up = np.tensordot(np.linalg.inv(now.fit.hessian), crosses, 1)
        left = np.maximum(crosses[0] - (crosses * made_up).sum(axis=0), 0)
        gradients = beyond(self._derivatives(now)[0])
        gains = np.where(gradients * self._ways(now) > 0, 0, gradients**2 / (left + RIDGE) / 2)
        is_promising = self.rows.is_ordered & (gains.max(axis=1) > self.penalty) & ~self.constraints.is_full(now.size)
        for name in np.flatnonzero(is_promising).tolist():
            bins = np.arange(self.rows.inputs[name].size)
            old, sizes = now.bands.get(name, np.zeros_like(bins)), self.sizes[name, bins]
            is_mate = (old[:, None] == old) & (bins > 0)
            below, above = ((is_mate & side) @ sizes for side in (bins <= bins[:, None], bins > bins[:, None]))
            own = np.where(np.minimum(below, above) >= self.rows.fewest, gains[name, bins], 0)
            if own[cut := int(own.astype(np.float32).argmax())]:
                new = np.where(is_mate[cut] & (bins > cut), old.max() + 1, old)
                new[0] = new[0] if sizes[0] else np.bincount(new, sizes).argmax()
                yield float(own[cut]) - self.penalty, name, renumbered(new)

    def _move(self, swap: Swap) -> _Move:
        price = self._cost_of(swap.added) - self._cost_of(swap.removed)
        return _Move(swap.saving - price, {}, swap.removed, swap.added)

    def _pair_moves(self, now: Shaped) -> list[_Move]:
        limits, moves = self.constraints, []
        if limits.longest >= 2 and not limits.is_full(now.size) and sum(map(is_pair, now.others)) < _MOST_PAIRS:
            for swap in self.pairs.swaps(self._orders(now), now.design, now.fit, self.dispersion, self.penalty):
                sorting = sum(map(self._sorting_cost, _inputs_of(swap.added[0])))
                moves.append(self._move(swap._replace(saving=swap.saving - sorting)))
        self._pair_gain = max((each.gain for each in moves), default=0.0)
        return moves

    def _orders(self, now: Shaped) -> dict[int, Integers]:
        """The inputs that matter most, of those that are free to turn. Each has the bins to scan."""
        effects, orders = self.effects(now) + newton_steps(*self._derivatives(now)), dict[int, Integers]()
        for name in self.by_weight(effects):
            binner, bins = self.rows.inputs[name], np.flatnonzero(self.sizes[name, 1:]) + 1
            if len(bins) > 1 and not self.rows.direction(name) and len(orders) < _PAIRED_INPUTS:
                orders[name] = np.arange(1, binner.size) if binner.is_ordered else bins
        return orders

    def effects(self, model: Shaped) -> Floats:
        """What the bands and slopes add to the margin, by input and bin."""
        effects = np.zeros(self.sizes.shape)
        for name, each in model.steps.items():
            effects[name, : len(each)] = each
        for piece, amount in model.amounts.items():
            if isinstance(piece, Ramp):
                places = self.pieces.places[piece.input]
                effects[piece.input] += amount * ((places - places[piece.low]) / self.pieces.width(piece)).clip(0, 1)
        return effects

    def by_weight(self, effects: Floats) -> list[int]:
        """The inputs, from that whose effects vary most."""
        centred = effects - np.average(effects, axis=1, weights=self.rows.sizes)[:, None]
        return list(np.argsort(-(self.rows.sizes * centred**2).sum(axis=1).astype(np.float32), kind="stable").tolist())

    @property
    def grain(self) -> float:
        """Rounding one input's steps to this loses a sixth of a condition's usual penalty."""
        return 2 * math.sqrt(self.penalty / self.brevity * self.dispersion / self.squares.weights.sum())


def _dropped_pairs(now: Shaped) -> Iterator[Swap]:
    variances = np.linalg.inv(now.fit.hessian).diagonal()
    for piece, amount, variance in zip(now.design, now.fit.coefficients, variances, strict=True):
        if is_pair(piece):
            yield Swap(-float(amount**2 / variance) / 2, (piece,), ())
