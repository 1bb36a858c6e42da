"""What the page's form needs beside the emitted JavaScript, which decides the case."""

from collections.abc import Mapping
from typing import Any

from rulec.core.naming import free_name
from rulec.core.schema import Feature, Kind
from rulec.core.scorecard import Model
from rulec.core.spelling import spell_name, spell_value


def fields(rules: Model) -> list[dict[str, Any]]:
    mentioned = rules.mentioned_categories
    return [_field(each, mentioned.get(each.name, set())) for each in rules.used_features]


def _field(feature: Feature, mentioned: set[Any]) -> dict[str, Any]:
    """A category is chosen from a list, as some cannot be typed. It then goes by its position."""
    levels = [] if feature.kind.is_ordered else sorted({*feature.categories, *mentioned})
    return {
        "name": feature.name,
        "kind": feature.kind.value,
        "levels": [False, True] if feature.kind is Kind.BOOLEAN else levels,
        "unseen": free_name("other", "_", levels.__contains__),
    }


def wording(rules: Model, anchors: Mapping[str, str]) -> dict[str, Any]:
    return {
        "fields": fields(rules),
        "target": spell_name(rules.schema.target),
        "classes": list(map(spell_value, rules.schema.classes)),
        "anchors": list(anchors.items()),
    }
