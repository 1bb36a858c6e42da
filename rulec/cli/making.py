"""The commands that write a rules file."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from rulec import api
from rulec.cli import options as shared
from rulec.cli.console import progress_bar, tell, write_result
from rulec.ruleset import RuleSet


def learn(
    data: shared.Data,
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    output: shared.Output = None,
    ignore: Annotated[list[str] | None, Option(metavar="COL", help="Leave a column out. Repeat for more.")] = None,
    weights: shared.Weights = None,
    holdout: Annotated[float | None, Option(metavar="SHARE", help="Keep these rows aside and measure on them.")] = None,
    cv: Annotated[int | None, Option(metavar="FOLDS", help="Measure by cross-validation.")] = None,
    validation: Annotated[
        str | None, Option(metavar="SHARE|DATA", help="Prune on these rows, not on the training rows.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds every random choice.")] = 0,
    algorithm: Annotated[str, Option(metavar="NAME", help="c45, id3 or cart.")] = "c45",
    effort: Annotated[str, Option(metavar="NAME", help="fast.")] = "fast",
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
    max_rules: shared.MaxRules = None,
    estimate: shared.Estimate = "clopper-pearson",
    confidence: shared.Confidence = None,
    drop_conditions: shared.DropConditions = True,
    deduplicate: shared.Deduplicate = True,
    sort: shared.Sort = True,
    select: shared.Select = True,
    choose_default: shared.ChooseDefault = True,
    size_penalty: shared.SizePenalty = 0.5,
    show_tree: Annotated[bool, Option("--show-tree", help="Show the tree, with counts and split scores.")] = False,
    trace: shared.Trace = False,
) -> None:
    """Learn rules from a table."""
    with progress_bar() as progress:
        rules = api.learn(
            data,
            target,
            algorithm=algorithm,
            effort=effort,
            prune=prune,
            max_rules=max_rules,
            ignore=ignore or (),
            weights=weights,
            missing_method=missing_method,
            attribute_costs=shared.number_pairs("--attribute-cost", attribute_cost),
            max_depth=max_depth,
            min_leaf=min_leaf,
            min_gain=min_gain,
            chi_square=chi_square,
            reduced_error=reduced_error,
            cost_complexity=cost_complexity,
            validation=float(validation) if validation and re.fullmatch(r"\d*\.?\d+", validation) else validation,
            holdout=holdout,
            cv=cv,
            seed=seed,
            progress=progress,
            estimate=estimate,
            confidence=confidence,
            drop_conditions=drop_conditions,
            deduplicate=deduplicate,
            sort=sort,
            select=select,
            choose_default=choose_default,
            size_penalty=size_penalty,
        )
    _deliver(rules, output, show_tree, trace)


def prune(
    rules: shared.Rules,
    data: shared.Data,
    output: shared.Output = None,
    target: shared.OwnTarget = None,
    weights: shared.Weights = None,
    max_rules: shared.MaxRules = None,
    estimate: shared.Estimate = "clopper-pearson",
    confidence: shared.Confidence = None,
    drop_conditions: shared.DropConditions = True,
    deduplicate: shared.Deduplicate = True,
    sort: shared.Sort = True,
    select: shared.Select = True,
    choose_default: shared.ChooseDefault = True,
    size_penalty: shared.SizePenalty = 0.5,
    trace: shared.Trace = False,
) -> None:
    """Post-prune, sort and measure an existing rules file."""
    with progress_bar() as progress:
        pruned = api.load(rules).prune(
            data,
            target,
            weights=weights,
            max_rules=max_rules,
            progress=progress,
            estimate=estimate,
            confidence=confidence,
            drop_conditions=drop_conditions,
            deduplicate=deduplicate,
            sort=sort,
            select=select,
            choose_default=choose_default,
            size_penalty=size_penalty,
        )
    _deliver(pruned, output, False, trace)


def _deliver(rules: RuleSet, output: Path | None, show_tree: bool, trace: bool) -> None:
    write_result(rules.to_dsl(), output)
    assert rules.history is not None
    for wanted, describe in ((show_tree, rules.history.tree), (trace, rules.history.trace)):
        if wanted:
            tell(describe() + "\n")
    tell(rules.history.summary())
