"""Two models' answers on the same rows, held against each other and against the truth."""

from dataclasses import replace

import numpy as np

from rulec.core.arrays import Outcomes
from rulec.core.model import Model
from rulec.core.target import Number
from rulec.data.table import Dataset
from rulec.evaluate.accuracy import Accuracy, Deviance, Performance
from rulec.evaluate.evaluator import numbers_of, predicted_labels


def answers_to(model: Model, data: Dataset) -> Outcomes:
    """In the form of the data's labels."""
    return numbers_of(model, data.table).values if model.schema.is_numeric else predicted_labels(model, data)


def performance_of_answers(answers: Outcomes, data: Dataset) -> Performance:
    return (Deviance if data.schema.is_numeric else Accuracy).of_answers(answers, data)


def agreement(ours: Outcomes, theirs: Outcomes, data: Dataset) -> float:
    """The share of the rows that get the same class, or of the variance of their numbers that ours explain."""
    if not data.schema.is_numeric:
        return float(np.average(ours == theirs, weights=data.weights))
    if np.array_equal(ours, theirs):
        return 1.0
    return Deviance.of_answers(ours, replace(data, schema=replace(data.schema, target=Number("")), labels=theirs)).value
