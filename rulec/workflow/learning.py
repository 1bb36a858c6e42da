"""From a table to rules, with an accuracy on unseen rows if asked."""

from dataclasses import dataclass, replace

import numpy as np

from rulec.core.errors import RulecError, counted, shown
from rulec.core.options import COUNT, FOLDS, SHARE, Progress, PruneOptions, TreeOptions, no_progress
from rulec.core.rules import RowRole
from rulec.data.table import Dataset
from rulec.evaluate.evaluation import accuracy
from rulec.learn.grow import grow
from rulec.learn.memory import MemoryCounts
from rulec.learn.trim import prune_cost_complexity, prune_reduced_error
from rulec.workflow.history import accuracy_line
from rulec.workflow.pruning import Made, prune_tree
from rulec.workflow.sampling import folds, set_aside


@dataclass(frozen=True)
class Plan:
    tree: TreeOptions
    pruning: PruneOptions
    validation: Dataset | float | None = None
    holdout: float | None = None
    cv: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.validation, Dataset):
            SHARE.require("validation", self.validation)
        SHARE.require("holdout", self.holdout)
        FOLDS.require("cv", self.cv)
        COUNT.require("seed", self.seed)
        if self.holdout and self.cv:
            raise RulecError("Give holdout or cv, not both.")
        if self.tree.reduced_error and self.validation is None:
            raise RulecError("Reduced-error pruning needs a validation set: give a table, or a share such as 0.3.")


def learn_rules(data: Dataset, plan: Plan, progress: Progress) -> Made:
    present = np.flatnonzero(data.class_counts())
    if len(present) < 2:
        raise RulecError(
            f"The target {shown(data.schema.target)} has a single class, {shown(data.schema.classes[present[0]])}. "
            "Rules tell classes apart, so give rows of at least two."
        )
    tables: tuple[str, ...] = (data.fingerprint(),)
    if isinstance(plan.validation, Dataset):
        tables += (plan.validation.fingerprint(),)
        data = data.with_classes(plan.validation.schema.classes)

    if plan.holdout:
        training, test = set_aside(data, plan.holdout, plan.seed, "holdout")
        made = _fit(training, plan, tables, progress)
        return _with_unseen(made, accuracy(made.rules, test), counted(test.rows, "held-out row"))
    made = _fit(data, plan, tables, progress)
    if plan.cv:
        rows = f"unseen rows, by {plan.cv}-fold cross-validation of these settings"
        return _with_unseen(made, _cross_validate(data, plan, plan.cv, progress), rows)
    return made


def _fit(data: Dataset, plan: Plan, tables: tuple[str, ...], progress: Progress) -> Made:
    validation = plan.validation
    if not (validation is None or isinstance(validation, Dataset)):
        data, validation = set_aside(data, validation, plan.seed, "validation")
    tree = grow(MemoryCounts(data), data.schema, plan.tree, progress)
    if plan.tree.cost_complexity is not None or plan.tree.algorithm == "c45":
        # C4.5 always undoes the splits that mend no training error.
        tree = prune_cost_complexity(tree, plan.tree.cost_complexity or 0.0)
    if validation and plan.tree.reduced_error:
        tree = prune_reduced_error(tree, validation)
    source = f"{plan.tree.algorithm} tree of {counted(data.rows, 'row')}"
    role: RowRole = "validation" if validation else "training"
    return prune_tree(tree, validation or data, plan.pruning, source, role, tables, progress)


def _cross_validate(data: Dataset, plan: Plan, count: int, progress: Progress) -> float:
    right = 0.0
    for fold, (training, test) in enumerate(folds(data, count, plan.seed)):
        progress("Cross-validating", fold, count)
        rules = _fit(training, plan, (), no_progress).rules
        right += accuracy(rules, test) * test.class_counts().sum()
    return float(right / data.class_counts().sum())


def _with_unseen(made: Made, unseen: float, rows: str) -> Made:
    findings = (*made.history._findings, accuracy_line(unseen, rows))
    return Made(made.rules, replace(made.history, unseen_accuracy=unseen, _findings=findings))
