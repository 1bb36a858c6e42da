"""How the numbers of a table's rows move from one model to another."""

from dataclasses import dataclass, replace

import numpy as np

from rulec.core.arrays import Floats, Integers
from rulec.core.model import Computed, Link, Model
from rulec.core.schema import Feature, Kind
from rulec.core.terms import PointList, Slope, points_of
from rulec.data.sources.source import Source


@dataclass(frozen=True)
class Moved:
    """Of some `rows`: how many rise and fall, their two means, by any exposure, and the least and most change."""

    rows: int
    risen: int
    fallen: int
    old: float
    new: float
    least: float
    most: float


def exposure_in(source: Source, old: Model, new: Model) -> Model:
    """The model whose number is a row's exposure: 0 where it has none, and 1 if the source has no such column."""
    schema, name = new.schema, new.schema.exposure or old.schema.exposure
    if not (name and source.named(name)):
        return Model(schema, (PointList.base(1.0, schema),), Link.SUM, Computed())
    if name not in schema.by_name:
        schema = replace(schema, features=(*schema.features, Feature(name, Kind.NUMBER)))
    return Model(schema, (Slope(name, points_of([1.0]), low=0.0),), Link.SUM, Computed())


def moved_by(keys: Integers, old: Floats, new: Floats, exposures: Floats) -> dict[int, Moved]:
    """engines/changes.py has the same in SQL."""

    def moved(before: Floats, after: Floats, exposed: Floats) -> Moved:
        change, weights = after - before, exposed if exposed.any() else None
        figures = np.average(before, weights=weights), np.average(after, weights=weights), change.min(), change.max()
        return Moved(len(change), int((change > 0).sum()), int((change < 0).sum()), *map(float, figures))

    return {key: moved(*(each[keys == key] for each in (old, new, exposures))) for key in np.unique(keys).tolist()}
