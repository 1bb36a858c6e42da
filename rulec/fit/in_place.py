"""Learning and measuring on any data: in memory if it fits, and else inside its engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rulec.core.errors import RulecError, counted, note, shown
from rulec.core.options import Progress, no_progress
from rulec.core.schema import Kind
from rulec.core.scorecard import Model
from rulec.data.reader import Inputs
from rulec.data.sampling import search_size
from rulec.data.sources.source import Source
from rulec.data.table import Dataset
from rulec.data.training import ColumnChoices, as_names, read_training
from rulec.engines.avc import EngineCounts, attributes_of
from rulec.engines.locating import stored_table
from rulec.engines.stored import StoredTable
from rulec.engines.tally import EngineTally, sample_size
from rulec.evaluate.tally import MemoryTally, Tally, weighted_by_class
from rulec.fit.learning import Plan, grown_tree, require_classes, rules_from, tree_name
from rulec.fit.pruning import Made
from rulec.passes.search_data import Practice

_ROWS_TO_SCREEN = 50_000


def _role(table: StoredTable, name: Any, purpose: str) -> str | None:
    if not isinstance(name, str | None):
        raise RulecError(f"For {table.name}, {purpose} must be a column's name.")
    return None if name is None else table.header.require(name, purpose)


def known_kinds(choices: ColumnChoices) -> dict[str, Kind]:
    """An ignored column is only ever missing or not."""
    named = ((choices.ignore, Kind.ANY), (choices.categorical, Kind.TEXT), (choices.numeric, Kind.NUMBER))
    return {name: kind for names, kind in named for name in as_names(names)}


def training_rows(table: StoredTable, target: str, weights: Any, choices: ColumnChoices) -> Dataset | EngineTally:
    """All the rows, if they fit. Otherwise a sample settles the columns, and the rows stay."""
    header, roles = table.header, [_role(table, target, "the target"), _role(table, weights, "the weights")]
    ignored = {found for name in as_names(choices.ignore) for found in header.require_any(name, "named to ignore")}
    numeric = {header.require(name, "named as numeric") for name in as_names(choices.numeric)}
    for name in (name for name, kind in table.kinds.items() if kind is None and name not in ignored):
        note(f"Left out the column {shown(name)}: rules cannot test its type.")
    kinds = {
        name: Kind.NUMBER if name in numeric else kind
        for name, kind in table.kinds.items()
        if kind and name not in ignored
    }
    kinds |= {name: table.kind_of(name) for name in roles if name}
    fits = table.fits(len(kinds))
    source = table.fetch(kinds, None if fits else _screened(table, len(kinds)))
    data, _ = read_training(source, roles[0], roles[1], replace(choices, ignore=()))
    if fits:
        return data
    return EngineTally(table, data.schema, {name: name for name in data.schema.by_name}, data.schema.target, roles[1])


def _screened(table: StoredTable, columns: int) -> int:
    return sample_size(table, columns, _ROWS_TO_SCREEN // 2)


def learn_in_place(rows: EngineTally, plan: Plan, progress: Progress) -> Made:
    """The tree is grown from all rows, the search takes a sample, and the figures count all rows."""
    needs_memory = {
        "holdout": plan.holdout, "cv": plan.cv, "validation": plan.validation, "sizes": plan.sizes,
        "This algorithm": plan.card, "The fractional method": plan.tree.missing_method == "fractional",
    }  # fmt: skip
    for name in (name for name, is_set in needs_memory.items() if is_set):
        raise RulecError(f"{name} needs all of {rows.table.name} in memory. Raise --memory, or do without it.")
    require_classes(weighted_by_class(rows, plan.class_weight))
    sample = rows.sample(plan.seed)
    attributes = attributes_of(rows, sample)
    rows.schema = replace(rows.schema, features=tuple(each.feature for each in attributes))
    practice = Practice.of(replace(sample, schema=rows.schema), plan.pruning.costs)
    stakes = np.ones(len(rows.factors)) if practice.stakes is None else practice.stakes
    counts = EngineCounts(rows, attributes, stakes / np.average(stakes, weights=rows.class_counts()), rows.fetch_limit)
    tree = grown_tree(counts, rows.schema, rows.rows, None, plan, no_progress)
    del counts  # Its rows make room for the search.
    source = tree_name(plan, rows.rows, rows.is_weighted)
    # The price of a condition grows with the sample. One that is larger than memory's would then buy nothing.
    brevity = plan.pruning.brevity * min(1.0, search_size(rows.schema) / sample.rows)
    plan = replace(plan, pruning=replace(plan.pruning, brevity=brevity)) if plan.pruning.searches else plan
    made = rules_from(tree, rows, practice, plan, source, (rows.fingerprint(),), progress)
    table = rows.table
    scans, fetched = counted(table.scans, "scan"), counted(table.rows_fetched, "row")
    work = f"{table.engine.dialect.name} made {scans}, and gave {fetched}."
    history = replace(
        made.history, scans=table.scans, rows_fetched=table.rows_fetched, _findings=(*made.history._findings, work)
    )
    return Made(made.rules, history)


@contextmanager
def tally_of(
    rules: Model,
    data: Any,
    target: Any,
    weights: Any,
    by: Sequence[str] = (),
    progress: Progress = no_progress,
    usual_weights: str | None = None,
) -> Iterator[tuple[Tally, Source]]:
    """The data's rows as the rules read them, and a source that has its name and its columns.

    Without `weights`, the column `usual_weights` serves, if the data has it.
    """

    def weights_in(source: Source) -> Any:
        return usual_weights if weights is None and usual_weights and source.named(usual_weights) else weights

    target = rules.schema.target if target is None else target
    kinds = dict.fromkeys(by, Kind.TEXT) | {each.name: each.kind for each in rules.schema.features}
    with stored_table(data, kinds, target, progress) as table:
        if table is None:
            inputs = Inputs.of(rules, data, target)
            yield MemoryTally(*inputs.grouped(target, weights_in(inputs.source), by)), inputs.source
            return
        header, schema = table.header, rules.schema
        # Inputs that no rule tests only help to recognise the training data.
        columns = {each.name: each.name for each in schema.features if table.kinds.get(each.name) is each.kind}
        columns |= Inputs.of(rules, header).columns
        roles = [header.require(target, "the target"), _role(table, weights_in(header), "the weights")]
        by = [header.require(name, "to group by") for name in by]
        fetched = {name: table.kind_of(name) for name in (*roles, *by) if name}
        fetched |= {column: schema.by_name[name].kind for name, column in columns.items()}
        if table.fits(len(fetched)):
            yield MemoryTally(*Inputs.of(rules, table.fetch(fetched), target).grouped(roles[0], roles[1], by)), header
        else:
            yield EngineTally(table, schema, columns, header.require(target, "the target"), roles[1], by), header
