"""PMML 4.4: a list of classes as a RuleSetModel, and points as a Scorecard whose total goes to one.

A list of numbers is a TreeModel of one level. An additive model is a chain of those, and then a formula.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from xml.etree.ElementTree import Element, indent, tostring

from rulec.backends.heading import heading
from rulec.backends.links import COMPUTATIONS
from rulec.backends.pmml.predicates import compound, predicate
from rulec.core.errors import NotCompilable, listing, note, shown
from rulec.core.model import Link, Model
from rulec.core.policy import policy_of
from rulec.core.reasons import DIRECTIONS, MOST_REASONS, PLACES, REASON_OUTPUTS, ReasonTable
from rulec.core.rules import Rule
from rulec.core.scale import Scale
from rulec.core.schema import Feature, Kind
from rulec.core.target import Number
from rulec.core.terms import PointList
from rulec.formats.pmml import (
    DATA_TYPES,
    HELPERS,
    apply,
    cleaning_fields,
    constant,
    derived_field,
    element,
    extension,
    finite_function,
    if_present,
    literal,
    reference,
    table,
    typed_field,
)
from rulec.formats.pmml_numbers import Recipe, computation, target_extension

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LABEL_TYPES = {str: "string", int: "integer", bool: "boolean"}


def to_pmml(rules: Model, file: str | None = None) -> str:
    document = PmmlWriter(policy_of(rules)).document(file)
    numbers = (each for each in rules.used_features if each.kind is Kind.NUMBER)
    if risky := [each.name for each in numbers if "." in each.cleaning.without]:
        note(
            f"Give the PMML {listing(risky, 30)} as text, spelled as in your data. An engine turns a number into text "
            "of its own, such as 1.5, which the READ line would take for another value."
        )
    return document


class PmmlWriter:
    """`outputs` has the field for each of the `compared_answers`, which gives way to an input of the same name."""

    def __init__(self, rules: Model) -> None:
        self._classes = () if rules.schema.is_numeric else rules.schema.classes
        if long := [each for each in self._classes if isinstance(each, int) and not -(2**31) <= each < 2**31]:
            raise NotCompilable(f"The class {long[0]} is too large for a PMML integer. Write the classes as text.")
        self.rules, self.schema = rules, rules.decision_schema
        self._taken = set(self.schema.by_name)
        self.outputs = {"prediction": self._unused(self.schema.target.name)}
        self.outputs |= {each: self._unused(each) for each in ("rule", "probability", "score", "total", "reason")}
        self.outputs |= {each: self._unused(each) for each in REASON_OUTPUTS}
        self._sum = self._unused("sum")  # The target of each model in a chain but the last.
        self._cleaned = {
            each.name: self._unused(f"{each.name} as read") for each in rules.used_features if each.cleaning
        }

    def _unused(self, name: str) -> str:
        while not self._taken.isdisjoint(names := [name, *(name + each for each in HELPERS)]):
            name += "_"
        self._taken.update(names)
        return name

    def document(self, file: str | None) -> str:
        notes = (element("Annotation", text=line) for line in heading(self.rules, file))
        header = element("Header", element("Application", name="rulec"), *notes)
        classes = (element("Value", value=literal(each)) for each in self._classes)
        data_type = _LABEL_TYPES[type(self._classes[0])] if self._classes else "double"
        target = typed_field("DataField", self.outputs["prediction"], data_type, *classes)
        if isinstance(self.schema.target, Number):
            target.append(target_extension(self.schema.target))
        fields = element("DataDictionary", *map(_data_field, self.rules.used_features), target)
        formulas = [element("TransformationDictionary", *found)] if (found := list(self._formulas())) else []
        if self.rules.is_additive:
            fields.append(typed_field("DataField", self._sum, "double"))
        model = _LINKS[self.rules.link](self)
        return _text(
            element("PMML", header, fields, *formulas, model, xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
        )

    def _formulas(self) -> Iterator[Element]:
        if self.rules.derived_features:
            yield finite_function()
        for name, field in self._cleaned.items():
            yield from cleaning_fields(self.schema.by_name[name], field)
        yield from (derived_field(each, self.schema.by_name, self._cleaned) for each in self.rules.derived_features)

    def _mining_schema(self, more: Sequence[str] = (), target: str | None = None) -> Element:
        inputs = (
            element("MiningField", name=each.name, invalidValueTreatment="asIs" if _known(each) else None)
            for each in self.rules.used_features
        )
        predicted = element("MiningField", name=target or self.outputs["prediction"], usageType="target")
        return element("MiningSchema", *inputs, *(element("MiningField", name=each) for each in more), predicted)

    def _tests(self, rule: Rule) -> Iterator[Element]:
        """After its reason, which comes first in an element."""
        if rule.reason is not None:
            yield extension("reason", rule.reason)
        tests = (
            predicate(self._cleaned.get(each.feature, each.feature), self.schema.by_name[each.feature].kind, clause)
            for each in rule.conditions
            for clause in each.clauses
        )
        yield compound("and", list(tests))

    def _confidence(self, rule: Rule) -> str | None:
        """A rule that was edited has none, nor has a cut-off."""
        confidence = rule.confidence(self.schema)
        return None if math.isnan(confidence) or self.rules.is_scaled(rule) else literal(confidence)

    def _from_scale(self, scale: Scale, of_knock_outs: Element | None) -> Iterator[Element]:
        """The score, and then the probability of the class that is given."""
        names, card = self.outputs, self.rules
        points, odds, doubling, one, two = (constant(literal(float(each)), "double") for each in (*scale, 1, 2))
        doublings = apply("/", apply("-", reference(card.total), points), doubling)
        score = apply("/", one, apply("+", one, apply("*", odds, apply("pow", two, doublings))))

        def where(rules: Sequence[Rule], then: Element, otherwise: Element) -> Element:
            holds = apply("isIn", reference(names["rule"]), *(constant(rule.id) for rule in rules))
            return apply("if", holds, then, otherwise) if rules else otherwise

        if of_knock_outs is not None:
            score = where(card.knock_outs, of_knock_outs, score)
        marks = [extension("ranked", literal(card.ranked)), extension("scale", " ".join(map(repr, scale)))]
        if card.sharing:
            marks.append(extension("sharing", json.dumps([(literal(label), part) for label, part in card.sharing])))
        yield _output(names["score"], "double", *marks, score)
        flagging = [rule for rule in card.bands if rule.outcome == card.ranked]
        rest = apply("-", one, reference(names["score"]))
        if card.sharing:
            shares = {rule.id: literal(card.own_share_of_rest(rule)) for rule in card.decision_rules}
            rest = apply("*", rest, table(names["rule"], shares, "double"))
        chance = where(flagging, reference(names["score"]), rest)
        if stated := {rule.id: literal(rule.confidence(self.schema)) for rule in card.knock_outs}:
            chance = where(card.knock_outs, table(names["rule"], stated, "double"), chance)
        yield _output(names["probability"], "double", chance)

    def _rule_set(self, inputs: Element, sums: Sequence[Element] = (), named: Sequence[str] = ()) -> Element:
        """`sums` are outputs that pass on what the terms add up to. `named` are those with the texts of reasons."""
        default = self.rules.decision_rules[-1]
        rules = (
            element(
                "SimpleRule",
                *self._tests(each),
                id=each.id,
                score=literal(each.outcome),
                confidence=self._confidence(each),
            )
            for each in self.rules.decision_rules
        )
        rule_set = element(
            "RuleSet",
            element("RuleSelectionMethod", criterion="firstHit"),
            *rules,
            defaultScore=literal(default.outcome),
            defaultConfidence=self._confidence(default),
        )
        outputs = element("Output", *self._answers(sums, named))
        return element("RuleSetModel", inputs, outputs, rule_set, functionName="classification")

    def _answers(self, sums: Sequence[Element], named: Sequence[str]) -> Iterator[Element]:
        """A table by rule gives each, since an engine takes a rule that states no confidence to be certain."""
        names, rules = self.outputs, self.rules

        def by_rule(given: Callable[[Rule], str | None], data_type: str) -> Element | None:
            results = {rule.id: found for rule in rules.decision_rules if (found := given(rule)) is not None}
            return table(names["rule"], results, data_type) if results else None

        yield typed_field("OutputField", names["rule"], "string", feature="entityId")
        if self._classes and not rules.scale and (chances := by_rule(self._confidence, "double")) is not None:
            yield _output(names["probability"], "double", chances)
        scores = by_rule(lambda rule: literal(rule.score.value) if rule.score else None, "double")
        if rules.scale:
            yield from self._from_scale(rules.scale, scores)
        elif scores is not None:
            yield _output(names["score"], "double", extension("ranked", literal(rules.ranked)), scores)
        reasons = by_rule(lambda rule: rule.reason, "string")
        yield from sums
        if named and (
            bands := [constant(each.id) for each in compress(rules.decision_rules, ReasonTable.of(rules).joins)]
        ):
            own = [] if reasons is None else [reasons]
            reasons = apply("if", apply("isIn", reference(names["rule"]), *bands), _joined(named), *own)
        if reasons is not None:
            yield _output(names["reason"], "string", reasons)

    def first_match(self) -> Element:
        if self._classes:
            return self._rule_set(self._mining_schema())
        return self._tree(self.rules.decision_rules, self._mining_schema(), self._answers((), ()))

    def _tree(self, rules: Sequence[Rule], inputs: Element, outputs: Iterable[Element]) -> Element:
        """Engines run a RuleSetModel for classes only. Of a node's children too, the first that holds is taken."""
        leaves = (element("Node", *self._tests(rule), id=rule.id, score=literal(rule.outcome)) for rule in rules)
        root = element("Node", element("True"), *leaves)
        return element("TreeModel", inputs, element("Output", *outputs), root, functionName="regression")

    def computed(self) -> Element:
        """Engines add a model's parts in their own order, so each step of the sum is a field."""
        card = self.rules
        lists = {term.id: self._unused(f"list {term.id}") for term in card.lists}
        models = []
        for term in card.lists:
            amount = typed_field("OutputField", lists[term.id], "double", feature="predictedValue")
            models.append(self._tree(term.rules, self._mining_schema(target=self._sum), [amount]))
        parts = computation(Recipe.of(card, lists, self._cleaned), self._unused)
        inputs = self._mining_schema(list(lists.values()))
        models.append(element("RegressionModel", inputs, *parts, functionName="regression"))
        return self._chain(models)

    def points(self) -> Element:
        """A Scorecard for the total, one for the reasons of each direction, and then the rules that decide."""
        card, reasons = self.rules, ReasonTable.of(self.rules)
        lists = card.lists or [PointList.of("base", [((), ())], card.schema)]  # The schema asks for one.
        total = typed_field("OutputField", card.total, "double", feature="predictedValue")
        models = [self._scorecard([total], map(self._characteristic, lists), useReasonCodes="false")]
        fields: dict[int, list[str]] = {}
        for way in (way for way, ranks in reasons.ranks.items() if any(map(any, ranks))):
            fields[way] = [self._unused(f"line {place} {DIRECTIONS[way]}") for place in range(1, MOST_REASONS + 1)]
            models.append(self._ranking(reasons.ranks[way], fields[way]))
        outputs = [_output(self.outputs["total"], "integer", reference(card.total)), *self._reasons(reasons, fields)]
        inputs = self._mining_schema([card.total, *(name for each in fields.values() for name in each)])
        models.append(self._rule_set(inputs, outputs, [self.outputs[text] for _, text in PLACES] if fields else []))
        return self._chain(models)

    def _chain(self, models: Sequence[Element]) -> Element:
        segments = (element("Segment", element("True"), each, id=str(at)) for at, each in enumerate(models, 1))
        chain = element("Segmentation", *segments, multipleModelMethod="modelChain")
        return element("MiningModel", self._mining_schema(), chain, functionName=models[-1].get("functionName"))

    def _scorecard(self, outputs: Iterable[Element], lists: Iterable[Element], **attributes: str) -> Element:
        parts = self._mining_schema(target=self._sum), element("Output", *outputs), element("Characteristics", *lists)
        return element("Scorecard", *parts, functionName="regression", **attributes)

    def _characteristic(self, term: PointList) -> Element:
        attributes = (
            element("Attribute", *self._tests(rule), partialScore=str(amount))
            for rule, amount in zip(term.rules, term.amounts, strict=True)
        )
        text = term.text or term.plain_name(self.schema)
        named = [] if text == term.id else [extension("reason", text)]
        average = None if term.average is None else literal(term.average)
        return element(
            "Characteristic", *named, *attributes, name=term.id, reasonCode=term.code or None, baselineScore=average
        )

    def _ranking(self, ranks: list[list[int]], fields: Sequence[str]) -> Element:
        """Its scores are ranks, as doubles would break ties in another way. A line's id is its reason code."""
        lists = []
        for term, of_lines in zip(self.rules.lists, ranks, strict=True):
            lines = (
                element("Attribute", *self._tests(rule), partialScore=str(rank), reasonCode=rule.id)
                for rule, rank in zip(term.rules, of_lines, strict=True)
            )
            lists.append(element("Characteristic", *lines, name=term.id, baselineScore="0"))
        outputs = (
            typed_field("OutputField", name, "string", feature="reasonCode", rank=str(place))
            for place, name in enumerate(fields, 1)
        )
        return self._scorecard(outputs, lists, reasonCodeAlgorithm="pointsAbove")

    def _reasons(self, reasons: ReasonTable, fields: Mapping[int, Sequence[str]]) -> Iterator[Element]:
        """`fields` hold the ids of the lines that push furthest, for each direction in which any does."""
        rule, ids = self.outputs["rule"], [each.id for each in self.rules.decision_rules]
        lines = [line.id for term in self.rules.lists for line in term.rules]

        def looked_up(field: str, keys: Sequence[str], ranks: Iterable[int], part: int) -> Element:
            pairs = zip(keys, ranks, strict=True)
            return table(field, {key: reasons.reasons[rank][part] for key, rank in pairs if rank}, "string")

        for place, names in enumerate(PLACES):
            for part, name in enumerate(names):
                found = [looked_up(rule, ids, reasons.own, part)] if not place and any(reasons.own) else []
                for way, of_places in fields.items():
                    bands = (constant(key) for key, each in zip(ids, reasons.directions, strict=True) if each == way)
                    ranks = (rank for each in reasons.ranks[way] for rank in each)
                    of_line = looked_up(of_places[place], lines, ranks, part)
                    found = [apply("if", apply("isIn", reference(rule), *bands), of_line, *found)]
                if found:
                    yield _output(self.outputs[name], "string", *found)


