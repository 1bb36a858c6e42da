"""How rules do on rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.coverage import IN_PLACE_AND_ALONE, rated_class
from rulec.core.errors import counted
from rulec.core.estimate import ESTIMATE_CAVEAT, exact_interval
from rulec.core.layout import Block, Grid, cell_text, percent, percent_range
from rulec.core.model import Model
from rulec.core.rules import Rule
from rulec.core.schema import Label
from rulec.display.frames import Columns, columns_of
from rulec.display.panels import Bars, Plot, Values
from rulec.display.result import PlottedResult
from rulec.dsl.printer import escape, spell_name, spell_value
from rulec.evaluate.backtest import Backtest, Period
from rulec.evaluate.design_effect import design_effect_under
from rulec.evaluate.frames import card_tables, rate_tables
from rulec.evaluate.model_validation import ModelValidation
from rulec.evaluate.overlap import Overlap, RowsAre
from rulec.evaluate.plots import band_panels, ranking_panels, rate_panels
from rulec.evaluate.ranking import Gain, Ranking, decimal, event_of, ranking_of, share
from rulec.evaluate.rates import Counts, Interval, Rates, rates_of
from rulec.evaluate.statistics import SufficientStatistics


@dataclass(frozen=True)
class RuleFigures:
    """`accuracy` and `interval` are on the rows that it decides. The estimate is about all that it matches, so
    `below_estimate` holds their accuracy against it, and `clearly_below` their whole interval.
    `below_interval` and `clearly_below_interval` hold `accuracy` and `interval` against `stated_interval` likewise.
    `rate` and `matched_rate` are the shares of the ranked class, or else of its own, in place and alone."""

    id: str
    outcome: Label
    decides: float
    right: float | None
    accuracy: float | None
    interval: Interval
    matches: float
    matched_accuracy: float | None
    estimate: float | None
    stale: bool
    below_estimate: bool
    clearly_below: bool
    share: float
    stated_share: float | None
    stated_probability: float | None
    stated_interval: Interval
    below_interval: bool
    clearly_below_interval: bool
    rate: float | None
    matched_rate: float | None

    @property
    def _falls_short(self) -> bool:
        """Whether it is clearly below its stated interval or, with none, its estimate."""
        return self.clearly_below_interval if self.stated_interval else self.clearly_below

    @property
    def _flag(self) -> str:
        is_below = self.below_interval if self.stated_interval else self.below_estimate
        return "clearly below" if self._falls_short else "below" if is_below else ""


@dataclass(frozen=True)
class ClassFigures:
    label: Label
    rows: float
    predicted: float
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class GroupFigures:
    """`rates` has the share of the group that gets each class, and `recalls` each class's recall there."""

    column: str
    group: str | None
    rows: float
    errors: float | None
    error_rate: float | None
    interval: Interval
    rates: tuple[float, ...]
    recalls: tuple[float | None, ...]


