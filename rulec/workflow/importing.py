"""From a tree trained elsewhere to rules: exact without data, post-pruned with it."""

from dataclasses import replace

import numpy as np

from rulec.core.errors import counted
from rulec.core.options import Progress, PruneOptions
from rulec.core.rules import Provenance
from rulec.core.tree import Tree
from rulec.data.table import Dataset
from rulec.evaluate.statistics import with_statistics
from rulec.workflow.history import History
from rulec.workflow.pruning import Made, numbered, prune_tree


def exact_rules(tree: Tree, source: str, options: PruneOptions) -> Made:
    """The figures are the model's own counts of its training rows."""
    paths = tree.to_rules()
    counts = [leaf.counts for leaf, _ in tree.leaves()]
    counts += [tuple(np.zeros(len(tree.schema.classes)))] * bool(paths.rules)
    *rules, default = (
        with_statistics(rule, leaf, leaf, tree.schema, options.estimator)
        for rule, leaf in zip(paths.with_default, counts, strict=True)
    )
    rules.sort(key=lambda rule: -(rule.estimate or 0))
    provenance = Provenance(f"{source}, exact", "training", round(sum(tree.nodes[0].counts)), options.estimator)
    opening = f"The {counted(len(rules), 'rule')} equal the {source} on every row."
    exact = replace(paths, rules=tuple(rules), default=default, provenance=provenance)
    return Made(numbered(exact), History(_opening=opening, _tree=tree))


def pruned_rules(tree: Tree, source: str, data: Dataset, options: PruneOptions, progress: Progress) -> Made:
    return prune_tree(tree, data, options, source, "pruning", (data.fingerprint(),), progress)
