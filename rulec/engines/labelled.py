"""Labelled rows from any data, in memory if they fit and else as counts from their engine, and rules' results there."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from rulec.core.errors import RulecError, nearest, note, shown, warn
from rulec.core.model import Model
from rulec.core.progress import Progress, no_progress
from rulec.core.schema import Feature, Kind, Schema, folded
from rulec.core.settings import Settings
from rulec.core.target import Number
from rulec.data.cleaning.labels import NoUsableRows, OtherLabelType, TooManyLabels
from rulec.data.cleaning.recorder import note_cleaning
from rulec.data.defined import as_supplied
from rulec.data.orders import declared_orders
from rulec.data.reader import NO_CONTEXT, Context, Inputs, Labels
from rulec.data.sources.source import Source
from rulec.data.table import Dataset
from rulec.data.training_set import as_names, exposure_of, purpose, read_training, spare_columns, with_cleaning_of
from rulec.engines.location import located, stored_table
from rulec.engines.samples import sample_size
from rulec.engines.statistics import EngineStatistics
from rulec.engines.stored import StoredTable, once_cleaned
from rulec.evaluate.backtest import Aim, Entries, backtest, review_cost_of
from rulec.evaluate.by_outcome import as_classes, by_outcome, with_label_type, with_numbers
from rulec.evaluate.discretion import discreet
from rulec.evaluate.evaluation import Evaluation, evaluate_outcome
from rulec.evaluate.measurement import (
    are_amounts,
    are_counts,
    evaluate_rules,
    may_be_bands,
    outcome_name,
    told_overlap,
    with_text_classes,
)
from rulec.evaluate.model_validation import validation_of
from rulec.evaluate.number_evaluation import NumberEvaluation, evaluate_numbers
from rulec.evaluate.overlap import Overlap
from rulec.evaluate.rates import with_amounts
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics

_ROWS_TO_SCREEN = 50_000

Evaluated = tuple[Evaluation | NumberEvaluation, SufficientStatistics, Source]


def _role(table: StoredTable, name: Any, purpose: str) -> str | None:
    if not isinstance(name, str | None):
        raise RulecError(f"For {table.name}, {purpose} must be a column's name.")
    return None if name is None else table.header.require(name, purpose)


def known_kinds(settings: Settings) -> dict[str, Feature | Kind]:
    """An ignored column is only ever missing or not, unless it may be the group or the time."""
    ignored = [name for name in as_names(settings.ignore) if name not in _named(Context.of(vars(settings)))]
    texts = [*spare_columns(ignored, settings), *as_names(settings.categorical), *declared_orders(settings.ordered)]
    named = ((ignored, Kind.ANY), (texts, Kind.TEXT), (settings.numeric, Kind.NUMBER))
    return {**{name: kind for names, kind in named for name in as_names(names)}, **_typed(settings.cleaned)}


def _named(context: Context) -> list[str]:
    return [each for each in context if isinstance(each, str)]


def _typed(features: Mapping[str, Feature]) -> dict[str, Feature]:
    return {name: each for name, each in features.items() if each.kind is not Kind.ANY}


def training_rows(
    table: StoredTable,
    target: str,
    settings: Settings,
    with_derived: Callable[[Dataset], Dataset],
    needed: Collection[str],
) -> Dataset | EngineStatistics:
    """All the rows, if they fit. Otherwise a sample settles the columns, and the rows stay."""
    header, roles = table.header, [_role(table, target, "the target"), _role(table, settings.weights, "the weights")]
    ignored = {found for name in as_names(settings.ignore) for found in header.require_any(name, "named to ignore")}
    numeric = {header.require(name, purpose(settings, name, "named as numeric")) for name in as_names(settings.numeric)}
    for name in (name for name, kind in table.kinds.items() if kind is None and name not in ignored):
        note(f"Left out the column {shown(name)}: rules cannot test its type.")
    kinds: dict[str, Feature | Kind] = {
        name: Kind.NUMBER if name in numeric else kind
        for name, kind in table.kinds.items()
        if kind and name not in ignored
    }
    context = {role: each for role, each in Context.of(vars(settings))._asdict().items() if each is not False}
    context = {role: _role(table, each, f"the {role}") for role, each in context.items()}
    unused = [
        name for name in (*spare_columns(ignored, settings), *context.values()) if name in ignored and table.kinds[name]
    ]
    kinds |= {name: table.kind_of(name) for name in (*unused, *context.values()) if name and name not in kinds}
    exposure = _role(table, exposure_of(settings), "the exposure")
    kinds |= {name: table.kind_of(name) for name in (*roles, exposure) if name}
    cleaned = {name: each for name, each in _typed(settings.cleaned).items() if name in kinds}
    kinds |= cleaned
    fits = table.fits(len(kinds))
    source = table.fetch(kinds, None if fits else _screened(table, len(kinds)))
    start = settings.start and replace(settings.start, schema=once_cleaned(settings.start.schema))
    reading = replace(settings, weights=roles[1], exposure=exposure, ignore=unused, start=start, **context)
    data, _ = read_training(source, roles[0], reading, needed)
    data = with_derived(replace(data, schema=with_cleaning_of(cleaned, _recorded(data.schema, table))))
    if fits:
        return data
    columns = {each.name: each.name for each in data.schema.columns}
    return EngineStatistics(
        table, data.schema, columns, data.schema.target.name, roles[1], context=Context.of(data.context)
    )


def _recorded(schema: Schema, table: StoredTable) -> Schema:
    """With the cleaning that a text file took on its way in."""
    recorders = table.recorders or {}
    features = [
        replace(each, cleaning=recorders[each.name].cleaning(each.name)) if each.name in recorders else each
        for each in schema.features
    ]
    note_cleaning({each.name: each.cleaning for each in features})
    return replace(schema, features=tuple(features))


def _screened(table: StoredTable, columns: int) -> int:
    return sample_size(table, columns, _ROWS_TO_SCREEN // 2)


def columns_as_read(rules: Model) -> dict[str, Feature]:
    """Each also knows the categories that the rules mention."""
    mentioned = rules.mentioned_categories
    return {
        each.name: replace(each, categories=tuple({*each.categories, *mentioned.get(each.name, ())}))
        for each in rules.schema.columns
    }


@contextmanager
def statistics_of(
    rules: Model,
    data: Any,
    target: Any,
    weights: Any,
    by: Sequence[str] = (),
    progress: Progress = no_progress,
    usual_weights: str | None = None,
    context: Context = NO_CONTEXT,
) -> Iterator[tuple[SufficientStatistics, Source]]:
    """The data's rows as the rules read them, and a source that has its name and its columns.

    Without `weights`, the column `usual_weights` serves, if the data has it. `target` may be one of `Labels`.
    """

    def weights_in(source: Source) -> Any:
        return usual_weights if weights is None and usual_weights and source.named(usual_weights) else weights

    def target_in(source: Source) -> Any:
        return named if target is not Labels.IF_ANY or source.named(named) else Labels.NONE

    named = rules.schema.target.name if target is None or target is Labels.IF_ANY else target
    read_as = columns_as_read(rules)
    expected = rules.schema.target.name if named is Labels.NONE else named
    with stored_table(data, dict.fromkeys(by, Kind.TEXT) | read_as, expected, progress) as table:
        if table is None:
            inputs = Inputs.of(rules, data, expected)
            yield (
                MemoryStatistics(*inputs.grouped(target_in(inputs.source), weights_in(inputs.source), by, context)),
                inputs.source,
            )
            return
        table.define(rules.used_features)
        header, schema = table.header, rules.schema
        # Inputs that no rule tests only help to recognise the training data.
        columns = {each.name: each.name for each in schema.columns if table.kinds.get(each.name) is each.kind}
        columns |= Inputs.of(as_supplied(rules), header).columns
        label = None if target_in(header) is Labels.NONE else header.require(named, "the target")
        roles = [label, _role(table, weights_in(header), "the weights")]
        exposure = _role(table, label and schema.exposure, "the exposure")
        by = [header.require(name, "to group by") for name in by]
        given = context.or_recorded(Context.of(rules.settings), header)._asdict().items()
        named_context = Context(*(None if each is False else _role(table, each, f"the {role}") for role, each in given))
        fetched: dict[str, Feature | Kind] = {
            name: table.kind_of(name) for name in (*roles, exposure, *by, *named_context) if name
        }
        fetched |= {column: read_as[name] for name, column in columns.items()}
        if table.fits(len(fetched)):
            cleaned = once_cleaned(schema)
            needed = [cleaned.by_name[each.name] for each in rules.used_features]
            inputs = Inputs(table.fetch(fetched), cleaned, needed, rules.mentioned_categories, expected)
            rows, groups = inputs.grouped(Labels.NONE if label is None else label, roles[1], by, named_context)
            yield MemoryStatistics(replace(rows, schema=replace(schema, target=rows.schema.target)), groups), header
        else:
            yield EngineStatistics(table, schema, columns, label, roles[1], by, read_as, named_context), header


def evaluation_on(
    rules: Model,
    data: Any,
    target: Any,
    weights: Any,
    by: Sequence[str],
    context: Context = NO_CONTEXT,
    review_cost: float | None = None,
    *,
    is_discreet: bool = False,
) -> Evaluated:
    """The rows can no longer be counted, as their engine is closed."""
    if context.value or review_cost is not None:
        rules.require_fixed("a value or a review cost")
    data, own, outcome = located(data), rules.schema.target.name, outcome_name(rules, target)
    may_be_amounts = not rules.schema.is_numeric and folded(outcome) != folded(own)
    if rules.schema.is_numeric and (context.value or review_cost is not None):
        raise RulecError(f"A value and a review cost are for flagging a class, and {shown(own)} is a number.")

    def measured(rules: Model, labels: Any) -> Evaluated:
        rules = by_outcome(rules) if labels is Labels.NONE and not rules.is_fixed else with_label_type(rules)
        with statistics_of(rules, data, labels, weights, by, context=context) as (rows, source):
            if labels is Labels.IF_ANY and not source.named(own):
                _tell_of_no_target(rules, source)
                labels = Labels.NONE
            if not rules.is_fixed:
                if labels is Labels.NONE:
                    return measured(rules, labels)
                rules, rows = _comparable(rules, rows)
            if rules.schema.is_numeric:
                named = None if labels is Labels.NONE else outcome
                overlap, is_weighted = told_overlap(rules, rows) if named else Overlap("unknown"), weights is not None
                numbers = evaluate_numbers(
                    rules, rows, overlap, named, is_weighted=is_weighted, is_discreet=is_discreet
                )
                return numbers, rows, source
            if labels is Labels.NONE:
                found = evaluate_outcome(rules, rows, None)
            elif may_be_amounts and are_amounts(rules, rows.schema.classes):
                raise TooManyLabels(f"The column {shown(outcome)} holds amounts.")
            else:
                found = evaluate_rules(rules, rows, outcome)
            if found.rates and are_counts(found.rates.labels):
                found = with_means(found)
            if not found.rates:
                found = replace(found, validation=validation_of(rules, rows, found.rows_are, is_discreet=is_discreet))
            ledger = rows.ledger([rules]) if rows.has_time_or_value else None
            cost = review_cost_of(review_cost, [rules], ledger)
            if ledger:
                entries = Entries(rules, ledger.deciding[0], ledger, Aim.of(rules, rows, found.rates))
                found = replace(found, backtest=backtest(entries, cost, is_discreet=is_discreet))
            return discreet(found, rules, rows) if is_discreet else found, rows, source

    def with_means(counted: Evaluation) -> Evaluation:
        assert counted.rates
        fixed = rules if rules.is_fixed else by_outcome(rules)
        as_number = replace(fixed, schema=replace(rules.schema, target=Number(outcome)))
        with statistics_of(as_number, data, target, weights, by, context=context) as (rows, _):
            return replace(counted, rates=with_amounts(counted.rates, fixed, rows, outcome, is_discreet))

    def by_labels() -> Evaluated:
        try:
            return measured(rules, Labels.IF_ANY if target is None else target)
        except OtherLabelType:
            if rules.schema.is_numeric or not may_be_bands(with_label_type(rules), outcome):
                raise
            return measured(with_text_classes(rules) if rules.is_fixed else by_outcome(rules), target)

    try:
        return by_labels()
    except NoUsableRows as error:
        if target is not None:
            raise
        found = measured(rules, Labels.NONE)
        note(f"{error} The rows are only counted.")
        return found
    except (OtherLabelType, TooManyLabels) as error:
        if not may_be_amounts:
            raise
        counted, rows, source = measured(rules, Labels.NONE)
        assert isinstance(counted, Evaluation)
        try:
            return with_means(counted), rows, source
        except OtherLabelType:
            raise error from None


def _comparable(rules: Model, rows: SufficientStatistics) -> tuple[Model, SufficientStatistics]:
    """For rules that are not fixed, whose values only the evaluator can hold against the labels."""
    if not isinstance(rows, MemoryStatistics):
        varying = next(rule for rule in rules.decision_rules if not rule.is_fixed)
        raise varying.refusal("a measure of more rows than --memory holds")
    return (rules, with_numbers(rules, rows)) if rules.schema.is_numeric else as_classes(rules, rows)


def _tell_of_no_target(rules: Model, source: Source) -> None:
    own = rules.schema.target.name
    inputs = {column for each in rules.schema.columns for column in source.named(each.name)}
    absent = f"{source.name} has no column {shown(own)}, so its rows are only counted."
    if close := nearest(own, (each for each in source.columns if each not in inputs)):
        warn(f"{absent} Did you mean {shown(close)}? If so, give --target {shown(close)}.")
    else:
        note(f"{absent} For the rates of an outcome, name its column with --target.")
