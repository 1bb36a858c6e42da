"""Chooses what becomes of a model: exact rules, a post-pruned tree, an exact scorecard, or a distilled list."""

from dataclasses import dataclass, replace
from typing import Any

from rulec.core.errors import NotExact, RulecError, note
from rulec.core.options import Progress, PruneOptions
from rulec.core.rules import RuleList
from rulec.core.scorecard import Model, Scorecard
from rulec.data.opening import open_source
from rulec.data.reader import Inputs
from rulec.importers.derived import Declared
from rulec.importers.imported import Imported
from rulec.importers.models import import_model
from rulec.workflow.distilling import distilled
from rulec.workflow.importing import (
    exact_rules,
    exact_scorecard,
    fitted_rules,
    names_with_spaces,
    require_fit,
    stored_booleans,
)
from rulec.workflow.pruning import Made
from rulec.workflow.subjects import called, evaluated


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
    try:
        imported = _imported(model, name, declared)
    except NotExact:
        if data is None or not options.prune or not hasattr(model, "predict"):
            raise
        note("The model cannot be imported exactly, so the rules are learned from the answers of its predict.")
        return distilled(called(model, data, target, given.weights), options, given.holdout, given.seed, progress)
    if data is None:
        if isinstance(imported, Scorecard):
            return exact_scorecard(imported, None)
        return exact_rules(imported, options, declared.whole_numbers)

    schema = _logic(imported).schema
    source = open_source(data, [*schema.by_name, schema.target], list(schema.by_name))
    if declared.names is None and (names := names_with_spaces(_logic(imported), source)):
        declared = replace(declared, names=names)
        imported = _imported(model, name, declared)
    if stored := stored_booleans(_logic(imported), source):
        imported = _imported(model, name, replace(declared, booleans=[*declared.booleans, *stored]))
    target = schema.target if target is None and source.named(schema.target) else target
    if isinstance(imported, Scorecard) and options.prune:
        origin = imported.provenance.origin.partition(", exact")[0] if imported.provenance else "scorecard"
        subject = evaluated(imported, origin, source, target, given.weights)
        require_fit(imported, subject.data, declared.whole_numbers)
        return distilled(subject, options, given.holdout, given.seed, progress)
    if target is None:
        raise RulecError("This needs the true classes: give target, as a column's name or as the labels.")
    rows = Inputs.of(_logic(imported), source, target).labelled(target, given.weights)
    require_fit(_logic(imported), rows, declared.whole_numbers)
    if isinstance(imported, Scorecard):
        return exact_scorecard(imported, rows)
    return fitted_rules(imported, rows, options, declared.whole_numbers, progress)


def _imported(model: Any, target: str | None, declared: Declared) -> Imported | Scorecard:
    if isinstance(model, RuleList):
        raise RulecError("This is a rule list already. To shorten it, prune it.")
    return model if isinstance(model, Scorecard) else import_model(model, target, declared)


def _logic(imported: Imported | Scorecard) -> Model:
    return imported if isinstance(imported, Scorecard) else imported.rules
