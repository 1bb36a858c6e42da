"""The commands that write a rules file."""

import re
import shlex
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulec import api
from rulec.backends.sql.dialects import DIALECTS
from rulec.cli import options as shared
from rulec.cli.console import progress_bar, tell, write_result, write_rules
from rulec.cli.guard import guard_outputs, pair_at
from rulec.cli.settings import ImportOptions, LearnOptions, PruneOptions, keywords
from rulec.core.errors import RulecError, counted
from rulec.core.estimate import ESTIMATE_CAVEAT
from rulec.core.model import Model
from rulec.dsl.file_printer import plain_text
from rulec.dsl.pair import evidence_path
from rulec.dsl.printer import spell_let
from rulec.evaluate.coverage_text import coverage_legend
from rulec.fit.summary import figures_table
from rulec.ruleset import MAX_CHANGE, RuleSet

Report = Annotated[
    Path | None, Option(metavar="FILE", help="Also write the report on these rows, with what pruning dropped.")
]
_IMPORTED = "A PMML, skops, XGBoost, LightGBM or pickle file, SQL with a CASE, or a decision table (.xlsx or .csv)."
_MOST_LINES = 40


def learn(
    data: shared.AnyData = None,
    *,
    target: shared.Target,
    output: shared.Output = None,
    reading: shared.Reading,
    place: shared.Place,
    options: LearnOptions,
    show_tree: Annotated[bool, Option("--show-tree", help="Show the tree, with counts and split scores.")] = False,
    trace: shared.Trace = False,
    report: Report = None,
) -> None:
    """Learn rules from a table."""
    guard_outputs([*pair_at(output), report], [data, options.validation, options.start, *place.files])
    table, settings = place.data(data, reading), keywords(options)
    if (validation := options.validation) is not None:
        settings["validation"] = (
            float(validation) if re.fullmatch(r"\d*\.?\d+", validation) else reading.file(validation)
        )
    with progress_bar() as progress:
        rules = api.learn(table, target, progress=progress, **settings)
    deliver(rules, output, show_tree=show_tree, trace=trace)
    if report:
        write_result(rules.report(table, target, weights=options.weights), report)


def import_model(
    model: Annotated[Path, Argument(metavar="MODEL", help=_IMPORTED)],
    *,
    dialect: Annotated[
        str | None, Option("--dialect", metavar="NAME", help=f"The engine that SQL is for: {', '.join(DIALECTS)}.")
    ] = None,
    data: Annotated[
        str | None,
        Option("--data", metavar="DATA", help="Post-prune or distil on this table. For SQL, it gives the types."),
    ] = None,
    db: Annotated[str | None, Option(metavar="URL", help="For SQL: look the types of --table up here.")] = None,
    table: Annotated[str | None, Option(metavar="NAME", help="The table in --db.")] = None,
    target: Annotated[
        str | None, Option(metavar="COL", help="The target's name: its column in DATA or in the SQL.")
    ] = None,
    output: shared.Output = None,
    allow_pickle: Annotated[
        bool, Option("--allow-pickle", help="Load a pickle or joblib file. Loading runs any code that it holds.")
    ] = False,
    feature_name: Annotated[
        list[str] | None, Option(metavar="NAME", help="An input of a model fitted on an array. Repeat, in order.")
    ] = None,
    whole_number: Annotated[list[str] | None, shared.columns_option("It holds whole numbers only.")] = None,
    boolean: Annotated[list[str] | None, shared.columns_option("It holds true and false.")] = None,
    column_type: Annotated[
        list[str] | None, Option(metavar="COL=TYPE", help="The type of a column that SQL reads, such as date.")
    ] = None,
    dummies: Annotated[list[str] | None, shared.columns_option("Fold its pandas.get_dummies columns back.")] = None,
    otherwise: Annotated[
        str | None, Option(metavar="CLASS", help="For rows on which PMML, SQL or a decision table is silent.")
    ] = None,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="NAME", help="A class of a booster's file. Repeat, in order.")
    ] = None,
    category: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="A category that a booster's file lacks. Repeat, in order.")
    ] = None,
    missing_value: Annotated[
        float | None, Option(metavar="X", help="What XGBoost took for missing; 0 if its input was sparse.")
    ] = None,
    reading: shared.Reading,
    options: ImportOptions,
    trace: shared.Trace = False,
) -> None:
    """Turn a model, SQL or a decision table into rules."""
    from rulec.importers.models import is_decision_table

    place = shared.Place(db, table)
    guard_outputs(pair_at(output), [model, data, options.start, *place.files])
    if dialect or model.suffix.lower() == ".sql":
        if not dialect:
            raise RulecError(f"SQL differs by engine. Give --dialect, one of {', '.join(DIALECTS)}.")
        for_models = [allow_pickle, feature_name, dummies, classes, category, keywords(options), trace]
        if any(for_models) or missing_value is not None:
            raise RulecError(
                "SQL is imported as it stands, with --target, --otherwise and the types of its columns alone. To "
                "shorten the rules on data, run `rulec prune` on them."
            )
        found = api.from_sql(
            model,
            dialect,
            target=target,
            otherwise=otherwise,
            whole_numbers=whole_number or (),
            booleans=boolean or (),
            column_types=shared.pairs("--column-type", column_type),
            data=place.data(data, reading) if data or db or table else None,
        )
        deliver(found, output)
        return
    if column_type or db or table:
        raise RulecError("--column-type, --db and --table are for SQL. A model or a decision table has its own types.")
    categories: dict[str, list[str]] = {}
    for name, _, value in (each.partition("=") for each in category or ()):
        categories.setdefault(name, []).append(value)
    is_table = not data and is_decision_table(model)
    with progress_bar() as progress:
        rules = api.from_model(
            reading.file(str(model)) if is_table else model,
            data and reading.file(data),
            target,
            feature_names=feature_name,
            whole_numbers=whole_number or (),
            booleans=boolean or (),
            dummies=dummies or (),
            otherwise=otherwise,
            classes=classes,
            categories=categories,
            missing_value=missing_value,
            allow_pickle=allow_pickle,
            progress=progress,
            **keywords(options),
        )
    deliver(rules, output, trace=trace)


