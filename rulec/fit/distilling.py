"""One short rule list that stands in for a model: it is fitted to the model's answers on real and synthetic rows."""

from dataclasses import replace

import numpy as np

from rulec.core.errors import counted
from rulec.core.layout import percent, text_table
from rulec.core.progress import Progress
from rulec.core.rules import Provenance
from rulec.core.settings import Settings
from rulec.data.sampling import rows_aside, search_rows
from rulec.evaluate.accuracy import Accuracy, UnseenAccuracy
from rulec.evaluate.scoring import predicted_labels
from rulec.evaluate.tally import MemoryTally
from rulec.fit.augmentation import THOROUGH, Lesson, augmented
from rulec.fit.pipeline import FitResult, fit_tree, grown_on
from rulec.passes.search_data import SearchData
from rulec.teachers.munge import munge
from rulec.teachers.oracle import Oracle


def distilled(oracle: Oracle, settings: Settings, progress: Progress) -> FitResult:
    """The search follows the model's answers. Figures and order follow the true classes, where there are any."""
    everything, settings, holdout = np.arange(oracle.data.rows), replace(settings, refine=True), settings.holdout
    staying, aside = rows_aside(oracle.data, holdout, settings.seed, "holdout") if holdout else (everything, everything)
    rows = oracle.data.take(staying)
    searched = staying[search_rows(rows, settings.seed)]
    real = rows if len(searched) == rows.rows else oracle.data.take(searched)
    answered = SearchData.of(replace(real, labels=oracle.ask({}, searched)), settings.costs)

    def asked(_: SearchData, settings: Settings, progress: Progress) -> SearchData:
        progress("Making synthetic rows", 0, 1)
        synthetic = munge(real, THOROUGH.rows_for(real), np.random.default_rng(settings.seed))
        sources = {name: searched[each[real.rows :]] for name, each in synthetic.sources.items()}
        answers = oracle.ask(sources, searched[synthetic.origin[real.rows :]])
        shares = (answers == np.arange(len(real.schema.classes))[:, None]).astype(np.float64)
        lesson = Lesson(answered.real, np.arange(real.rows), np.ones(real.rows), synthetic, shares)
        return augmented(answered, lesson, THOROUGH, settings, progress).judged_by(real)

    origin = f"approximation of the {oracle.name}{'' if oracle.has_truth else ', with its answers for true classes'}"
    source, tree = (
        Provenance(origin, data=(oracle.fingerprint,) * oracle.has_truth),
        grown_on(answered, settings, progress),
    )
    result = fit_tree(
        MemoryTally(rows), settings, source, progress, tree=tree, data=answered.judged_by(real), augment=asked
    )
    opening = f"An approximation: these rules stand in for the {oracle.name}, and differ from it on some rows."
    result = result.telling(_opening=opening, _tree=None)
    test = oracle.data.take(aside)
    ours, theirs = predicted_labels(result.rules, test), oracle.ask({}, aside)
    agreement, *accuracies = (
        float(np.average(one == other, weights=test.weights))
        for one, other in ((ours, theirs), (theirs, test.labels), (ours, test.labels))
    )
    tested = f"{counted(test.rows, 'row')} {'held out from' if holdout else 'that shaped'} the rules"
    findings = [f"The rules agree with the model on {percent(agreement)} of {tested}."]
    if oracle.has_truth:
        table = text_table(
            ["", "accuracy" if test.weights is None else "weighted accuracy"],
            list(zip(("  the model", "  the rules"), map(percent, accuracies), strict=True)),
        )
        findings += ["On those rows, which flatter the model if it was fitted to them:", table]
    history = replace(result.history, agreement=agreement, _findings=tuple(findings))
    if holdout and oracle.has_truth:
        unseen = UnseenAccuracy("held-out", Accuracy.of_answers(ours, test), tested)
        history = replace(history, unseen_accuracy=accuracies[1], _unseen=unseen)
    comments = (f" An {origin}.", f" It agrees with that model on {percent(agreement)} of {tested}, as first written.")
    return FitResult(replace(result.rules, schema=oracle.declared, comments=comments + result.rules.comments), history)
