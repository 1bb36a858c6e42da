"""Brings a list whose rules give formulas, columns or missing values to the jobs that count classes and errors."""

from dataclasses import replace

import numpy as np

from rulec.core.errors import counted, note
from rulec.core.model import Model
from rulec.core.rules import Rule
from rulec.core.schema import Kind, Label, free_name
from rulec.data.cleaning.labels import NoUsableRows
from rulec.dsl.printer import spell_outcome
from rulec.evaluate.evaluator import deciders_of, numbers_of, outcomes_at
from rulec.evaluate.statistics import MemoryStatistics


def by_outcome(rules: Model) -> Model:
    """The same decisions, with each outcome's text as a class."""
    fixed = {rule.outcome: _text(rule.label, rules) for rule in rules.decision_rules if rule.is_fixed}
    texts = {
        rule.outcome: fixed[rule.outcome]
        if rule.is_fixed
        else free_name(spell_outcome(rule.outcome, rules.schema), "_", set(fixed.values()).__contains__)
        for rule in rules.decision_rules
    }
    plain = (
        Rule(rule.id, rule.conditions, texts[rule.outcome], rule.reason, comments=rule.comments, locked=rule.locked)
        for rule in rules.decision_rules
    )
    schema = rules.schema.with_classes(tuple(texts.values()))
    return replace(rules.with_decision_rules(plain), schema=schema, provenance=None, validation=None)


def _text(label: Label, rules: Model) -> str:
    return label if isinstance(label, str) else spell_outcome(label, rules.schema)


def with_label_type(rules: Model) -> Model:
    """Labels are read as the classes are typed, so a list that names no class borrows some of its outcomes' type."""
    if rules.is_fixed or rules.schema.is_numeric:
        return rules
    is_boolean = any(rules.schema.by_name[name].kind is Kind.BOOLEAN for name in rules.given_names)
    classes = (False, True) if is_boolean else rules.schema.classes or by_outcome(rules).schema.classes
    return replace(rules, schema=rules.schema.with_classes(classes))


def as_classes(rules: Model, rows: MemoryStatistics) -> tuple[Model, MemoryStatistics]:
    """A row whose label is the value that its rule gives it is of that rule's class."""
    named, data, deciding = by_outcome(rules), rows.data, deciders_of(rules, rows.data.table)
    is_right = outcomes_at(rules, data.table, deciding) == np.array(data.schema.classes, object)[data.labels]
    pairs = zip(rules.decision_rules, named.decision_rules, strict=True)
    varying = {new.label for old, new in pairs if not old.is_fixed}
    texts = [free_name(_text(each, rules), "_", varying.__contains__) for each in data.schema.classes]
    of_wrong = (texts[at] for at in np.unique(data.labels[~is_right]))
    schema = data.schema.with_classes(tuple(dict.fromkeys([*named.schema.classes, *of_wrong])))
    given = np.array([schema.class_index[rule.label] for rule in named.decision_rules])[deciding]
    own = np.array([schema.class_index.get(each, -1) for each in texts])[data.labels]
    return named, rows.of(replace(data, schema=schema, labels=np.where(is_right, given, own)))


def with_numbers(rules: Model, rows: MemoryStatistics) -> MemoryStatistics:
    """Only the rows that the rules give a finite number."""
    kept = np.flatnonzero(np.isfinite(numbers_of(rules, rows.data.table).values))
    if not len(kept):
        raise NoUsableRows("The rules give no labelled row a number.")
    if len(kept) < rows.rows:
        note(f"The figures leave out {counted(rows.rows - len(kept), 'labelled row')} that the rules give no number.")
    return rows.take(kept)
