"""Brute force on a small domain."""

import numpy as np

import rulec
from tests.support.generate import SMALL_DOMAIN

JOINT = "IF x < 5 THEN y = a\nIF z = 1 THEN y = a\nIF x >= 5 THEN y = b\nIF x > 2 AND x < 9 THEN y = a\nOTHERWISE y = b"
HEADER = "INPUT x NUMBER INPUT c TEXT INPUT b BOOLEAN INPUT d DATE\n"
COLUMNS = {name: [row[name] for row in SMALL_DOMAIN] for name in "xcbd"}


def answers_of(lines):
    return rulec.parse(HEADER + "\n".join(lines)).predict(COLUMNS).tolist()


def holds(line):
    return np.array(answers_of([line, "OTHERWISE y = none"])) != "none"
