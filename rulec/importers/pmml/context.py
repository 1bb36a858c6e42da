"""What the readers of all models share: the schema, the target, and what to do where a model gives no prediction."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from rulec.core import limits
from rulec.core.cleaning import PLAIN_NUMBER
from rulec.core.errors import RulecError, listing, shown, warn
from rulec.core.rules import Condition, Provenance, RuleBase
from rulec.core.schema import Feature, Kind, Label, Schema
from rulec.core.target import Classes, Number, Target
from rulec.data.sources.memory import text_of
from rulec.dsl.printer import spell_row
from rulec.importers.derived import Declared, Derived, Sources
from rulec.importers.imported import scope_of
from rulec.importers.pmml.fields import Fields
from rulec.importers.pmml.predicates import PREDICATES, Predicates, predicate_of, tests_in
from rulec.importers.pmml.values import boolean_number, unsupported, value_of
from rulec.solver.space import Box, Space

Part = tuple[Element, Fields]  # A model that has predicates, and the fields that it sees.

ADVICE = "Export a forest or a boosted model of trees."


def target_of(fields: Fields) -> str | None:
    return next(
        (name for name, each in fields.mining.items() if each.get("usageType") in ("target", "predicted")), None
    )


def classes_in(model: Element) -> list[str]:
    """As a classifying tree or rule set spells them."""
    texts = [each.attrib[key] for each in model.iter() for key in ("score", "defaultScore") if key in each.attrib]
    return texts + [each.attrib["value"] for each in model.iter("ScoreDistribution")]


class Numeric(NamedTuple):
    """For a model of a number. `read` gives a score's number, and `columns` are used besides those that it tests."""

    target: Number
    read: Callable[[str], float] = float
    columns: Sequence[Derived] = ()


class ModelContext:
    """`fields` are those of the whole model. `answer` is the output field that holds the class, if no target does.

    `refused` are the conditions under which the fields let no row in. `total` is a number that the model works out.
    """

    def __init__(
        self,
        fields: Fields,
        target: str | None,
        declared: Declared,
        parts: Sequence[Part],
        outcomes: Iterable[str] | Numeric,
        answer: Element | None = None,
        total: str | None = None,
    ) -> None:
        refusing = [*fields.refusing_missing(), *(() if declared.otherwise is None else fields.refusing_invalid())]
        tests = [(test, seen) for model, seen in parts for test in tests_in(model)]
        used = [seen.column(test.attrib["field"]) for test, seen in tests] + [column for column, _ in refusing]
        self._numeric = outcomes if isinstance(outcomes, Numeric) else None
        used += self._numeric.columns if self._numeric else ()
        fields.require_read_once()
        sources = _sources(fields, list(dict.fromkeys(used)), declared, total)
        self.predicates = Predicates(tests, sources)
        self._whole_numbers = declared.whole_numbers
        own, classes = target_of(fields), [] if isinstance(outcomes, Numeric) else outcomes
        if answer is None and own:
            answer, classes = fields.data[own], [*classes, *fields.listed(own, "valid")]
        self._label_type = "string" if answer is None else answer.get("dataType", "string")
        self.classes = set() if self._numeric else {self.label(text) for text in set(classes)}
        self.otherwise = None if declared.otherwise is None else self._given_label(text_of(declared.otherwise))
        features = tuple(each for each in sources.features.values() if each.name != total)
        self.schema = Schema(self._target(target or ("target" if answer is None else answer.attrib["name"])), features)
        plain = [name for name in sources.features if name in fields.active and name not in fields.own]
        self._valid = sources.conditions([fields.valid(name) for name in plain])
        self.refused = [each for each in sources.conditions(refusing) if not each.values.is_empty]

    def _target(self, name: str) -> Target:
        if self._numeric:
            return replace(self._numeric.target, name=name)
        labels = tuple(sorted(self.classes | ({self.otherwise} if self.otherwise is not None else set())))
        limits.CLASSES.require(len(labels), "The model")
        return Classes(name, labels)

    def _given_label(self, text: str) -> Label:
        if self._numeric:
            if not (re.fullmatch(PLAIN_NUMBER, text) and math.isfinite(float(text))):
                raise RulecError(f"The model gives a number, so --otherwise must be one, not {shown(text)}.")
            return float(text)
        pattern = {"string": ".*", "boolean": "true|false"}.get(self._label_type, r"-?\d+")
        if not re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL):
            raise RulecError(f"The model's classes are of type {self._label_type}, so {shown(text)} cannot be one.")
        return self.label(text)

    def label(self, text: str) -> Label:
        if self._numeric:
            return self._numeric.read(text)
        if self._label_type == "string":
            return text
        if self._label_type == "boolean":
            return bool(boolean_number(text))
        if not float(text).is_integer():
            raise RulecError(f"Classes are text, whole numbers or booleans, not {shown(text)}. Export them as text.")
        return int(float(text))

    def origin(self, source: str) -> Provenance:
        return Provenance(f"{source}, exact{scope_of(self._whole_numbers)}")

    def score(self, holder: Element) -> Label | None:
        """The class of a node or a rule."""
        if "score" in holder.attrib:
            return self.label(holder.attrib["score"])
        shares = holder.iterfind("ScoreDistribution")
        best = max(shares, key=lambda each: float(each.attrib["recordCount"]), default=None)
        return None if best is None else self.label(best.attrib["value"])

    def usual(self, rules: RuleBase) -> list[Condition]:
        """What holds for a row with no missing, invalid or unseen value."""
        mentioned = rules.mentioned_categories
        named = [self.schema.by_name[name] for name in mentioned]
        usual = [Condition(each.name, each.set_of({*each.categories, *mentioned[each.name]})) for each in named]
        usual = [each for each in usual if not each.values.is_empty]
        return usual + [Condition(each.feature, each.values.with_missing(False)) for each in self._valid]

    def warn_of_refused(self, instead: str) -> None:
        if self.refused and self.otherwise is None:
            warn(
                f"The model gives no prediction where {listing((each.feature for each in self.refused), 30)} is "
                f"missing (returnInvalid). The rules {instead} there; to choose, give --otherwise."
            )

    def require_answers(self, space: Space, odd: Box | None, refused: Box | None, cause: str, instead: str) -> None:
        """Rules answer every row. Where the model gives no answer, only `odd` rows may get one unasked."""
        if odd:
            where = f"gives no prediction for rows such as: {spell_row(space.example(refused or odd), self.schema)}"
            advice = "--otherwise NUMBER"
            if not self._numeric:
                advice = f"--otherwise CLASS, as one of {listing(self.schema.classes)} or a new one"
            if refused:
                raise RulecError(f"The model{cause and f' ({cause})'} {where}. Rules answer every row: give {advice}.")
            warn(f"The model {where}. The rules {instead} there; to choose, give {advice}.")

    def require_no_silence(self, card: RuleBase, silent: Sequence[Sequence[Condition]], cause: str) -> None:
        """The same for a scorecard, some part of which is silent on each of these regions."""
        instead = "count no points for that part"
        self.warn_of_refused("score the row as any other")
        if silent and self.otherwise is None:
            space, odd, usual = self.silent_rows(card, silent)
            self.require_answers(space, odd, odd if cause else usual, cause, instead)

    def silent_rows(self, card: RuleBase, silent: Sequence[Sequence[Condition]]) -> tuple[Space, Box, Box | None]:
        """Some rows of these regions, and any that are usual."""
        usual = self.usual(card)
        space = Space(self.schema.features, [*usual, *(each for region in silent for each in region)])
        inside = space.box(usual)
        return (
            space,
            space.box(silent[0]),
            next(filter(space.has_rows, (space.box(each) & inside for each in silent)), None),
        )


