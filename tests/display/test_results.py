"""Every kind of model, and each of its results, as HTML, as frames and as a plot."""

import html
import pickle
import re
import sys
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

import rulec

_random = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": _random.integers(0, 20, 600), "kind": _random.choice(["<b>", r"$\bad{$", "c"], 600)})
ROWS["y"] = np.where(_random.random(600) < ROWS.x / 30 + 0.3 * (ROWS.kind == "<b>"), "bad", "good")
ROWS["amount"] = _random.poisson(1 + ROWS.x / 2 + 6 * (ROWS.kind == r"$\bad{$")) + 0.5
CLASSES, NUMBERS = ROWS.drop(columns="amount"), ROWS.drop(columns="y")
KINDS = {
    "list": lambda: rulec.learn(CLASSES, "y", effort="fast"),
    "risk": lambda: rulec.learn(CLASSES, "y", rank="bad", effort="fast"),
    "points": lambda: rulec.learn(CLASSES, "y", rank="bad", algorithm="points"),
    "boosted": lambda: rulec.from_model(GradientBoostingClassifier(n_estimators=14).fit(ROWS[["x"]], ROWS.y)),
    "bayes": lambda: rulec.from_model(GaussianNB().fit(ROWS[["x"]], ROWS.y)),
    "regression": lambda: rulec.learn(NUMBERS, "amount", loss="squared", effort="fast"),
    "rates": lambda: rulec.learn(NUMBERS, "amount", algorithm="additive", loss="gamma"),
    "linear": lambda: rulec.from_model(LinearRegression().fit(ROWS[["x"]], ROWS.amount)),
}


@cache
def model(kind):
    return KINDS[kind]()


def data_for(rules):
    return (CLASSES if rules.classes else NUMBERS).rename(columns={"y" if rules.classes else "amount": rules.target})


def widths(axes):
    return [bar.get_x() + bar.get_width() for bar in axes.patches]


@pytest.mark.parametrize("kind", KINDS)
def test_each_result_of_each_kind_shows(kind):
    rules = model(kind)
    data = data_for(rules)
    results = [rules, rules.evaluate(data), rules.explain(data.iloc[0])]
    results += [] if kind == "linear" else [rules.monitor(data)]  # An exact import has no baseline.
    for result in [*results, rules.evaluate(data.drop(columns=rules.target))]:
        assert len(repr(result)) < 150
        assert "<table" in result._repr_html_() and "<b>" not in result._repr_html_()
        assert len(result.to_frame())
        if hasattr(result, "plot"):
            assert result.plot().axes
    assert rules.plot()._repr_png_().startswith(b"\x89PNG")


def test_the_html_says_all_that_is_printed_with_each_table_as_a_table():
    result = model("points").evaluate(CLASSES, by=["kind"])
    page = result._repr_html_()
    text = html.unescape(re.sub(r"<[^>]*>", " ", re.sub("</?span>", "", page)))
    assert text.split() == str(result).split()
    assert not any("   " in each for each in re.findall(r"<p .*?</p>", page, re.DOTALL))
    assert "<span>$</span>" in page and "<span>$</span>" in model("rates")._repr_html_()


def test_reviews_show_as_tables_and_keep_their_columns_when_empty():
    rules = rulec.parse('IF x > 1 THEN y = a\nIF x > 2 THEN y = "<b>"\nOTHERWISE y = c\nASSERT IF x > 5 THEN y = c')
    other = rulec.parse("IF x > 3 THEN y = a OTHERWISE y = c")
    assert "shadowed" in list(rules.check().to_frame().code)
    assert list(other.check().to_frame()) == list(rules.check().to_frame())
    assert list(rules.test().to_frame().verdict) == ["broken"]
    assert rules.diff(other).to_frame()[["old", "new", "where"]].values.tolist() == [["a", "c", "x > 1 AND x <= 3"]]
    assert rules.verify().to_frame().differences.max() == 0
    for result in (rules.check(), rules.test(), rules.diff(other), rules.verify(), model("list").history):
        assert "<table" in result._repr_html_() and "<b>" not in result._repr_html_() and len(repr(result)) < 100
        assert len(result.to_frame())
    with pytest.raises(rulec.RulecError, match=r"no table 'nope'.*'findings'"):
        rules.check().to_frame("nope")


def test_frames_and_plots_hold_the_figures_of_the_rows():
    rules = model("risk")
    result, by_rule = rules.evaluate(CLASSES), (CLASSES.y == "bad").groupby(rules.predict_rule(CLASSES))
    assert result.to_frame().set_index("id").decides.to_dict() == by_rule.size().to_dict()
    gains = result.to_frame("gains").set_index("rule")
    assert gains.rate.to_dict() == pytest.approx(by_rule.mean().to_dict())
    curve, calibration = (axes.lines[0].get_xydata() for axes in result.plot().axes[:2])
    assert curve[1:, 1] == pytest.approx((gains.events.cumsum() / gains.events.sum()).to_numpy())
    assert calibration == pytest.approx(np.array(sorted(zip(gains.score, gains.rate, strict=True))))
    assert "600 rows" in result.plot().get_suptitle()
    (axes,) = rules.plot().axes
    frame, matches = rules.to_frame(), rules.predict_matches(CLASSES)
    assert list(frame.matches[:-1]) == [each.sum() for each in matches.values()]
    assert list(frame.matched_rate[:-1]) == pytest.approx(
        [(CLASSES.y[each] == "bad").mean() for each in matches.values()]
    )
    assert widths(axes) == pytest.approx([*frame.score, *frame.matched_rate])
    for score, lines in zip(frame.score, axes.collections, strict=True):
        (low, _), (high, _) = lines.get_segments()[0]
        assert low <= score <= high


def test_a_rate_table_is_drawn_from_one():
    rules = rulec.parse(
        "TARGET n NUMBER\nSCORECARD PRODUCT\nBASE 2\nLIST x\nIF x > 1 THEN MULTIPLY BY 0.5\nOTHERWISE MULTIPLY BY 3"
    )
    assert list(rules.to_frame().factor) == [2, 0.5, 3]
    assert widths(rules.plot().axes[0]) == [0.5, 3]
    assert str(rules.rules[0]) == "IF x > 1 THEN MULTIPLY BY 0.5"


def test_another_outcome_has_its_rates():
    result = model("list").evaluate(CLASSES.assign(other=np.where(ROWS.x > 9, "p", "q")), "other")
    assert result.to_frame()["p: rows"].sum() == (ROWS.x > 9).sum()
    assert len(result.plot().axes) > 1


@pytest.mark.parametrize("kind", ["list", "risk", "points", "regression", "rates"])
def test_a_rule_prints_as_its_line(kind):
    rules = model(kind)
    assert rules.rules and all(str(each) in str(rules).splitlines() for each in rules.rules)
    assert str(rules.rules[0]) in repr(rules.rules[0])


def test_what_has_no_figures_is_not_plotted():
    with pytest.raises(rulec.RulecError, match="no figures to plot"):
        rulec.parse("IF x > 1 THEN y = a OTHERWISE y = b").plot()
    formula = rulec.parse("IF x > 1 THEN y = x * 2 OTHERWISE y = 0.5")
    assert list(formula.to_frame().outcome) == ["x * 2", 0.5]
    assert "<table" in formula.evaluate(ROWS[["x"]])._repr_html_()
    with pytest.raises(rulec.RulecError, match="a plot needs a fixed"):
        formula.plot()


def test_a_plot_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(rulec.RulecError, match="extra 'notebook'"):
        model("list").plot()


def test_the_report_is_text_that_shows_in_a_frame():
    report = model("list").report(CLASSES)
    assert isinstance(report, str) and len(repr(report)) < 100 and pickle.loads(pickle.dumps(report)) == report
    inner = html.unescape(re.search(r'<iframe [^>]*srcdoc="([^"]*)"', report._repr_html_())[1])
    assert inner.replace('<base href="about:srcdoc">', "") == report


@pytest.mark.parametrize(
    "job",
    [
        lambda data: rulec.learn(data, "y", effort="fast"),
        lambda data: model("risk").predict(data),
        lambda data: model("risk").evaluate(data, by=["kind"]),
        lambda data: model("risk").monitor(data),
        lambda data: model("risk").check(data),
        lambda data: model("risk").refresh(data),
        lambda data: model("risk").refit(data),
        lambda data: model("list").prune(data),
        lambda data: model("risk").diff(model("list"), data),
        lambda data: model("risk").report(data),
        lambda data: model("list").verify(data),
        lambda data: model("list").test(data),
        lambda data: rulec.from_model(GaussianNB().fit(ROWS[["x"]], ROWS.y), data, "y", effort="fast"),
        lambda data: rulec.RuleClassifier(effort="fast").fit(data, ROWS.y).rules_,
    ],
)
def test_a_lazy_frame_is_a_table_whose_query_runs_once(job):
    table, runs = pl.from_pandas(CLASSES), []
    lazy = table.lazy().map_batches(lambda each: runs.append(1) or each, projection_pushdown=False)
    assert str(job(lazy)) == str(job(table))
    assert len(runs) == 1
