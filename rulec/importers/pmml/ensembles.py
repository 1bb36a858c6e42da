"""A MiningModel of trees as a scorecard: a forest that votes or averages, or a boosted chain."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element

from rulec.core import limits
from rulec.core.errors import RulecError, listing, warn
from rulec.core.model import Highest, Link, Model
from rulec.core.schema import Label
from rulec.core.terms import FAR, PointList, Points, log_points
from rulec.importers.imported import Imported
from rulec.importers.pmml.chains import Chain
from rulec.importers.pmml.context import (
    ADVICE,
    ModelContext,
    Reader,
    Segment,
    classes_in,
    method_of,
    number_in,
    segmentation_of,
    segments_of,
    skips_silent,
    target_of,
)
from rulec.importers.pmml.fields import Fields
from rulec.importers.pmml.lists import Walk
from rulec.importers.pmml.predicates import Region
from rulec.importers.pmml.values import unsupported

_OVERRULING = 1e30  # For the class of --otherwise, where the model is silent.
# Extra points for the first votes are these powers of two below the total, so that all sums stay exact.
_TIE_BREAKS = range(18, 50)
_Given = Mapping[Label, float]


class _Tree(NamedTuple):
    model: Element
    points: Callable[[Element], _Given | None]  # Of a node; None if it gives no prediction.


def import_ensemble(root: Element, model: Element, fields: Fields, reader: Reader) -> Imported:
    chain = Chain(root)
    if (target := target_of(fields)) and fields.data[target].get("optype") == "ordinal":
        raise unsupported("an ensemble for an ordinal target", "Export the target as categorical.")
    while model.tag == "MiningModel" and method_of(model) == "modelChain":
        *earlier, (model, fields, _) = segments_of(model, fields)
        for segment in earlier:
            chain.add(segment.model, segment.fields)
    if model.tag == "RegressionModel":
        return _boosted(chain, model, reader)
    if model.tag != "MiningModel":
        raise unsupported(f"a chain that ends in a {model.tag}", ADVICE)
    if method_of(model) in ("majorityVote", "weightedMajorityVote"):
        return _voting(model, segments_of(model, fields), reader)
    return _averaging(model, fields, reader)


def _boosted(chain: Chain, model: Element, reader: Reader) -> Imported:
    margins = chain.by_class(model)
    factors: dict[Element, dict[str, float]] = defaultdict(dict)
    for text, margin in margins.items():
        for tree, factor in margin.factors.items():
            factors[tree][text] = factor
    reading = reader([(tree, chain.trees[tree]) for tree in factors], margins)

    def points(tree: Element, node: Element) -> _Given | None:
        if "score" not in node.attrib:
            return None
        score = number_in(tree, node.attrib["score"])
        return {reading.label(text): factor * score for text, factor in factors[tree].items()}

    base = dict.fromkeys(reading.schema.classes, log_points(0))
    base |= {reading.label(text): margin.constant for text, margin in margins.items()}
    trees = [_Tree(tree, partial(points, tree)) for tree in chain.trees if tree in factors]
    return _scorecard(reading, trees, Link.SOFTMAX, list(map(reading.label, margins)), base=base)


def _voting(model: Element, segments: Sequence[Segment], reader: Reader) -> Imported:
    if other := next((each.model.tag for each in segments if each.model.tag != "TreeModel"), None):
        raise unsupported(f"the vote of a {other}", ADVICE)
    reading = _forest_reading(segments, reader)

    def points(weight: float, node: Element) -> _Given | None:
        return None if (label := reading.score(node)) is None else {label: weight}

    abstains = segmentation_of(model).get("missingPredictionTreatment") != "returnMissing"
    weights = _vote_weights(model, segments, len(reading.classes))
    trees = [_Tree(each.model, partial(points, weight)) for each, weight in zip(segments, weights, strict=True)]
    found = _scorecard(reading, trees, Link.SHARE, (), abstains=abstains)
    comment = " The first trees' votes count slightly more, so that a tie goes to the class that got a vote first."
    has_extra = weights[0] != number_in(model, segments[0].weight)
    return replace(found, rules=replace(found.rules, comments=(comment,))) if has_extra else found


def _vote_weights(model: Element, segments: Sequence[Segment], classes: int) -> list[float]:
    """Of the classes that tie, JPMML takes the one that got a vote first. So each early vote counts a little more
    than all later ones together, and all that is less than any true lead."""
    weights = [number_in(model, each.weight) for each in segments]
    written = [Fraction(repr(float(each.weight))) for each in segments]
    least_lead = Fraction(
        math.gcd(*(each.numerator for each in written)), math.lcm(*(each.denominator for each in written))
    )
    scale = 2.0 ** (math.frexp(sum(weights))[1] - 1)
    if least_lead <= scale * 2.0 ** (2 - _TIE_BREAKS[0]):  # Such weights tie only by accident.
        return weights
    # At most so many trees can vote for other classes before one votes for a class that then ties for the lead.
    before = len(weights) * (classes - 2) // classes if len(set(weights)) == 1 else len(weights) - 2
    if classes > 2 and before >= len(_TIE_BREAKS):
        warn(
            f"Of classes that tie, the model takes the one that got a vote first. The rules follow that for the first "
            f"{len(_TIE_BREAKS)} trees. If none of those voted for either class, they take the first class."
        )
    extra = [scale * 2.0**-power for power in _TIE_BREAKS]
    return [weight + more for weight, more in zip(weights, [*extra, *[0.0] * len(weights)], strict=False)]


def _averaged(model: Element, fields: Fields, weight: float | None = None) -> Iterator[tuple[Segment, float]]:
    """The trees, each with its weight. `weight` is that of the model, if it is itself averaged with others."""
    if (method := method_of(model)) not in ("average", "weightedAverage"):
        raise unsupported(f"the method {method}", ADVICE)
    segments = segments_of(model, fields)
    weights = [number_in(model, each.weight) for each in segments]
    for segment, own in zip(segments, weights, strict=True):
        share = own if weight is None else weight * own / sum(weights)
        if segment.model.tag == "TreeModel":
            yield segment, share
        elif segment.model.tag == "MiningModel" and not (skips_silent(model) or skips_silent(segment.model)):
            yield from _averaged(segment.model, segment.fields, share)
        else:
            raise unsupported(f"an average that takes in a {segment.model.tag}", ADVICE)


def _averaging(model: Element, fields: Fields, reader: Reader) -> Imported:
    weighted = list(_averaged(model, fields))
    reading = _forest_reading([segment for segment, _ in weighted], reader)

    def points(tree: Element, weight: float, node: Element) -> _Given | None:
        if not (shares := node.findall("ScoreDistribution")):
            if "score" in node.attrib:
                raise unsupported("an average over nodes that have no ScoreDistribution", "Export with majorityVote.")
            return None
        is_stated = "probability" in shares[0].attrib
        found = [number_in(tree, each.attrib["probability" if is_stated else "recordCount"]) for each in shares]
        whole = 1.0 if is_stated else sum(found)
        return {
            reading.label(each.attrib["value"]): weight * (own / whole) for each, own in zip(shares, found, strict=True)
        }

    # JPMML gives a tie to the class that it met first.
    leaves = (each.findall("ScoreDistribution") for each in weighted[0][0].model.iter("Node"))
    orders = dict.fromkeys(tuple(reading.label(each.attrib["value"]) for each in leaf) for leaf in leaves if leaf)
    if orders and (len(orders) > 1 or len(next(iter(orders))) < len(reading.classes) - 1):
        warn("The trees do not list all classes in one order, so where two classes tie, the rules may take the other.")
    trees = [_Tree(each.model, partial(points, each.model, weight)) for each, weight in weighted]
    return _scorecard(reading, trees, Link.SHARE, max(orders, key=len, default=()), abstains=skips_silent(model))


def _forest_reading(segments: Sequence[Segment], reader: Reader) -> ModelContext:
    if any(each.model.get("functionName") != "classification" for each in segments):
        raise unsupported("a class that comes from the votes or the average of numbers", ADVICE)
    return reader([each[:2] for each in segments], (text for each in segments for text in classes_in(each.model)))


def _scorecard(
    reading: ModelContext,
    trees: Sequence[_Tree],
    link: Link,
    ties: Sequence[Label],
    *,
    base: _Given | None = None,
    abstains: bool = False,
) -> Imported:
    """With `abstains`, the other trees answer without one that is silent."""
    schema, source, silent, cause = reading.schema, "PMML MiningModel", list[Region](), ""
    limits.TERMS.require(len(trees) + 2, f"The {source}")
    overruling = {} if reading.otherwise is None else {reading.otherwise: _OVERRULING}

    def points(given: _Given) -> Points:
        if not all((0 if link is Link.SHARE else -FAR) <= each <= FAR for each in given.values()):
            raise RulecError(f"The {source} holds scores such as {listing(given.values(), 3)}. Fit it again.")
        return tuple(sorted((schema.class_index[label], each) for label, each in given.items() if each))

    def listed(name: str, awards: Sequence[tuple[Region, _Given]]) -> PointList:
        return PointList.of(name, [(region, points(given)) for region, given in awards], schema)

    terms = [listed("base", [((), base)])] if base and (any(base.values()) or not trees) else []
    if overruling and reading.refused:
        terms.append(listed("invalid", [*(((each,), overruling) for each in reading.refused), ((), {})]))
    for number, tree in enumerate(trees, 1):
        walk, awards = Walk(tree.model, reading.predicates), []
        for region, node in walk.listed():
            if (given := None if node is None else tree.points(node)) is None and node is not None:
                walk.silent.append(region)
            awards.append((region, ({} if abstains else overruling) if given is None else given))
        terms.append(listed(f"tree{number}", awards))
        silent += walk.silent
        if walk.is_null_on_missing:
            cause = cause or "nullPrediction"
    order = tuple(dict.fromkeys((*ties, *schema.classes)))
    decision = Highest(() if order == schema.classes else order[:-1])
    card = Model(schema, tuple(terms), link, decision, provenance=reading.origin(source))
    if abstains and silent:
        warn(
            "Some trees give no prediction on some rows, such as those with a missing value, and the others then "
            "decide. Where too many are silent the model gives none, but the rules still follow the others"
            f"{', and --otherwise does not apply' if overruling else ''}."
        )
    reading.require_no_silence(card, () if abstains else silent, cause)
    return Imported(source, card)
