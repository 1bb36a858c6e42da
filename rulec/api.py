"""The functions that make rule sets."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

from rulec.core.errors import collected_remarks, warn
from rulec.core.options import ALGORITHMS, CardOptions, Progress, PruneOptions, TreeOptions, no_progress
from rulec.core.schema import Label
from rulec.data.files import PathLike
from rulec.data.reader import Inputs
from rulec.data.table import Dataset
from rulec.data.training import ColumnChoices, as_names, read_training
from rulec.data.weighting import ClassWeights
from rulec.engines.locating import located, stored_table
from rulec.fit.in_place import known_kinds, learn_in_place, training_rows
from rulec.fit.learning import Plan, learn_rules
from rulec.fit.recording import with_settings
from rulec.ruleset import PruneArguments, RuleSet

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
    table: str | None = None,
    query: str | None = None,
    memory: str | int | None = None,
    trials: int = 10,
    smoothing: float = 1.0,
    priors: str | Mapping[Any, float] = "data",
    progress: Progress = no_progress,
    **settings: Unpack[PruneArguments],
) -> RuleSet:
    """Grow a tree from `data` and turn it into pruned, sorted rules. docs/method.md explains the settings.

    `target` and `weights` are each a column's name or a value per row. `validation` is a share of the rows, a table
    that has the target column, or a pair of a table and its labels. With `table` or `query`, `data` is a database.
    """
    card = CardOptions(algorithm, trials, smoothing, priors)
    tree = TreeOptions(
        algorithm=algorithm if algorithm in ALGORITHMS else "c45",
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
    choices = ColumnChoices(ignore, categorical, numeric)
    plan = partial(
        Plan,
        tree,
        pruning,
        holdout=holdout,
        cv=cv,
        seed=seed,
        sizes=sizes,
        card=card.if_chosen,
        class_weight=class_weight,
    )
    shaping = (
        vars(tree) | vars(pruning) | vars(card) | {name: tuple(as_names(each)) for name, each in vars(choices).items()}
    )
    shaping |= {"class_weight": class_weight, "holdout": holdout, "seed": seed}
    shaping |= {"weights": weights} if isinstance(weights, str) else {}
    shaping |= {"validation": validation} if isinstance(validation, Real) else {}
    defaults = vars(PruneOptions()) | (learn.__kwdefaults__ or {})
    data = located(data, table, query, memory)
    with collected_remarks() as remarks, stored_table(data, known_kinds(choices), target, progress) as stored:
        rows = (
            training_rows(stored, target, weights, choices)
            if stored
            else read_training(data, target, weights, choices)[0]
        )
        if not isinstance(rows, Dataset):
            made = learn_in_place(rows, plan(validation), progress)
            return RuleSet(with_settings(made.rules, shaping, defaults), replace(made.history, _remarks=tuple(remarks)))
    if validation is not None and not isinstance(validation, Real):
        others, labels = validation if isinstance(validation, tuple) else (validation, rows.schema.target)
        named = weights if isinstance(weights, str) else None
        validation = Inputs(others, rows.schema, rows.schema.features, {}, labels).labelled(labels, named)
    made = learn_rules(rows, plan(validation), progress)
    return RuleSet(with_settings(made.rules, shaping, defaults), replace(made.history, _remarks=tuple(remarks)))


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
    classes: Sequence[Label] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    missing_value: float | None = None,
    holdout: float | None = 0.2,
    seed: int = 0,
    allow_pickle: bool = False,
    progress: Progress = no_progress,
    **settings: Unpack[PruneArguments],
) -> RuleSet:
    """Turn a fitted model, or its file, into rules: exact without `data`, and short with it. See docs/import.md."""
    from rulec.fit.converting import Given, converted
    from rulec.importers.derived import Declared
    from rulec.importers.models import opened

    options = PruneOptions(prune=prune, max_rules=max_rules, **settings)
    columns = (as_names(whole_numbers), as_names(booleans), as_names(dummies))
    classes = None if classes is None else list(classes)
    declared = Declared(feature_names, *columns, otherwise, classes, categories or {}, missing_value)
    if isinstance(model, str | os.PathLike) and str(model).lower().endswith(".rules"):
        model = load(model)
    model = model._model if isinstance(model, RuleSet) else opened(model, allow_pickle=allow_pickle)
    made = converted(model, Given(data, target, weights, holdout, seed), declared, options, progress)
    shaping = (
        {**made.rules.settings, **vars(options)}
        | {"holdout": holdout, "seed": seed}
        | ({"weights": weights} if isinstance(weights, str) else {})
    )
    return RuleSet(
        with_settings(made.rules, shaping, vars(PruneOptions()) | (from_model.__kwdefaults__ or {})), made.history
    )


def parse(text: str) -> RuleSet:
    """Read rules from text in the rule language."""
    from rulec.dsl.loading import parse_text

    return _warning_of(parse_text(text))


def load(path: PathLike) -> RuleSet:
    """Read rules from a .rules file."""
    from rulec.dsl.loading import parse_file

    return _warning_of(parse_file(path))


def _warning_of(parsed: "Parsed") -> RuleSet:
    for finding in parsed.findings:
        warn(str(finding.diagnostic))
    return RuleSet(parsed.rules, None, parsed.syntax.source)
