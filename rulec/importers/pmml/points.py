"""A Scorecard whose total gives a class, in an output field or through a rule set that follows it in a chain."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from rulec.core import limits
from rulec.core.errors import RulecError, shown
from rulec.core.model import FirstMatch, Link, Model
from rulec.core.numbers import format_number
from rulec.core.probabilities import Stated
from rulec.core.rules import DEFAULT_ID, Condition, Rule
from rulec.core.scale import Scale
from rulec.core.schema import Label, free_name
from rulec.core.steps import FLOAT32
from rulec.core.terms import MOST_POINTS, PointList, points_of
from rulec.core.values import NumberSet, ValueSet, excluding
from rulec.formats.pmml import extended
from rulec.importers.derived import Derived
from rulec.importers.imported import Imported
from rulec.importers.pmml.context import ModelContext, Reader, Segment, classes_in
from rulec.importers.pmml.fields import Fields
from rulec.importers.pmml.formulas import Formulas, Operand
from rulec.importers.pmml.lists import ranking, rule_answers, rules_of, scored
from rulec.importers.pmml.predicates import Region, joined, predicate_of
from rulec.importers.pmml.values import set_in, unsupported

_SOURCE = "PMML Scorecard"
_WORKED_OUT = ("transformedValue", "decision")


def class_output(model: Element) -> Element | None:
    """The last output of text that is worked out from the total."""
    outputs = (each for each in reversed(model.findall("Output/OutputField")) if each.get("feature") in _WORKED_OUT)
    return next((each for each in outputs if each.get("dataType", "string") == "string"), None)


def import_banded(root: Element, model: Element, answer: Element, fields: Fields, reader: Reader) -> Imported:
    total, known = _total(model, fields)
    functions = {each.attrib["name"]: each for each in root.iterfind("TransformationDictionary/DefineFunction")}
    worked_out = [each for each in model.iterfind("Output/OutputField") if each.get("feature") in _WORKED_OUT]
    outputs = {each.attrib["name"]: each for each in worked_out}

    def operand(name: str, depth: int) -> Operand:
        if name not in known and name not in outputs:
            raise unsupported(f"a class that depends on {shown(name)} as well as on the score")
        if name not in known:
            known[name] = Formulas(name, operand, functions).of_field(outputs[name], depth)
        return known[name]

    result = operand(answer.attrib["name"], 0)
    if result.column is None or result.data_type != "string":
        raise unsupported(f"the output {shown(answer.attrib['name'])}, which is no text that turns on the score,")
    texts = (text for output in worked_out for each in output.iter() for text in (each.text, *each.attrib.values()))
    bands = {text: result.where(set_in("string", [text])) for text in dict.fromkeys(texts) if text}
    bands = {text: values.with_missing(False) for text, values in bands.items()}
    bands = {text: values for text, values in bands.items() if not values.is_empty}
    reading = reader([(model, fields)], bands, answer=answer, total=total)
    rules = [Rule("", (Condition(total, values),), text) for text, values in bands.items()]
    return _card(model, reading, total, rules, next(reversed(bands)), {})


def gives_only_reasons(model: Element) -> bool:
    features = {each.get("feature") for each in model.iterfind("Output/OutputField")}
    return model.tag == "Scorecard" and features == {"reasonCode"}


def import_chained(card: Segment, deciding: Segment, fields: Fields, reader: Reader) -> Imported:
    total, known = _total(card.model, fields)
    for name, each in known.items():
        fields.declare(name, each)
    reading = reader([card[:2], deciding[:2]], classes_in(deciding.model), total=total)
    rule_set = next(deciding.model.iterfind("RuleSet"))
    rules = [rule for rule, _ in rules_of(rule_answers(rule_set, reading.predicates), reading)]
    if "defaultScore" in rule_set.attrib and (not rules or rules[-1].conditions):
        rules.append(Rule("", (), reading.label(rule_set.attrib["defaultScore"])))
    ranked, scores = ranking(deciding.model, reading)
    ranked = reading.schema.classes[-1] if ranked is None else ranked
    sharing = _sharing(deciding.model, reading, ranked)
    return _card(card.model, reading, total, rules, ranked, scores, _scale(deciding.model), sharing)


def _marked(model: Element, name: str) -> str | None:
    """In a file that rulec wrote."""
    return next(filter(None, (extended(each, name) for each in model.iterfind("Output/OutputField"))), None)


def _sharing(model: Element, reading: ModelContext, ranked: Label) -> Stated:
    stated = _marked(model, "sharing") or "[]"
    parts = {reading.label(text): float(part) for text, part in json.loads(stated)}
    if not all(label != ranked and label in reading.schema.classes and 0 < part <= 1 for label, part in parts.items()):
        raise unsupported(f"the sharing {shown(stated)}")
    return tuple(parts.items())


def _scale(model: Element) -> Scale | None:
    stated = _marked(model, "scale")
    if stated is None:
        return None
    points, odds, doubling = map(float, stated.split())
    if not (odds > 0 and doubling):
        raise unsupported(f"the scale {shown(stated)}")
    return Scale(points, odds, doubling)


def _total(model: Element, fields: Fields) -> tuple[str, dict[str, Operand]]:
    """The name for the total, and the output fields that hold it."""
    if model.find("Targets/Target") is not None:
        raise unsupported("the Target of a Scorecard")
    outputs = [
        each
        for each in model.iterfind("Output/OutputField")
        if each.get("feature", "predictedValue") == "predictedValue"
    ]
    wanted = outputs[0].attrib["name"] if outputs else "points"
    name = free_name(wanted, "_", {*fields.active, *fields.own}.__contains__)
    is_float = [each.get("dataType") == "float" for each in outputs]
    columns = (Derived(name, (FLOAT32,) if each else ()) for each in is_float)
    return name, {each.attrib["name"]: Operand("double", column) for each, column in zip(outputs, columns, strict=True)}


def _card(
    model: Element,
    reading: ModelContext,
    total: str,
    rules: list[Rule],
    ranked: Label,
    scores: dict[str, float],
    scale: Scale | None = None,
    sharing: Stated = (),
) -> Imported:
    if len(reading.schema.classes) < 2:
        raise RulecError(f"The Scorecard gives only the class {shown(ranked)}. Give it a band for another.")
    silent: list[Region] = []
    characteristics = model.findall("Characteristics/Characteristic")
    limits.TERMS.require(len(characteristics) + 1, f"The {_SOURCE}")
    names = _distinct((each.get("name", "") for each in characteristics), "list", {"base"} if _base(model) else set())
    lists = [_list(each, name, reading, ranked, silent) for each, name in zip(characteristics, names, strict=True)]
    lists = [_with_reason(term, each, model) for term, each in zip(lists, characteristics, strict=True)]
    if base := _base(model):
        lists.insert(0, PointList.of("base", [((), _points(base, reading, ranked))], reading.schema))
    is_band = [any(each.feature == total for each in rule.conditions) for rule in rules if rule.conditions]
    if is_band != sorted(is_band) or any(
        len(rule.conditions) > 1 for rule, band in zip(rules, is_band, strict=False) if band
    ):
        raise unsupported(
            "rules that mix the score with inputs", "Put those on inputs first, and then those on the score."
        )
    if not rules or rules[-1].conditions:
        rules = _completed(rules, lists, reading, total)
    if reading.otherwise is not None:
        regions = [*((each,) for each in reading.refused), *dict.fromkeys(silent)]
        rules = [*(Rule("", region, reading.otherwise) for region in regions), *rules]
    rules = rules[: 1 + next(at for at, rule in enumerate(rules) if not rule.conditions)]
    taken = {DEFAULT_ID, *(rule.id for each in lists for rule in each.rules)}
    ids = [*_distinct((rule.id for rule in rules[:-1]), "r", taken), DEFAULT_ID]
    named = (replace(scored(rule, ranked, scores), id=name) for rule, name in zip(rules, ids, strict=True))
    origin = reading.origin(_SOURCE)
    card = Model(
        reading.schema, tuple(lists), Link.POINTS, FirstMatch.of(named, total), ranked=ranked, provenance=origin
    )
    if scale:
        cut_offs = (replace(rule, score=None) for rule in card.bands)
        card = replace(card, scale=scale, sharing=sharing).with_decision_rules((*card.knock_outs, *cut_offs))
    reading.require_no_silence(card, silent, "")
    return Imported(_SOURCE, card)


def _with_reason(term: PointList, characteristic: Element, model: Element) -> PointList:
    baseline = characteristic.get("baselineScore", model.get("baselineScore"))
    codes = {each.get("reasonCode", characteristic.get("reasonCode", "")) for each in characteristic.iter("Attribute")}
    if baseline is not None and not abs(float(baseline)) <= MOST_POINTS:
        raise unsupported(f"the baselineScore {shown(baseline)}", f"Keep it within {MOST_POINTS:,} of 0.")
    return replace(
        term,
        average=None if baseline is None else float(baseline),
        code=codes.pop() if len(codes) == 1 else "",
        text=extended(characteristic, "reason") or "",
    )


def _base(model: Element) -> float:
    return float(model.get("initialScore", 0))


def _points(amount: float, reading: ModelContext, ranked: Label) -> tuple[tuple[int, float], ...]:
    if not (amount.is_integer() and abs(amount) <= MOST_POINTS):
        advice = f"Scale the points to whole numbers within {MOST_POINTS:,} of 0."
        raise unsupported(f"a score of {format_number(amount)} points", advice)
    return points_of(amount if label == ranked else 0.0 for label in reading.schema.classes)


def lines_of(
    characteristic: Element, name: str, reading: ModelContext, silent: list[Region]
) -> list[tuple[Region, float, str | None]]:
    """Each with its score and its reason. Adds the regions that none of its attributes takes to `silent`."""
    attributes, parts = characteristic.findall("Attribute"), reading.predicates.parts
    if characteristic.find("Attribute/ComplexPartialScore") is not None:
        raise unsupported(f"the ComplexPartialScore in {shown(name)}", "Give each attribute a partialScore.")
    found: list[tuple[Region, float, str | None]] = []
    for each in attributes:
        for region in joined([region for region, truth in parts(predicate_of(each), ()) if truth]):
            if not found or found[-1][0]:
                tested = tuple(test for test in region if not test.values.is_everything)
                found.append((tested, float(each.attrib["partialScore"]), extended(each, "reason")))
    if not found or found[-1][0]:
        left: list[Region] = [()]
        for each in attributes:
            left = joined([inner for region in left for inner, truth in parts(predicate_of(each), region) if not truth])
            limits.IMPORTED_RULES.require(len(left), "The model")
        silent += left
        found.append(((), 0.0, None) if left else ((), *found.pop()[1:]))
    return found


def _list(characteristic: Element, name: str, reading: ModelContext, ranked: Label, silent: list[Region]) -> PointList:
    found = lines_of(characteristic, name, reading, silent)
    listed = PointList.of(
        name, [(tests, _points(amount, reading, ranked)) for tests, amount, _ in found], reading.schema
    )
    return replace(
        listed, rules=tuple(replace(rule, reason=each[2]) for rule, each in zip(listed.rules, found, strict=True))
    )


def _completed(rules: list[Rule], lists: Sequence[PointList], reading: ModelContext, total: str) -> list[Rule]:
    """With a default: the last band, if the bands take every whole total between the least and the most."""
    low, high = (float(sum(end(each.amounts) for each in lists)) for end in (min, max))
    left: ValueSet = NumberSet.above(low, closed=True) & NumberSet.below(high, closed=True)
    bands = [each.values for rule in rules for each in rule.conditions if each.feature == total]
    for values in bands:
        left &= excluding(values)
    assert isinstance(left, NumberSet)
    gap = next((math.ceil(each.first) for each in left.intervals if math.ceil(each.first) <= each.last), None)
    if gap is None:
        return [*rules[:-1], replace(rules[-1], conditions=())]
    if reading.otherwise is None:
        raise RulecError(
            f"The model gives no class for a score of {gap}. Rules answer every row: give --otherwise CLASS."
        )
    return [*rules, Rule("", (), reading.otherwise)]


def _distinct(names: Iterable[str], prefix: str, taken: set[str]) -> list[str]:
    """The names as they are, but for those that are empty or already used."""
    found = []
    for number, name in enumerate(names, 1):
        name = name or f"{prefix}{number}"
        while name in taken:
            name = f"{name}_{number}"
        taken.add(name)
        found.append(name)
    return found
