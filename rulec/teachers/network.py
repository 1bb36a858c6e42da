"""A small neural network. It sees the slanted and smooth boundaries that trees only approach in steps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rulec.core.arrays import Floats, Integers
from rulec.trees.attributes import Attribute, OrderedAttribute

Matrix = NDArray[np.float32]
# Sized to fit in a fraction of a second; a high rate makes up for the few steps.
_HIDDEN, _BATCH, _RATE, _DECAY = 64, 128, 0.02, 1.0
_FEWEST_STEPS, _MOST_STEPS = 400, 4000
_CATEGORIES_SEEN = 32  # The commonest. Rarer ones would widen the layer for few rows.


def network_inputs(attributes: Sequence[Attribute], bins: Integers, real: int) -> Matrix:
    """Numbers standardised on the `real` first rows, with their tails drawn in; a flag for each common category."""
    parts = []
    for attribute, column in zip(attributes, bins, strict=True):
        counts = np.bincount(column[:real], minlength=attribute.bins)
        if isinstance(attribute, OrderedAttribute) and counts[1:].any():
            values = np.clip(attribute.lows, -1e30, 1e30)
            values = values - np.average(values, weights=counts[1:])
            spread = np.average(values**2, weights=counts[1:]) ** 0.5 or 1
            parts.append(np.append(0, 2 * np.arcsinh(values / spread / 2))[column][:, None])
            parts += [(column == 0)[:, None]] if counts[0] else []
        else:
            common = np.argsort(-counts, kind="stable")[: min(_CATEGORIES_SEEN, np.count_nonzero(counts))]
            parts.append(column[:, None] == common)
    return np.hstack(parts, dtype=np.float32)


def _softmax(scores: Matrix) -> Matrix:
    shares: Matrix = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def network_shares(
    points: Matrix, labels: Integers, weights: Floats, classes: int, asked: Matrix, rng: np.random.Generator
) -> Floats:
    """Fits one hidden layer by Adam, and gives the class shares of the `asked` points, a row per class."""
    hidden = _HIDDEN + 4 * classes
    shapes = ((points.shape[1], hidden), (1, hidden), (hidden, classes), (1, classes))
    layers = [
        (rng.normal(size=shape) * (shape[0] > 1) / (shape[0] + shape[1]) ** 0.5).astype(np.float32) for shape in shapes
    ]
    first, first_bias, second, second_bias = layers
    means, squares = ([np.zeros_like(each) for each in layers] for _ in range(2))
    steps = int(np.clip(len(points) // 4, _FEWEST_STEPS, _MOST_STEPS))
    batches = rng.choice(len(points), (steps, _BATCH), p=weights / weights.sum())
    for step, rows in enumerate(batches, 1):
        active = np.maximum(points[rows] @ first + first_bias, 0)
        error = _softmax(active @ second + second_bias)
        error[np.arange(len(rows)), labels[rows]] -= 1
        error /= len(rows)
        inner = (error @ second.T) * (active > 0)
        shrink = _DECAY / len(points)
        slopes = (
            points[rows].T @ inner + shrink * first,
            inner.sum(axis=0),
            active.T @ error + shrink * second,
            error.sum(axis=0),
        )
        rate = _RATE * min(step / 30, 1) * (1 - step / steps)
        for layer, mean, square, slope in zip(layers, means, squares, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer -= rate * mean / (np.sqrt(square) + 1e-7)
    return _softmax(np.maximum(asked @ first + first_bias, 0) @ second + second_bias).T.astype(np.float64)
