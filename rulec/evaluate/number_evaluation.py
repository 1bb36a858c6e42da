"""How a model of a number does on rows: its errors, and actual against expected in each part of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.coverage import IN_PLACE_AND_ALONE
from rulec.core.errors import counted
from rulec.core.layout import Block, Grid, figure, figure_range
from rulec.core.model import Model
from rulec.core.rules import DEFAULT_ID, Condition, Rule, RuleList
from rulec.core.target import LossName
from rulec.core.terms import PointList, Slope, Term
from rulec.core.values import NumberSet
from rulec.data.derived import with_derived
from rulec.data.table import Dataset, OrderedColumn
from rulec.display.frames import Columns, columns_of, stacked
from rulec.display.panels import Plot
from rulec.display.result import PlottedResult
from rulec.dsl.printer import escape, spell_clauses, spell_name
from rulec.evaluate.accuracy import Deviance
from rulec.evaluate.design_effect import design_effect_under
from rulec.evaluate.evaluator import numbers_of
from rulec.evaluate.overlap import Overlap, RowsAre
from rulec.evaluate.plots import segment_panel, tenth_panels
from rulec.evaluate.profile import round_cuts
from rulec.evaluate.ranking import tenth_of_each
from rulec.evaluate.residuals import Time, number_of
from rulec.evaluate.segments import Cells, Segment, Segmenter, overlaps, segment_cells
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics

# Each table takes a pass over the rows, and nobody reads the hundreds of an ensemble.
MOST_TABLES = 60
_MOST_LINES_SHOWN = 200
LEGEND = (
    "A/E is the actual total over the expected one.\nThe actual mean is marked if its whole interval is below or above "
    "the stated interval or, with none, the expected mean."
)


@dataclass(frozen=True)
class TermFigures:
    """The rows of each line of a list, or of each band of a slope's input. `term` is its position in the file."""

    term: int
    name: str
    lines: tuple[Segment, ...]
    cuts: tuple[float, ...] = ()  # Between a slope's bands.


