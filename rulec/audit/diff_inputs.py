"""Puts two files on the same inputs, and says how their headers differ."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from rulec.audit.edit import Edit
from rulec.audit.phrases import values_phrase
from rulec.audit.readings import reading_sentences
from rulec.core.arithmetic import Expression, Name
from rulec.core.errors import RulecError, shown, warn
from rulec.core.model import Link, Model
from rulec.core.outcomes import ValueOf
from rulec.core.rules import Condition, Rule
from rulec.core.schema import Feature, Kind, free_name
from rulec.core.terms import PointList
from rulec.core.values import excluding
from rulec.dsl.printer import (
    named_by_let,
    quoted,
    spell_expression,
    spell_let,
    spell_name,
    spell_plain_name,
    spell_value,
)
from rulec.solver.bounds import Steps

_KINDS = {Link.NONE: "a list of rules", Link.POINTS: "a points scorecard"}


class Incomparable(RulecError):
    """Both files are valid, but of kinds whose answers diff cannot set side by side."""


def header_edits(old: Model, new: Model) -> Iterator[Edit]:
    """Inputs that no rule needs change no answer, and are left out."""
    before, after = _header(old), _header(new)
    yield from (Edit("header", was, after[about], about) for about, was in before.items() if was != after[about])
    for feature in (*new.used_features, *new.derived_features):
        known = old.schema.by_name.get(feature.name, feature)
        if known.called != feature.called:
            yield Edit("called", quoted(known.plain_name), quoted(feature.plain_name), input=feature.name)
        if known.sql != feature.sql:
            yield Edit("header", _sql(known), _sql(feature), f"SQL of {spell_plain_name(feature)}", feature.name)
        if (was := _range(known)) != (now := _range(feature)):
            yield Edit("header", was, now, f"range of {spell_plain_name(feature)}", feature.name)
    yield from _let_edits(old, new)
    yield from reading_changes(old, new)


def _header(model: Model) -> dict[str, str]:
    return {
        **{about: quoted(text) if text else "not given" for about, text in vars(model.policy).items()},
        "model": _KINDS.get(model.link, f"SCORECARD {model.link.upper()}"),
        "target": spell_name(model.schema.target.name),
        "exposure": spell_name(model.schema.exposure) if model.schema.exposure else "not given",
        "ranked class": "not given" if model.ranked is None else spell_value(model.ranked),
    }


def _range(feature: Feature) -> str:
    return values_phrase(feature, feature.limits) if feature.limits else "not given"


def _sql(feature: Feature) -> str:
    return f"{feature.sql.dialect} {quoted(feature.sql.text)}" if feature.sql else "not given"


def _let_edits(old: Model, new: Model) -> Iterator[Edit]:
    before, after = (
        {each.name: each for each in named_by_let(model) if each in model.derived_features} for model in (old, new)
    )
    for name in before | after:
        if name not in before:
            yield Edit("let added", new=spell_let(after[name]), input=name)
        elif name not in after:
            yield Edit("let removed", spell_let(before[name]), input=name)
        elif (one := before[name].derivation) and (other := after[name].derivation) and one != other:
            yield Edit("let", spell_expression(one), spell_expression(other), input=name)


def reading_changes(old: Model, new: Model) -> Iterator[Edit]:
    """Of the columns that both need."""
    before = {each.name: each for each in old.used_features}
    for feature in (each for each in new.used_features if each.name in before):
        was, has = reading_sentences(before[feature.name]), reading_sentences(feature)
        yield from (Edit("reading removed", each, input=feature.name) for each in was if each not in has)
        yield from (Edit("reading added", new=each, input=feature.name) for each in has if each not in was)


def on_shared_inputs(old: Model, new: Model) -> tuple[Model, Model]:
    """Both models, with the inputs of either. Each keeps its own way to read a column that it needs."""
    old, new = _with_definitions_aligned(old, new)
    columns = _shared_columns(old, new)
    _warn_of_other_case(old, new)
    steps, derived = Steps(), dict[int, Feature]()
    taken = {*columns, old.total, new.total}
    renamings: dict[str, dict[str, str]] = {"old": {}, "new": {}}
    for side, model in (("new", new), ("old", old)):
        numbers, names = steps.add(model.schema.features), renamings[side]
        # A derived input is what it works out, whatever its name.
        for feature in model.derived_features:
            if numbers[feature.name] not in derived:
                name = free_name(
                    f"{side} {feature.name}" if feature.name in taken else feature.name, "_", taken.__contains__
                )
                derived[numbers[feature.name]] = _renamed(feature, {**names, feature.name: name})
                taken.add(name)
            names[feature.name] = derived[numbers[feature.name]].name
    features = columns | {each.name: each for each in derived.values()}
    return _with_inputs(old, features, renamings["old"]), _with_inputs(new, features, renamings["new"])


def _renamed(feature: Feature, names: Mapping[str, str]) -> Feature:
    steps = feature.derivation.steps if feature.derivation else ()
    renamed = tuple(Name(names.get(each.name, each.name)) if isinstance(each, Name) else each for each in steps)
    return replace(
        feature, name=names.get(feature.name, feature.name), derivation=Expression(renamed) if steps else None
    )


def _with_definitions_aligned(old: Model, new: Model) -> tuple[Model, Model]:
    """An input that SQL defines is its expression, whatever its name."""
    before, after = old.schema.by_name, new.schema.by_name
    taken = {*before, *after}.__contains__
    clashing = [name for name in before if name in after and before[name].sql != after[name].sql]
    of_old = {name: free_name(f"old {name}", "_", taken) for name in clashing if before[name].sql}
    of_new = {name: free_name(f"new {name}", "_", taken) for name in clashing if not before[name].sql}
    twins = {(each.sql, each.kind): each.name for each in after.values() if each.sql and each.name not in before}
    for each in before.values():
        if each.sql and (each.sql, each.kind) in twins and (each.name in of_old or each.name not in after):
            of_old[each.name] = twins.pop((each.sql, each.kind))

    def aligned(model: Model, names: Mapping[str, str]) -> Model:
        features = (_renamed(each, names) for each in model.schema.features)
        return _with_inputs(model, {each.name: each for each in features}, names) if names else model

    return aligned(old, of_old), aligned(new, of_new)


def _warn_of_other_case(old: Model, new: Model) -> None:
    before, after = ({each.name for each in model.used_features} for model in (old, new))
    spelled = {name.casefold(): name for name in sorted(before - after)}
    for name in (each for each in sorted(after - before) if each.casefold() in spelled):
        warn(
            f"The old rules read {shown(spelled[name.casefold()])} and the new ones {shown(name)}, which count as two "
            "inputs here. If they are one column, spell it alike in both files."
        )


def _shared_columns(old: Model, new: Model) -> dict[str, Feature]:
    features = {each.name: each for each in (*new.schema.columns, *old.schema.columns, *old.used_features)}
    tested = {each.name for each in old.used_features if each.kind is not Kind.ANY}
    for feature in new.used_features:
        known = features[feature.name]
        if known.kind is feature.kind:
            both = sorted({*known.categories, *feature.categories})
            features[feature.name] = replace(feature, categories=tuple(both))
        elif feature.name not in tested:
            features[feature.name] = feature
        elif feature.kind is not Kind.ANY:
            raise Incomparable(
                f"The old rules read {shown(feature.name)} as {known.kind}, and the new ones as {feature.kind}. "
                "No row fits both, so give it one type."
            )
    return features


def _with_inputs(rules: Model, features: dict[str, Feature], names: Mapping[str, str]) -> Model:
    def typed(condition: Condition) -> Condition:
        name = names.get(condition.feature, condition.feature)
        if rules.schema.by_name[condition.feature].kind is not Kind.ANY:
            return Condition(name, condition.values)
        nothing, takes_present = features[name].set_of(()), "" in condition.values
        values = excluding(nothing) if takes_present else nothing
        return Condition(name, values.with_missing(condition.values.missing))

    def renamed(rule: Rule) -> Rule:
        if not isinstance(rule.outcome, ValueOf):
            return rule
        return replace(rule, outcome=ValueOf(names.get(rule.outcome.name, rule.outcome.name)))

    def retyped(some: Iterable[Rule]) -> tuple[Rule, ...]:
        return tuple(replace(rule, conditions=tuple(map(typed, rule.conditions))) for rule in some)

    cleanings = {names.get(each.name, each.name): each.cleaning for each in rules.used_features}
    own = {name: replace(features[name], cleaning=cleaning) for name, cleaning in cleanings.items()}
    for each in rules.tested_features:  # A reason names an input as its own file does.
        name = names.get(each.name, each.name)
        own[name] = replace(own.get(name, features[name]), called=each.called)
    schema = replace(rules.schema, features=tuple((features | own).values()))
    terms = tuple(
        replace(term, rules=retyped(term.rules))
        if isinstance(term, PointList)
        else replace(term, feature=names.get(term.feature, term.feature))
        for term in rules.terms
    )
    shared = replace(rules, schema=schema, terms=terms)
    deciding = map(renamed, (*retyped(rules.knock_outs), *rules.bands))
    return shared.with_decision_rules(deciding) if rules.decision_rules else shared
