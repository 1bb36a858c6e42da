"""A PMML model's fields: their types, and what becomes of missing, invalid and outlying values."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from rulec.core.errors import RulecError, shown
from rulec.core.schema import Kind, Value
from rulec.core.values import Interval, NumberSet, ValueSet, excluding
from rulec.importers.derived import Derived
from rulec.importers.steps import FLOAT32, Lookup, Replace, Step, set_of

_KINDS = {"string": Kind.TEXT, "boolean": Kind.BOOLEAN} | dict.fromkeys(("integer", "float", "double"), Kind.NUMBER)
_DEEPEST = 50


def unsupported(what: str, advice: str = "Export the model without it.") -> RulecError:
    return RulecError(f"Rules cannot express {what} exactly. {advice}")


def boolean_number(text: str) -> float:
    """False is 0 and true is 1, and a test may compare them with any number: R's rpart writes 0.5."""
    word = text.strip().lower()
    return float(word == "true") if word in ("false", "true") else float(text)


class Fields:
    def __init__(self, root: Element, model: Element) -> None:
        self.data = {each.attrib["name"]: each for each in root.iterfind("DataDictionary/DataField")}
        self.mining = {each.attrib["name"]: each for each in model.iterfind("MiningSchema/MiningField")}
        derived = [
            *root.iterfind("TransformationDictionary/DerivedField"),
            *model.iterfind("LocalTransformations/DerivedField"),
        ]
        self._derived = {each.attrib["name"]: each for each in derived}
        self.active = [name for name, each in self.mining.items() if each.get("usageType", "active") == "active"]
        self._columns: dict[str, Derived] = {}

    def data_type(self, name: str) -> str:
        stored = (self._derived[name] if name in self._derived else self.data[name]).get("dataType", "string")
        if stored not in _KINDS:
            raise unsupported(f"the field {shown(name)} of type {stored}", "Export it as a number.")
        return stored

    def value(self, name: str, text: str) -> Value:
        stored = self.data_type(name)
        if stored == "string":
            return text
        if stored == "boolean":
            return boolean_number(text)
        with np.errstate(over="ignore"):
            return float(np.float32(text)) if stored == "float" else float(text)

    def set_of(self, name: str, texts: list[str]) -> ValueSet:
        return set_of(self.travels_as(name), [self.value(name, text) for text in texts])

    def travels_as(self, name: str) -> Kind:
        return Kind.TEXT if self.data_type(name) == "string" else Kind.NUMBER

    def column(self, name: str, depth: int = 0) -> Derived:
        if depth > _DEEPEST:
            raise RulecError(f"The field {shown(name)} is derived more than {_DEEPEST} deep, or from itself.")
        if name not in self._columns:
            self._columns[name] = self._derive(name, depth) if name in self._derived else self._input(name)
        return self._columns[name]

    def _derive(self, name: str, depth: int) -> Derived:
        (formula, *_) = (each for each in self._derived[name] if each.tag != "Extension")
        if formula.tag not in ("FieldRef", "NormDiscrete"):
            raise unsupported(f"the {formula.tag} in the derived field {shown(name)}", "Export it as an input.")
        origin = formula.attrib["field"]
        column = self.column(origin, depth + 1)
        if formula.tag == "NormDiscrete":
            results: dict[Value | None, float | None] = {self.value(origin, formula.attrib["value"]): 1.0, None: None}
            column = column.then(Lookup(self.travels_as(origin), results, 0.0))
        elif not self._keeps_values(origin, name):
            raise unsupported(f"the cast of {shown(origin)} to {self.data_type(name)}")
        if (fill := formula.get("mapMissingTo")) is not None:
            column = column.then(Replace(self.set_of(name, []).with_missing(True), self.value(name, fill)))
        return column.then(FLOAT32) if self.data_type(name) == "float" else column

    def _keeps_values(self, origin: str, cast: str) -> bool:
        before, after = self.data_type(origin), self.data_type(cast)
        is_narrowed = after in ("integer", "boolean") and before not in (after, "boolean")
        return self.travels_as(origin) == self.travels_as(cast) and not is_narrowed

    def _input(self, name: str) -> Derived:
        if name not in self.active:
            raise RulecError(f"The PMML tests {shown(name)}, which is not among its active fields. Export it again.")
        column = self._after(name, self._treatments(name))
        if (fill := self.mining[name].get("missingValueReplacement")) is None:
            return column
        filled = Replace(self.set_of(name, []).with_missing(True), self.value(name, fill))
        return replace(column, steps=(*column.steps, filled))

    def _after(self, name: str, treatments: Iterable[Step]) -> Derived:
        kind = _KINDS[self.data_type(name)]
        rounding = [FLOAT32] * (self.data_type(name) == "float")
        marked = Replace(self._marked(name, "missing"), None)
        categories = tuple(self.listed(name, "valid")) if kind is Kind.TEXT else ()
        return Derived(name, (*rounding, marked, *treatments), kind, categories)

    def listed(self, name: str, role: str) -> list[str]:
        values = self.data[name].iterfind("Value")
        return [each.attrib["value"] for each in values if each.get("property", "valid") == role]

    def _marked(self, name: str, role: str) -> ValueSet:
        """A word that marks a missing number is no number, so the reader has dealt with it."""
        texts = self.listed(name, role)
        if (stored := self.data_type(name)) != "string":
            words = ("false", "true") if stored == "boolean" else ()
            texts = [each for each in texts if _is_finite(each) or each.lower() in words]
        return self.set_of(name, texts)

    def _invalid(self, name: str) -> ValueSet:
        valid = self._marked(name, "valid")
        for each in self.data[name].iterfind("Interval"):
            low, high = (
                self.value(name, each.get(side, end)) for side, end in (("leftMargin", "-inf"), ("rightMargin", "inf"))
            )
            closure = each.attrib["closure"].lower()
            closed = closure.startswith("closed") or low == -math.inf, closure.endswith("closed") or high == math.inf
            valid |= NumberSet((Interval(float(low), float(high), *closed),))
        return self._marked(name, "invalid") | (valid if valid.is_empty else excluding(valid))

    def valid(self, name: str) -> ValueSet:
        return excluding(self._invalid(name))

    def refusing_invalid(self) -> list[tuple[Derived, ValueSet]]:
        """Tests for the invalid values on which the model gives no prediction, whether or not it uses the field."""
        names = self._treating("invalidValueTreatment", default="returnInvalid")
        return [(self._after(name, ()), values) for name in names if not (values := self._invalid(name)).is_empty]

    def refusing_missing(self) -> list[tuple[Derived, ValueSet]]:
        """The same for values that are missing, or are treated as missing."""
        names = self._treating("missingValueTreatment", default="asIs")
        return [(self._after(each, self._treatments(each)), self.set_of(each, []).with_missing(True)) for each in names]

    def _treating(self, attribute: str, default: str) -> list[str]:
        readable = (name for name in self.active if self.data[name].get("dataType", "string") in _KINDS)
        return [name for name in readable if self.mining[name].get(attribute, default) == "returnInvalid"]

    def _treatments(self, name: str) -> Iterator[Step]:
        """Of invalid values, and then of outliers."""
        field = self.mining[name]
        treatment = field.get("invalidValueTreatment", "returnInvalid")
        if treatment in ("asMissing", "asValue"):
            by = self.value(name, field.attrib["invalidValueReplacement"]) if treatment == "asValue" else None
            yield Replace(self._invalid(name), by)
        if (outliers := field.get("outliers", "asIs")) != "asIs":
            for attribute, beyond in (("lowValue", NumberSet.below), ("highValue", NumberSet.above)):
                bound = float(self.value(name, field.attrib[attribute]))
                yield Replace(beyond(bound, closed=False), bound if outliers == "asExtremeValues" else None)


def _is_finite(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
