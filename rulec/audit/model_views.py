"""A model's own figures, as a frame and as a plot."""

from collections.abc import Iterator, Sequence
from math import nan, sqrt
from typing import Any

import numpy as np

from rulec.core.coverage import Coverage, alone, in_place
from rulec.core.errors import counted
from rulec.core.layout import Grid, figure
from rulec.core.model import Link, Model
from rulec.core.rules import Rule
from rulec.core.schema import Schema
from rulec.core.terms import FAR, Normal, PointList, Points, Slope, Term
from rulec.display.frames import Columns
from rulec.display.panels import Bars, Line, Lines, Panel, Plot, Values
from rulec.dsl.printer import spell_clauses, spell_name, spell_outcome, spell_plain_name, spell_slope, spell_value

_WORDS = ("list", "rule", "conditions", "outcome")


def model_columns(model: Model) -> Columns:
    """A row for each line, in the order of the file. A model has only the columns that its kind can fill."""
    rows = [
        *(_decision_row(rule, model) for rule in model.knock_outs),
        *(row for term in model.terms for row in _term_rows(term, model)),
        *(_decision_row(rule, model) for rule in model.bands),
    ]
    names = dict.fromkeys(name for row in rows for name in row)
    ordered = [*(name for name in _WORDS if name in names), *(name for name in names if name not in _WORDS)]
    return {name: [row.get(name) for row in rows] for name in ordered}


def sums_grid(model: Model) -> Grid:
    columns = {name: each for name, each in model_columns(model).items() if name != "rule"}
    lines = zip(*columns.values(), strict=True)
    rows = [
        [figure(each) if isinstance(each, float) else "" if each is None else str(each) for each in line]
        for line in lines
    ]
    return Grid(list(columns), rows, 2)


def _tests(rule: Rule, schema: Schema, *, plainly: bool = False) -> str:
    return " AND ".join(spell_clauses(rule.conditions, schema, plainly=plainly)) or "otherwise"


def _decision_row(rule: Rule, model: Model) -> dict[str, Any]:
    outcome = rule.outcome if rule.is_fixed or rule.outcome is None else spell_outcome(rule.outcome, model.schema)
    low, high = rule.interval or (None, None)
    figures = {} if model.ranked is None else {"score": model.mean_score(rule)}
    if not model.schema.is_numeric:
        figures |= {"probability": _probability(rule), "estimate": rule.estimate}
    figures |= {"interval_low": low, "interval_high": high}
    own, whole = in_place(model, rule), alone(model, rule)
    level = "mean" if model.schema.is_numeric else "rate"
    figures |= {"decides": own.rows if own else None, level: _level(own)}
    figures |= {"matches": whole.rows if whole else None, f"matched_{level}": _level(whole)}
    return {
        "rule": rule.id, "conditions": _tests(rule, model.decision_schema), "outcome": outcome,
        **{name: nan if each is None else each for name, each in figures.items()}, "reason": rule.reason,
    }  # fmt: skip


def _level(found: Coverage | None) -> float | None:
    return None if found is None else found.mean if found.label is None else found.rate


def _probability(rule: Rule) -> float | None:
    """A rule that states none is certain to the evaluator, but that is no measurement."""
    return rule.probability if rule.stated_probabilities or rule.stated else None


def _amounts(points: Points, model: Model) -> dict[str, float]:
    if model.schema.is_numeric or model.has_total:
        name = {Link.POINTS: "points", Link.PRODUCT: "factor"}.get(model.link, "amount")
        return {name: points[0][1] if points else 0.0}
    given = dict(points)
    return {f"points for {spell_value(label)}": given.get(at, 0.0) for at, label in enumerate(model.schema.classes)}


def _term_rows(term: Term, model: Model) -> Iterator[dict[str, Any]]:
    if isinstance(term, PointList):
        for rule, points in zip(term.rules, term.points, strict=True):
            tests = _tests(rule, model.schema) if len(term.rules) > 1 else "always"
            yield {"list": term.id, "rule": rule.id, "conditions": tests, **_amounts(points, model)}
    elif isinstance(term, Slope):
        per_unit = {f"{name} per unit": each for name, each in _amounts(term.points, model).items()}
        yield {"list": term.feature, "conditions": spell_slope(term, model), **per_unit}
    else:
        for label, mean, variance in zip(model.schema.classes, term.means, term.variances, strict=True):
            yield {"list": term.feature, "conditions": "NORMAL", "outcome": label, "mean": mean, "variance": variance}


