"""Log loss, and the logistic regression that minimises it. `events` are the parts of `weights` that have the class."""

from typing import NamedTuple

import numpy as np

from rulec.core.arrays import Floats

_TINY = 1e-12
_MOST_STEPS = 30


class Fitted(NamedTuple):
    coefficients: Floats
    hessian: Floats
    loss: float


def entropy(weights: Floats, events: Floats) -> Floats:
    """The log loss of groups of rows that each get their own rate."""
    events, others = np.maximum(events, _TINY), np.maximum(weights - events, _TINY)
    total = events + others
    return np.asarray(total * np.log(total) - events * np.log(events) - others * np.log(others))


def logistic(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-odds.clip(-30, 30))))


def regression(design: Floats, weights: Floats, events: Floats, start: Floats, ridge: Floats) -> Fitted:
    """By Newton's method. `design` has a row per coefficient, and `ridge` is the matrix of the quadratic penalty."""

    def loss(coefficients: Floats) -> float:
        odds = coefficients @ design
        return float(weights @ np.logaddexp(0, odds) - events @ odds + coefficients @ ridge @ coefficients / 2)

    now, least = start, loss(start)
    for _ in range(_MOST_STEPS):
        chances = logistic(now @ design)
        hessian = (design * (weights * chances * (1 - chances))) @ design.T + ridge + 1e-9 * np.eye(len(now))
        slope = design @ (events - weights * chances) - ridge @ now
        move = np.linalg.solve(hessian, slope)
        if slope @ move < 1e-5 * least:
            break
        while (found := loss(now + move)) > least and slope @ move > 1e-9:
            move /= 2
        now, least = now + move, found
    return Fitted(now, hessian, least)
