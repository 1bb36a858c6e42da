"""Assertions checked by brute force on a grid of rows, and small random files whose every cell the grid reaches."""

import math
import random
import warnings
from datetime import date, timedelta

import numpy as np

import rulec
from rulec.core.assertions import Ignores, Implies
from rulec.core.schema import Kind
from rulec.core.values import NumberSet
from rulec.data.derived import with_derived
from rulec.data.table import Table, table_of
from rulec.evaluate.evaluator import answers_of, numbers_of
from rulec.evaluate.match import holding

_COMPARISONS = {
    "=": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def grid_of(model):
    """For each column, lowest first: every threshold, a value in every gap, every category, and missing.

    It has a row in every cell of a file that has no derived inputs and no NORMAL terms.
    """
    conditions = [*model.conditions, *(c for each in model.assertions for c in getattr(each, "conditions", ()))]
    operands = {name for each in model.schema.derived for name in each.derivation.names}
    grid = {}
    for feature in model.schema.columns:
        sets = [each.values for each in conditions if each.feature == feature.name]
        if feature.kind.is_ordered:
            intervals = (each for values in (*sets, feature.limits or NumberSet()) for each in values.intervals)
            ends = {end for each in intervals for end in (each.low, each.high) if math.isfinite(end)}
            for slope in (each for each in model.slopes if each.feature == feature.name):
                ends |= {max(slope.low, -50), min(slope.high, 50)}
            ends |= {-2.0, 0.0, 1.0, 3.0} if feature.name in operands or not ends else set()
            step = 1 if feature.kind is Kind.DATE else min([1, *np.diff(sorted(ends)).tolist()]) / 2
            values = sorted({end + each for end in ends for each in (-step, 0, step)})
            values = [each for each in values if not feature.limits or each in feature.limits]
        elif feature.kind is Kind.BOOLEAN:
            values = [False, True]
        else:
            listed = {each for values in sets for each in values.listed}
            values = feature.in_order(sorted({*listed, *feature.categories, "never seen"}))
        grid[feature.name] = [*values, None]
    return grid


def table_on(model, grid):
    shape = tuple(map(len, grid.values()))
    columns = {}
    for (name, values), picks in zip(grid.items(), np.indices(shape), strict=True):
        column = table_of([{name: each} for each in values], [model.schema.by_name[name]]).columns[name]
        columns[name] = column.take(picks.ravel())
    return with_derived(Table(columns, math.prod(shape)), model.schema.derived)


def _class_measures(model, assertion, table):
    """What must be true of each row or, of a pair, must not fall or change."""
    answers, index = answers_of(model, table), model.schema.class_index
    if isinstance(assertion, Implies):
        return [(answers.classes == index[assertion.label]) != assertion.is_negated]
    is_ignored = isinstance(assertion, Ignores)
    measures = [answers.classes if is_ignored else answers.classes == index[assertion.label]]
    if model.ranked is not None:
        measures.append(answers.probabilities()[:, index[model.ranked if is_ignored else assertion.label]])
    return measures


def _number_measures(model, assertion, table):
    values = numbers_of(model, table).values
    if isinstance(assertion, Implies):
        return [_COMPARISONS[assertion.sign](values, assertion.label)]
    return [-values if getattr(assertion, "label", None) == "raises" else values]


def holds_on(model, assertion, grid):
    """Whether every row of the grid, or every pair, obeys. For MORE and LESS, the input must be a column."""
    shape = tuple(map(len, grid.values()))
    table = table_on(model, grid)
    measures = (_number_measures if model.schema.is_numeric else _class_measures)(model, assertion, table)
    if isinstance(assertion, Implies):
        return bool(measures[0][holding(assertion.conditions, table)].all())
    if assertion.name not in grid:
        assert assertion.name not in model.schema.by_name
        return True
    is_ignored = isinstance(assertion, Ignores)
    order, values = model.schema.by_name[assertion.name].order, grid[assertion.name]
    kept = [at for at, each in enumerate(values) if is_ignored or (each in order if order else each is not None)]
    axis = list(grid).index(assertion.name)
    steps = np.array([np.diff(each.astype(float).reshape(shape).take(kept, axis), axis=axis) for each in measures])
    return bool((steps == 0).all() if is_ignored else (steps * assertion.direction >= 0).all())


def is_counterexample(model, proof):
    """Whether its rows lie in the declared ranges, differ only as they may, and break the assertion."""
    rows, grid = [each.row for each in proof.witnesses], {}
    for name in rows[0]:
        feature, values = model.schema.by_name[name], {row[name] for row in rows}
        present = feature.in_order(sorted(values - {None}))
        if feature.limits and not all(each in feature.limits for each in present):
            return False
        if len(values) > 1 and name != proof._assertion.name:
            return False
        grid[name] = present + [None] * (None in values)
    return not holds_on(model, proof._assertion, grid)


KINDS = ("list", "ranked", "points", "softmax", "normal")
_FIRST_DAY = date(2024, 1, 1)
_EXPRESSIONS = ("x / z", "x - z", "x * z", "z / x", "2 * x + z", "x * x", "(x + 1) / (z + 4)", "0 - x", "x / (x + z)")


def asserting_text(seed, kind, is_derived=False):
    """Half of the files lean one way in each input, so that many of their assertions are true."""
    rng = random.Random(f"{seed} {kind} {is_derived}")
    leans, classes = rng.random() < 0.5, "abc"[: rng.choice([2, 3])]
    ranges = ["", "", " > 0", " >= 0", " >= 1 AND <= 2", " < 0"]
    lines = [f"TARGET y IN ({', '.join(classes)})", *(f"INPUT {each} NUMBER{rng.choice(ranges)}" for each in "xz")]
    lines += ["INPUT g TEXT IN ORDER (low, mid, high)", "INPUT c TEXT", "INPUT d DATE"]
    lines += [f"LET r = {rng.choice(_EXPRESSIONS)}"] * is_derived
    names = "xzrrg" if is_derived else "xxzggcd"

    def test(name, rises):
        signs = (
            ([">", ">="] if rises else ["<", "<="]) if leans and rng.random() < 0.95 else ["<", ">=", "=", "!=", ">"]
        )
        if name == "c":
            compared = f"c {rng.choice(['=', '!='])} {rng.choice('pq')}"
        elif name == "g":
            compared = f"g {rng.choice(signs)} mid"
        else:
            step = rng.randint(0, 2)
            compared = f"{name} {rng.choice(signs)} {_FIRST_DAY + timedelta(step) if name == 'd' else step}"
        return rng.choice([*[compared] * 8, f"({compared} OR MISSING)", compared if leans else f"{name} IS MISSING"])

    def tests(rises=True):
        return " AND ".join(test(each, rises) for each in dict.fromkeys(rng.sample(names, rng.randint(1, 2))))

    def listed(answer, amounts):
        amounts = sorted(amounts, reverse=True) if leans else amounts
        return [*(f"IF {tests()} THEN {answer(each)}" for each in amounts[:-1]), f"OTHERWISE {answer(amounts[-1])}"]

    def scored(score):
        return f"y = {'a' if score > 0.5 else rng.choice(classes[1:])} SCORE {score}"

    def gifts(amount):
        return f"ADD {amount} TO a" + f", {rng.choice([0.1, 0.2, amount / 2])} TO {rng.choice(classes[1:])}" * (
            amount != 0.2
        )

    scores = [0.1, 0.3, 0.6, 0.9]
    if kind == "list":
        outcomes = rng.choices(classes, k=rng.randint(2, 6))
        lines += [f"IF {tests(each == 'a')} THEN y = {each}" for each in outcomes] + [f"OTHERWISE y = {classes[-1]}"]
    elif kind == "ranked":
        lines += ["RANK a", *listed(scored, rng.choices(scores, k=rng.randint(2, 5)))]
    elif kind == "points":
        lines += ["RANK a", *(f"IF {tests()} THEN {scored(rng.choice(scores[2:]))}" for _ in range(rng.randint(0, 2)))]
        lines.append("SCORECARD POINTS")
        for number in range(3):
            lines += [f"LIST l{number}", *listed("ADD {}".format, rng.choices(range(-1, 4), k=rng.randint(2, 3)))]
        high, middle, low = sorted(rng.sample(scores, 3), reverse=True) if leans else rng.sample(scores, 3)
        lines += ["TOTAL total", f"IF total >= 6 THEN {scored(high)}", f"IF total >= 3 THEN {scored(middle)}"]
        lines.append(f"OTHERWISE {scored(low)}")
    else:
        lines.append(f"SCORECARD softmax TIES TO ({rng.choice(classes)})")
        for number in range(3):
            lines += [f"LIST {number}", *listed(gifts, rng.choices([-0.3, 0.1, 0.2, 0.3], k=rng.randint(2, 3)))]
        if kind == "normal":
            means, variances = (", ".join(f"{each}: {rng.choice([1, 2, 9])}" for each in classes) for _ in range(2))
            lines.append(f"NORMAL z MEAN ({means}) VARIANCE ({variances})")
    lines += [f"ASSERT IF {tests()} THEN y {sign} {rng.choice(classes)}" for sign in ("=", "!=")]
    lines.append(f"ASSERT IGNORES {rng.choice(names.replace('r', ''))}")
    for name in rng.sample("xxz" if is_derived else "xzgd", 2):
        lines.append(f"ASSERT {rng.choice(['MORE', 'MORE', 'LESS'])} {name} KEEPS {rng.choice('aab')}")
    return "\n".join(lines) + "\n"


NUMBER_KINDS = ("list", "sum", "product", "exp", "logistic", "softmax")


def number_text(seed, kind, is_derived=False):
    """A model of a number with no assertions or, for softmax, slopes among classes. Tenths make rounding matter."""
    rng = random.Random(f"{seed} {kind} {is_derived}")
    leans, classes = rng.random() < 0.6, "abc"[: rng.choice([2, 2, 3])]
    lines = [f"TARGET y IN ({', '.join(classes)})" if kind == "softmax" else "TARGET y NUMBER"]
    lines += [f"INPUT {each} NUMBER{rng.choice(['', '', ' > 0', ' >= 1 AND <= 2'])}" for each in "xz"]
    lines += ["INPUT g TEXT IN ORDER (low, mid, high)", "INPUT d DATE"]
    lines += [f"LET r = {rng.choice(_EXPRESSIONS)}"] if is_derived else []
    amounts = [0.1, 0.2, 0.3, 0.7, -0.1] if rng.random() < 0.6 else [-1, 0, 1, 2, 3]
    if kind == "product" and rng.random() < 0.7:
        amounts = [0.3, 0.9, 1, 1.1, 3]
    effect = {"list": "y = {}", "product": "MULTIPLY BY {}", "softmax": "ADD {} TO a"}.get(kind, "ADD {}").format

    def value(name, step):
        return {"g": "mid", "d": _FIRST_DAY + timedelta(step)}.get(name, step)

    def tests():
        signs = [">", ">="] if leans and rng.random() < 0.9 else ["<", ">=", "=", ">"]
        names = dict.fromkeys(rng.sample("xzrrg" if is_derived else "xxzzgd", rng.randint(1, 2)))
        compared = (f"{name} {rng.choice(signs)} {value(name, rng.randint(0, 2))}" for name in names)
        return " AND ".join(each if rng.random() < 0.9 else f"({each} OR MISSING)" for each in compared)

    def listed(most):
        own = rng.choices(amounts, k=rng.randint(2, most))
        *firsts, last = sorted(own, reverse=True) if leans else own
        return [*(f"IF {tests()} THEN {effect(each)}" for each in firsts), f"OTHERWISE {effect(last)}"]

    if kind == "list":
        return "\n".join([*lines, *listed(6), ""])
    lines.append(f"SCORECARD {kind}")
    for number in range(3):
        lines += [f"LIST l{number}", *listed(3)]
    for name in rng.choices("xzr" if is_derived else "xxzd", k=0 if kind == "product" else rng.randint(0, 3)):
        low, high = (value(name, each) for each in sorted(rng.sample(range(4), 2)))
        ends = rng.choice([*[f" FROM {low} TO {high}"] * 4, f" FROM {low}", f" UP TO {high}", ""])
        lines.append(f"{effect(rng.choice([0.1, 2, 0.5 if leans else -0.5]))} PER {name}{ends}")
    return "\n".join([*lines, ""])


def asserting_number_text(seed, kind, is_derived=False):
    """The bounds are answers that some row gets, so that they are met with nothing to spare or just missed."""
    rng, text = random.Random(seed), number_text(seed, kind, is_derived)
    names = "xz" if is_derived else "xzgd"
    if kind == "softmax":
        claims = [f"{rng.choice(['MORE', 'MORE', 'LESS'])} {name} KEEPS {rng.choice('aab')}" for name in names]
        claims += [f"IF x > 1 AND z >= 2 THEN y {sign} a" for sign in ("=", "!=")]
    else:
        ways = ["MORE {} NEVER LOWERS y", "LESS {} NEVER RAISES y", "MORE {} NEVER RAISES y", "LESS {} NEVER LOWERS y"]
        claims = [rng.choices(ways, [3, 3, 1, 1])[0].format(name) for name in names]
        model = model_of(text)
        table = table_on(model, grid_of(model))
        values = np.unique(numbers_of(model, table).values).tolist()
        for sign, bounds in {
            "<=": values[-2:],
            "<": values[-1:],
            ">=": values[:2],
            rng.choice(["=", "!="]): values,
        }.items():
            bound = min(max(rng.choice(bounds), -1e99), 1e99)
            claims.append(f"IF {rng.choice(['x > 1', 'g >= mid', 'z <= 2 AND x >= 1'])} THEN y {sign} {bound!r}")
    return text + "".join(f"ASSERT {each}\n" for each in [*claims, f"IGNORES {rng.choice(names)}"])


def model_of(text):
    with warnings.catch_warnings(action="ignore"):  # A random rule may never hold.
        return rulec.parse(text)._model
