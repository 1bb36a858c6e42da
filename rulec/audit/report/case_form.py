"""What the page's form needs beside the emitted JavaScript, which decides the case."""

from collections.abc import Mapping
from typing import Any

from rulec.audit.report.sentences import visible
from rulec.core.model import Model
from rulec.core.schema import Feature, Kind, Schema, free_name
from rulec.core.terms import PointList
from rulec.dsl.printer import spell_expression, spell_name, spell_plain_name, spell_value
from rulec.evaluate.profile import classes_of


def fields(rules: Model) -> list[dict[str, Any]]:
    mentioned = rules.mentioned_categories
    return [_field(each, mentioned.get(each.name, set())) for each in rules.used_features]


def _field(feature: Feature, mentioned: set[Any]) -> dict[str, Any]:
    """A category is chosen from a list, as some cannot be typed. It then goes by its position."""
    levels = [] if feature.kind.is_ordered else sorted({*feature.categories, *mentioned})
    return {
        "name": feature.name,
        "called": feature.plain_name,
        "kind": feature.kind.value,
        "levels": [False, True] if feature.kind is Kind.BOOLEAN else levels,
        "unseen": free_name("other", "_", levels.__contains__),
    }


def wording(rules: Model, anchors: Mapping[str, str]) -> dict[str, Any]:
    lists, knock_outs = (rules.lists, rules.knock_outs) if rules.has_total else ([], ())
    return {
        "fields": fields(rules),
        "target": visible(spell_name(rules.schema.target.name)),
        "classes": [visible(spell_value(each)) for each in classes_of(rules.schema)],
        "derived": [
            (each.name, f"{spell_plain_name(each)} = {spell_expression(each.derivation)}")
            for each in rules.derived_features
            if each.derivation
        ],
        "lists": [(each.plain_name(rules.schema), _inputs_of(each, rules.schema)) for each in lists],
        "knockOuts": [each.id for each in knock_outs],
        "anchors": list(anchors.items()),
    }


def _inputs_of(term: PointList, schema: Schema) -> list[tuple[str, str]]:
    return [(name, schema.by_name[name].plain_name) for name in term.inputs]
