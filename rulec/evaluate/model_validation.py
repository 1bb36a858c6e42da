"""What a lender's model validation asks of a scorecard or a risk list, on these rows and beside the baseline's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.baseline import Tally
from rulec.core.layout import Block, Grid, as_text, cell_text, percent
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.terms import PointList
from rulec.core.values import NumberSet
from rulec.dsl.printer import spell_clauses, spell_name, spell_value
from rulec.evaluate.overlap import RowsAre
from rulec.evaluate.ranking import decimal, gini_and_ks, share
from rulec.evaluate.statistics import SufficientStatistics
from rulec.evaluate.tallies import alone, counts_of, cut_at, described, has_scores, logic_of, tally_of, tenths_of_totals

_ROLES = {"mixed": "partly training", "unknown": "given"}


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class BandCounts:
    """`woe` is the weight of evidence: the log of its share of the other rows over its share of the events."""

    rows: float
    events: float
    share: float
    event_rate: float | None
    woe: float | None


@dataclass(frozen=True)
class BandFigures:
    """A line of a list. Counts are None where they are withheld, or the baseline has none."""

    line: str
    points: int
    here: BandCounts | None
    baseline: BandCounts | None

    def _cells(self, has_baseline: bool) -> Iterator[str]:
        yield str(self.points)
        for each in (self.here, self.baseline) if has_baseline else (self.here,):
            yield from (cell_text(each.rows), percent(each.event_rate), decimal(each.woe)) if each else "---"


@dataclass(frozen=True)
class InputFigures:
    """Of one list. `iv` is its information value."""

    id: str
    iv: float | None
    baseline_iv: float | None
    psi: float | None
    bands: tuple[BandFigures, ...]


@dataclass(frozen=True)
class CutOff:
    """The rows that are approved if it is chosen. It `is_own` if the model has it."""

    approves: str
    rows: float
    approval_rate: float
    bad_rate: float | None
    is_own: bool


@dataclass(frozen=True)
class ModelValidation:
    """`rows` and `baseline_rows` say which rows the figures count, and `bad` what a bad rate counts.

    `psi` is the population stability index of the score: over the baseline's tenths of the totals, or with no scale
    over the rules. What was edited since the baseline has none of its figures.
    """

    rows: str
    baseline_rows: str | None
    bad: str
    gini: float | None
    ks: float | None
    baseline_gini: float | None
    baseline_ks: float | None
    psi: float | None
    inputs: tuple[InputFigures, ...]
    cut_offs: tuple[CutOff, ...]

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _blocks(self) -> list[Block]:
        tables = [*self._summaries(), *(self._bands(each) for each in self.inputs)]
        return [*(Grid(each.header, each.rows, above=f"{each.caption}:") for each in tables), *self._notes()]

    @property
    def _sides(self) -> str:
        return f"on {self.rows}" + (f"; baseline: {self.baseline_rows}" if self.baseline_rows else "")

    def _notes(self) -> list[str]:
        if self.psi is not None and all(each.psi is not None for each in self.inputs):
            return []
        reason = "What was edited since the baseline has no PSI" if self.baseline_rows else "There is no PSI"
        return [f"{reason}: `rulec prune RULES DATA --refresh -o RULES` records the figures to compare with."]

    def _summaries(self) -> Iterator[Table]:
        scores = [[self.rows, *map(decimal, (self.gini, self.ks, self.psi))]]
        if self.baseline_rows:
            scores.append(
                [f"baseline: {self.baseline_rows}", *map(decimal, (self.baseline_gini, self.baseline_ks, None))]
            )
        yield Table(f"The score's power and stability, {self._sides}", ["measured on", "Gini", "KS", "PSI"], scores)
        cut_offs = [
            [each.approves + (" (in use)" if each.is_own else ""), cell_text(each.rows), percent(each.approval_rate),
             percent(each.bad_rate)]
            for each in self.cut_offs
        ]  # fmt: skip
        if cut_offs:
            caption = f"Cut-offs, on {self.rows}. The bad rate is the share of the approved that are {self.bad}"
            yield Table(caption, ["approve", "rows", "approval rate", "bad rate"], cut_offs)
        if inputs := [
            [spell_name(each.id), *map(decimal, (each.iv, each.baseline_iv, each.psi))] for each in self.inputs
        ]:
            yield Table(f"Information value and stability, {self._sides}", ["list", "IV", "baseline IV", "PSI"], inputs)

    def _bands(self, figures: InputFigures, labels: Sequence[str] = ()) -> Table:
        has_baseline = figures.psi is not None
        header = ["band", "points", "rows", "rate", "WoE"]
        header += ["baseline rows", "rate", "WoE"] if has_baseline else []
        sides = self._sides if has_baseline else f"on {self.rows}"
        pairs = zip(labels or [each.line for each in figures.bands], figures.bands, strict=True)
        rows = [[label, *each._cells(has_baseline)] for label, each in pairs]
        return Table(f"Events by {spell_name(figures.id)}, {sides}", header, rows)


def validation_of(
    model: Model, rows: SufficientStatistics, rows_are: RowsAre, *, is_discreet: bool
) -> ModelValidation | None:
    """None unless the model ranks by rules or by points."""
    if model.ranked is None or not has_scores(model):
        return None
    then = model.baseline.development if model.baseline else None
    earlier: tuple[float | None, float | None, float | None] = (None, None, None)
    if then and then.score.logic == logic_of(banded := cut_at(model, then.cuts)):
        earlier = then.gini, then.ks, _psi(then.score, tally_of(banded, rows, is_discreet=False), rows.rows)
    known = {each.logic: each for each in then.lists} if then else {}
    inputs = []
    for term in (each for each in model.lists if each.inputs):
        now = tally_of(alone(term, model), rows, is_discreet=is_discreet)
        inputs.append(_input_figures(term, model, now, known.get(now.logic), rows.rows))
    return ModelValidation(
        described(rows, _ROLES.get(rows_are, rows_are)),
        then.rows if then else None,
        ("not " if model.favours_ranked else "") + spell_value(model.ranked),
        *gini_and_ks(model, rows),
        *earlier,
        tuple(inputs),
        tuple(_cut_offs(model, rows, is_discreet)),
    )


def _input_figures(term: PointList, card: Model, now: Tally, then: Tally | None, rows: int) -> InputFigures:
    lines = (" AND ".join(spell_clauses(each.conditions, card.schema)) or "OTHERWISE" for each in term.rules)
    earlier = _band_counts(then) if then else [None] * len(term.rules)
    bands = tuple(map(BandFigures, lines, term.amounts, _band_counts(now), earlier))
    return InputFigures(term.id, _iv(now), _iv(then) if then else None, _psi(then, now, rows) if then else None, bands)


def _cells(tally: Tally) -> Floats:
    """Events and others in each band that is shown, and then in those withheld."""
    return np.array([*(each for each in tally.bands if each), tally.withheld], np.float64)


def _band_counts(tally: Tally) -> list[BandCounts | None]:
    all_events, all_others = _cells(tally).sum(axis=0).tolist()

    def counts(events: float, others: float) -> BandCounts:
        woe, rows = math.log(others / all_others * all_events / events) if events and others else None, events + others
        return BandCounts(rows, events, rows / (all_events + all_others), share(events, rows), woe)

    return [counts(*each) if each else None for each in tally.bands]


def _divergence(one: Floats, other: Floats) -> float:
    """Jeffreys's, between shares. Both the information value and the PSI are that."""
    return float((one - other) @ np.log(one / other))


