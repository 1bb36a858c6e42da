"""The refit of an additive model of a number: the few amounts that new rows speak against, and their new values.

They are chosen one at a time by Rao's score test, and fitted together by Fisher's scoring.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.model import Link, Model
from rulec.core.numbers import format_number, shortest_near
from rulec.core.terms import FAR, PointList, Slope, Term, points_of
from rulec.data.table import Dataset
from rulec.evaluate.evaluator import numbers_of, term_points
from rulec.evaluate.match import deciding_rules
from rulec.evaluate.residuals import least_expected, number_of
from rulec.search.binned_rows import FEWEST_ROWS

_LEVEL = 0.01  # For all amounts together, by Bonferroni's correction.
_MOST_EDITS, _SCORING_STEPS = 20, 8
_ROUNDING = 0.25  # In standard errors.


class Amount(NamedTuple):
    """That of a list's line, or of a slope, which has only line 0."""

    term: int
    line: int

    def of(self, model: Model) -> float:
        term = model.terms[self.term]
        return term.numbers[self.line] if isinstance(term, PointList) else dict(_slope(term).points).get(0, 0.0)

    def name(self, model: Model) -> str:
        term = model.terms[self.term]
        if not isinstance(term, PointList):
            return term.feature
        return term.rules[self.line].id if term.inputs else term.id

    def change(self, model: Model, new: float) -> str:
        term, at = model.terms[self.term], ""
        if isinstance(term, Slope):
            at = f"the slope from {format_number(term.low if term.low > -FAR else term.origin)}: "
        return f"{at}{format_number(self.of(model))} becomes {format_number(new)}"

    def set(self, model: Model, new: float) -> Model:
        terms, points = list(model.terms), points_of([new])
        if isinstance(term := terms[self.term], PointList):
            rules, amounts = list(term.rules), list(term.points)
            rules[self.line], amounts[self.line] = replace(rules[self.line], outcome=new), points
            terms[self.term] = replace(term, rules=tuple(rules), points=tuple(amounts))
        else:
            terms[self.term] = replace(_slope(term), points=points)
        return replace(model, terms=tuple(terms))


def _slope(term: Term) -> Slope:
    """A model of a number has no densities."""
    assert isinstance(term, Slope)
    return term


def supported_amounts(model: Model, data: Dataset, design_effect: float) -> dict[Amount, float]:
    """The surest first."""
    from scipy.special import chdtri

    amounts, design = _design(model, data)
    scoring, chosen = _Scoring(model, data), list[int]()
    changes = errors = np.zeros(0)
    while len(chosen) < min(_MOST_EDITS, len(amounts)):
        scores = scoring.scores(design, chosen, changes) / design_effect
        if scores.max() <= chdtri(1, _LEVEL / len(amounts)):
            break
        chosen.append(int(scores.astype(np.float32).argmax()))
        changes, errors = scoring.fitted(design[chosen], np.append(changes, 0.0))
    found = {}
    for at, change, error in zip(chosen, changes.tolist(), errors.tolist(), strict=True):
        # A later edit may have taken the place of an earlier one.
        if change**2 > error**2 * design_effect * chdtri(1, _LEVEL):
            old, near = amounts[at].of(model), [change + each * _ROUNDING * error for each in (0, -1, 1)]
            moved = (old * math.exp(each) if model.link is Link.PRODUCT else old + each for each in near)
            centre, *ends = moved
            found[amounts[at]] = shortest_near(centre, min(ends), max(ends))
    return found


def _design(model: Model, data: Dataset) -> tuple[list[Amount], Any]:
    """The amounts that are not locked and bear on rows enough, and a sparse row for each."""
    from scipy.sparse import csr_array, vstack

    amounts, parts, everyone = [], [csr_array((0, data.rows))], np.arange(data.rows)
    neutral, has_base = float(model.link is Link.PRODUCT), any(not each.inputs for each in model.lists)
    for at, term in enumerate(model.terms):
        if isinstance(term, PointList):
            deciding, locks = deciding_rules(term.as_list(model.schema), data.table), [e.locked for e in term.rules]
            if has_base and len(term.rules) == 2:  # The base and the other line can do all that the neutral one could.
                locks = [is_locked or each == neutral for is_locked, each in zip(locks, term.numbers, strict=True)]
            part = csr_array((np.ones(data.rows), (deciding, everyone)), (len(term.rules), data.rows))
        else:
            units = term_points(replace(_slope(term), points=points_of([1.0])), model.schema, data.table)[0]
            part, locks = csr_array(units[None]), [False]
        lines = np.flatnonzero((np.diff(part.indptr) >= FEWEST_ROWS) & ~np.array(locks))
        amounts += [Amount(at, line) for line in lines.tolist()]
        parts.append(part[lines])
    return amounts, vstack(parts, "csr")


class _Scoring:
    """Of changes to the margins of the model, whatever its link and its loss."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.link, self.data, self.values = model.link, data, numbers_of(model, data.table).values
        self.target = number_of(model)
        self.least = least_expected(float(np.average(data.labels, weights=data.row_weights)))

    def _derivatives(self, shifts: Floats) -> tuple[Floats, Floats]:
        """Each row's score and information."""
        if self.link is Link.SUM:
            values, rates = self.values + shifts, np.ones(len(shifts))
        else:
            values = rates = self.values * np.exp(shifts.clip(-30, 30))
            if self.link is Link.LOGISTIC:
                values = values / (values + 1 - self.values)
                rates = values * (1 - values)
        weights = self.data.row_weights * rates / self.target.variance(np.maximum(values, self.least))
        return weights * (self.data.labels - values), weights * rates

    def scores(self, design: Any, chosen: list[int], changes: Floats) -> Floats:
        """Each amount's chi-squared statistic, beside those chosen."""
        scores, information = self._derivatives(changes @ design[chosen])
        squares, crosses = design.power(2), ((design[chosen] * information) @ design.T).toarray()
        own = squares @ information + 1e-300
        left = own - (crosses * np.linalg.solve(crosses[:, chosen], crosses)).sum(axis=0)
        # Where a line's own rows scatter more than the rest, as the dear ones do, that counts.
        dispersions = np.maximum(squares @ scores**2 / own, self._dispersion(scores, information))
        is_free = left > own * 1e-9
        return np.where(is_free, (design @ scores) ** 2 / np.where(is_free, left * dispersions, 1), 0)

    def fitted(self, design: Any, changes: Floats) -> tuple[Floats, Floats]:
        """With their standard errors."""
        for _ in range(_SCORING_STEPS):
            scores, information = self._derivatives(changes @ design)
            spread = np.linalg.inv(((design * information) @ design.T).toarray())
            step = spread @ (design @ scores)
            changes = changes + (step if self.link is Link.SUM else step / max(np.abs(step @ design).max(), 1))
        return changes, np.sqrt(spread.diagonal() * self._dispersion(scores, information))

    def _dispersion(self, scores: Floats, information: Floats) -> float:
        """A perfect fit still has that of rounding."""
        floor = self.least**2 if self.link is Link.SUM and self.target.loss == "squared" else 1e-18
        return max(float(scores @ scores / max(information.sum(), 1e-300)), floor)
