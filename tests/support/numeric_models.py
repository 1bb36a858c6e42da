"""Seeded random models of a number, and cards of classes that have slopes."""

import random
from dataclasses import replace

from rulec.core.model import Computed, FirstMatch, Link, Model
from rulec.core.schema import Feature, Kind
from rulec.core.target import Number
from rulec.core.terms import FAR, PointList, Slope, points_of
from tests.support.random_cards import random_card

LINKS = [Link.NONE, Link.SUM, Link.PRODUCT, Link.EXP, Link.LOGISTIC]
_ENDS = [(-FAR, FAR), (0.0, 7.5), (400.0, 3000.0), (-0.3, FAR), (-FAR, -2.0), (0.1, 0.1 + 1e-9)]
_ORIGINS = {(400.0, 3000.0): 1500.1, (-0.3, FAR): 0.0, (-FAR, -2.0): -2.0, (19000.0, 19400.0): 19100.0}


def _amount(rng):
    return rng.choice([rng.uniform(-3, 3), rng.uniform(0, 2), round(rng.uniform(0, 9), 2), 2.0, -1.0])


def _slopes(rng, sums):
    ends = [*rng.sample(_ENDS, 3), rng.choice([(19000.0, 19400.0), (-FAR, 400.0)])]
    plain = [
        Slope(name, points_of(_amount(rng) / 100 for _ in range(sums)), *each)
        for name, each in zip(("area", "area", "depth", "built"), ends, strict=True)
    ]
    return tuple(
        each.counted_from(_ORIGINS.get((each.low, each.high), each.origin)) if at else each
        for at, each in enumerate(plain)
    )


def _with_measures(schema):
    measures = Feature("area", Kind.NUMBER), Feature("depth", Kind.NUMBER), Feature("built", Kind.DATE)
    return replace(schema, features=(*schema.features, *measures))


def random_sloped_card(seed):
    card = random_card(4 * seed)._model
    slopes = _slopes(random.Random(seed), card.schema.sums)
    return replace(card, schema=_with_measures(card.schema), terms=(*card.terms, *slopes))


def random_number_model(seed, link, repeats=1):
    """Each random list comes `repeats` times, with other amounts."""
    rng, card = random.Random(seed), random_card(4 * seed)._model
    schema = replace(_with_measures(card.schema), target=Number("y"))
    if link is Link.NONE:
        tests = [rule for term in card.lists for rule in term.rules[:-1]] + [card.lists[0].rules[-1]]
        rules = (
            replace(
                rule, id=f"r{at}", outcome=_amount(rng) * rng.choice([1, 1e5, 1e20]), reason=rng.choice([None, "so"])
            )
            for at, rule in enumerate(tests)
        )
        return Model(schema, (), link, FirstMatch.of(rules))
    lists = [
        PointList.of(f"t{at}", [(rule.conditions, points_of([_amount(rng)])) for rule in term.rules], schema)
        for at, term in enumerate(card.lists * repeats)
    ]
    slopes = () if link is Link.PRODUCT else _slopes(rng, 1)
    return Model(schema, (PointList.base(_amount(rng), schema), *lists, *slopes), link, Computed())
