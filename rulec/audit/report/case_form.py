"""What the page's form needs to decide a case."""

import math
from typing import Any

from rulec.core.rules import Condition, Rule
from rulec.core.schema import Feature, Kind
from rulec.core.scorecard import FAR, Model, Normal, Scorecard, Term, grouped
from rulec.core.spelling import spell_name, spell_value
from rulec.core.values import NumberSet


def fields(rules: Model) -> list[dict[str, Any]]:
    """A category is chosen from a list, as some cannot be typed. It then goes by its position."""
    mentioned = rules.mentioned_categories
    return [
        {"name": each.name, "kind": each.kind.value, "levels": _levels(each, mentioned.get(each.name, set()))}
        for each in rules.used_features
    ]


def _levels(feature: Feature, mentioned: set[Any]) -> list[Any]:
    if feature.kind is Kind.BOOLEAN:
        return [False, True]
    return [] if feature.kind.is_ordered else sorted({*feature.categories, *mentioned})


def logic(rules: Model) -> dict[str, Any]:
    places = {
        field["name"]: (index, {level: at for at, level in enumerate(field["levels"])})
        for index, field in enumerate(fields(rules))
    }

    numbers = {rule.id: number for number, rule in enumerate(rules.with_default, 1)}

    def test(condition: Condition) -> dict[str, Any]:
        (field, positions), values = places[condition.feature], condition.values
        if isinstance(values, NumberSet):
            ranges = [
                [end if math.isfinite(end) else None for end in (each.first, each.last)] for each in values.intervals
            ]
            return {"field": field, "missing": values.missing, "ranges": ranges}
        listed = sorted(positions[each] for each in values.listed)
        return {"field": field, "missing": values.missing, "listed": listed, "negated": values.negated}

    def tested(rule: Rule) -> dict[str, Any]:
        return {"id": rule.id, "number": numbers[rule.id], "tests": list(map(test, rule.conditions))}

    def term(each: Term) -> dict[str, Any]:
        if isinstance(each, Normal):
            return {"field": places[each.feature][0], "curves": each.curves}
        return {
            "rules": [tested(rule) | {"points": points} for rule, points in zip(each.rules, each.points, strict=True)]
        }

    shared = {"target": spell_name(rules.schema.target)}
    if isinstance(rules, Scorecard):
        classes, groups = map(spell_value, rules.schema.classes), grouped(list(map(term, rules.terms)))
        return shared | {"classes": list(classes), "precedence": rules.precedence, "groups": groups, "far": FAR}
    answers = [
        tested(each) | {"outcome": spell_value(each.outcome), "reason": each.reason} for each in rules.with_default
    ]
    return shared | {"rules": answers}
