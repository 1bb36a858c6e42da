"""Reads what diff needs, in memory or in an engine, and runs it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rulec.audit.diff import Accuracies, Difference, diff, with_edits
from rulec.audit.diff_amounts import Errors, MovedBy, on_rows
from rulec.audit.diff_backtest import Backtests
from rulec.audit.diff_inputs import Incomparable, on_shared_inputs, reading_changes
from rulec.audit.diff_promises import weakenings
from rulec.audit.diff_regions import tested_by_either
from rulec.core.errors import RulecError, note, shown
from rulec.core.model import Model, require_first_match
from rulec.core.progress import Progress, no_progress
from rulec.core.ranges import AT_LEAST_ONE
from rulec.data.cleaning.labels import NoUsableRows
from rulec.data.reader import NO_CONTEXT, Context, Inputs, Labels
from rulec.data.sources.database import Database
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.large import files_for_engine
from rulec.data.sources.source import Source
from rulec.dsl.printer import spell_name
from rulec.engines.changes import moved_in
from rulec.engines.labelled import statistics_of
from rulec.engines.location import located
from rulec.evaluate.accuracy import Deviance
from rulec.evaluate.backtest import Aim, Entries, review_cost_of
from rulec.evaluate.changes import exposure_in, moved_by
from rulec.evaluate.evaluator import deciders_of, numbers_of
from rulec.evaluate.ledger import Ledger
from rulec.evaluate.measurement import is_other_outcome, outcome_name
from rulec.evaluate.overlap import overlap_of
from rulec.evaluate.rates import Counts, rates_of
from rulec.evaluate.statistics import MemoryStatistics, SufficientStatistics
from rulec.solver.equivalence import Pair

Side = tuple[Model, SufficientStatistics]


def diff_rules(
    old: Model,
    new: Model,
    data: Any,
    target: Any,
    limit: int,
    progress: Progress = no_progress,
    context: Context = NO_CONTEXT,
    review_cost: float | None = None,
) -> Difference:
    if old.schema.is_numeric != new.schema.is_numeric:
        raise Incomparable(
            "One file gives a number and the other a class, so diff cannot compare them. If the classes are whole "
            f"numbers, declare TARGET {spell_name(new.schema.target.name)} NUMBER in both."
        )
    if not new.schema.is_numeric:
        try:
            old, new = require_first_match(old, "diff"), require_first_match(new, "diff")
        except RulecError as error:
            raise Incomparable(str(error)) from None
    elif any(each is not None and each is not False for each in (*context, review_cost)):
        raise RulecError("A backtest needs classes, and these files give a number. Leave out the time, value and cost.")
    for one, other in ((old, new), (new, old)):
        if other.is_additive:
            one.require_fixed("a comparison with a scorecard")
        if target is not None or any(each is not None and each is not False for each in (*context, review_cost)):
            one.require_fixed("a backtest")
    AT_LEAST_ONE.require("limit", limit)
    if old.schema.target.name != new.schema.target.name:
        was, now = shown(old.schema.target.name), shown(new.schema.target.name)
        note(f"The target is {was} in the old rules and {now} in the new.")
    job = _Diff(old, new, target, context, review_cost, limit, progress)
    if data is None:
        if any(each is not None and each is not False for each in (*context, review_cost)):
            raise RulecError("A backtest needs rows. Give them with --data or --db.")
        found = diff(*job.shared, None, limit, progress=progress)
    else:
        data = located(data)
        is_large = (
            isinstance(data, DataFile) and files_for_engine(data) and job.reads_alike and old.is_fixed and new.is_fixed
        )
        found = job.in_engine(data) if is_large or isinstance(data, Database) else job.in_memory(data)
    return replace(with_edits(found, old, new, job.shared), weakened=tuple(weakenings(old, new)))


class _Diff:
    def __init__(
        self,
        old: Model,
        new: Model,
        target: Any,
        context: Context,
        review_cost: float | None,
        limit: int,
        progress: Progress,
    ) -> None:
        self.old, self.new, self.shared = old, new, on_shared_inputs(old, new)
        self.target, self.context, self.review_cost = target, context._replace(group=False), review_cost
        self.limit, self.progress, self.reads_alike = limit, progress, not any(reading_changes(old, new))

    def _labels(self, source: Source) -> Any:
        own = self.new.schema.target.name
        return self.target if self.target is not None else own if source.named(own) else Labels.NONE

    def _context(self, source: Source) -> Context:
        """One for both files: what is given, or else what the new one records, or else the old."""
        recorded = (Context.of(each.settings) for each in (self.new, self.old))
        return self.context.or_recorded(next(recorded), source).or_recorded(next(recorded), source)

    def in_memory(self, data: Any) -> Difference:
        before, after = self.shared
        inputs = Inputs.of(tested_by_either(before, after), data, self.target)
        source, table = inputs.source, inputs.table()
        new_table = table if self.reads_alike else Inputs.of(tested_by_either(after, before), source).table()
        found = diff(before, after, new_table, self.limit, old_table=table, progress=self.progress)
        if not found.is_fixed:
            return found
        labels, context = self._labels(source), self._context(source)
        if found.amounts:
            numbers = numbers_of(before, table).values, numbers_of(after, new_table).values
            exposure = exposure_in(source, before, after)
            exposed = Inputs.of(exposure, source).table() if exposure.slopes else table
            exposures = numbers_of(exposure, exposed).values
            found = self._moved(found, lambda by: moved_by(deciders_of(by, new_table), *numbers, exposures))
            return self._with_errors(found, data, source) if table.rows else found
        if labels is Labels.NONE and not table.rows:
            return found
        sides = [
            (each, MemoryStatistics(Inputs.of(each, source).labelled(labels, None, context)))
            for each in (self.old, self.new)
        ]
        old, new = (rows.ledger([model]) for model, rows in sides)
        return self._measured(found, sides, replace(new, deciding=[*old.deciding, *new.deciding]), labels)

    def in_engine(self, data: Any) -> Difference:
        for each in self.shared:
            each.require_fixed("a comparison within a database")
        if not self.reads_alike:
            raise RulecError("The two files read a column in different ways. Export the table to compare them on it.")
        if self.new.schema.is_numeric:
            return self._numbers_in_engine(data)
        either, classes = tested_by_either(*self.shared), (*self.new.schema.classes, *self.old.schema.classes)
        either = replace(either, schema=either.schema.with_classes(tuple(dict.fromkeys(classes))))
        # Every row counts among those that move, whether or not it has a label.
        with statistics_of(either, data, Labels.NONE, None, progress=self.progress) as (rows, source):
            decided = _pairs(rows.ledger(self.shared))
        found = diff(*self.shared, None, self.limit, progress=self.progress, decided=decided)
        labels, context = self._labels(source), self._context(source)
        with statistics_of(either, data, labels, None, progress=self.progress, context=context) as (rows, _):
            return self._measured(found, [(each, rows) for each in self.shared], rows.ledger(self.shared), labels)

    def _numbers_in_engine(self, data: Any) -> Difference:
        either = tested_by_either(*self.shared)
        with statistics_of(either, data, Labels.NONE, None, progress=self.progress) as (rows, source):
            are_lists = all(each.decision_rules for each in self.shared)
            decided = _pairs(rows.ledger(self.shared)) if are_lists else None
            found = diff(*self.shared, None, self.limit, progress=self.progress, decided=decided)
        exposure = exposure_in(source, *self.shared)
        either = replace(either, schema=exposure.schema, terms=(*either.terms, *exposure.slopes))
        with statistics_of(either, data, Labels.NONE, None, progress=self.progress) as (rows, _):
            found = self._moved(found, partial(moved_in, rows, *self.shared, exposure))
        return self._with_errors(found, data, source)

    def _moved(self, found: Difference, counted: MovedBy) -> Difference:
        assert found.amounts
        amounts = on_rows(found.amounts, *self.shared, counted)
        if moved := amounts.moved:
            # A row of the data may show what the search could not.
            found = replace(found, rows=moved.rows, same=False if moved.risen or moved.fallen else found.same)
        return replace(found, amounts=amounts)

    def _with_errors(self, found: Difference, data: Any, source: Source) -> Difference:
        """Each file by its own loss and exposure. Only a target that was asked for must be usable."""
        labels = self._labels(source)

        def errors(model: Model) -> Errors:
            with statistics_of(model, data, labels, None, progress=self.progress) as (rows, _):
                return Errors.of(Deviance.of(model, rows), overlap_of(model, rows).whose)

        assert found.amounts
        if labels is Labels.NONE:
            return found
        for name in (each.schema.exposure for each in (self.old, self.new)):
            if self.target is None and name and not source.named(name):
                note(f"{source.name} lacks the exposure, {shown(name)}. Only the answers are compared.")
                return found
        try:
            return replace(found, amounts=replace(found.amounts, errors=(errors(self.old), errors(self.new))))
        except NoUsableRows as error:
            if self.target is not None:
                raise
            note(f"{error} Only the answers are compared.")
            return found

    def _measured(self, found: Difference, sides: Sequence[Side], ledger: Ledger, labels: Any) -> Difference:
        outcome = None if labels is Labels.NONE else outcome_name(self.new, labels)
        rates, (_, rows) = None, sides[1]
        ranked = next((each.ranked for each in (self.new, self.old) if each.ranked is not None), None)
        if outcome is None or any(is_other_outcome(*each, outcome) for each in sides):
            both = tuple(rates_of(*each, Counts.of(*each), outcome) for each in sides)
            found, rates = replace(found, rates=both if outcome else ()), both[1]
        elif ranked is None:
            old, new = (each.confusions(model)[None].trace().item() / each.rows for model, each in sides)
            whose = (overlap_of(*each).whose for each in sides)
            found = replace(found, accuracy=Accuracies(rows.rows, old, new, *whose))
        cost = review_cost_of(self.review_cost, [self.new, self.old], ledger)
        if ranked is None and not rows.has_time_or_value:
            return found
        aim = Aim.of(replace(self.new, ranked=ranked), rows, rates)
        entries = (Entries(model, each, ledger, aim) for (model, _), each in zip(sides, ledger.deciding, strict=True))
        rows_are = [overlap_of(*each).whose if rates is None else None for each in sides]
        return replace(found, backtests=Backtests.of(next(entries), next(entries), cost, *rows_are))


def _pairs(ledger: Ledger) -> Counter[Pair]:
    pairs: Counter[Pair] = Counter()
    for old, new, rows in zip(*(each.tolist() for each in (*ledger.deciding, ledger.sizes)), strict=True):
        pairs[old, new] += int(rows)
    return pairs