@dataclass(frozen=True, repr=False)
class NumberEvaluation(PlottedResult):
    """`outcome` names the actual numbers. With none, it is None, as is every figure that needs them.

    `explained` is the share of the deviance about the mean that the model removes, which is R² for squared loss.
    `deviance` is the mean for each unit of weight. `tenths` go by the answer, and equal answers stay together.
    """

    rows: int
    rows_are: RowsAre
    measured_on: str
    training_share: float | None
    outcome: str | None
    loss: LossName
    exposure: str | None
    is_weighted: bool
    explained: float | None
    deviance: float | None
    rmse: float | None
    mae: float | None
    overall: Segment
    rules: tuple[Segment, ...]
    tenths: tuple[Segment, ...]
    terms: tuple[TermFigures, ...]
    groups: dict[str, tuple[Segment, ...]]
    periods: tuple[Segment, ...]
    design_effect: float
    _deviance: Deviance | None = field(repr=False, compare=False)

    @property
    def _usage(self) -> Sequence[tuple[float, float]]:
        return [(each.matches or 0, each.rows) for each in self.rules]

    def to_dict(self) -> dict[str, Any]:
        return {name: each for name, each in asdict(self).items() if not name.startswith("_")}

    def _gist(self) -> str:
        fit = f"{self._deviance.title} {self._deviance.text} " if self._deviance else ""
        return f"{fit}on {counted(self.rows, 'row')}: {self.measured_on}"

    def _frames(self) -> dict[str, Columns]:
        return {
            "rules": columns_of(Segment, self.rules),
            "terms": stacked("term", Segment, [(each.name, each.lines) for each in self.terms]),
            "tenths": columns_of(Segment, self.tenths),
            "groups": stacked("column", Segment, list(self.groups.items())),
            "periods": columns_of(Segment, self.periods),
        }

    def _plot(self) -> Plot:
        axis = f"mean for each unit of {spell_name(self.exposure)}" if self.exposure else "mean"
        parts = [("Each rule", self.rules), *((each.name, each.lines) for each in self.terms)]
        bars = [segment_panel(name, axis, each) for name, each in parts if each]
        panels = [*tenth_panels(self.tenths), *bars] or [segment_panel("Each tenth", axis, self.tenths)]
        return Plot(f"On {counted(self.rows, 'row')}: {self.measured_on}", panels)

    def _blocks(self) -> list[Block]:
        tables = [self._cells("rule", self.rules, spell_name)] if self.rules else []
        tables += self._tenth_cells()
        is_short = sum(len(each.lines) for each in self.terms) <= _MOST_LINES_SHOWN
        tables += [self._cells(each.name, each.lines) for each in self.terms if is_short]
        tables += [*self._group_cells(), *self._period_cells()]
        closing = [] if is_short else ["The lists are too long to show here. --json has each line's figures."]
        listed = [*self.rules, *(line for each in self.terms for line in each.lines if is_short)]
        closing += [IN_PLACE_AND_ALONE] if overlaps(listed) else []
        closing += [LEGEND] if self._deviance else []
        opening = "\n".join([*self._summary(), *self._repeats_lines()])
        return [opening, *(Grid(*each) for each in tables), *closing]

    def _summary(self) -> Iterator[str]:
        whole, rows, fit = self.overall, counted(self.rows, "row"), self._deviance
        mean = f"mean for each unit of {spell_name(self.exposure)}" if self.exposure else "mean"
        if fit is None:
            yield f"Counted {rows}, with no actual numbers. The mean answer is {figure(whole.expected)}."
            return
        yield f"{fit.title} {fit.text} on {rows}: {self.measured_on}."
        yield fit.errors_text
        yield (
            f"The actual {mean} is {figure(whole.mean)} (95% interval: {figure_range(whole.interval)}), against "
            f"{figure(whole.expected)} expected.\nThe actual total is {figure(whole.total)}, against "
            f"{figure(whole.expected_total)}."
        )

    def _repeats_lines(self) -> list[str]:
        line = f"Rows of one group are alike, so the intervals count {self.design_effect:g} rows as one."
        return [line] if self.design_effect > 1 else []

    def _cells(self, title: str, segments: Sequence[Segment], spell: Callable[[str], str] = str) -> Cells:
        names = ["MISSING" if each.name is None else spell(each.name) for each in segments]
        return segment_cells(title, segments, names, "weight" if self.is_weighted else self.exposure and "exposure")

    def _tenth_cells(self) -> list[Cells]:
        return [self._cells("tenth", self.tenths)] if len(self.tenths) > 1 else []

    def _group_cells(self, spell: Callable[[str], str] = spell_name) -> list[Cells]:
        return [self._cells(spell(column), each, escape) for column, each in self.groups.items() if each]

    def _period_cells(self) -> list[Cells]:
        return [self._cells("period", self.periods)] if self.periods else []


def evaluate_numbers(
    model: Model,
    rows: SufficientStatistics,
    overlap: Overlap,
    outcome: str | None,
    *,
    is_weighted: bool,
    is_discreet: bool,
) -> NumberEvaluation:
    """`is_weighted` is apart from any exposure."""
    target, effect = number_of(model), design_effect_under(model, rows) if outcome else 1.0
    segmenter, whole = Segmenter(model, rows, effect, bool(outcome), is_discreet), rows.residuals(model)
    (overall,) = segmenter.of(whole, ["all"])
    fit = None if overall.mean is None else Deviance(whole[0], target, is_weighted)
    sample = rows.data if isinstance(rows, MemoryStatistics) else rows.sample(0)
    terms = [(at, each) for at, each in enumerate(model.terms) if isinstance(each, Slope) or _is_table(each)]
    by_rule = _by_rule(segmenter, is_weighted == ("weights" in model.settings))
    periods = segmenter.by(Time.PERIOD) if rows.has_times else ()
    return NumberEvaluation(
        rows=rows.rows,
        rows_are=overlap.rows_are,
        measured_on=f"weighted {overlap.measured_on}" if is_weighted else overlap.measured_on,
        training_share=overlap.share,
        outcome=outcome,
        loss=target.loss,
        exposure=target.exposure if outcome and target.exposure else None,
        is_weighted=is_weighted,
        explained=fit.value if fit and fit.varies else None,
        deviance=fit.mean if fit else None,
        rmse=fit.rmse if fit else None,
        mae=fit.mae if fit else None,
        overall=overall,
        rules=by_rule,
        tenths=_by_tenth(segmenter, numbers_of(model, sample.table).values, sample.row_weights),
        terms=tuple(_by_line(segmenter, *each, sample) for each in terms) if len(terms) <= MOST_TABLES else (),
        groups=dict(segmenter.groups()),
        periods=tuple(each for each in periods if each.expected is not None),
        design_effect=effect,
        _deviance=fit,
    )


