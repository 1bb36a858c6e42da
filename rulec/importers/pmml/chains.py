"""The models of a chain that give numbers, as one weighted sum of their trees and a link."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal
from xml.etree.ElementTree import Element

from rulec.core.errors import shown
from rulec.core.limits import Limit
from rulec.formats.pmml import content
from rulec.importers.pmml.context import (
    ADVICE,
    method_of,
    number_in,
    segments_of,
    skips_silent,
)
from rulec.importers.pmml.fields import Fields
from rulec.importers.pmml.values import unsupported

# Older exports work the link out in their outputs, a step at a time.
Shape = Literal["x", "exp(x)", "1 + exp(x)", "logistic(x)", "x > 0", "sign(x)"]
_BINARY = (("logit", "x"), ("none", "logistic(x)"))  # These read only the first class's table.
_NORMALIZED: dict[str, Shape] = {"exp": "exp(x)", "logit": "logistic(x)", "softmax": "logistic(x)"}
_CERTAIN = 1000.0  # A lead whose logistic is 1, and whose opposite's is 0.
_STEEP = 2.0**80  # Changes no rounding, and takes the least sum above 0 far beyond that lead.
_PARTS = Limit(50_000, "steps in its formulas", ADVICE)


@dataclass(frozen=True)
class Margin:
    """The `shape` of x, which is the constant and a factor times each tree's score.

    sign(x) is `height` where x is above 0, and its opposite elsewhere."""

    factors: dict[Element, float] = field(default_factory=dict)
    constant: float = 0.0
    shape: Shape = "x"
    height: float = 1.0

    @property
    def number(self) -> float | None:
        return self.constant if self.shape == "x" and not self.factors else None

    def times(self, factor: float) -> "Margin":
        if factor == 1:
            return self
        if self.shape == "sign(x)":
            return replace(self, height=self.height * factor)
        if self.shape != "x":
            raise unsupported(f"a multiple of {self.shape} in a chain", ADVICE)
        return Margin({tree: each * factor for tree, each in self.factors.items()}, self.constant * factor)


def _sum(margins: list[Margin]) -> Margin:
    margins = sorted((each for each in margins if each.number != 0), key=lambda each: each.shape == "x")
    if len(margins) == 1:
        return margins[0]
    if len(margins) == 2 and (margins[0].shape, margins[1].number) == ("exp(x)", 1):
        return replace(margins[0], shape="1 + exp(x)")
    factors: dict[Element, float] = defaultdict(float)
    for margin in margins:
        if margin.shape != "x":
            raise unsupported(f"a sum with {margin.shape} in a chain", ADVICE)
        for tree, factor in margin.factors.items():
            factors[tree] += factor
    return Margin(factors, sum(each.constant for each in margins))


def rescaling(model: Element) -> tuple[float, float]:
    """What its Target multiplies its number by, and then adds."""
    target = next(model.iterfind("Targets/Target"), Element("Target"))
    if limit := next((each for each in ("min", "max", "castInteger") if each in target.attrib), None):
        raise unsupported(f"the {limit} of a Target")
    return number_in(model, target.get("rescaleFactor", "1")), number_in(model, target.get("rescaleConstant", "0"))


class Chain:
    """`trees` has the fields that each tree sees, and `outputs` what the models so far have given."""

    def __init__(self, root: Element) -> None:
        self._functions = {each.get("name"): each for each in root.iterfind("TransformationDictionary/DefineFunction")}
        self.trees: dict[Element, Fields] = {}
        self.outputs: dict[str, Margin] = {}
        self._parts = 0

    def add(self, model: Element, fields: Fields) -> Margin:
        """Takes in a model that gives a number."""
        if model.get("functionName") != "regression":
            raise unsupported(f"a chain in which a {model.get('functionName')} model feeds another", ADVICE)
        factor, constant = rescaling(model)
        margin = _sum([self._predicted(model, fields).times(factor), Margin(constant=constant)])
        for output in model.iterfind("Output/OutputField"):
            name, feature = output.attrib["name"], output.get("feature", "predictedValue")
            if output.get("dataType", "double") in ("double", "float") and "segmentId" not in output.attrib:
                if feature == "predictedValue":
                    self.outputs[name] = margin
                elif feature == "transformedValue":
                    self.outputs[name] = self._formula(content(output)[-1], self.outputs)
        return margin

    def _predicted(self, model: Element, fields: Fields) -> Margin:
        if model.tag == "TreeModel":
            self.trees[model] = fields
            return Margin({model: 1.0})
        if model.tag == "RegressionModel":
            margin = self.of_table(model, next(model.iterfind("RegressionTable")))
            if (method := model.get("normalizationMethod", "none")) == "none":
                return margin
            if method not in _NORMALIZED or margin.shape != "x":
                raise unsupported(f"the normalizationMethod {method} of {margin.shape}", "Export with exp or logit.")
            return replace(margin, shape=_NORMALIZED[method])
        if model.tag != "MiningModel":
            raise unsupported(f"the {model.tag} in a chain", ADVICE)
        if (method := method_of(model)) not in ("sum", "weightedSum", "average", "weightedAverage", "modelChain"):
            raise unsupported(f"the method {method}", ADVICE)
        if skips_silent(model):
            raise unsupported("a chain that skips its silent segments", "Export with returnMissing.")
        parts = [
            (self.add(each.model, each.fields), number_in(model, each.weight)) for each in segments_of(model, fields)
        ]
        if method == "modelChain":
            return parts[-1][0]
        whole = 1.0 if method in ("sum", "weightedSum") else sum(weight for _, weight in parts)
        return _sum([margin.times(weight / whole) for margin, weight in parts])

    def of_table(self, model: Element, table: Element) -> Margin:
        for each in model.iterfind("LocalTransformations/DerivedField"):  # R adds the trees up here.
            if each.attrib["name"] not in self.outputs:
                self.outputs[each.attrib["name"]] = self._formula(content(each)[-1], self.outputs)
        terms = [Margin(constant=number_in(model, table.attrib["intercept"]))]
        if model.find("MiningSchema/MiningField[@missingValueReplacement]") is not None:
            raise unsupported("a missingValueReplacement for a sum of trees")
        for term in content(table):
            name = term.get("name", "")
            if term.tag != "NumericPredictor" or name not in self.outputs or float(term.get("exponent", "1")) != 1:
                raise unsupported(f"the {term.tag} {shown(name)}, which is no plain sum of trees,", ADVICE)
            terms.append(self.outputs[name].times(number_in(model, term.attrib["coefficient"])))
        return _sum(terms)

    def _formula(self, formula: Element, known: dict[str, Margin]) -> Margin:
        if formula.tag == "Constant":
            return Margin(constant=float(formula.text or ""))
        if formula.tag == "FieldRef" and formula.attrib["field"] in known:
            return known[formula.attrib["field"]]
        function = formula.get("function") or formula.get("field", formula.tag)
        given = [self._formula(each, known) for each in content(formula)] if formula.tag == "Apply" else []
        self._parts += 1
        _PARTS.require(self._parts, "The chain")
        if formula.tag == "Apply" and function in self._functions:
            *parameters, body = content(self._functions[function])
            return self._formula(body, dict(zip((each.attrib["name"] for each in parameters), given, strict=True)))
        match function, given:
            case "+" | "sum", _:
                return _sum(given)
            case "-", [left, right]:
                return _sum([left, right.times(-1)])
            case ("*", [Margin(number=float(factor)), other]) | ("*", [other, Margin(number=float(factor))]):
                return other.times(factor)
            case "/", [other, Margin(number=float(divisor))] if divisor:
                return other.times(1 / divisor)
            case "exp", [Margin(shape="x") as power]:
                return replace(power, shape="exp(x)")
            case "/", [Margin(number=1), Margin(shape="1 + exp(x)") as below]:
                return replace(replace(below, shape="x").times(-1), shape="logistic(x)")
            case "greaterThan", [Margin(shape="x") as left, Margin(number=0)]:
                return replace(left, shape="x > 0")
            case "if", [Margin(shape="x > 0") as test, Margin(number=float(above)), other] if other.number == -above:
                return replace(test, shape="sign(x)", height=above)
        raise unsupported(f"the {shown(function)} among the outputs of a chain", ADVICE)

    def by_class(self, model: Element) -> dict[str, Margin]:
        """Of the RegressionModel that ends the chain: margins whose softmax it gives, in the order that wins ties."""
        tables, method = model.findall("RegressionTable"), model.get("normalizationMethod", "none")
        margins = {each.attrib["targetCategory"]: self.of_table(model, each) for each in tables}
        shapes = {each.shape for each in margins.values()}
        if len(margins) == 2 and (method, margins[first := next(iter(margins))].shape) in _BINARY:
            return dict.fromkeys(margins, Margin()) | {first: margins[first]}
        if len(margins) == 2:
            sign, other = margins.values()
            is_logistic = method == "logit" or (method == "softmax" and other.number == 0)
            if is_logistic and sign.shape == "sign(x)" and abs(sign.height) >= _CERTAIN:  # Spark's boosted trees.
                above, below = list(margins)[:: 1 if sign.height > 0 else -1]
                return margins | {
                    above: Margin(sign.factors, sign.constant).times(_STEEP),
                    below: Margin(constant=_CERTAIN),
                }
        if (method, shapes) not in (("softmax", {"x"}), ("simplemax", {"exp(x)"})):
            what = f"{method} of {' and '.join(sorted(shapes))} over {len(margins)} classes"
            raise unsupported(f"the normalizationMethod {what}", "Export with softmax, or with logit for two classes.")
        return margins
