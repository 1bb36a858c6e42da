"""The functions that make rule sets."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, Unpack

from rulec.core import limits
from rulec.core.errors import RulecError, SourceText, require_choice, warn
from rulec.core.options import Progress, PruneOptions, TreeOptions, no_progress
from rulec.data.files import PathLike, read_text
from rulec.data.reader import Inputs
from rulec.data.training import ColumnChoices, read_training
from rulec.dsl.lower import parse_rules
from rulec.importers.sklearn_tree import import_tree
from rulec.ruleset import PruneArguments, RuleSet, labelled_for
from rulec.workflow.importing import exact_rules, pruned_rules
from rulec.workflow.learning import Plan, learn_rules


def learn(
    data: Any,
    target: Any,
    *,
    algorithm: str = "c45",
    effort: str = "fast",
    prune: bool = True,
    max_rules: int | None = None,
    ignore: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    weights: Any = None,
    missing_method: str = "separate",
    attribute_costs: Mapping[str, float] | None = None,
    max_depth: int | None = None,
    min_leaf: float | None = None,
    min_gain: float = 0.0,
    chi_square: float | None = None,
    reduced_error: bool = False,
    cost_complexity: float | None = None,
    validation: Any = None,
    holdout: float | None = None,
    cv: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
    **settings: Unpack[PruneArguments],
) -> RuleSet:
    """Grow a tree from `data` and turn it into pruned, sorted rules. docs/method.md explains the settings.

    `target` and `weights` are each a column's name or a value per row. `validation` is a share of the rows, a table
    that has the target column, or a pair of a table and its labels.
    """
    require_choice("effort", effort, ["fast"])
    tree = TreeOptions(
        algorithm=algorithm,
        missing_method=missing_method,
        max_depth=max_depth,
        min_leaf=min_leaf,
        min_gain=min_gain,
        chi_square=chi_square,
        attribute_costs=attribute_costs or {},
        reduced_error=reduced_error,
        cost_complexity=cost_complexity,
    )
    pruning = PruneOptions(prune=prune, max_rules=max_rules, **settings)
    rows = read_training(data, target, weights, ColumnChoices(ignore, categorical, numeric))
    if validation is not None and not isinstance(validation, Real):
        table, labels = validation if isinstance(validation, tuple) else (validation, rows.schema.target)
        named = weights if isinstance(weights, str) else None
        validation = Inputs(table, rows.schema, rows.schema.features, {}, labels).labelled(labels, named)
    made = learn_rules(rows, Plan(tree, pruning, validation, holdout, cv, seed), progress)
    return RuleSet(made.rules, made.history)


def from_model(
    model: Any,
    data: Any = None,
    target: Any = None,
    *,
    prune: bool = True,
    max_rules: int | None = None,
    weights: Any = None,
    feature_names: Sequence[str] | None = None,
    progress: Progress = no_progress,
    **settings: Unpack[PruneArguments],
) -> RuleSet:
    """Turn a fitted model into rules: exact without `data`, post-pruned with it."""
    options = PruneOptions(prune=prune, max_rules=max_rules, **settings)
    name = target if isinstance(target, str) else getattr(target, "name", None) or "target"
    tree = import_tree(model, name, feature_names)
    source = type(model).__name__
    if data is None:
        made = exact_rules(tree, source, options)
    elif target is None:
        raise RulecError("Pruning needs the true classes: give target, as a column's name or as the labels.")
    else:
        made = pruned_rules(tree, source, labelled_for(tree.to_rules(), data, target, weights), options, progress)
    return RuleSet(made.rules, made.history)


def parse(text: str) -> RuleSet:
    """Read rules from text in the rule language."""
    return _parsed(SourceText("<text>", text.removeprefix("\ufeff")))


def load(path: PathLike) -> RuleSet:
    """Read rules from a .rules file."""
    return _parsed(SourceText(str(path), read_text(path, limits.RULES_FILE.most + 1)))


def _parsed(source: SourceText) -> RuleSet:
    limits.RULES_FILE.require(len(source.text), source.name)
    parsed = parse_rules(source)
    for diagnostic in parsed.warnings:
        warn(str(diagnostic))
    return RuleSet(parsed.rules)