@dataclass(frozen=True, repr=False)
class Evaluation(PlottedResult, Ranking):
    """Counts are weighted. `confusion` has a row per true class and a column per predicted one.

    Where the rows' labels are another outcome or absent, `rates` has the figures, and all that takes a right answer
    is None.
    """

    rows: int
    rows_are: RowsAre
    measured_on: str
    accuracy: float | None
    interval: Interval
    classes: tuple[Label, ...]
    confusion: tuple[tuple[float, ...], ...]
    per_class: tuple[ClassFigures, ...]
    rules: tuple[RuleFigures, ...]
    groups: tuple[GroupFigures, ...]
    estimates_from: str | None
    rates: Rates | None = None
    training_share: float | None = None  # As `Overlap` has it.
    backtest: Backtest | None = None  # If the rows have a time or a value.
    design_effect: float = 1.0  # Where groups repeat, the intervals take so many rows for one.
    validation: ModelValidation | None = None  # If rules or points rank the rows.

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _gist(self) -> str:
        known = [f"accuracy {percent(self.accuracy)}"] if self.accuracy is not None else []
        known += [f"AUC {decimal(self.auc)}"] if self.auc is not None else []
        return ", ".join([*known, f"on {counted(self.rows, 'row')}: {self.measured_on}"])

    def _frames(self) -> dict[str, Columns]:
        tables = {
            "rules": columns_of(RuleFigures, self.rules),
            "classes": columns_of(ClassFigures, self.per_class),
            "gains": columns_of(Gain, self.gains),
            "groups": columns_of(GroupFigures, self.groups),
            "periods": columns_of(Period, self.backtest.periods if self.backtest else ()),
        }
        return (
            rate_tables(self.rates) | {"periods": tables["periods"]}
            if self.rates
            else tables | card_tables(self.validation)
        )

    def _plot(self) -> Plot:
        title = f"On {counted(self.rows, 'row')}: {self.measured_on}"
        if self.rates:
            return Plot(title, list(rate_panels(self.rates)))
        panels = list(ranking_panels(self, self.design_effect))
        if self.validation:
            panels += band_panels(self.validation, self.design_effect)
        if self.is_ranked and self.rules and self.gains and self.gains[0].rule is not None:
            rates = Values("in place", [each.rate for each in self.rules])
            matched = Values("alone", [each.matched_rate for each in self.rules])
            ids = [spell_name(each.id) for each in self.rules]
            panels.append(Bars("Each rule", f"rate of {spell_value(self.event)}", ids, [rates, matched], is_share=True))
        if not (self.is_ranked and panels):
            precision = Values("precision", [each.precision for each in self.per_class])
            recall = Values("recall", [each.recall for each in self.per_class])
            labels = list(map(spell_value, self.classes))
            panels.append(Bars("Each class", "share that is right", labels, [precision, recall], is_share=True))
        return Plot(title, panels)

    def _blocks(self) -> Iterator[Block]:
        for line in self.backtest._money_lines() if self.backtest else ():
            yield f"On {counted(self.rows, 'row')}: {self.measured_on}.\n{line}"
        yield from self._figure_blocks()
        yield from self._repeats_lines()
        if self.validation:
            yield from self.validation._blocks()
        if self.backtest:
            yield from self.backtest._tables()

    def _repeats_lines(self) -> list[str]:
        line = f"Rows of one group are alike, so the intervals count {self.design_effect:g} rows as one."
        return [line] if self.design_effect > 1 else []

    def _gains_cells(self, name: Callable[[str], str] = spell_name) -> tuple[list[str], list[list[str]]]:
        header, rows = super()._gains_cells(name)
        if not self.is_ranked or self.gains[0].rule is None:
            return header, rows
        by_id = {each.id: [cell_text(each.matches), percent(each.matched_rate)] for each in self.rules}
        rows = [[*row, *by_id[each.rule or ""]] for row, each in zip(rows, self.gains, strict=True)]
        return [*header, "matches", "rate alone"], rows

    def _figure_blocks(self) -> list[Block]:
        if self.rates:
            return self.rates.blocks(self.rows)
        classes = [spell_value(label) for label in self.classes]
        confusion = [[label, *row] for label, row in zip(classes, self.confusion, strict=True)]
        per_class = [
            [spell_value(each.label), each.rows, each.predicted, percent(each.precision), percent(each.recall)]
            for each in self.per_class
        ]
        rows, interval = f"on {counted(self.rows, 'row')}: {self.measured_on}", percent_range(self.interval)
        accuracy = f"Accuracy {percent(self.accuracy)} {{}}.\n95% interval: {interval}."
        counts = [
            Grid(["true \\ predicted", *classes], confusion),
            Grid(["class", "rows", "predicted", "precision", "recall"], per_class),
        ]
        lines = self._ranking_lines(rows if self.is_ranked else "on these rows")
        ranking: list[Block] = ["\n".join(lines), *self._gains_table()]
        if self.is_ranked:
            parts = [*ranking, accuracy.format("on these rows"), *counts]
        else:
            parts = [accuracy.format(rows), *counts, *ranking]
        return [*parts, *self._rule_parts(), *self._group_parts(classes)]

    def _rule_parts(self) -> Iterator[Block]:
        has_stated = any(each.stated_interval for each in self.rules)
        has_estimates = any(each.estimate or each.stale for each in self.rules)
        header = ["rule", "outcome", "decides", "right", "accuracy", "95% interval"]
        rows: list[list[Any]] = [
            [spell_name(each.id), spell_value(each.outcome), each.decides, each.right, percent(each.accuracy),
             percent_range(each.interval)]
            for each in self.rules
        ]  # fmt: skip
        if has_stated:
            header += ["stated", "stated interval"]
            for row, each in zip(rows, self.rules, strict=True):
                row += [percent(each.stated_probability), percent_range(each.stated_interval)]
        header += ["matches", "accuracy alone", *(["estimate"] if has_estimates else [])]
        for row, each in zip(rows, self.rules, strict=True):
            row += [each.matches, percent(each.matched_accuracy)]
            row += ["stale" if each.stale else percent(each.estimate)] if has_estimates else []
        if has_stated or has_estimates:
            header, rows = [*header, ""], [[*row, each._flag] for row, each in zip(rows, self.rules, strict=True)]
        yield Grid(header, rows, 2) if rows else "In a scorecard no single rule decides, so none has figures."
        if rows:
            yield IN_PLACE_AND_ALONE
        if has_stated:
            yield (
                "The stated probability and interval are what the rule file expects on new rows that a rule decides.\n"
                "A rule is marked below if its accuracy here is under that interval, and clearly below if even the top "
                "of its own interval is."
            )
        if has_estimates:
            text = (
                f"The estimates are the rule file's own, from {self.estimates_from or 'unknown rows'}, and are for all "
                f"rows that a rule matches.\n{ESTIMATE_CAVEAT}"
            )
            if any(each.estimate and not each.stated_interval for each in self.rules):
                text += (
                    "\nWith no stated interval, a rule is clearly below if its whole interval on those it matches is "
                    "under its estimate."
                )
            yield text

    def _group_parts(self, classes: Sequence[str]) -> Iterator[Grid]:
        header = ["rows", "errors", "error rate", "95% interval", *(f"gets {label}" for label in classes)]
        for column in dict.fromkeys(each.column for each in self.groups):
            rows = [
                ["MISSING" if each.group is None else escape(each.group), each.rows, each.errors,
                 percent(each.error_rate), percent_range(each.interval), *map(percent, each.rates)]
                for each in self.groups
                if each.column == column
            ]  # fmt: skip
            yield Grid([spell_name(column), *header], rows)


