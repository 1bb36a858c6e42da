"""Fills the report's templates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from rulec.audit.check import Review
from rulec.audit.monitor.result import Monitoring
from rulec.audit.readings import reading_sentences
from rulec.audit.report import case_form, numbers, tables
from rulec.audit.report.findings import findings_of
from rulec.audit.report.points import band_texts, knock_outs_and_bands
from rulec.audit.report.sentences import (
    isolated,
    name_text,
    score_text,
    sentence,
    slope_text,
    tests_text,
    value_text,
    visible,
)
from rulec.audit.report.trends import trends
from rulec.audit.report.verdict import as_counted, design_effect_in_training, kind_of_rows, leading_fit, verdict_on
from rulec.backends.javascript import to_javascript
from rulec.backends.render import environment
from rulec.core.errors import RulecWarning, counted
from rulec.core.estimate import ESTIMATE_CAVEAT
from rulec.core.layout import cell_text, figure, figure_range, percent, percent_range
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Link, Model
from rulec.core.numbers import format_number
from rulec.core.schema import folded
from rulec.core.values import CategorySet
from rulec.dsl.outcome_text import outcome_text
from rulec.dsl.printer import scale_sentence, setting_line, spell_expression, spell_name, spell_setting, spell_value
from rulec.evaluate.accuracy import UnseenAccuracy
from rulec.evaluate.backtest import amount_text
from rulec.evaluate.by_outcome import by_outcome
from rulec.evaluate.curves import Series, calibration_scale, ticks
from rulec.evaluate.evaluation import Evaluation, RuleFigures
from rulec.evaluate.number_evaluation import LEGEND, NumberEvaluation
from rulec.evaluate.ranking import decimal
from rulec.fit.history import History
from rulec.passes.context import Change

_HELPERS = {
    "amount_text": amount_text,
    "band_texts": band_texts,
    "scale_sentence": scale_sentence,
    "calibration_scale": calibration_scale,
    "counted": counted,
    "decimal": decimal,
    "estimate_caveat": ESTIMATE_CAVEAT,
    "exact": format_number,
    "few_rows": FEW_ROWS,
    "figure": figure,
    "figure_range": figure_range,
    "isolated": isolated,
    "knock_outs_and_bands": knock_outs_and_bands,
    "legend_of_numbers": LEGEND,
    "name_text": name_text,
    "number": cell_text,
    "numbers": numbers,
    "outcome_text": outcome_text,
    "percent": percent,
    "percent_range": percent_range,
    "score_text": score_text,
    "sentence": sentence,
    "slope_text": slope_text,
    "spell": spell_value,
    "spell_expression": spell_expression,
    "tables": tables,
    "tests_text": tests_text,
    "ticks": ticks,
    "value_text": value_text,
    "visible": visible,
    "whole": tables.whole,
}


@dataclass(frozen=True)
class Audit:
    """`hashes` starts with that of the rules. `pruning` is the summary and the trace, where they are known."""

    rules: Model
    evaluation: Evaluation | NumberEvaluation
    is_weighted: bool
    review: Review
    data_name: str
    hashes: Mapping[str, str]
    by: Sequence[str]
    protected: Collection[str]
    remarks: Sequence[RulecWarning]
    pruning: tuple[str, str] | None
    unseen: UnseenAccuracy | None
    drift: Monitoring


def report_page(audit: Audit) -> str:
    rules, evaluation = audit.rules, audit.evaluation
    tested = {folded(name) for each in (*rules.used_features, *rules.derived_features) for name in each.names_read}
    includes_holdout = evaluation.rows_are == "training" and "holdout" in rules.settings
    rows_are = "training and held-out" if includes_holdout else kind_of_rows(evaluation)
    counted_on = as_counted(f"the {counted(evaluation.rows, f'{rows_are} row')}", audit.is_weighted)
    if isinstance(evaluation, Evaluation):
        audit = audit if rules.is_fixed else replace(audit, rules=by_outcome(rules))
        figures = _of_classes(audit, evaluation, counted_on)
    else:
        figures = _of_numbers(audit, evaluation, counted_on)
    anchors = {rule.id: f"rule-{number}" for number, rule in enumerate(rules.with_default, 1)}
    layout, size = _LAYOUTS.get(rules.link, ("scorecard", _size_of_sums))
    page = environment("rulec.audit.report").get_template("report.html.j2", globals=_HELPERS)
    return page.render(
        vars(audit),
        **dict.fromkeys(("fit", "verdict", "rates", "backtest", "validation")) | figures,
        layout="numbers" if audit.rules.schema.is_numeric else layout,
        called=[each for each in (*rules.used_features, *rules.derived_features) if each.called],
        rows_are=rows_are,
        counted_on=counted_on,
        size=_size_texts(rules, *size(rules)),
        findings=findings_of(audit.review, evaluation, audit.drift, audit.remarks),
        readings=[(each.plain_name, said) for each in rules.used_features if (said := reading_sentences(each))],
        untested=[name for name in audit.protected if folded(name) not in tested],
        anchors=anchors,
        settings=[setting_line(name, spell_setting(value)) for name, value in rules.settings.items()],
        wording=case_form.wording(rules, anchors),
        javascript=to_javascript(rules),
        version=version("rulec"),
    )


def _of_classes(audit: Audit, evaluation: Evaluation, counted_on: str) -> dict[str, Any]:
    rules, series = audit.rules, [Series(counted_on, evaluation, evaluation.design_effect)]
    if audit.unseen and audit.unseen.ranking and evaluation.rows_are != "held-out":
        unseen_rows = as_counted(audit.unseen.rows, audit.unseen.accuracy.has_row_weights)
        series.insert(0, Series(unseen_rows, audit.unseen.ranking, design_effect_in_training(rules)))
    return {
        "series": series,
        "trends": trends(rules, evaluation.backtest, evaluation.design_effect) if evaluation.backtest else [],
        "verdict": None if evaluation.rates else verdict_on(evaluation, audit.is_weighted, rules, audit.unseen),
        "total_weight": sum(each.predicted for each in evaluation.per_class),
        "sort_keys": list(map(_sort_keys, evaluation.rules)),
        "rates": evaluation.rates,
        "backtest": evaluation.backtest,
        "validation": evaluation.validation,
    }


def _of_numbers(audit: Audit, evaluation: NumberEvaluation, counted_on: str) -> dict[str, Any]:
    fit, method, rows = leading_fit(evaluation, audit.unseen, counted_on)
    weight = evaluation.overall.weight
    return {"fit": fit, "fit_method": method, "fit_rows": rows, "total_weight": weight}


def _sort_keys(figures: RuleFigures) -> dict[str, float]:
    """The least comes first."""
    return {
        "data-rows": -figures.decides,
        "data-errors": (figures.right or 0) - figures.decides,
        "data-accuracy": 2 if figures.accuracy is None else figures.accuracy,
    }


def _size_texts(rules: Model, headline: str, parts: str) -> tuple[str, str]:
    tests = f"{counted(rules.condition_count, 'condition')} on {counted(len(rules.used_features), 'column')}"
    return headline, f"{parts}. {tests}."


def _size_of_list(rules: Model) -> tuple[str, str]:
    return counted(len(rules.rules), "rule"), "And the default"


def _size_of_sums(card: Model) -> tuple[str, str]:
    return counted(len(card.terms), "term"), f"With {counted(sum(len(each.rules) for each in card.lists), 'rule')}"


def _size_of_points(card: Model) -> tuple[str, str]:
    lines = counted(sum(len(each.rules) for each in card.lists), "line")
    decision = f"{counted(len(card.knock_outs), 'knock-out')} and {counted(len(card.bands), 'band')} of totals"
    return counted(len(card.lists), "list"), f"With {lines} of points, {decision}"


# The template that lists the model, and its size as that counts it, where that is not a plain scorecard.
_LAYOUTS = {
    Link.NONE: ("rules", _size_of_list),
    Link.POINTS: ("points", _size_of_points),
}


def pruning_texts(history: History, rules: Model) -> tuple[str, str]:
    """The summary and the trace. A category that pruning met, and that the file does not name, is a rare one."""
    mentioned = rules.mentioned_categories
    named = {each.name: {*each.categories, *mentioned.get(each.name, ())} for each in rules.schema.by_name.values()}

    def discreet(change: Change) -> Change:
        for test in change.tests:
            if isinstance(test.values, CategorySet) and not named.get(test.feature, set()) >= set(test.values.listed):
                return replace(change, detail=f"tests that name a rare category of {spell_name(test.feature)}")
        return change

    return history.summary(), replace(history, _changes=tuple(map(discreet, history._changes))).trace()
