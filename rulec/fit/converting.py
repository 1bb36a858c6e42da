"""Chooses what becomes of a model: exact rules, a post-pruned tree, an exact scorecard, or a distilled list."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulec.core.errors import NotExact, RulecError, note
from rulec.core.options import Progress, PruneOptions
from rulec.core.rules import RuleList
from rulec.core.scorecard import Scorecard
from rulec.data.reader import Inputs
from rulec.data.sources.opening import open_source
from rulec.evaluate.scoring import predicted_labels
from rulec.fit.distilling import distilled
from rulec.fit.importing import (
    exact_rules,
    exact_scorecard,
    fitted_rules,
    measured_scorecard,
    names_with_spaces,
    require_fit,
    stored_booleans,
)
from rulec.fit.pruning import Made
from rulec.importers.derived import Declared
from rulec.importers.imported import Imported, ImportedScorecard
from rulec.importers.models import import_model
from rulec.teachers.oracle import called, evaluated


@dataclass(frozen=True)
class Given:
    data: Any
    target: Any
    weights: Any
    holdout: float | None
    seed: int


def converted(model: Any, given: Given, declared: Declared, options: PruneOptions, progress: Progress) -> Made:
    data, target = given.data, given.target
    name = target if isinstance(target, str) else getattr(target, "name", None)
    name = name if isinstance(name, str) else None
    if data is None and (options.max_rules is not None or given.weights is not None):
        raise RulecError("Without data the rules are exact, so max_rules and weights cannot apply. Give data.")
    if hasattr(data, "select_dtypes"):
        declared = replace(declared, category_columns=[str(each) for each in data.select_dtypes("category")])
    try:
        imported = _imported(model, name, declared)
    except NotExact as refusal:
        if data is None or not options.prune or not hasattr(model, "predict"):
            raise
        note(
            "The model cannot be imported exactly, so the rules are learned from the answers of its predict. "
            f"An exact import was refused with: {refusal}"
        )
        return distilled(called(model, data, target, given.weights), options, given.holdout, given.seed, progress)
    if data is None:
        if isinstance(imported, ImportedScorecard):
            return exact_scorecard(imported.rules)
        return exact_rules(imported, options, declared.whole_numbers)

    schema = imported.rules.schema
    source = open_source(data, [*schema.by_name, schema.target], list(schema.by_name))
    is_underscored = isinstance(imported, ImportedScorecard) and imported.has_underscored_names
    if is_underscored and declared.names is None and (names := names_with_spaces(imported.rules, source)):
        declared = replace(declared, names=names)
        imported = _imported(model, name, declared)
    if stored := stored_booleans(imported.rules, source):
        imported = _imported(model, name, replace(declared, booleans=[*declared.booleans, *stored]))
    target = schema.target if target is None and source.named(schema.target) else target
    if isinstance(imported, ImportedScorecard) and options.prune:
        subject = evaluated(imported.rules, imported.source, source, target, given.weights)
        require_fit(imported.rules, subject.data, subject.ask({}, np.arange(subject.data.rows)), declared.whole_numbers)
        return distilled(subject, options, given.holdout, given.seed, progress)
    if target is None:
        raise RulecError("This needs the true classes: give target, as a column's name or as the labels.")
    rows = Inputs.of(imported.rules, source, target).labelled(target, given.weights)
    answers = predicted_labels(imported.rules, rows)
    require_fit(imported.rules, rows, answers, declared.whole_numbers)
    if isinstance(imported, ImportedScorecard):
        return measured_scorecard(imported.rules, rows, answers)
    return fitted_rules(imported, rows, answers, options, declared.whole_numbers, progress)


def _imported(model: Any, target: str | None, declared: Declared) -> Imported | ImportedScorecard:
    if isinstance(model, RuleList):
        raise RulecError("This is a rule list already. To shorten it, prune it.")
    if isinstance(model, Scorecard):
        source = f"{model.provenance.origin} as a scorecard" if model.provenance else "scorecard"
        return ImportedScorecard(source, model)
    return import_model(model, target, declared)
