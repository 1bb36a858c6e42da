"""The search for an additive model: a step for each band of each input, and a penalty for each band.

A move gives one input its best bands while the others stay, or merges two bands. All steps are then refitted together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.constraints import Constraints
from rulec.core.progress import Progress
from rulec.data.bins import CoarseBinner
from rulec.search.binned_rows import DIGIT_LENGTH, BinnedRows
from rulec.search.histogram import RIDGE, newton_steps
from rulec.search.loss import Regression, regression
from rulec.search.scores import falling

_BAND_PENALTY = 0.6  # Of a rule's condition, since a band is read alone.
# Of that penalty. A move's gain is only estimated, so a few that seem to fall just short are tried too.
_SLACK, _LEAST_GAIN, _TRIES = 0.3, 0.02, 6

Bands = dict[int, Integers]  # For each input that is used, the band of each bin.
_Move = tuple[float, int, Integers]  # The gain to expect, the input and its bands.


@dataclass(frozen=True)
class Additive:
    """The coefficients are the intercept, the step of each band but the first of each input, and then any others."""

    bands: Bands
    fit: Regression

    @property
    def size(self) -> int:
        return len(self.fit.coefficients) - 1

    @property
    def steps(self) -> dict[int, Floats]:
        """For each input, what each bin adds to the margin."""
        ends = np.cumsum([1, *(each.max() for each in self.bands.values())])
        return {
            name: np.append(0.0, self.fit.coefficients[ends[at] : ends[at + 1]])[bands]
            for at, (name, bands) in enumerate(self.bands.items())
        }


class AdditiveSearch:
    def __init__(self, rows: BinnedRows, constraints: Constraints, brevity: float) -> None:
        self.rows, self.constraints, self.penalty = rows, constraints, rows.penalty * brevity * _BAND_PENALTY
        self.brevity, self.sizes = brevity, rows.sizes

    def run(self, progress: Progress, start: Additive | None = None) -> Additive:
        now = start or self._fitted({}, 0.0, {})
        while True:
            progress("Adding bands", now.size, now.size + 1)
            by_row = np.array(self.rows.loss.derivatives(self.rows.soft, now.fit.values))
            by_bin = self.rows.histogram(slice(None), by_row)
            moves = [*self._rebanded(now, by_bin, range(len(self.rows.inputs))), *self._merged(now)]
            moves.sort(key=lambda move: -round(move[0], 6))
            tried = (
                self._fitted({**now.bands, name: bands}, now.fit.coefficients[0], now.steps)
                for gain, name, bands in moves[:_TRIES]
                if gain > -self.penalty * _SLACK
            )
            bar = self._cost(now) - self.penalty * _LEAST_GAIN
            if not (better := next((each for each in tried if self._cost(each) < bar), None)):
                return now
            now = better

    def _cost(self, model: Additive) -> float:
        return model.fit.loss + self.penalty * model.size

    def _fitted(self, given: Bands, intercept: float, near: dict[int, Floats]) -> Additive:
        model = self._unconstrained(given, intercept, near)
        while mended := self._mended(model):
            model = self._unconstrained(mended, intercept, near)
        return model

    def _mended(self, model: Additive) -> Bands | None:
        """If any step goes against an assertion, the two bands of the worst are merged."""
        rises = {
            name: way * np.diff(each[1:]) for name, each in model.steps.items() if (way := self.rows.direction(name))
        }
        worst, name = min(((each.min(initial=0), name) for name, each in rises.items()), default=(0, 0))
        if worst >= 0:
            return None
        one, other = model.bands[name][rises[name].argmin() + 1 :][:2]
        return {**model.bands, name: renumbered(np.where(model.bands[name] == other, one, model.bands[name]))}

    def _unconstrained(self, given: Bands, intercept: float, near: dict[int, Floats]) -> Additive:
        """Newton's method starts from the steps that are `near`."""
        rows, bands = self.rows, {name: each for name, each in given.items() if each.any()}
        design, start = [np.ones(rows.count)], [intercept]
        for name, band in bands.items():
            sizes = rows.sizes[name, : len(band)] + 1e-9
            design += list(band.take(rows.bins[name]) == np.arange(1, band.max() + 1)[:, None])
            first, *others = np.bincount(band, near.get(name, 0.0) * sizes) / np.bincount(band, sizes)
            start = [start[0] + first, *start[1:], *(each - first for each in others)]
        return Additive(bands, regression(rows.loss, rows.soft, np.array(design), np.array(start), ridge_of(bands)))

    def _rebanded(self, now: Additive, derivatives: Floats, names: Iterable[int]) -> Iterator[_Move]:
        """`derivatives` are the gradients and the Hessians, by input and bin."""
        rows, steps = self.rows, now.steps
        for name in names:
            binner, sums = rows.inputs[name], derivatives[:, name]
            (gradients, hessians), own = sums[:, : binner.size], steps.get(name, np.zeros(binner.size))
            gradients = gradients - hessians * (own - own @ hessians / max(hessians.sum(), 1e-12))
            by_bin = Derivatives(gradients, hessians, self.sizes[name, : binner.size], rows.direction(name))
            if name not in steps and np.sum(gradients**2 / (hessians + 1e-9)) < self.penalty:
                continue
            old = now.bands.get(name, np.zeros(binner.size, np.intp))
            most = old.max() + (1 if self.constraints.is_full(now.size) else 2)
            for bands in partitions(binner, by_bin, most, rows.fewest, self.penalty * DIGIT_LENGTH):
                if bands.max() >= old.max() and not np.array_equal(bands, old):
                    yield by_bin.gain(bands) - by_bin.gain(old) - self.penalty * (bands.max() - old.max()), name, bands

    def _merged(self, now: Additive) -> Iterator[_Move]:
        """What a merger loses is Wald's statistic, which allows for the other inputs making up for it."""
        spread, at = np.linalg.inv(now.fit.hessian), 0
        for name, bands in now.bands.items():
            for one, other in combinations(range(bands.max() + 1), 2):
                joined = np.where(bands == other, one, bands)
                if self.rows.inputs[name].is_ordered and np.count_nonzero(np.diff(joined[1:])) >= len(set(joined[1:])):
                    continue
                contrast = np.zeros(now.size + 1)
                contrast[at + other], contrast[at + one] = 1, -1 if one else 0
                lost = (contrast @ now.fit.coefficients) ** 2 / (contrast @ spread @ contrast) / 2
                yield self.penalty - float(lost), name, renumbered(joined)
            at += bands.max()


