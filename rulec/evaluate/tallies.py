"""Events and other rows in each band of a ranked model's score and lists. Row weights count, and class weights do not:
they change what errors cost, and not who applies."""

import hashlib
from collections.abc import Sequence

import numpy as np

from rulec.core.arrays import Floats
from rulec.core.baseline import Development, Tally
from rulec.core.fingerprint import routing_prints
from rulec.core.model import Model
from rulec.core.rules import Condition, Rule
from rulec.core.terms import PointList
from rulec.core.values import NumberSet
from rulec.evaluate.ranking import gini_and_ks, tenth_of_each
from rulec.evaluate.segments import too_few
from rulec.evaluate.statistics import SufficientStatistics

_DIGITS = 16


def has_scores(model: Model) -> bool:
    rules = model.decision_rules
    return model.ranked is not None and bool(rules) and all(each.score or model.scale for each in rules)


def development_of(model: Model, rows: SufficientStatistics, role: str) -> Development | None:
    """What the evidence keeps of these rows."""
    if not has_scores(model):
        return None
    cuts = tenths_of_totals(model, rows)
    score = tally_of(cut_at(model, cuts), rows, is_discreet=True)
    lists = tuple(tally_of(alone(each, model), rows, is_discreet=True) for each in model.lists if each.inputs)
    return Development(described(rows, role), *gini_and_ks(model, rows), cuts, score, lists)


def described(rows: SufficientStatistics, role: str) -> str:
    return f"{rows.rows:,} {role} rows{', by weight' if rows.has_row_weights else ''}"


def alone(term: PointList, card: Model) -> Model:
    """A list whose lines decide, so that their rows can be counted."""
    return Model.of(term.as_list(card.schema), ranked=card.ranked)


def tenths_of_totals(model: Model, rows: SufficientStatistics) -> tuple[int, ...]:
    """The total at which each tenth but the first starts, of the rows that are not knocked out."""
    if not model.scale:
        return ()
    deciding, totals, counts = rows.total_counts(model)
    is_scaled = deciding >= len(model.knock_outs)
    if not is_scaled.any():
        return ()
    levels, level = np.unique(totals[is_scaled], return_inverse=True)
    weights = np.bincount(level, (counts[is_scaled] / rows.factors).sum(axis=1)).astype(np.float64)
    return tuple(int(each) for each in levels[1:][np.diff(tenth_of_each(weights)) > 0])


def cut_at(model: Model, cuts: Sequence[int]) -> Model:
    """A card with these cut-offs in place of its own. With no scale, each rule is a band of the score already."""
    if not model.scale:
        return model
    default = model.decision_rules[-1]
    below = (Condition(model.total, NumberSet.below(float(each), closed=False)) for each in cuts)
    bands = (Rule(f"below {cut}", (test,), default.outcome) for cut, test in zip(cuts, below, strict=True))
    return model.with_decision_rules((*model.knock_outs, *bands, default))


def logic_of(model: Model) -> str:
    """A print of all that sends a row to a band, and gives it its score."""
    scores = [float(each.score.value) for each in model.decision_rules if each.score]
    parts = (str(model.ranked), routing_prints(model)[1:], scores, [float(each) for each in model.scale or ()])
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:_DIGITS]


def counts_of(model: Model, rows: SufficientStatistics) -> Floats:
    """For each deciding rule, the weight of its events and of its other rows."""
    assert model.ranked is not None
    by_class = np.array([decided for _, decided in rows.rule_statistics(model)]) / rows.factors
    own = rows.schema.class_index[model.ranked]
    return np.column_stack([by_class[:, own], np.delete(by_class, own, axis=1).sum(axis=1)]).round(9)


def tally_of(model: Model, rows: SufficientStatistics, *, is_discreet: bool) -> Tally:
    """If it is discreet, the smallest bands are withheld until together they are no rows, or enough."""
    counts = counts_of(model, rows)
    is_withheld = too_few(rows.rule_sizes(model)) if is_discreet else np.zeros(len(counts), bool)
    bands = (
        None if out else (events, others) for (events, others), out in zip(counts.tolist(), is_withheld, strict=True)
    )
    events, others = counts[is_withheld].sum(axis=0).tolist()
    return Tally(logic_of(model), tuple(bands), (events, others))