def model_plot(model: Model) -> Plot:
    model.require_fixed("a plot")
    title = model.policy.title or f"Rules for {spell_name(model.schema.target.name)}"
    if not model.is_additive:
        source = f"; figures from {model.provenance.counted_rows}" if model.provenance else ""
        return Plot(f"{title}{source}", [_decision_panel(model)])
    bases = [each for each in model.lists if not each.inputs]
    if len(bases) == 1 and model.schema.is_numeric:
        title += f", from a base of {bases[0].numbers[0]:.6g}"
    if model.link in (Link.EXP, Link.LOGISTIC):
        title += f", before the link {model.link.upper()}"
    if model.knock_outs:
        title += f", after {counted(len(model.knock_outs), 'knock-out')}"
    title += ": in each list, the first line that holds counts" if any(each.inputs for each in model.lists) else ""
    terms = [each for each in model.terms if not isinstance(each, PointList) or each.inputs] or list(model.terms)
    return Plot(title, [_term_panel(each, model) for each in terms])


def _decision_panel(model: Model) -> Panel:
    rules, intervals = model.decision_rules, [rule.interval for rule in model.decision_rules]
    labels = [f"{spell_name(rule.id)}: {_tests(rule, model.schema, plainly=True)}" for rule in rules]
    stated: list[float | None]
    if model.schema.is_numeric:
        axis, stated = spell_name(model.schema.target.name), [float(rule.label) for rule in rules]
    elif model.ranked is not None:
        axis, stated = f"share of {spell_value(model.ranked)}", list(map(model.mean_score, rules))
        intervals = list(map(model.score_interval, rules))
    else:
        axis, stated = "share of its class", list(map(_probability, rules))
        labels = [f"{spell_value(rule.label)} by {label}" for label, rule in zip(labels, rules, strict=True)]
    series = [Values("stated, in place", stated, intervals)]
    if any(levels := [_level(alone(model, rule)) for rule in rules]):
        series.append(Values("measured alone", levels))
    return Bars("The first rule that holds decides", axis, labels, series, is_share=not model.schema.is_numeric)


def _term_panel(term: Term, model: Model) -> Panel:
    if isinstance(term, Slope):
        return _slope_panel(term, model)
    if isinstance(term, Normal):
        return _normal_panel(term, model)
    amounts = [_amounts(points, model) for points in term.points]
    series = [Values(name, [each[name] for each in amounts]) for name in amounts[0]]
    series = [each for each in series if any(each.values)] or series[:1]
    labels = [_tests(rule, model.schema) for rule in term.rules]
    axis, base = series[0].name if len(series) == 1 else "points", 1.0 if model.link is Link.PRODUCT else 0.0
    return Bars(term.plain_name(model.schema), axis, labels, series, base=base, shares_axis=True)


def _slope_panel(slope: Slope, model: Model) -> Panel:
    """The model knows no range for a slope without ends, so that shows as its amount for one unit."""
    feature, amounts = model.schema.by_name[slope.feature], _amounts(slope.points, model)
    name = spell_plain_name(feature)
    if max(abs(slope.low), abs(slope.high)) >= FAR:
        per_unit = Values("", list(amounts.values()))
        return Bars(spell_slope(slope, model), f"for each unit of {name}", list(amounts), [per_unit])
    ends = (slope.low, slope.high)
    lines = [Line(key, [(end, each * (end - slope.origin)) for end in ends]) for key, each in amounts.items()]
    return Lines(spell_slope(slope, model), name, "adds", lines)


def _normal_panel(term: Normal, model: Model) -> Panel:
    def density(mean: float, peak: float, width: float) -> Sequence[tuple[float, float]]:
        values = mean + np.linspace(-3, 3, 61) * sqrt(width / 2)
        return list(zip(values.tolist(), np.exp(peak - (values - mean) ** 2 / width).tolist(), strict=True))

    curves = zip(model.schema.classes, term.curves, strict=True)
    name = spell_plain_name(model.schema.by_name[term.feature])
    return Lines(name, name, "density", [Line(spell_value(label), density(*curve)) for label, curve in curves])
