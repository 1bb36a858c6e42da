"""The learner of an additive model of a number: a sum or, with a log link, a rate table that multiplies."""

import math
from dataclasses import replace

import numpy as np

from rulec.core.errors import RulecError, counted
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Computed, Link, Model
from rulec.core.numbers import shortest_near
from rulec.core.rules import Provenance, Rule
from rulec.core.terms import PointList, Term
from rulec.data.samples import search_sample
from rulec.data.table import Dataset
from rulec.data.units import Units
from rulec.evaluate.accuracy import Deviance
from rulec.evaluate.residuals import number_of
from rulec.evaluate.statistics import SufficientStatistics
from rulec.fit.facts import Fit, Learned, Trace
from rulec.fit.problem import Problem
from rulec.search.additive_number import NumberSearch
from rulec.search.binned_rows import BINS, FEWEST_ROWS, BinnedRows
from rulec.search.least_squares import Pieces
from rulec.search.loss import NUMBER_LOSSES
from rulec.search.number_terms import Rounding, terms_of
from rulec.solver.proofs.prover import prove

# The base is round within this share of itself in a product, and of the target's standard deviation in a sum.
_SLACK_OF_PRODUCT, _SLACK_OF_SUM = 5e-5, 1e-3
_HEADINGS = {
    Link.SUM: (
        " Start from the BASE. In each LIST, the first line that holds adds its amount. ADD ... PER adds for",
        " each unit ABOVE a value (or else above FROM), and takes off for each below. It is flat beyond FROM and",
        " TO, and adds nothing where the input is missing.",
    ),
    Link.PRODUCT: (" Start from the BASE. In each LIST, the first line that holds gives a factor.",),
}


def learn_additive(problem: Problem) -> Fit:
    rows, constraints = problem.rows, problem.constraints
    if rows.rows < FEW_ROWS:
        raise RulecError(
            f"An additive model of {counted(rows.rows, 'row')} would give them away. Give {FEW_ROWS} or more."
        )
    if constraints.leading or constraints.default or any(each.locked for each in _lines_of(problem.settings.start)):
        raise RulecError("An additive model cannot keep the locked rules of start. Unlock them, or learn a list.")
    link = Link.SUM if number_of(problem.data).loss == "squared" else Link.PRODUCT
    ways = constraints.number_directions(rows.schema)
    stuck = rows.schema.by_name.keys() - ways.keys()
    sample = search_sample(problem.data.without(constraints.hidden | stuck), problem.settings.seed)
    terms = _searched(_winsorised(sample), problem, link, [ways[each.name] for each in sample.schema.features])
    kind = "additive model" if link is Link.SUM else "rate table"
    model = Model(
        rows.schema,
        (PointList.base(0.0, rows.schema), *terms),
        link,
        Computed(),
        assertions=constraints.assertions,
        comments=_HEADINGS[link],
        provenance=problem.counted(Provenance(f"{kind} of {counted(rows.rows, 'row')}", data=problem.tables)),
    )
    model = balanced(model, rows)
    for proof in (each for each in prove(model) if not each.is_proved) if model.assertions else ():
        raise RulecError(
            f"An additive model has no floor or cap to keep this with.\n{proof}\nLearn a list, or drop it."
        )
    trace = Trace(sampled_rows=sample.rows if sample.rows < rows.rows else 0)
    return Fit(model, Learned(rows.rows), Deviance.of(model, rows), len(model.assertions), trace)


def _lines_of(start: Model | None) -> tuple[Rule, ...]:
    return start.rules if start else ()


def _winsorised(data: Dataset) -> Dataset:
    """The few furthest numbers count as the next. Terms would else combine to single out one far row, and tell it."""
    ordered, few = np.sort(data.labels), min(FEW_ROWS - 1, data.rows // 10)
    return replace(data, labels=data.labels.clip(ordered[few], ordered[-1 - few]))


def _searched(data: Dataset, problem: Problem, link: Link, directions: list[int]) -> list[Term]:
    """All terms but the base."""
    loss, weights = NUMBER_LOSSES[number_of(data).loss], data.row_weights / data.row_weights.mean()
    if not data.schema.features or np.ptp(data.labels) == 0:
        return []
    units, adds = Units.of(data), link is Link.SUM
    outcomes, scale = units.standard_rows(data).labels.astype(np.float64), units.scale if adds else 1.0
    # A rate table has no slopes to run between its cuts, so it gets twice as many to choose from.
    statistics, bins = loss.statistics(weights, outcomes), BINS if adds else 2 * BINS
    weighted = BinnedRows.of(data.schema.features, data.table, loss, statistics, 0.0, bins=bins)
    # Bands are sized in rows, since a heavy row is no less alone.
    support = problem.constraints.min_support * data.rows / problem.rows.statistics()[0]
    fewest = max(FEW_ROWS, min(FEWEST_ROWS, data.rows / 10), support)
    rows = replace(weighted, real=loss.statistics(np.ones(data.rows), outcomes), fewest=fewest, directions=directions)
    pieces = Pieces.of(rows, data.table, has_slopes=adds)
    search = NumberSearch(pieces, problem.constraints, problem.settings.brevity, problem.design_effect)
    found = search.shaped(problem.progress, is_quadratic=adds)
    return terms_of(found, search, scale, Rounding(search.grain * scale, not adds), problem.rows.schema)


def balanced(model: Model, rows: SufficientStatistics) -> Model:
    """With the base, its first term, at which the expected total of these rows is the actual one."""

    def with_base(amount: float) -> Model:
        return replace(model, terms=(PointList.base(amount, model.schema), *model.terms[1:]))

    if model.link is Link.PRODUCT:
        sums = rows.residuals(with_base(1.0))[0]
        base = sums.actual / sums.expected
        slack = base * _SLACK_OF_PRODUCT
    else:
        sums = rows.residuals(with_base(0.0))[0]
        base = (sums.actual - sums.expected) / sums.weight
        slack = math.sqrt(sums.null_deviance / sums.weight) * _SLACK_OF_SUM
    return with_base(shortest_near(base, base - slack, base + slack))
