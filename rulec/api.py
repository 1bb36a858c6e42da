"""The functions that make rule sets."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

from rulec.core.errors import RulecError, warn
from rulec.core.options import Progress, PruneOptions, TreeOptions, no_progress
from rulec.core.schema import Label
from rulec.data.files import PathLike
from rulec.data.opening import open_source
from rulec.data.reader import Inputs
from rulec.data.training import ColumnChoices, as_names, read_training
from rulec.data.weighting import ClassWeights, with_class_weights
from rulec.ruleset import PruneArguments, RuleSet, labelled_for
from rulec.workflow.learning import Plan, learn_rules

if TYPE_CHECKING:
    from rulec.dsl.lower import Parsed


def learn(
    data: Any,
    target: Any,
    *,
    algorithm: str = "c45",
    effort: str = "fast",
    prune: bool = True,
    max_rules: int | None = None,
    refine: bool = True,
    ignore: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
    weights: Any = None,
    class_weight: ClassWeights = None,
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
    sizes: bool = False,
    seed: int = 0,
    progress: Progress = no_progress,
    **settings: Unpack[PruneArguments],
) -> RuleSet:
    """Grow a tree from `data` and turn it into pruned, sorted rules. docs/method.md explains the settings.

    `target` and `weights` are each a column's name or a value per row. `validation` is a share of the rows, a table
    that has the target column, or a pair of a table and its labels.
    """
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
    pruning = PruneOptions(effort=effort, refine=refine, prune=prune, max_rules=max_rules, **settings)
    rows = read_training(data, target, weights, ColumnChoices(ignore, categorical, numeric))
    if validation is not None and not isinstance(validation, Real):
        table, labels = validation if isinstance(validation, tuple) else (validation, rows.schema.target)
        named = weights if isinstance(weights, str) else None
        validation = Inputs(table, rows.schema, rows.schema.features, {}, labels).labelled(labels, named)
        validation = with_class_weights(validation, class_weight)
    made = learn_rules(
        with_class_weights(rows, class_weight), Plan(tree, pruning, validation, holdout, cv, seed, sizes), progress
    )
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
    whole_numbers: Collection[str] = (),
    booleans: Collection[str] = (),
    dummies: Collection[str] = (),
    otherwise: Label | None = None,
    allow_pickle: bool = False,
    progress: Progress = no_progress,
    **settings: Unpack[PruneArguments],
) -> RuleSet:
    """Turn a fitted model, or its file, into rules: exact without `data`, post-pruned with it. See docs/import.md."""
    from rulec.importers.derived import Declared
    from rulec.importers.models import import_model, opened
    from rulec.workflow.importing import exact_rules, fitted_rules, stored_booleans

    options = PruneOptions(prune=prune, max_rules=max_rules, **settings)
    name = target if isinstance(target, str) else getattr(target, "name", None)
    name = name if isinstance(name, str) else None
    declared = Declared(feature_names, as_names(whole_numbers), as_names(booleans), as_names(dummies), otherwise)
    model = opened(model, allow_pickle=allow_pickle)
    imported = import_model(model, name, declared)
    if data is None:
        if max_rules is not None or weights is not None:
            raise RulecError("Without data the rules are exact, so max_rules and weights cannot apply. Give data.")
        made = exact_rules(imported, options, declared.whole_numbers)
        return RuleSet(made.rules, made.history)
    schema = imported.rules.schema
    source = open_source(data, [*schema.by_name, schema.target], list(schema.by_name))
    if target is None and not source.named(schema.target):
        raise RulecError("Pruning needs the true classes: give target, as a column's name or as the labels.")
    if stored := stored_booleans(imported.rules, source):
        imported = import_model(model, name, replace(declared, booleans=[*declared.booleans, *stored]))
    rows = labelled_for(imported.rules, source, target, weights)
    made = fitted_rules(imported, rows, options, declared.whole_numbers, progress)
    return RuleSet(made.rules, made.history)


def parse(text: str) -> RuleSet:
    """Read rules from text in the rule language."""
    from rulec.workflow.loading import parse_text

    return _warning_of(parse_text(text))


def load(path: PathLike) -> RuleSet:
    """Read rules from a .rules file."""
    from rulec.workflow.loading import parse_file

    return _warning_of(parse_file(path))


def _warning_of(parsed: "Parsed") -> RuleSet:
    for finding in parsed.findings:
        warn(str(finding.diagnostic))
    return RuleSet(parsed.rules, None, parsed.syntax.source)
