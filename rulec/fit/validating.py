"""What to expect of some settings on unseen rows: a holdout, cross-validation, and the table of sizes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rulec.core.errors import counted
from rulec.core.progress import Progress, no_progress
from rulec.core.settings import Settings
from rulec.data.sampling import folds, set_aside
from rulec.data.table import Dataset
from rulec.evaluate.accuracy import Accuracy, UnseenAccuracy
from rulec.evaluate.tally import MemoryTally, weighted_by_class
from rulec.fit.history import SizePoint
from rulec.fit.pipeline import FitResult

# Its strings are the fingerprints of the tables, for the provenance.
Fit = Callable[[Dataset, Settings, tuple[str, ...], Progress], FitResult]

_BREVITIES = (0.25, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0)
_SIZE_FOLDS = 5


def validated(fit: Fit, data: Dataset, settings: Settings, tables: tuple[str, ...], progress: Progress) -> FitResult:
    """What `fit` makes of the data, with whatever `holdout`, `cv` and `sizes` ask for."""
    result = _measured(fit, data, settings, tables, progress)
    if settings.sizes:
        measure = "weighted accuracy" if settings.class_weight or data.weights is not None else "accuracy"
        return result.telling(sizes=_size_table(fit, data, settings, progress), _sized_by=measure)
    return result


def _weighted(data: Dataset, settings: Settings) -> MemoryTally:
    return weighted_by_class(MemoryTally(data), settings.class_weight)


def _measured(fit: Fit, data: Dataset, settings: Settings, tables: tuple[str, ...], progress: Progress) -> FitResult:
    if settings.holdout:
        training, test = set_aside(data, settings.holdout, settings.seed, "holdout")
        result = fit(training, settings, tables, progress)
        accuracy = Accuracy.of(result.rules, _weighted(test, settings))
        unseen = UnseenAccuracy("held-out", accuracy, counted(test.rows, "held-out row"))
    else:
        result = fit(data, settings, tables, progress)
        if not settings.cv:
            return result
        rows = f"unseen rows, by {settings.cv}-fold cross-validation of these settings"
        unseen = UnseenAccuracy("cross-validated", _cross_validate(fit, data, settings, settings.cv, progress), rows)
    return result.telling(unseen.accuracy.line(unseen.rows), unseen_accuracy=unseen.accuracy.value, _unseen=unseen)


def _size_table(fit: Fit, data: Dataset, settings: Settings, progress: Progress) -> tuple[SizePoint, ...]:
    points = []
    for done, brevity in enumerate(_BREVITIES):
        progress("Trying sizes", done, len(_BREVITIES))
        trial = replace(settings, brevity=brevity)
        rules = fit(data, trial, (), no_progress).rules
        unseen = _cross_validate(fit, data, trial, settings.cv or _SIZE_FOLDS, no_progress)
        points.append(SizePoint(brevity, len(rules.rules), rules.condition_count, unseen.value))
    return tuple(points)


def _cross_validate(fit: Fit, data: Dataset, settings: Settings, count: int, progress: Progress) -> Accuracy:
    """The folds are pooled before the classes are weighted, as a small fold may lack a class."""
    right = np.zeros(len(data.schema.classes))
    for fold, (training, test) in enumerate(folds(data, count, settings.seed)):
        progress("Cross-validating", fold, count)
        right += Accuracy.of(fit(training, settings, (), no_progress).rules, MemoryTally(test)).right
    factors = _weighted(data, settings).factors
    return Accuracy(right * factors, data.class_counts() * factors, factors, data.weights is not None)
