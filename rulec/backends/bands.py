"""The bands of a points scorecard: which whole totals each takes, and what a scale gives them."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from rulec.core.model import Model, with_total
from rulec.core.rules import Rule, RuleList
from rulec.core.values import NumberSet
from rulec.data.table import OrderedColumn, Table
from rulec.evaluate.match import deciding_rules

FROM_SCALE = ("probability", "score")  # The answers that a scale gives.


def deciding_bands(card: Model, totals: Sequence[int]) -> list[int]:
    bands = RuleList(with_total(card.schema, card.total), card.bands[:-1], card.bands[-1])
    return list(
        deciding_rules(bands, Table({card.total: OrderedColumn(np.array(totals, float))}, len(totals))).tolist()
    )


def scaled_shares(card: Model, cut_off: Rule, score: str) -> list[str]:
    """Each class's probability as code, given that for the `score`."""
    rest = {0.0: "0.0", 1.0: f"1 - {score}"}
    pairs = zip(card.schema.classes, card.shares_of_rest(cut_off), strict=True)
    return [score if label == card.ranked else rest.get(share, f"(1 - {score}) * {share!r}") for label, share in pairs]


def scaled_confidence(card: Model, cut_off: Rule, score: str) -> str:
    return scaled_shares(card, cut_off, score)[card.schema.class_index[cut_off.label]]


def whole_bands(card: Model) -> list[tuple[int, int, int]]:
    """From the least total to the most, runs of whole totals: the first, the last and their band's position."""
    low, high = card.total_range
    sets = [each.values for rule in card.bands for each in rule.conditions if isinstance(each.values, NumberSet)]
    edges = (edge for values in sets for each in values.intervals for edge in (each.low, each.high))
    inner = (math.floor(edge) + step for edge in edges if low <= edge <= high for step in (0, 1))
    firsts = sorted({low, *(each for each in inner if each <= high)})
    pieces = zip(firsts, [*(each - 1 for each in firsts[1:]), high], deciding_bands(card, firsts), strict=True)
    runs = (list(run) for _, run in groupby(pieces, lambda each: each[2]))
    return [(run[0][0], run[-1][1], run[0][2]) for run in runs]