def ridge_of(bands: Bands, others: int = 0) -> Floats:
    """Each band is drawn to the mean of its input's, whichever comes first, and any other coefficient to 0."""
    counts = [int(each.max()) for each in bands.values()]
    ridge, at = np.diag([0.0, *[RIDGE] * (sum(counts) + others)]), 1
    for count in counts:
        ridge[at : at + count, at : at + count] -= RIDGE / (count + 1)
        at += count
    return ridge


@dataclass(frozen=True)
class Derivatives:
    """The loss to second order, while the other inputs stay: each bin's gradient, Hessian and real rows."""

    gradients: Floats
    hessians: Floats
    sizes: Floats
    direction: int = 0  # 1 if the steps may only rise with the input, and -1 if only fall.

    def gain(self, bands: Integers) -> float:
        return float(_gains(np.bincount(bands, self.gradients), np.bincount(bands, self.hessians)).sum())


def _gains(gradients: Floats | Integers, hessians: Floats | Integers) -> Floats:
    return np.asarray(gradients**2 / (np.abs(hessians) + RIDGE) / 2)


def renumbered(bands: Integers) -> Integers:
    """In order of first appearance."""
    _, first, which = np.unique(bands, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[which]


def partitions(
    binner: CoarseBinner, by_bin: Derivatives, most: int, fewest: float, digit_penalty: float
) -> Iterator[Integers]:
    """Each bin's band, for each number of bands up to `most`, by dynamic programming as in optimal binning.

    A band has at least `fewest` rows.
    """
    order = np.flatnonzero(by_bin.sizes)
    if binner.is_ordered:
        order = order[order > 0]
        penalties = digit_penalty * (np.array([0, 0, *binner.digits])[order[1:]] - 1)
        if by_bin.direction:  # Any bands made of the pools of isotonic regression are in order.
            hessians = by_bin.hessians[order] + 1e-9
            penalties = np.where(
                np.diff(falling(by_bin.direction * by_bin.gradients[order] / hessians, hessians)) < 0, penalties, np.inf
            )
    else:
        order = order[np.argsort(newton_steps(by_bin.gradients, by_bin.hessians)[order], kind="stable")]
        penalties = np.zeros(len(order[1:]))
    gradients, hessians, sizes = (
        np.append(0, each[order].cumsum()) for each in (by_bin.gradients, by_bin.hessians, by_bin.sizes)
    )
    # What a band gains, by where it starts and where it stops.
    gains = np.where(
        sizes - sizes[:, None] >= fewest, _gains(gradients - gradients[:, None], hessians - hessians[:, None]), -np.inf
    )
    gains[1:-1] -= penalties[:, None]
    best, starts = gains[0], list[Integers]()
    while len(starts) < most and best[-1] > -np.inf:
        cuts = [len(order)]
        for each in reversed(starts):
            cuts.insert(0, int(each[cuts[0]]))
        yield from _completed(binner, by_bin, order, cuts[:-1], may_add=len(cuts) < most and by_bin.sizes[0] >= fewest)
        options = (best[:, None] + gains).round(9)
        best = options.max(axis=0)
        starts.append(options.argmax(axis=0))


def _completed(
    binner: CoarseBinner, by_bin: Derivatives, order: Integers, cuts: list[int], *, may_add: bool
) -> Iterator[Integers]:
    """With a band for the missing values, and for the bins that have no rows."""
    known = np.searchsorted(cuts, np.arange(len(order)), side="right")
    bands = np.full(len(by_bin.sizes), np.bincount(known, by_bin.sizes[order]).argmax())
    bands[order] = known
    if binner.is_ordered:
        bands[1:] = np.searchsorted(order[cuts], np.arange(1, len(bands)), side="right")
        if may_add:
            yield renumbered(np.append(len(cuts) + 1, bands[1:]))
        if by_bin.sizes[0]:
            gradients, hessians = (np.bincount(bands[1:], each[1:]) for each in (by_bin.gradients, by_bin.hessians))
            bands[0] = (
                _gains(gradients + by_bin.gradients[0], hessians + by_bin.hessians[0]) - _gains(gradients, hessians)
            ).argmax()
    yield renumbered(bands)