def evaluate(rules: Model, data: SufficientStatistics, overlap: Overlap) -> Evaluation:
    """The data's classes include those of the rules."""
    classes, counts = data.schema.classes, Counts.of(rules, data)
    confusion, by_rule = counts.confusion, counts.by_rule
    effect = design_effect_under(rules, data)
    right, true, given = confusion.diagonal().tolist(), confusion.sum(axis=1).tolist(), confusion.sum(axis=0).tolist()
    return Evaluation(
        **vars(ranking_of(rules, data, event_of(rules, data), confusion, [decided for _, decided in by_rule])),
        rows=data.rows,
        rows_are=overlap.rows_are,
        training_share=overlap.share,
        measured_on=_measured_on(overlap, data),
        accuracy=sum(right) / sum(true),
        interval=exact_interval(sum(right), sum(true), effect),
        classes=classes,
        confusion=tuple(map(tuple, confusion.tolist())),
        per_class=tuple(map(ClassFigures, classes, true, given, map(share, right, given), map(share, right, true))),
        rules=tuple(_rule_figures(rules, data, by_rule, effect)),
        groups=tuple(_group_figures(counts, effect)),
        estimates_from=_estimates_from(rules),
        design_effect=effect,
    )


def _measured_on(overlap: Overlap, data: SufficientStatistics) -> str:
    return f"weighted {overlap.measured_on}" if data.is_weighted else overlap.measured_on


