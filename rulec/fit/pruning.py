"""Runs the passes on a tree or on an existing list, and records where the result came from."""

from dataclasses import dataclass, replace

from rulec.core.errors import RulecError, counted, listing, warn
from rulec.core.options import Progress, PruneOptions
from rulec.core.rules import Freshness, Provenance, RowRole, RuleList
from rulec.core.scorecard import Model
from rulec.core.tree import Tree
from rulec.evaluate.accuracy import Accuracy
from rulec.evaluate.measuring import rows_are, warn_of_mismatch
from rulec.evaluate.statistics import measure
from rulec.evaluate.tally import MemoryTally, Tally
from rulec.fit.history import History
from rulec.fit.steps import run_passes
from rulec.passes.search_data import Practice
from rulec.passes.sort import sorted_by

HEADING = (
    " The first rule that holds decides. `support` counts the rows that a rule matches, and",
    " `estimate` is its pessimistic accuracy on them. PROVENANCE says which rows those were.",
)


@dataclass(frozen=True)
class Made:
    rules: Model
    history: History


def practice_for(data: Tally, options: PruneOptions, seed: int = 0) -> Practice:
    rows = data.data if isinstance(data, MemoryTally) and not options.searches else data.sample(seed)
    return Practice.of(rows, options.costs)


def prune_rules(
    rules: RuleList,
    data: Tally,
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
    final = measure(pruned.rules, data, options.estimator)
    if practice.real.rows < data.rows:
        opening += f" The search took a sample of {counted(practice.real.rows, 'row')}; the figures count all."
        final = final.with_rules(
            each for each in final.rules if each.locked or (each.support or 0) >= options.min_support
        )
        final = sorted_by(final, lambda rule: rule.estimate or 0) if options.sort else final
        final = measure(final, data, options.estimator)
    pruned = replace(pruned, rules=final)
    fit = Accuracy.from_figures(final, data)
    rows = f"the {counted(data.rows, f'{provenance.role} row')}; expect less on new ones"
    kept = {rule.id: rule.id for rule in pruned.rules.rules}
    history = History(fit.value, None, None, opening, (fit.line(rows),), pruned.steps, pruned.changes, kept)
    return Made(replace(pruned.rules, provenance=provenance), history)


def prune_existing(rules: RuleList, data: Tally, options: PruneOptions, progress: Progress) -> Made:
    warn_of_mismatch(rules, data)
    earlier, locked = rules.provenance, sum(rule.locked for rule in rules.rules)
    if options.max_rules is not None and options.max_rules < locked:
        raise RulecError(f"{counted(locked, 'rule is', 'rules are')} locked, so max_rules cannot be less.")
    options = replace(options, choose_default=options.choose_default and not rules.default.locked)
    origin = earlier.origin.removesuffix(", pruned again") + ", pruned again" if earlier else "written by hand, pruned"
    tables = dict.fromkeys((*(earlier.data if earlier else ()), data.fingerprint()))
    provenance = Provenance(origin, "pruning", data.rows, options.estimator, tuple(tables))
    opening = f"Pruned {counted(len(rules.rules), 'rule')} on {counted(data.rows, 'row')}."
    # A route for missing values that a person wrote is meant, whether or not these rows use it.
    made = prune_rules(rules, data, replace(options, tidy=False), provenance, opening, progress)
    before = {rule.id: rule.conditions for rule in rules.rules}
    if changed := [rule.id for rule in made.rules.rules if rule.reason and rule.conditions != before[rule.id]]:
        warn(f"The rules {listing(changed)} lost conditions and kept their reasons. Check that those still hold.")
    return made


def refresh(rules: RuleList, data: Tally) -> Made:
    """New figures for the same rules."""
    if dead := [rule.id for rule in rules.rules if any(each.values.is_empty for each in rule.conditions)]:
        raise RulecError(
            f"The rules {listing(dead)} can never hold, and saving would lose their tests. Mend them first."
        )
    warn_of_mismatch(rules, data)
    provenance = rules.provenance or Provenance("written by hand")
    figures = [rule.statistics for rule in rules.with_default]
    if rules.provenance and not all(each and each.freshness is Freshness.CURRENT for each in figures):
        provenance = provenance.edited()
    role: RowRole = "training" if rows_are(rules, data.fingerprint()) == "training" else "reference"
    provenance = replace(provenance, role=role, rows=data.rows)
    measured = measure(replace(rules, schema=data.schema, provenance=provenance), data, provenance.estimator)
    fit = Accuracy.from_figures(measured, data)
    opening = f"Measured {counted(len(rules.rules), 'rule')} anew, and changed none."
    return Made(measured, History(fit.value, None, None, opening, (fit.line(f"the {provenance.counted_rows}"),)))


def prune_tree(
    tree: Tree,
    data: Tally,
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
