"""Seeded random rule lists, and rows that sit on their edges."""

import itertools
import math
import random
from datetime import date, timedelta

ODD_NAMES = ["class", "2nd try", "a-b", "a_b", "größe", "k=v", "order", "prediction", 'q"t', "b`t", "row", "IF", "आयु"]
ODD_TEXT = [
    "a,b",
    "it's",
    'x"y',
    "p\\q",
    "{{x}}",
    "5%",
    "",
    "a",
    "A",
    "a ",
    "é",
    "true",
    "NULL",
    "1",
    "*/",
    "x\ny",
    "😀",
    "${x}",
    "{% endraw %}{#",
    "\t\u00a0'\\",
]
NUMBERS = [0.0, 1.0, -1.0, 0.1, 0.30000000000000004, 2.5, 88.6764444228616, 1e-7, 1e22, 2.0**53, -1e300, 3e-300]
DATES = [date(2024, 2, 29), date(2024, 3, 1), date(1969, 12, 31), date(2200, 1, 1)]
KINDS = ["number", "number", "text", "text", "boolean", "date"]
VALUES = {"number": NUMBERS, "text": ODD_TEXT, "boolean": [False, True], "date": DATES}
LABELS = [ODD_TEXT[:7], [7, -3, 0], [False, True]]


def quoted(text, quote):
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("\n", "\\n") + quote


def literal(value):
    return quoted(value, '"') if isinstance(value, str) else str(value)


def random_test(rng, name, kind):
    """The text of a test, and the same test as a function: an oracle that shares nothing with rulec."""
    first, *rest = rng.sample(VALUES[kind], 2)
    name, listed = quoted(name, "`"), f"({literal(first)}, {literal(rest[0])})"
    tests = [
        (f"= {literal(first)}", lambda value: value == first),
        (f"!= {literal(first)}", lambda value: value != first),
        (f"IN {listed}", lambda value: value in (first, *rest)),
        (f"NOT IN {listed}", lambda value: value not in (first, *rest)),
        ("IS NOT MISSING", lambda value: True),
    ]
    if kind in ("number", "date"):
        tests += 2 * [
            (f"< {first}", lambda value: value < first),
            (f"<= {first}", lambda value: value <= first),
            (f"> {first}", lambda value: value > first),
            (f">= {first}", lambda value: value >= first),
            (f"BETWEEN {first} AND {rest[0]}", lambda value: first <= value <= rest[0]),
        ]
    if rng.random() < 0.07:
        return f"{name} IS MISSING", lambda value: value is None
    text, holds = rng.choice(tests)
    return f"{name} {text}", lambda value: value is not None and holds(value)


def random_clause(rng, name, kind):
    options = [random_test(rng, name, kind) for _ in range(rng.choice([1, 1, 1, 2]))]
    if rng.random() < 0.25:
        options.append(("MISSING", lambda value: value is None))

    def holds(row):
        value = None if row[name] != row[name] else row[name]
        return any(test(value) for _, test in options)

    return "(" + " OR ".join(text for text, _ in options) + ")", holds


class RandomPolicy:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.kinds = dict(zip(rng.sample(ODD_NAMES, len(KINDS)), KINDS, strict=True))
        labels = rng.choice(LABELS)
        self.default = rng.choice(labels)
        self.rules = []
        lines = [f"INPUT {quoted(name, '`')} {kind}" for name, kind in self.kinds.items()]
        for _ in range(rng.randint(1, 8)):
            clauses = [random_clause(rng, *each) for each in rng.choices(list(self.kinds.items()), k=rng.randint(1, 4))]
            self.rules.append(([holds for _, holds in clauses], rng.choice(labels)))
            lines.append(f"IF {' AND '.join(text for text, _ in clauses)} THEN y = {literal(self.rules[-1][1])}")
        self.text = "\n".join([*lines, f"OTHERWISE y = {literal(self.default)}"])

    def answer(self, row):
        return next((label for tests, label in self.rules if all(holds(row) for holds in tests)), self.default)

    def rows(self, count):
        beside = [math.nextafter(number, side) for number in NUMBERS for side in (-math.inf, math.inf)]
        pools = {
            "number": [*NUMBERS, *NUMBERS, *beside, math.inf, -math.inf, math.nan, math.nan, None, None],
            "text": [*ODD_TEXT, "unseen", " a", "E", None, None],
            "boolean": [False, True, None],
            "date": [None, *(day + timedelta(days=step) for day in DATES for step in (-1, 0, 1))],
        }
        return [{name: self.rng.choice(pools[kind]) for name, kind in self.kinds.items()} for _ in range(count)]


# A row for every way in which the tests of `small_policy` can come out.
SMALL_DOMAIN = [
    dict(zip("xcbd", values, strict=True))
    for values in itertools.product(
        [None, 0, 1, 1.5, 2, 2.5, 3, 4], [None, "p", "q", "r"], [None, False, True],
        [None, *(date(2024, 1, day) for day in (1, 2, 3, 4))],
    )
]  # fmt: skip


def small_policy(seed):
    rng = random.Random(seed)

    def test():
        order = rng.choice(["<", "<=", ">", ">=", "!="])
        text = rng.choice(
            [
                f"x {order} {rng.randint(1, 3)}",
                f"c {rng.choice(['=', '!='])} {rng.choice('pq')}",
                f"b = {rng.choice(['true', 'false'])}",
                f"d {order} 2024-01-0{rng.randint(2, 3)}",
            ]
        )
        return f"({text} OR MISSING)" if rng.random() < 0.4 else text

    rules = [" AND ".join(test() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(2, 12))]
    return "".join(f"IF {each} THEN y = {rng.choice('abc')}\n" for each in rules) + "OTHERWISE y = a"