def prune(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    output: shared.Output = None,
    target: shared.OwnTarget = None,
    reading: shared.Reading,
    place: shared.Place,
    options: PruneOptions,
    refresh: Annotated[
        bool, Option("--refresh", help="Only measure the figures anew. -o may be RULES itself.")
    ] = False,
    trace: shared.Trace = False,
    report: Report = None,
) -> None:
    """Post-prune, sort and measure an existing rules file."""
    guard_outputs([*pair_at(output), report], [None if refresh else rules, data, *place.files])
    if report:
        guard_outputs([report], [rules])
    table, settings = place.data(data, reading), keywords(options)
    if refresh and settings.keys() - {"weights", "class_weight"}:
        raise RulecError("--refresh changes no rule, so the options of pruning cannot apply. Leave them out.")
    with progress_bar() as progress, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*are stale after an edit")
        loaded = api.load(rules)
        pruned = (
            loaded.refresh(table, target, **settings)
            if refresh
            else loaded.prune(table, target, progress=progress, **settings)
        )
    deliver(pruned, output, trace=trace)
    if report:
        write_result(pruned.report(table, target, weights=options.weights), report)


def refit(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    max_change: Annotated[
        float, Option(metavar="SHARE", help="The most of DATA, by weight, that may get another class or score.")
    ] = MAX_CHANGE,
    output: shared.Output = None,
    target: shared.OwnTarget = None,
    weights: shared.Weights = None,
    reading: shared.Reading,
    place: shared.Place,
) -> None:
    """Make the few edits to a rules file that new rows support."""
    guard_outputs(pair_at(output), [data, *place.files])
    with progress_bar() as progress:
        signed = api.load(rules)
        edited = signed.refit(
            place.data(data, reading), target, max_change=max_change, weights=weights, progress=progress
        )
    assert edited.history is not None and signed._source is not None
    is_rewritten = edited.history.edits or signed._parsed().syntax.is_legacy
    write_rules(edited.to_dsl() if is_rewritten else signed._source.as_written, edited._model, output)
    tell(edited.history.summary())


def deliver(rules: RuleSet, output: Path | None, *, show_tree: bool = False, trace: bool = False) -> None:
    write_rules(rules.to_dsl(), rules._model, output)
    assert rules.history is not None
    is_saved = output is not None and str(output) != "-"
    parts = [*_work(rules._model, is_saved), rules.history.summary()]
    parts += [rules.history.tree()] if show_tree else []
    parts += [rules.history.trace(), ESTIMATE_CAVEAT] if trace else []
    tell("\n\n".join(filter(None, [*parts, _next_commands(rules._model, output) if is_saved else ""])))


def _work(model: Model, is_saved: bool) -> list[str]:
    """The rules with their figures, after whatever else it takes to read them."""
    table = figures_table(model)
    legend = coverage_legend(model) if table else ""
    if table and not model.is_additive:
        return ["\n".join(map(spell_let, model.derived_features)), _first_lines(table), legend]
    return [_first_lines(plain_text(model)) if is_saved else "", _first_lines(table), legend]


def _first_lines(text: str) -> str:
    lines = text.splitlines()
    rest = [f"... and {counted(len(lines) - _MOST_LINES, 'more line')}."]
    return "\n".join(lines if len(lines) <= _MOST_LINES + 1 else lines[:_MOST_LINES] + rest)


def _next_commands(model: Model, output: Path | None) -> str:
    assert output
    dialect = next((each.sql.dialect for each in model.used_features if each.sql), "postgres")
    file = shlex.quote(str(output))
    return (
        f"Saved as {output}, with {evidence_path(output).name} beside it. Next:\n"
        f"  rulec check {file}\n"
        f"  rulec report {file} DATA -o report.html\n"
        f"  rulec emit {file} --to sql --dialect {dialect}"
    )
