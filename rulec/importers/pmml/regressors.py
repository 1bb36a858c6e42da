"""PMML models of a number: a tree or a rule set as a list; a scorecard, a forest or a chain as a sum."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from xml.etree.ElementTree import Element

from rulec.core.errors import RulecError, listing, warn
from rulec.core.model import Computed, Link, Model
from rulec.core.steps import Fixed
from rulec.core.target import Number
from rulec.core.terms import BASE_ID, FAR, Points, Slope, points_of
from rulec.dsl.printer import spell_row
from rulec.formats.pmml_numbers import Recipe, is_made_by, recipe_of, stated_target
from rulec.importers.ensemble import IDENTITY, LOGISTIC, POISSON, Awards, Leaf, RawTerm, terms_of
from rulec.importers.imported import Imported
from rulec.importers.pieces import Line, pieces_of
from rulec.importers.pmml.chains import Chain, rescaling
from rulec.importers.pmml.context import ModelContext, Numeric, Reader, method_of, number_in, segments_of, target_of
from rulec.importers.pmml.fields import Fields
from rulec.importers.pmml.lists import Walk, import_list
from rulec.importers.pmml.points import lines_of
from rulec.importers.pmml.predicates import Region
from rulec.importers.pmml.values import unsupported

_OBJECTIVES = {"x": IDENTITY, "exp(x)": POISSON, "logistic(x)": LOGISTIC}
_AS_IT_IS = [Fixed(None), Line()]


def import_regressor(root: Element, model: Element, fields: Fields, reader: Reader) -> Imported:
    stated = stated_target(fields.data[own]) if (own := target_of(fields)) else None
    target = stated or Number("")
    if model.tag == "Scorecard":
        return _scorecard(model, reader([(model, fields)], Numeric(target)))
    if model.tag != "MiningModel":
        factor, constant = rescaling(model)
        numeric = Numeric(target, lambda text: _finite(number_in(model, text) * factor + constant))
        return import_list(model, reader([(model, fields)], numeric))
    if method_of(model) == "modelChain" and (recipe := recipe_of(segments_of(model, fields)[-1].model)):
        return _as_written(root, model, recipe, fields, reader, target)
    chain = Chain(root)
    margin = chain.add(model, fields)
    if (objective := _OBJECTIVES.get(margin.shape)) is None:
        raise unsupported(f"the link {margin.shape}", "Export with exp or logit.")
    trees = {tree: seen for tree, seen in chain.trees.items() if tree in margin.factors}
    reading, silent = reader(list(trees.items()), Numeric(stated or Number("", objective.loss))), list[Region]()
    raw: list[RawTerm] = [(BASE_ID, [((), {0: margin.constant})])] if margin.constant else []
    raw += ((f"tree{at}", _awards(tree, margin.factors[tree], reading, silent)) for at, tree in enumerate(trees, 1))
    return _sum(model, raw, objective.link, reading, silent)


def _finite(amount: float) -> float:
    if not abs(amount) <= FAR:
        raise RulecError(f"The PMML model holds the score {amount}. Fit it again.")
    return amount


def _awards(tree: Element, factor: float, reading: ModelContext, silent: list[Region]) -> Awards:
    """Where the tree is silent, it counts as the mean of its scores, which is near what it adds to other rows."""
    walk = Walk(tree, reading.predicates)
    lines = [(region, None if node is None else node.get("score"), node) for region, node in walk.listed()]
    silent += [*walk.silent, *(region for region, score, node in lines if score is None and node is not None)]
    usual = fmean([number_in(tree, score) for _, score, _ in lines if score is not None] or [0])
    return [(region, {0: factor * (usual if score is None else number_in(tree, score))}) for region, score, _ in lines]


def _scorecard(model: Element, reading: ModelContext) -> Imported:
    (factor, constant), silent = rescaling(model), list[Region]()
    base = factor * float(model.get("initialScore", 0)) + constant
    raw: list[RawTerm] = [(BASE_ID, [((), {0: base})])] if base else []
    for number, each in enumerate(model.iterfind("Characteristics/Characteristic"), 1):
        lines = lines_of(each, name := each.get("name") or f"list{number}", reading, silent)
        raw.append((name, [(region, {0: factor * amount}) for region, amount, _ in lines]))
    return _sum(model, raw, Link.SUM, reading, silent)


def _as_written(
    root: Element, model: Element, recipe: Recipe, fields: Fields, reader: Reader, target: Number
) -> Imported:
    """A chain that rulec wrote. Its trees may have been edited, but not what joins them."""
    *earlier, last = segments_of(model, fields)
    chain = Chain(root)
    for segment in earlier:
        chain.add(segment.model, segment.fields)
    columns = {field: last.fields.column(field) for field, term in recipe.terms if isinstance(term, Slope)}
    reading, silent = reader(list(chain.trees.items()), Numeric(target, columns=list(columns.values()))), list[Region]()
    raw: list[RawTerm] = []
    is_plain = rescaling(model) == rescaling(last.model) == (1, 0)
    for field, term in recipe.terms:
        if isinstance(term, Slope):
            feature = reading.schema.by_name[columns[field].source]
            is_plain &= [result for _, result in pieces_of(columns[field], feature)] == _AS_IT_IS
            raw.append(replace(term, feature=feature.name))
        else:
            ((tree, factor),) = (margin := chain.outputs[field]).factors.items()
            is_plain &= not margin.constant and margin.shape == "x"
            raw.append((term, _awards(tree, factor, reading, silent)))
    if not (is_plain and is_made_by(recipe, last.model)):
        raise unsupported("the formula of a sum that rulec wrote, and that was edited since,", "Edit its .rules file.")
    return _sum(model, raw, recipe.link, reading, silent)


def _sum(model: Element, raw: Sequence[RawTerm], link: Link, reading: ModelContext, silent: list[Region]) -> Imported:
    def points(leaf: Leaf) -> Points:
        return points_of([_finite(leaf.get(0, 0.0))])

    source, schema = f"PMML {model.tag}", reading.schema
    if reading.otherwise is not None:
        raise RulecError(f"The {source} is a sum, which no line can overrule. Leave out --otherwise.")
    card = Model(schema, terms_of(raw, schema, points, source), link, Computed(), provenance=reading.origin(source))
    if reading.refused:
        names = listing((each.feature for each in reading.refused), 30)
        warn(f"The model gives no prediction where {names} is missing (returnInvalid). The rules give a number there.")
    if silent:
        space, odd, usual = reading.silent_rows(card, silent)
        where = f"The model gives no prediction for rows such as: {spell_row(space.example(usual or odd), schema)}."
        if usual:
            raise RulecError(f"{where} Rules answer every row: export a model that does.")
        warn(f"{where} The rules give a number there, which is only a guess: fill in such values first.")
    return Imported(source, card)
