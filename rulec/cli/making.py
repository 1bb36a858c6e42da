"""The commands that write a rules file."""

import re
import warnings
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulec import api
from rulec.cli import options as shared
from rulec.cli.console import progress_bar, tell, write_result
from rulec.cli.guard import guard_outputs
from rulec.core.errors import RulecError
from rulec.data.sources.datafile import DataFile
from rulec.ruleset import RuleSet

Report = Annotated[
    Path | None, Option(metavar="FILE", help="Also write the report on these rows, with what pruning dropped.")
]


def learn(
    data: shared.AnyData = None,
    *,
    target: shared.Target,
    output: shared.Output = None,
    columns: shared.Columns,
    reading: shared.Reading,
    place: shared.Place,
    weights: shared.Weights = None,
    holdout: Annotated[float | None, Option(metavar="SHARE", help="Keep these rows aside and measure on them.")] = None,
    cv: Annotated[int | None, Option(metavar="FOLDS", help="Measure by cross-validation.")] = None,
    validation: Annotated[
        str | None, Option(metavar="SHARE|DATA", help="Prune on these rows, not on the training rows.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds every random choice.")] = 0,
    algorithm: Annotated[str, Option(metavar="NAME", help="c45, id3 or cart; boost or bayes for a scorecard.")] = "c45",
    trials: Annotated[int, Option(metavar="N", help="For boost: how many lists vote.")] = 10,
    smoothing: Annotated[float, Option(metavar="X", help="For bayes: added to every category's count.")] = 1.0,
    prior: Annotated[
        list[str] | None, Option(metavar="CLASS=X|equal", help="For bayes, if not from the data. Repeat for more.")
    ] = None,
    effort: Annotated[str, Option(metavar="NAME", help="fast, or thorough for more accurate rules.")] = "fast",
    sizes: Annotated[bool, Option("--sizes", help="Show cross-validated accuracy for each --brevity.")] = False,
    class_weight: shared.ClassWeight = None,
    refine: Annotated[bool, Option(help="Refit each rule's tests in the context of the whole list.")] = True,
    missing_method: Annotated[str, Option(metavar="NAME", help="separate, fractional or common.")] = "separate",
    attribute_cost: Annotated[
        list[str] | None, Option(metavar="COL=COST", help="What a test costs, if not 1. Repeat for more.")
    ] = None,
    max_depth: Annotated[int | None, Option(metavar="N", help="The most tests on a path.")] = None,
    min_leaf: Annotated[float | None, Option(metavar="N", help="The fewest rows in a leaf.")] = None,
    min_gain: Annotated[float, Option(metavar="X", help="The least gain of a split.")] = 0.0,
    chi_square: Annotated[float | None, Option(metavar="P", help="Split only if significant at this level.")] = None,
    reduced_error: Annotated[bool, Option("--reduced-error", help="Prune the tree on the validation rows.")] = False,
    cost_complexity: Annotated[
        float | None, Option(metavar="ALPHA", help="Prune the tree on error rate + ALPHA x leaves.")
    ] = None,
    prune: shared.Prune = True,
    pruning: shared.Pruning,
    show_tree: Annotated[bool, Option("--show-tree", help="Show the tree, with counts and split scores.")] = False,
    trace: shared.Trace = False,
    report: Report = None,
) -> None:
    """Learn rules from a table."""
    guard_outputs([output, report], [data, validation, *place.files])
    table = place.data(data, reading)
    held_aside: float | DataFile | None = None
    if validation is not None:
        held_aside = float(validation) if re.fullmatch(r"\d*\.?\d+", validation) else reading.file(validation)
    with progress_bar() as progress:
        rules = api.learn(
            table,
            target,
            algorithm=algorithm,
            trials=trials,
            smoothing=smoothing,
            priors="equal" if prior == ["equal"] else shared.number_pairs("--prior", prior) or "data",
            effort=effort,
            sizes=sizes,
            class_weight=shared.class_weights(class_weight),
            refine=refine,
            prune=prune,
            weights=weights,
            missing_method=missing_method,
            attribute_costs=shared.number_pairs("--attribute-cost", attribute_cost),
            max_depth=max_depth,
            min_leaf=min_leaf,
            min_gain=min_gain,
            chi_square=chi_square,
            reduced_error=reduced_error,
            cost_complexity=cost_complexity,
            validation=held_aside,
            holdout=holdout,
            cv=cv,
            seed=seed,
            progress=progress,
            **columns.keywords(),
            **pruning.keywords(),
        )
    _deliver(rules, output, show_tree, trace)
    if report:
        write_result(rules.report(table, target, weights=weights), report)


