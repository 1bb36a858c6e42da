"""One short rule list that stands in for a model: it is fitted to the model's answers on real and made-up rows."""

from dataclasses import replace

import numpy as np

from rulec.core.errors import counted
from rulec.core.layout import percent, text_table
from rulec.core.options import COUNT, SHARE, Progress, PruneOptions, TreeOptions
from rulec.core.rules import Provenance
from rulec.data.sampling import rows_aside, search_rows
from rulec.evaluate.accuracy import Accuracy, UnseenAccuracy
from rulec.evaluate.scoring import predicted_labels
from rulec.evaluate.tally import MemoryTally
from rulec.fit.augmentation import rehearsed
from rulec.fit.learning import Plan, grown_tree
from rulec.fit.pruning import Made, prune_rules, renumbered
from rulec.passes.search_data import Practice
from rulec.teachers.munge import make_up
from rulec.teachers.oracle import Subject
from rulec.trees.memory import MemoryCounts


def distilled(subject: Subject, options: PruneOptions, holdout: float | None, seed: int, progress: Progress) -> Made:
    """The search follows the model's answers. Figures and order follow the true classes, where there are any."""
    SHARE.require("holdout", holdout or None)
    COUNT.require("seed", seed)
    everything, options = np.arange(subject.data.rows), replace(options, refine=True)
    staying, aside = rows_aside(subject.data, holdout, seed, "holdout") if holdout else (everything, everything)
    data = subject.data.take(staying)
    searched = staying[search_rows(data, seed)]
    real = data if len(searched) == data.rows else subject.data.take(searched)
    answered = replace(real, labels=subject.ask({}, searched))
    practice = Practice.of(answered, options.costs)
    paths = grown_tree(
        MemoryCounts(practice.guide), real.schema, real.rows, None, Plan(TreeOptions(), options), progress
    ).to_rules()
    if real.schema.features and real.rows > 1:
        progress("Making up rows", 0, 1)
        made = make_up(real, np.random.default_rng(seed))
        sources = {name: searched[rows[real.rows :]] for name, rows in made.sources.items()}
        answers = subject.ask(sources, searched[made.origin[real.rows :]])
        shares = (answers == np.arange(len(real.schema.classes))[:, None]).astype(np.float64)
        practice = rehearsed(practice, made, shares, TreeOptions(), options, progress)
    practice = practice.judged_by(real)

    origin = f"approximation of the {subject.name}{'' if subject.has_truth else ', with its answers for true classes'}"
    provenance = Provenance(
        origin, "training", data.rows, options.estimator, (subject.fingerprint,) * subject.has_truth
    )
    opening = f"An approximation: these rules stand in for the {subject.name}, and differ from it on some rows."
    result = renumbered(prune_rules(paths, MemoryTally(data), options, provenance, opening, progress, practice), None)
    test = subject.data.take(aside)
    ours, theirs = predicted_labels(result.rules, test), subject.ask({}, aside)
    agreement, *accuracies = (
        float(np.average(one == other, weights=test.weights))
        for one, other in ((ours, theirs), (theirs, test.labels), (ours, test.labels))
    )
    rows = f"{counted(test.rows, 'row')} {'held out from' if holdout else 'that shaped'} the rules"
    findings = [f"The rules agree with the model on {percent(agreement)} of {rows}."]
    if subject.has_truth:
        table = text_table(
            ["", "accuracy" if test.weights is None else "weighted accuracy"],
            list(zip(("  the model", "  the rules"), map(percent, accuracies), strict=True)),
        )
        findings += ["On those rows, which flatter the model if it was fitted to them:", table]
    history = replace(result.history, agreement=agreement, _findings=tuple(findings))
    if holdout and subject.has_truth:
        unseen = UnseenAccuracy("held-out", Accuracy.of_answers(ours, test), rows)
        history = replace(history, unseen_accuracy=accuracies[1], _unseen=unseen)
    comments = (f" An {origin}.", f" It agrees with that model on {percent(agreement)} of {rows}, as first written.")
    return Made(replace(result.rules, schema=subject.declared, comments=comments + result.rules.comments), history)
