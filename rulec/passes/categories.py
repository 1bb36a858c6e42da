"""Passes that take out of conditions the values that too few rows have."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from rulec.core.clauses import clauses
from rulec.core.limits import FEW_ROWS
from rulec.core.rules import Condition, Rule, RuleList
from rulec.core.schema import Feature, Value
from rulec.core.values import Category, CategorySet, ValueSet
from rulec.data.table import CategoryColumn, Dataset
from rulec.passes.context import Change, Context

_Narrowing = Callable[[ValueSet, Feature], Iterator[ValueSet]]


def tidy(rules: RuleList, context: Context) -> RuleList:
    """Takes out the categories, and the routes for missing and unseen values, that no real row uses."""
    covers = context.covers

    @cache  # The paths of a tree share most of their tests.
    def narrowings(condition: Condition, narrow: _Narrowing) -> list[Condition]:
        found = narrow(condition.values, covers.data.schema.by_name[condition.feature])
        return [Condition(condition.feature, values) for values in found if not values.is_empty]

    return rules.with_rules(rule if rule.locked else _tidied(rule, narrowings, context) for rule in rules.rules)


def _tidied(rule: Rule, narrowings: Callable[[Condition, _Narrowing], list[Condition]], context: Context) -> Rule:
    covers, schema = context.covers, context.covers.data.schema
    cover = covers.of(rule.conditions)
    conditions = list(rule.conditions)
    for place, condition in enumerate(rule.conditions):
        plain, feature = condition, schema.by_name[condition.feature]
        for narrow in (_without_missing, _as_listed):
            for candidate in narrowings(plain, narrow):
                if (cover & covers.of_condition(candidate)).tobytes() == cover.tobytes():
                    plain = candidate
        if feature.categories and isinstance(plain.values, CategorySet) and not feature.order:
            others = covers.of((*conditions[:place], *conditions[place + 1 :]))
            plain = Condition(feature.name, _supported(plain.values, covers.present_levels(feature.name, others)))
        if plain != condition:
            before, after = context.spelled(condition), context.spelled(plain)
            context.record(Change(rule.id, "narrowed", f"{before} to {after}", tests=(condition, plain)))
        conditions[place] = plain
    return replace(rule, conditions=tuple(conditions))


def _supported(values: CategorySet, present: tuple[Category, ...]) -> CategorySet:
    """Names only the categories of the rows that pass the rule's other tests."""
    listed = values.listed.intersection(present)
    return replace(values, listed=listed) if listed else values


def _without_missing(values: ValueSet, feature: Feature) -> Iterator[ValueSet]:
    if values.missing:
        yield values.with_missing(False)


def _as_listed(values: ValueSet, feature: Feature) -> Iterator[ValueSet]:
    """Names the categories that pass, where that list is no longer than the list of those that fail."""
    (first, *_) = clauses(values)[0].comparisons
    if first.operator == "not in" and len(feature.categories) <= 2 * len(first.operands):
        yield feature.set_of(each for each in feature.categories if each in values).with_missing(values.missing)


def forget_lone_categories(rules: RuleList, context: Context) -> RuleList:
    """Sends a category that a single row holds the way of an unseen one. To name it would tell that row's label."""
    data = context.covers.data
    lone_in = cache(partial(_lone_categories, data))
    kept: list[Rule] = []
    for rule in rules.rules:
        conditions = [_not_naming(lone_in(each.feature), each) for each in rule.conditions]
        if rule.locked or tuple(conditions) == rule.conditions:
            kept.append(rule)
            continue
        conditions = [each for each in conditions if not (~each.values).is_empty]
        if conditions and not any(each.values.is_empty for each in conditions):
            context.record(Change(rule.id, "narrowed", "it named a category of a single row"))
            kept.append(replace(rule, conditions=tuple(conditions)))
        else:
            context.record(Change(rule.id, "removed", "it rested on categories of a single row"))
    return rules.with_rules(kept)


def _lone_categories(data: Dataset, name: str) -> ValueSet | None:
    """A row given the weight of several stands for several. Ordered categories are tested in runs, not by name."""
    feature, column = data.schema.by_name[name], data.table.columns[name]
    if not feature.categories or feature.order:
        return None
    values = column.codes if isinstance(column, CategoryColumn) else column.values
    _, first, rows = np.unique(values, return_index=True, return_counts=True)
    lone = first[(rows == 1) & (data.given_weights[first] < FEW_ROWS)]
    levels: list[Value] = [each for each in column.take(lone).as_list() if each is not None]
    return feature.set_of(levels) if levels else None


def _not_naming(lone: ValueSet | None, condition: Condition) -> Condition:
    if lone is None:
        return condition
    takes_unseen = condition.clauses[0].comparisons[0].operator in ("not in", "present")
    return replace(condition, values=condition.values | lone if takes_unseen else condition.values & ~lone)