def _is_table(term: Term) -> bool:
    return isinstance(term, PointList) and bool(term.inputs)


def _by_rule(segmenter: Segmenter, is_weighted_alike: bool) -> tuple[Segment, ...]:
    rules = segmenter.model.decision_rules
    found = segmenter.by(segmenter.model, [rule.id for rule in rules]) if rules else ()
    found = segmenter.with_alone(found, segmenter.model) if rules else ()
    return tuple(
        replace(each._judged(rule.interval if is_weighted_alike else None), expected=float(rule.label))
        if rule.is_fixed
        else each
        for rule, each in zip(rules, found, strict=True)
    )


def _by_tenth(segmenter: Segmenter, expected: Floats, weights: Floats) -> tuple[Segment, ...]:
    levels, level = np.unique(expected, return_inverse=True)
    is_last = np.diff(tenth_of_each(np.bincount(level, weights).astype(np.float64))) > 0
    # Between two numbers, as an engine's exp may differ from ours in the last digit.
    cuts = (levels[:-1] / 2 + levels[1:] / 2)[is_last]
    found = [each for each in segmenter.by(tuple(cuts.tolist()), [""] * (len(cuts) + 1)) if each.rows]
    ends = np.cumsum([each.share for each in found]).tolist()
    return tuple(
        replace(each, name=f"{100 * (end - each.share):z.0f} to {end:.0%}")
        for each, end in zip(found, ends, strict=True)
    )


def _by_line(segmenter: Segmenter, position: int, term: Term, sample: Dataset) -> TermFigures:
    schema, cuts = segmenter.model.schema, tuple[float, ...]()
    if isinstance(term, PointList):
        name, lines = f"LIST {spell_name(term.id)}", term.rules
    else:
        assert isinstance(term, Slope)
        column = with_derived(sample.table, schema.behind([term.feature])).columns[term.feature]
        assert isinstance(column, OrderedColumn)
        of_input = round_cuts(*np.unique(column.values[np.isfinite(column.values)], return_counts=True))
        cuts = tuple(each for each in of_input if term.low <= each <= term.high)
        name, lines = f"PER {spell_name(term.feature)}", bands_at(term.feature, cuts)
    last = "OTHERWISE" if isinstance(term, PointList) else "MISSING"
    names = [" AND ".join(spell_clauses(line.conditions, schema)) or last for line in lines]
    listed = Model.of(RuleList.of(schema, lines))
    found = segmenter.by(listed, names)
    found = segmenter.with_alone(found, listed) if isinstance(term, PointList) else found
    return TermFigures(position, name, found if found[-1].rows or last == "OTHERWISE" else found[:-1], cuts)


def bands_at(feature: str, cuts: Sequence[float]) -> tuple[Rule, ...]:
    """A list with a line up to each cut, and one above the last. It leaves the missing values to its default."""
    up_to = [NumberSet(), *(NumberSet.below(each, closed=True) for each in cuts), (~NumberSet()).with_missing(False)]
    bands = (Condition(feature, high & ~low) for low, high in pairwise(up_to))
    return (*(Rule(f"band {at}", (each,), 0.0) for at, each in enumerate(bands, 1)), Rule(DEFAULT_ID, (), 0.0))