# The registry refuses the links that have no row.
_LINKS: dict[Link, Callable[[PmmlWriter], Element]] = {
    Link.NONE: PmmlWriter.first_match,
    Link.POINTS: PmmlWriter.points,
    **dict.fromkeys(COMPUTATIONS, PmmlWriter.computed),
}


def _output(name: str, data_type: str, *children: Element) -> Element:
    return typed_field("OutputField", name, data_type, *children, feature="transformedValue")


def _joined(fields: Sequence[str]) -> Element:
    """Those that are not missing, which come first, with commas between them."""
    later = (if_present(each, apply("concat", constant(", "), reference(each)), constant("")) for each in fields[1:])
    return if_present(fields[0], apply("concat", reference(fields[0]), *later))


def _known(feature: Feature) -> Sequence[object]:
    return feature.categories if feature.kind is Kind.TEXT and not feature.cleaning else ()


def _data_field(feature: Feature) -> Element:
    """An input that has a READ line arrives as text."""
    values = (element("Value", value=literal(each)) for each in _known(feature))
    return typed_field("DataField", feature.name, "string" if feature.cleaning else DATA_TYPES[feature.kind], *values)


def _text(root: Element) -> str:
    for text in (text for each in root.iter() for text in (each.text or "", *each.attrib.values())):
        if found := _NOT_XML.search(text):
            raise NotCompilable(
                f"XML cannot hold the character U+{ord(found[0]):04X} in {shown(text)}. Take it out of the rules file, "
                "or compile to another language."
            )
    indent(root)
    # A parser reads a bare carriage return as a line feed.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode").replace("\r", "&#13;") + "\n"
