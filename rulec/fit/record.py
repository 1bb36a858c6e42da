"""What a file keeps beside its logic: the rules' ids, the settings that shaped it, and the monitor's baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from numbers import Integral, Real
from typing import Any

import numpy as np

from rulec.core.assertions import Implies
from rulec.core.baseline import Baseline, Spread
from rulec.core.fingerprint import routing_prints
from rulec.core.limits import FEW_ROWS
from rulec.core.model import Model
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Feature, Kind, Value
from rulec.core.settings import DECLARED, Job, Settings, defaults_of, offered_by
from rulec.core.tree import Tree
from rulec.data.table import Dataset
from rulec.dsl.printer import derivation_text
from rulec.engines.profile import profile_of
from rulec.evaluate.means import biases_of
from rulec.evaluate.profile import DataProfile, Values, is_amount, round_cuts, watched
from rulec.evaluate.statistics import SufficientStatistics
from rulec.evaluate.tallies import development_of
from rulec.fit.facts import Fit

HEADING = (" The first rule that holds decides. PROBABILITY is how often to expect it to be right on new rows.",)
_HEADING_OF_NUMBERS = (" The first rule that holds decides.",)

_MOST_CATEGORIES = 12


def renumbered(fitted: Fit, tree: Tree | None) -> Fit:
    model = numbered(fitted.model)
    ids = {old.id: new.id for old, new in zip(fitted.model.rules, model.rules, strict=True)}
    return replace(fitted, model=model, trace=replace(fitted.trace, tree=tree, final_ids=ids))


def numbered(rules: Model) -> Model:
    """A new list, with its ids and the comment that explains it."""
    heading = _HEADING_OF_NUMBERS if rules.schema.is_numeric else HEADING
    return replace(rules.with_list(rules.decision_list.with_rules(with_ids(rules.rules))), comments=heading)


def with_ids(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """Numbered in order. A locked rule keeps its own."""
    taken = {rule.id for rule in rules if rule.locked}
    free = (name for number in count(1) if (name := f"r{number}") not in taken)
    return tuple(rule if rule.locked else replace(rule, id=next(free)) for rule in rules)


def with_names(model: Model, source: Model | None) -> Model:
    """With the title, the owner, the version and the plain names of the file that it was made from."""
    if source is None:
        return model
    called = {each.name: each.called for each in source.schema.features}
    features = tuple(replace(each, called=called.get(each.name) or each.called) for each in model.schema.features)
    return replace(model, schema=replace(model.schema, features=features), policy=source.policy or model.policy)


def with_settings(model: Model, settings: Settings, job: Job) -> Model:
    """Those of the job take the place of any that the model had."""
    names = [name for name in (*offered_by(job), "prune") if DECLARED[name].is_recorded]
    return with_recorded(model, {name: getattr(settings, name) for name in names}, job)


def with_recorded(model: Model, values: Mapping[str, Any], job: Job) -> Model:
    defaults = defaults_of(job)
    changed = {name: None if (value := _recordable(each)) == defaults[name] else value for name, each in values.items()}
    merged = sorted({**model.settings, **changed}.items())
    return replace(model, settings={name: value for name, value in merged if value is not None})


def _recordable(value: Any) -> Any:
    """As the file would give it back. None for what it cannot hold, such as a table."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | Integral):
        return value
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, Mapping):
        return {_key(key): float(number) for key, number in value.items()} or None
    return value or None if isinstance(value, tuple) and all(isinstance(each, str) for each in value) else None


def _key(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_key, key))
    key = _recordable(key)
    return int(key) if isinstance(key, float) else key


def with_baseline(model: Model, rows: SufficientStatistics, *, has_truth: bool = True) -> Model:
    """For rules whose inputs a file has declared already."""
    model = _with_profile(model, profile_of(model, rows), has_truth)
    return with_development(model, rows, "reference") if has_truth else model


def with_development(model: Model, rows: SufficientStatistics, role: str) -> Model:
    """For a model that has its baseline. `role` is a word for the rows."""
    assert model.baseline
    if model.schema.is_numeric:
        cuts = model.baseline.numbers.cuts if model.baseline.numbers else ()
        return replace(model, baseline=replace(model.baseline, biases=biases_of(model, rows, cuts)))
    return replace(model, baseline=replace(model.baseline, development=development_of(model, rows, role)))