def _iv(tally: Tally) -> float | None:
    """A band with no events, or nothing else, has no weight of evidence and adds nothing."""
    cells = _cells(tally)
    return _divergence(*(cells[cells.all(axis=1)] / cells.sum(axis=0)).T) if cells.sum(axis=0).all() else None


def _psi(then: Tally, now: Tally, rows: int) -> float:
    """Bands that either withholds count as one. One that is empty on one side has the share of half a row there."""
    is_shown = [bool(one and other) for one, other in zip(then.bands, now.bands, strict=True)]

    def shares(tally: Tally) -> Floats:
        sizes = np.array([sum(each or ()) for each in tally.bands], np.float64)
        sizes = np.append(sizes[is_shown], sizes[np.logical_not(is_shown)].sum() + sum(tally.withheld))
        return np.asarray(sizes / sizes.sum())

    both = np.array([shares(then), shares(now)])
    both = both[:, both.any(axis=0)]
    return _divergence(*np.where(both > 0, both, np.minimum(0.5 / rows, both.max(axis=0))))


class _Step(NamedTuple):
    """The deciding rules whose rows a cut-off approves, beyond those of the one before."""

    approves: str
    rules: list[int]
    is_own: bool


def _cut_offs(model: Model, rows: SufficientStatistics, is_discreet: bool) -> Iterator[CutOff]:
    """The strictest first. If it is discreet, any two are enough rows apart."""
    banded, steps = _steps_of_totals(model, rows) if model.scale else (model, _steps_of_scores(model))
    counts, sizes = counts_of(banded, rows), rows.rule_sizes(banded)
    least, passed, approved = FEW_ROWS if is_discreet else 1, 0, []
    for step in steps:
        approved += step.rules
        size, weight = sizes[approved].sum(), counts[approved].sum().item()
        is_apart = size - passed >= least or (step.is_own and size == passed)
        if is_apart and not 0 < sizes.sum() - size < least:
            bad, passed = counts[approved, 1 if model.favours_ranked else 0].sum().item(), size
            yield CutOff(step.approves, weight, weight / counts.sum().item(), share(bad, weight), step.is_own)


def _steps_of_scores(model: Model) -> list[_Step]:
    scores = [each.score.value for each in model.decision_rules if each.score]
    unflagged = [each.outcome != model.ranked for each in model.decision_rules]
    return [
        _Step(
            f"score <= {level:.6g}",
            [at for at, each in enumerate(scores) if each == level],
            unflagged == [each <= level for each in scores],
        )
        for level in sorted(set(scores))
    ]


def _steps_of_totals(card: Model, rows: SufficientStatistics) -> tuple[Model, list[_Step]]:
    """At each tenth of these rows, and at the card's own cut-offs. A knock-out decides as it does on the card."""
    assert card.scale
    sets = (test.values for rule in card.bands for test in rule.conditions)
    intervals = [interval for each in sets if isinstance(each, NumberSet) for interval in each.intervals]
    own = {math.ceil(each.first) for each in intervals if math.isfinite(each.low)}
    own |= {math.floor(each.last) + 1 for each in intervals if math.isfinite(each.high)}
    cuts, first, total = sorted({*own, *tenths_of_totals(card, rows)}), len(card.knock_outs), spell_name(card.total)
    if card.scale.doubling > 0 or card.favours_ranked:
        steps = [_Step(f"{total} >= {cut}", [at], cut in own) for at, cut in enumerate(cuts, first + 1)][::-1]
        steps.append(_Step("any total", [first], False))
    else:
        steps = [_Step(f"{total} < {cut}", [at], cut in own) for at, cut in enumerate(cuts, first)]
        steps.append(_Step("any total", [first + len(cuts)], False))
    let_in = (at for at, rule in enumerate(card.knock_outs) if (rule.outcome == card.ranked) == card.favours_ranked)
    steps[0].rules.extend(let_in)
    return cut_at(card, cuts), steps