Reader = Callable[..., ModelContext]  # Given all from `parts` on.


def _sources(fields: Fields, used: list[Derived], declared: Declared, total: str | None) -> Sources:
    needed = {column.source for column in used}
    derived = [each for each in fields.own.values() if each.derivation]
    for feature in reversed(derived):
        needed.update(feature.derivation.names if feature.derivation and feature.name in needed else ())
    columns = [name for name in fields.active if name in needed]
    names = [*columns, *(each.name for each in derived if each.name in needed), *([] if total is None else [total])]
    whole = [name for name in columns if fields.stored_type(name) == "integer"]
    sources = Sources(names, used, replace(declared, whole_numbers=[*declared.whole_numbers, *whole]))
    sources.features |= {name: Feature(name, Kind.DATE) for name in columns if fields.stored_type(name) == "date"}
    sources.features |= {name: each for name, each in fields.own.items() if name in needed}
    return sources


class Segment(NamedTuple):
    model: Element
    fields: Fields
    weight: str


def segmentation_of(model: Element) -> Element:
    if (found := model.find("Segmentation")) is None or found.find("Segment") is None:
        raise RulecError(f"The {model.tag} has no segments. Export it again, as PMML 4.")
    return found


def method_of(model: Element) -> str:
    """Before PMML 4.4 had weightedSum, JPMML wrote it with the mark of an extension."""
    return segmentation_of(model).attrib["multipleModelMethod"].replace("x-weightedSum", "weightedSum")


def skips_silent(model: Element) -> bool:
    return segmentation_of(model).get("missingPredictionTreatment") == "skipSegment"


def segments_of(model: Element, fields: Fields) -> list[Segment]:
    """A weight counts only under a method that says so."""
    is_weighted, found = method_of(model).startswith("weighted"), []
    for number, segment in enumerate(segmentation_of(model).iterfind("Segment"), 1):
        name = f"the segment {shown(segment.get('id', number))}"
        if predicate_of(segment).tag != "True":
            raise unsupported(f"{name}, which applies only to some rows,", ADVICE)
        if segment.find("VariableWeight") is not None:
            raise unsupported(f"the VariableWeight of {name}")
        inner = next(each for each in segment if each.tag not in (*PREDICATES, "Extension"))
        found.append(Segment(inner, fields.of(inner), segment.get("weight", "1") if is_weighted else "1"))
    # JPMML lets the value that one segment made stand for the next, so engines differ on these.
    for name in dict.fromkeys(name for each in found for name in each.fields.treatments):
        if len({each.fields.treatments.get(name) for each in found if name in each.fields.active}) > 1:
            advice = "Move that to the MiningSchema of the whole model."
            raise unsupported(f"segments that treat missing or invalid values of {shown(name)} differently", advice)
    return found


def number_in(model: Element, text: str) -> float:
    """As the model reads it, which may be as a float."""
    return float(value_of(text, model.get("mathContext") or model.get("x-mathContext") or "double"))
