"""Runs the passes on a tree or on an existing list, and records where the result came from."""

from dataclasses import dataclass, replace

from rulec.core.errors import RulecError, counted
from rulec.core.options import Progress, PruneOptions
from rulec.core.rules import Freshness, Provenance, RowRole, RuleList
from rulec.core.scorecard import Model
from rulec.core.tree import Tree
from rulec.data.table import Dataset
from rulec.evaluate.covers import Covers
from rulec.evaluate.evaluation import accuracy
from rulec.evaluate.statistics import measure
from rulec.passes.pipeline import run_passes
from rulec.passes.practice import Practice
from rulec.passes.sort import sorted_by
from rulec.workflow.history import History, accuracy_line
from rulec.workflow.sampling import search_sample

HEADING = (
    " The first rule that holds decides. `support` counts the rows that a rule matches, and",
    " `estimate` is its pessimistic accuracy on them. PROVENANCE says which rows those were.",
)


@dataclass(frozen=True)
class Made:
    rules: Model
    history: History


def practice_for(data: Dataset, options: PruneOptions, seed: int = 0) -> Practice:
    return Practice.of(search_sample(data, seed) if options.searches else data, options.costs)


def prune_rules(
    rules: RuleList,
    data: Dataset,
    options: PruneOptions,
    provenance: Provenance,
    opening: str,
    progress: Progress,
    practice: Practice | None = None,
) -> Made:
    """The passes may work on a sample. The order and the figures come from all rows."""
    practice = practice or practice_for(data, options)
    on_sample = replace(options, min_support=options.min_support * practice.real.rows / data.rows)
    pruned = run_passes(replace(rules, schema=data.schema), practice, on_sample, progress)
    covers = practice.real_covers if practice.real is data else Covers(data)
    final = measure(pruned.rules, covers, options.estimator)
    if practice.real is not data:
        opening += f" The search took a sample of {counted(practice.real.rows, 'row')}; the figures count all."
        final = final.with_rules(
            each for each in final.rules if each.locked or (each.support or 0) >= options.min_support
        )
        final = sorted_by(final, lambda rule: rule.estimate or 0) if options.sort else final
        final = measure(final, covers, options.estimator)
    pruned = replace(pruned, rules=final)
    fit = accuracy(pruned.rules, data)
    rows = f"the {counted(data.rows, f'{provenance.role} row')}; expect less on new ones"
    kept = {rule.id: rule.id for rule in pruned.rules.rules}
    history = History(fit, None, None, opening, (accuracy_line(fit, rows),), pruned.steps, pruned.changes, kept)
    return Made(replace(pruned.rules, provenance=provenance), history)


def prune_existing(rules: RuleList, data: Dataset, options: PruneOptions, progress: Progress) -> Made:
    earlier, locked = rules.provenance, sum(rule.locked for rule in rules.rules)
    if options.max_rules is not None and options.max_rules < locked:
        raise RulecError(f"{counted(locked, 'rule is', 'rules are')} locked, so max_rules cannot be less.")
    options = replace(options, choose_default=options.choose_default and not rules.default.locked)
    origin = earlier.origin.removesuffix(", pruned again") + ", pruned again" if earlier else "written by hand, pruned"
    tables = dict.fromkeys((*(earlier.data if earlier else ()), data.fingerprint()))
    provenance = Provenance(origin, "pruning", data.rows, options.estimator, tuple(tables))
    opening = f"Pruned {counted(len(rules.rules), 'rule')} on {counted(data.rows, 'row')}."
    # A route for missing values that a person wrote is meant, whether or not these rows use it.
    return prune_rules(rules, data, replace(options, tidy=False), provenance, opening, progress)


def refresh(rules: RuleList, data: Dataset) -> Made:
    """New figures for the same rules."""
    earlier, table = rules.provenance, data.fingerprint()
    provenance = earlier or Provenance("written by hand")
    is_edited = any(
        not each.statistics or each.statistics.freshness is not Freshness.CURRENT for each in rules.with_default
    )
    origin = (provenance.edited() if earlier and is_edited else provenance).origin
    role: RowRole = "training" if table in provenance.data else "reference"
    provenance = Provenance(
        origin, role, data.rows, provenance.estimator, tuple(dict.fromkeys((*provenance.data, table)))
    )
    measured = measure(replace(rules, schema=data.schema, provenance=provenance), Covers(data), provenance.estimator)
    fit, opening = accuracy(measured, data), f"Measured {counted(len(rules.rules), 'rule')} anew, and changed none."
    return Made(measured, History(fit, None, None, opening, (accuracy_line(fit, f"the {provenance.counted_rows}"),)))


def prune_tree(
    tree: Tree,
    data: Dataset,
    options: PruneOptions,
    source: str,
    role: RowRole,
    tables: tuple[str, ...],
    progress: Progress,
    practice: Practice,
) -> Made:
    """`source` names the tree, and `tables` are the fingerprints of the data behind it."""
    origin = f"{source}, {'post-pruned' if options.prune else 'exact'}"
    provenance = Provenance(origin, role, data.rows, options.estimator, tables)
    paths = tree.to_rules()
    leaves = counted(max(len(paths.rules), 1), "leaf", "leaves")
    done = "post-pruned" if options.prune else "left unpruned, so that they equal the tree on every row"
    made = prune_rules(
        paths, data, options, provenance, f"The {source} has {leaves}. Its rules were {done}.", progress, practice
    )
    return renumbered(made, tree)


def renumbered(made: Made, tree: Tree | None) -> Made:
    assert isinstance(made.rules, RuleList)
    rules = numbered(made.rules)
    ids = {old.id: new.id for old, new in zip(made.rules.rules, rules.rules, strict=True)}
    return Made(rules, replace(made.history, _tree=tree, _final_ids=ids))


def numbered(rules: RuleList) -> RuleList:
    """A new list, with its ids and the comment that explains its figures."""
    renamed = (replace(rule, id=f"r{number}") for number, rule in enumerate(rules.rules, 1))
    return replace(rules, rules=tuple(renamed), comments=HEADING)