def import_model(
    model: Annotated[Path, Argument(metavar="MODEL", help="A PMML, skops, XGBoost, LightGBM or pickle file.")],
    *,
    data: Annotated[str | None, Option("--data", metavar="DATA", help="Post-prune or distil on this table.")] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The target's name, and its column in DATA.")] = None,
    output: shared.Output = None,
    allow_pickle: Annotated[
        bool, Option("--allow-pickle", help="Load a pickle or joblib file. Loading runs any code that it holds.")
    ] = False,
    feature_name: Annotated[
        list[str] | None, Option(metavar="NAME", help="The next input's name, for a model fitted on an array.")
    ] = None,
    whole_number: Annotated[list[str] | None, shared.columns_option("It holds whole numbers only.")] = None,
    boolean: Annotated[list[str] | None, shared.columns_option("It holds true and false.")] = None,
    dummies: Annotated[list[str] | None, shared.columns_option("Fold its pandas.get_dummies columns back.")] = None,
    otherwise: Annotated[str | None, Option(metavar="CLASS", help="For rows on which a PMML model is silent.")] = None,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="NAME", help="The next class's name, for a booster's file.")
    ] = None,
    category: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="The column's next category, if a booster lacks them.")
    ] = None,
    missing_value: Annotated[
        float | None, Option(metavar="X", help="What XGBoost took for missing; 0 if its input was sparse.")
    ] = None,
    holdout: Annotated[float, Option(metavar="SHARE", help="In distilling, the rows kept aside to measure on.")] = 0.2,
    seed: Annotated[int, Option(metavar="N", help="Seeds distilling.")] = 0,
    weights: shared.Weights = None,
    reading: shared.Reading,
    prune: shared.Prune = True,
    pruning: shared.Pruning,
    trace: shared.Trace = False,
) -> None:
    """Turn a trained model into rules: exact, or short on --data."""
    guard_outputs([output], [model, data])
    categories: dict[str, list[str]] = {}
    for name, _, value in (each.partition("=") for each in category or ()):
        categories.setdefault(name, []).append(value)
    with progress_bar() as progress:
        rules = api.from_model(
            model,
            data and reading.file(data),
            target,
            prune=prune,
            weights=weights,
            feature_names=feature_name,
            whole_numbers=whole_number or (),
            booleans=boolean or (),
            dummies=dummies or (),
            otherwise=otherwise,
            classes=classes,
            categories=categories,
            missing_value=missing_value,
            holdout=holdout,
            seed=seed,
            allow_pickle=allow_pickle,
            progress=progress,
            **pruning.keywords(),
        )
    _deliver(rules, output, False, trace)


def prune(
    rules: shared.Rules,
    data: shared.AnyData = None,
    *,
    output: shared.Output = None,
    target: shared.OwnTarget = None,
    weights: shared.Weights = None,
    class_weight: shared.ClassWeight = None,
    reading: shared.Reading,
    place: shared.Place,
    pruning: shared.Pruning,
    refresh: Annotated[
        bool, Option("--refresh", help="Only measure the figures anew. -o may be RULES itself.")
    ] = False,
    trace: shared.Trace = False,
    report: Report = None,
) -> None:
    """Post-prune, sort and measure an existing rules file."""
    guard_outputs([output, report], [None if refresh else rules, data, *place.files])
    if report:
        guard_outputs([report], [rules])
    if refresh and pruning != shared.Pruning():
        raise RulecError("--refresh changes no rule, so the options of pruning cannot apply. Leave them out.")
    table = place.data(data, reading)
    with progress_bar() as progress, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*are stale after an edit")
        loaded = api.load(rules)
        weighting: dict[str, Any] = {"class_weight": shared.class_weights(class_weight)} if class_weight else {}
        if refresh:
            pruned = loaded.refresh(table, target, weights=weights, **weighting)
        else:
            pruned = loaded.prune(table, target, weights=weights, progress=progress, **weighting, **pruning.keywords())
    _deliver(pruned, output, False, trace)
    if report:
        write_result(pruned.report(table, target, weights=weights), report)


def _deliver(rules: RuleSet, output: Path | None, show_tree: bool, trace: bool) -> None:
    write_result(rules.to_dsl(), output)
    assert rules.history is not None
    for wanted, describe in ((show_tree, rules.history.tree), (trace, rules.history.trace)):
        if wanted:
            tell(describe() + "\n")
    tell(rules.history.summary())