def evaluate_outcome(rules: Model, data: SufficientStatistics, outcome: str | None) -> Evaluation:
    """For labels that are not the rules' classes. `outcome` is their column, or None if the rows have none."""
    classes, counts = data.schema.classes, Counts.of(rules, data)
    confusion = np.zeros_like(counts.confusion) if outcome is None else counts.confusion
    true, given = confusion.sum(axis=1).tolist(), counts.confusion.sum(axis=0).tolist()
    effect = 1.0 if outcome is None else design_effect_under(rules, data)
    event = rules.schema.classes[-1] if rules.ranked is None else rules.ranked
    by_rule = (
        replace(each, right=None, accuracy=None, interval=None, matched_accuracy=None, below_estimate=False,
                clearly_below=False, below_interval=False, clearly_below_interval=False, rate=None, matched_rate=None)
        for each in _rule_figures(rules, data, counts.by_rule)
    )  # fmt: skip
    groups = (
        replace(each, errors=None, error_rate=None, interval=None, recalls=(None,) * len(classes))
        for each in _group_figures(counts)
    )
    return Evaluation(
        event=event, is_ranked=rules.ranked is not None, is_macro=False, event_rate=None, auc=None,
        average_precision=None, log_loss=None, flagged=given[data.schema.class_index[event]] / sum(given),
        precision=None, recall=None, gains=(), unavailable="the rows are not labelled with the rules' classes",
        rows=data.rows, rows_are="unknown",
        measured_on=_measured_on(Overlap("unknown"), data),
        accuracy=None, interval=None, classes=classes, confusion=tuple(map(tuple, confusion.tolist())),
        per_class=tuple(ClassFigures(*each, None, None) for each in zip(classes, true, given, strict=True)),
        rules=tuple(by_rule), groups=tuple(groups), estimates_from=_estimates_from(rules),
        rates=rates_of(rules, data, counts, outcome, effect), design_effect=effect,
    )  # fmt: skip


def _estimates_from(rules: Model) -> str | None:
    return rules.provenance.counted_rows if rules.provenance and rules.decision_rules else None


def is_weighted_alike(rules: Model, data: SufficientStatistics) -> bool:
    """Whether the file's figures can be held against those of these rows."""
    if "class_weight" in rules.settings:
        return bool(np.ptp(data.factors))
    return data.is_weighted or not (rules.provenance and rules.provenance.is_weighted)


def _stated_shares(rules: Sequence[Rule]) -> Sequence[float | None]:
    """Of the rows behind the file's figures, the share that each rule decided; unknown after any edit."""
    current = [each.current for each in rules if each.current]
    counts = [sum(each.decided) for each in current]
    return [share(count, sum(counts)) for count in counts] if len(counts) == len(rules) else [None] * len(rules)


def _rule_figures(
    rules: Model, data: SufficientStatistics, by_rule: Sequence[tuple[Floats, Floats]], design_effect: float = 1.0
) -> Iterator[RuleFigures]:
    total, all_rules = data.statistics().sum().item(), rules.decision_rules
    whole = float if data.is_weighted else int
    alike = is_weighted_alike(rules, data)
    shares = _stated_shares(all_rules) if alike else [None] * len(all_rules)
    for rule, counts, stated in zip(all_rules, by_rule, shares, strict=True):
        own, estimate = data.schema.class_index[rule.label], rule.estimate if rule.estimate and alike else 0.0
        (hits, matches), (right, decides) = ((whole(each[own]), whole(each.sum())) for each in counts)
        _, at_best = exact_interval(hits, matches, design_effect) or (0, 1)
        interval, least = (
            exact_interval(right, decides, design_effect),
            rule.stated.low if rule.stated and alike else 0.0,
        )
        rated = data.schema.class_index[rated_class(rules, rule)]
        matched_rate, rate = (share(whole(each[rated]), whole(each.sum())) for each in counts)
        promise = (rule.probability, rule.interval) if rule.stated else (None, None)
        yield RuleFigures(
            rule.id, rule.label, decides, right, share(right, decides), interval,
            matches, share(hits, matches), rule.estimate, rule.is_stale,
            hits < estimate * matches, at_best < estimate, decides / total, stated,
            *promise, right < least * decides, interval is not None and interval[1] < least, rate, matched_rate,
        )  # fmt: skip


def _group_figures(counts: Counts, design_effect: float = 1.0) -> Iterator[GroupFigures]:
    for (name, level), confusion in counts.by_group.items():
        rows = confusion.sum().item()
        errors = max(rows - np.trace(confusion).item(), 0)
        rates = tuple((confusion.sum(axis=0) / rows).tolist())
        recalls = tuple(map(share, confusion.diagonal().tolist(), confusion.sum(axis=1).tolist()))
        yield GroupFigures(
            name, level, rows, errors, errors / rows, exact_interval(errors, rows, design_effect), rates, recalls
        )
