"""What the checks need to know of a table: its rows outside a range, and those that the rules flag."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from rulec.audit.check_promises import Strays
from rulec.audit.check_settings import Flagging, Proportion
from rulec.core.errors import RulecWarning
from rulec.core.model import Model
from rulec.core.rules import Condition
from rulec.core.schema import Feature
from rulec.data.cleaning.labels import NoUsableRows, OtherLabelType
from rulec.data.reader import Labels, column_reader
from rulec.data.sources.source import Source
from rulec.dsl.printer import spell_cell
from rulec.engines.labelled import statistics_of
from rulec.evaluate.match import matches
from rulec.evaluate.measurement import is_other_outcome, outcome_name


def _outside(feature: Feature) -> Condition:
    assert feature.limits
    return Condition(feature.name, ~feature.limits.with_missing(True))


def strays_in(model: Model, source: Source) -> Iterator[Strays]:
    """Of every input that has a range and a column, whether or not a rule tests it."""
    declared = list(model.schema.by_name)
    found = {each: source.named(each.name, declared) for each in model.schema.columns if each.limits}
    columns = {feature: names[0] for feature, names in found.items() if len(names) == 1}
    if not columns:
        return
    for feature, name in columns.items():
        source.expect(name, feature)
    batch, reader = source.read(list(columns.values())), column_reader(source)
    for feature, name in columns.items():
        column = reader.read(batch, name, feature.kind, (), feature.cleaning)
        if len(rows := np.flatnonzero(matches(_outside(feature).values, column))):
            value = spell_cell(column.take(rows[:1]).as_list()[0], feature.kind)
            places = source.locate(batch.places_of(rows[:8]), len(rows))
            yield Strays(feature, len(rows), f"See {places} of {source.name}; the first has {value}.")


def flagging_on(rules: Model, data: Any, target: Any = None, weights: Any = None) -> Flagging | None:
    """None unless the file records a goal. Often only some rows have a label, so the budget is counted without."""
    if rules.ranked is None or not {"budget", "min_precision"} & rules.settings.keys():
        return None

    def counted_by(labels: Any) -> Flagging:
        with statistics_of(rules, data, labels, weights, usual_weights=rules.settings.get("weights")) as (rows, source):
            assert rules.ranked is not None
            own, confusion = rows.schema.class_index[rules.ranked], rows.confusions(rules)[None]
            flagged = Proportion(confusion[:, own].sum(), confusion.sum())
            has_labels = labels is not Labels.NONE and (target is not None or source.named(rules.schema.target.name))
            if not has_labels or is_other_outcome(rules, rows, outcome_name(rules, target)):
                return Flagging(flagged)
            return Flagging(flagged, Proportion(confusion[own, own], flagged.part))

    with warnings.catch_warnings(action="ignore", category=RulecWarning):  # The caller has read these rows already.
        found = counted_by(Labels.NONE)
        if "min_precision" in rules.settings:
            with suppress(NoUsableRows, OtherLabelType):
                return found._replace(events=counted_by(Labels.IF_ANY if target is None else target).events)
        return found
