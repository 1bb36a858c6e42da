"""Seeded random files with derived inputs, and rows for them. No step overflows or underflows on these rows."""

import math
import random
import warnings
from datetime import date, timedelta

import rulec
from tests.support.generate import quoted

NUMBER_COLUMNS, DATE_COLUMNS = ["debt", "net pay", "class"], ["opened", "2nd day"]
DERIVED_NAMES = ["ratio", "a-b", "größe", "order", "row", "total"]
OPERANDS = [0.0, 0.0, 1.0, -1.0, 2.0, 3.0, -7.0, 0.1, 0.2, 0.3, 2.5, 88.6764444228616, 1e-7, 1e9, 2.0**53]
CONSTANTS = ["1", "2", "3", "0.1", "12", "365.25", "-2", "0", "1e-3"]
THRESHOLDS = [0, 0, 1, -1, 0.1, 0.30000000000000004, 0.5, 2.5, 30, -12.75]


def _name(name):
    return quoted(name, "`")


def _expression(rng, numbers, depth):
    """It names at least one input."""
    if not depth:
        if rng.random() < 0.25:
            days = [*map(_name, DATE_COLUMNS), "2024-03-01"]
            return "({} - {})".format(*rng.sample(days, 2))
        return "-" * (rng.random() < 0.1) + _name(rng.choice(numbers))
    other = rng.choice(CONSTANTS) if rng.random() < 0.3 else _expression(rng, numbers, rng.randrange(depth))
    left, right = rng.sample([_expression(rng, numbers, depth - 1), other], 2)
    text = f"{left} {rng.choice('+-*//')} {right}"
    return f"({text})" if rng.random() < 0.6 else text


def derived_text(seed):
    """A scorecard of points if `seed % 5` is 3, a softmax scorecard if it is 4, and otherwise a list."""
    rng = random.Random(seed)
    lines = ["FORMAT 2", "TARGET y IN (a, b, c)"]
    lines += [f"INPUT {_name(each)} NUMBER" for each in NUMBER_COLUMNS]
    lines += [*(f"INPUT {_name(each)} DATE" for each in DATE_COLUMNS), "INPUT plan TEXT"]
    derived = []
    for name in rng.sample(DERIVED_NAMES, rng.randint(1, 4)):
        lines.append(f"LET {_name(name)} = {_expression(rng, [*NUMBER_COLUMNS, *derived * 2], rng.randint(1, 2))}")
        derived.append(name)

    def test(names):
        name, sign = _name(rng.choice(names)), rng.choice(["<", "<=", ">", ">=", "<=", ">", "=", "!="])
        compared = f"{name} {sign} {rng.choice(THRESHOLDS)}"
        return rng.choice([*[compared] * 6, f"({compared} OR MISSING)", f"{name} IS MISSING"])

    def tests():
        others = [test([*derived, *NUMBER_COLUMNS]), "plan = basic", "opened < 2024-03-01"]
        return " AND ".join([test(derived), *rng.sample(others, rng.choice([0, 0, 1, 1, 2]))])

    def listed(answer, most):
        return [*(f"IF {tests()} THEN {answer()}" for _ in range(rng.randint(1, most))), f"OTHERWISE {answer()}"]

    if seed % 5 == 3:
        lines += ["RANK a", f"IF {tests()} THEN y = c SCORE 0.9", "SCORECARD POINTS"]
        for number in range(3):
            lines += [f"LIST l{number}", *listed(lambda: f"ADD {rng.randint(0, 3)}", 2)]
        lines += ["TOTAL points", "IF points >= 5 THEN y = a SCORE 0.7", "OTHERWISE y = b SCORE 0.1"]
    elif seed % 5 == 4:
        lines.append("SCORECARD softmax")
        for number in range(3):
            lines += [f"LIST {number}", *listed(lambda: f"ADD {rng.choice([0.1, 0.3, 1])} TO {rng.choice('abc')}", 2)]
        lines.append(f"NORMAL {_name(derived[-1])} MEAN (a: 0, b: 1, c: 2) VARIANCE (a: 30, b: 30, c: 40)")
    else:
        lines += listed(lambda: f"y = {rng.choice('abc')}", 6)
    return "\n".join(lines) + "\n"


def random_derived(seed):
    with warnings.catch_warnings(action="ignore"):  # A random rule may never hold.
        return rulec.parse(derived_text(seed))


def derived_rows(seed, count):
    """As a user gives them, with every column."""
    rng = random.Random(seed)
    days = [None, *(date(2024, 3, 1) + timedelta(days=step) for step in (-20000, -30, -1, 0, 0, 1, 2, 30))]
    pools = dict.fromkeys(NUMBER_COLUMNS, (*OPERANDS, None, math.nan)) | dict.fromkeys(DATE_COLUMNS, days)
    pools["plan"] = ["basic", "basic", "plus", None]
    return [{name: rng.choice(pool) for name, pool in pools.items()} for _ in range(count)]