def with_first_baseline(model: Model, rows: SufficientStatistics | Dataset, *, has_truth: bool = True) -> Model:
    """For new rules, whose inputs still list every category that the rows have."""
    listed = [each for each in model.schema.columns if each.categories and each.name in rows.schema.by_name]
    profile = profile_of(model, rows, listed)
    return _with_profile(_without_rare_categories(model, profile), profile, has_truth)


def _with_profile(model: Model, profile: DataProfile, has_truth: bool) -> Model:
    baseline = baseline_of(model, profile)
    return replace(model, baseline=baseline if has_truth else replace(baseline, classes=(), right=()))


def _without_rare_categories(rules: Model, profile: DataProfile) -> Model:
    """No answer changes, since a category that no rule names goes the way of an unseen one."""
    asserted = (each for claim in rules.assertions if isinstance(claim, Implies) for each in claim.conditions)
    tests = [*rules.conditions, *asserted]

    def concealed(feature: Feature) -> Feature:
        if not feature.categories or (values := profile.inputs.get(feature.name)) is None:
            return feature
        named = (value for each in tests if each.feature == feature.name for value in _named_by(each))
        kept = {*values.levels[values.counts >= FEW_ROWS].tolist(), *feature.order, *named}
        return replace(feature, categories=tuple(each for each in feature.categories if each in kept))

    return replace(rules, schema=replace(rules.schema, features=tuple(map(concealed, rules.schema.features))))


def _named_by(condition: Condition) -> Iterator[Value]:
    return (each for clause in condition.clauses for test in clause.comparisons for each in test.operands)


def baseline_of(rules: Model, profile: DataProfile) -> Baseline:
    deciders, is_weighted = list(enumerate(rules.decision_rules)), rules.provenance and rules.provenance.is_weighted
    keeps_right = is_weighted and not rules.schema.is_numeric
    return Baseline(
        profile.rows,
        classes=tuple(each for each in profile.true_classes.items() if each[1]),
        answers=tuple(each for each in profile.answers(rules).items() if each[1]),
        decided=tuple((rule.id, int(profile.cells[at].sum())) for at, rule in deciders),
        right=tuple((rule.id, profile.of_class(at, rule.label)) for at, rule in deciders if keeps_right),
        spreads=tuple(_spread(rules, each, profile.inputs[each.name], profile.rows) for each in watched(rules)),
        logic=routing_prints(rules),
        numbers=_in_bands(Spread(rules.schema.target.name), profile.numbers) if profile.numbers else None,
    )


def _in_bands(plain: Spread, values: Values, *, are_dates: bool = False) -> Spread:
    cuts = round_cuts(values.levels, values.counts)
    return (
        replace(plain, cuts=cuts, bands=tuple(values.in_bands(cuts)), are_dates=are_dates, other=0) if cuts else plain
    )


def _spread(rules: Model, feature: Feature, values: Values, rows: int) -> Spread:
    present = rows - values.missing
    plain = Spread(feature.name, derivation_text(feature.name, rules.schema), other=present, missing=values.missing)
    # A date that only feeds a difference moves on with the calendar, and harms nothing.
    if feature.kind is Kind.ANY or (feature.kind is Kind.DATE and feature not in rules.tested_features):
        return plain
    if feature.kind is Kind.DATE or is_amount(feature):
        return _in_bands(plain, values, are_dates=feature.kind is Kind.DATE)
    counted = sorted(zip(values.levels.tolist(), values.counts.tolist(), strict=True), key=lambda e: (-e[1], e[0]))
    listed = [each for each in counted if each[1] >= FEW_ROWS and each[0] not in (np.inf, -np.inf)][:_MOST_CATEGORIES]
    named, declared = dict(listed), set(feature.categories)
    other = sum(
        count for level, count in counted if count > 1 and level not in named and (level in declared or not declared)
    )
    return replace(plain, categories=tuple(listed), other=other, rare=present - other - sum(named.values()))
