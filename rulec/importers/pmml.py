"""A PMML TreeModel or RuleSetModel, exactly."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from rulec.analysis.regions import Regions
from rulec.analysis.search import OutOfBudget
from rulec.analysis.space import Space
from rulec.core import limits
from rulec.core.errors import RulecError, listing, note, shown, warn
from rulec.core.rules import DEFAULT_ID, Condition, Rule, RuleList
from rulec.core.schema import Label, Schema
from rulec.core.spelling import spell_row
from rulec.data.sources.memory import text_of
from rulec.importers.derived import Declared, Sources
from rulec.importers.imported import Imported, warn_if_newer
from rulec.importers.pmml_fields import Fields, boolean_number, unsupported
from rulec.importers.pmml_predicates import Predicates, Region, joined, predicate_of, tests_in

_TESTED_VERSION = (4, 4)
_NOT_MODELS = ("Header", "DataDictionary", "TransformationDictionary", "MiningBuildTask", "Extension")


@dataclass(frozen=True)
class _Answer:
    region: Region
    holder: Element  # The node or rule that gives it.


def import_pmml(content: bytes, name: str, target: str | None, declared: Declared) -> Imported:
    try:
        root = fromstring(content)
    except DefusedXmlException:
        raise RulecError(f"{name} declares XML entities, which are never expanded. Remove its DOCTYPE.") from None
    except (ParseError, ValueError, LookupError) as error:
        raise RulecError(f"{name} is not well-formed XML: {error}. Export it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    model = next((each for each in root if each.tag not in _NOT_MODELS), None)
    if root.tag != "PMML" or model is None:
        raise RulecError(f"{name} holds no PMML model. Check that it is the right file.")
    warn_if_newer("PMML", [int(each) for each in re.findall(r"\d{1,9}", root.get("version", ""))], _TESTED_VERSION)
    if model.tag not in ("TreeModel", "RuleSetModel"):
        raise unsupported(f"the {model.tag} of {name}", "Export a single TreeModel or RuleSetModel.")
    if model.get("functionName") != "classification":
        raise RulecError(f"The {model.tag} of {name} is for {model.get('functionName')}. Rules predict classes.")
    try:
        return _Model(root, model, target, declared).imported()
    except RulecError:
        raise
    except (KeyError, ValueError, StopIteration, AssertionError) as error:
        raise RulecError(f"{name} is not valid PMML: a part is absent or has a wrong value ({error!r}).") from None


class _Model:
    def __init__(self, root: Element, model: Element, target: str | None, declared: Declared) -> None:
        self.model = model
        self.fields = fields = Fields(root, model)
        refusing = fields.refusing_missing() + ([] if declared.otherwise is None else fields.refusing_invalid())
        used = [fields.column(test.attrib["field"]) for test in tests_in(model)] + [column for column, _ in refusing]
        names = [name for name in fields.active if name in {column.source for column in used}]
        whole = [name for name in names if fields.data_type(name) == "integer"]
        sources = Sources(names, used, replace(declared, whole_numbers=[*declared.whole_numbers, *whole]))
        self.predicates = Predicates(model, fields, sources)
        targets = [name for name, each in fields.mining.items() if each.get("usageType") in ("target", "predicted")]
        own = targets[0] if targets else None
        self.label_type = fields.data[own].get("dataType") if own else "string"
        texts = fields.listed(own, "valid") if own else []
        texts += [each.attrib[key] for each in model.iter() for key in ("score", "defaultScore") if key in each.attrib]
        texts += [each.attrib["value"] for each in model.iter("ScoreDistribution")]
        classes = {self._label(text) for text in texts}
        self.otherwise = None if declared.otherwise is None else self._given_label(text_of(declared.otherwise))
        classes |= set() if self.otherwise is None else {self.otherwise}
        self.schema = Schema(target or own or "target", tuple(sorted(classes)), tuple(sources.features.values()))
        self.null_on_missing = False
        self.valid = sources.conditions([(fields.column(name), fields.valid(name)) for name in names])
        self.refused = [each for each in sources.conditions(refusing) if not each.values.is_empty]

    def _given_label(self, text: str) -> Label:
        pattern = {"string": ".*", "boolean": "true|false"}.get(self.label_type or "", r"-?\d+")
        if not re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL):
            raise RulecError(f"The model's classes are of type {self.label_type}, so {shown(text)} cannot be one.")
        return self._label(text)

    def _label(self, text: str) -> Label:
        if self.label_type == "string":
            return text
        if self.label_type == "boolean":
            return bool(boolean_number(text))
        if not float(text).is_integer():
            raise RulecError(f"Classes are text, whole numbers or booleans, not {shown(text)}. Export them as text.")
        return int(float(text))

    def _score(self, holder: Element) -> Label | None:
        if "score" in holder.attrib:
            return self._label(holder.attrib["score"])
        best = max(
            holder.iterfind("ScoreDistribution"), key=lambda each: float(each.attrib["recordCount"]), default=None
        )
        return None if best is None else self._label(best.attrib["value"])

    def _counts(self, holder: Element) -> tuple[float, ...] | None:
        found = {
            self._label(each.attrib["value"]): float(each.attrib["recordCount"])
            for each in holder.iterfind("ScoreDistribution")
        }
        return tuple(found.get(label, 0.0) for label in self.schema.classes) if found else None

    def imported(self) -> Imported:
        is_tree = self.model.tag == "TreeModel"
        top = next(self.model.iterfind("Node" if is_tree else "RuleSet"))
        answers = []
        for answer in self._tree_answers(top) if is_tree else self._rule_answers(top):
            answers.append(answer)
            limits.IMPORTED_RULES.require(len(answers), "The model")
        uses = Counter(answer.holder for answer in answers)
        rules: list[Rule] = []
        counts = []
        default = None if "defaultScore" not in top.attrib else self._label(top.attrib["defaultScore"])
        for answer in answers:
            conditions = tuple(each for each in answer.region if not each.values.is_everything)
            if (outcome := self._score(answer.holder)) is not None and not conditions:
                default = outcome
                break
            if outcome is not None:
                rules.append(Rule(f"leaf{len(rules) + 1}", conditions, outcome))
                # Counts shared by several rules, or taken over a node's children too, are not a rule's own.
                is_own = is_tree and uses[answer.holder] == 1 and answer.holder.find("Node") is None
                counts.append(self._counts(answer.holder) if is_own else None)
        if None in counts and any(map(self._counts, uses)):
            note("The file's class counts do not fit every rule, so some have no figures. Give data to measure them.")
        fallback = self._score(top) if self.otherwise is None else self.otherwise
        outcome = next(each for each in (default, fallback, self.schema.classes[0]) if each is not None)
        if self.refused:
            instead = outcome if fallback is None else fallback
            if self.otherwise is None:
                warn(
                    f"The model gives no prediction where {listing((each.feature for each in self.refused), 30)} is "
                    f"missing (returnInvalid). The rules give {shown(instead)} there; to choose, give --otherwise."
                )
            rules[:0] = [Rule(f"invalid{at}", (each,), instead) for at, each in enumerate(self.refused)]
            counts[:0], is_tree = [None] * len(self.refused), False
        listed = RuleList(self.schema, tuple(rules), Rule(DEFAULT_ID, (), outcome))
        if default is None and self.otherwise is None:
            self._require_answers(listed)
        rows = round(float(top.get("recordCount", 0)) or sum(sum(each) for each in counts if each))
        return Imported(f"PMML {self.model.tag}", listed, (*counts, None), is_tree, rows)

    def _require_answers(self, rules: RuleList) -> None:
        """Rules answer every row. Where the model gives no answer, only odd rows may get one unasked."""
        mentioned = rules.mentioned_categories
        named = [rules.schema.by_name[name] for name in mentioned]
        usual = [Condition(each.name, each.set_of({*each.categories, *mentioned[each.name]})) for each in named]
        usual = [each for each in usual if not each.values.is_empty]
        usual += [Condition(each.feature, each.values.with_missing(False)) for each in self.valid]
        regions = Regions(rules, Space(rules.schema.features, [*rules.conditions, *usual]))
        last = len(rules.rules)
        try:
            odd = regions.decided(last)
            refused = odd if self.null_on_missing else regions.reaching(last, regions.space.box(usual))
        except OutOfBudget:
            odd = refused = regions.space.everything
        if odd:
            where = (
                f"gives no prediction for rows such as: {spell_row(regions.space.example(refused or odd), self.schema)}"
            )
            advice = f"--otherwise CLASS, as one of {listing(self.schema.classes)} or a new one"
            if refused:
                cause = " (nullPrediction)" * self.null_on_missing
                raise RulecError(f"The model{cause} {where}. Rules answer every row: give {advice}.")
            warn(f"The model {where}. The rules give {shown(rules.default.outcome)} there; to choose, give {advice}.")

    def _tree_answers(self, root: Element) -> Iterator[_Answer]:
        strategy = self.model.get("missingValueStrategy", "none")
        keeps_last = self.model.get("noTrueChildStrategy") == "returnLastPrediction"
        pending = [(root, [region for region, truth in self.predicates.parts(predicate_of(root), ()) if truth])]
        while pending:
            node, left = pending.pop()
            entered: dict[Element, list[Region]] = {child: [] for child in node.iterfind("Node")}
            stopped: list[Region] = []
            for child in entered:
                parts = [part for region in left for part in self.predicates.parts(predicate_of(child), region)]
                limits.IMPORTED_RULES.require(len(parts), "The model")
                entered[child] += [region for region, truth in parts if truth]
                left = [region for region, truth in parts if truth is False]
                unknown = [region for region, truth in parts if truth is None]
                if strategy == "none" or not unknown:
                    left = joined(left + unknown)
                elif strategy == "lastPrediction":
                    stopped += unknown
                elif strategy == "defaultChild":
                    entered[next(each for each in entered if each.get("id") == node.attrib["defaultChild"])] += unknown
                elif strategy == "nullPrediction":
                    self.null_on_missing = True
                else:
                    raise unsupported(
                        f"the missingValueStrategy {strategy}, which blends branches,", "Export with defaultChild."
                    )
            yield from (_Answer(region, node) for region in joined(stopped + left * (keeps_last or not entered)))
            pending += [(child, joined(regions)) for child, regions in reversed(entered.items()) if regions]

    def _rule_answers(self, rule_set: Element) -> Iterator[_Answer]:
        if (criterion := next(rule_set.iterfind("RuleSelectionMethod")).attrib["criterion"]) != "firstHit":
            raise unsupported(f"the rule selection {criterion}", "Export with firstHit.")
        pending: list[tuple[Element, list[Region]]] = [(rule_set, [()])]
        while pending:
            holder, regions = pending.pop()
            if holder is not rule_set:
                parts = (part for region in regions for part in self.predicates.parts(predicate_of(holder), region))
                regions = joined([region for region, truth in parts if truth])
            if holder.tag == "SimpleRule":
                yield from (_Answer(region, holder) for region in regions)
            pending += [(each, regions) for each in reversed(holder) if each.tag in ("SimpleRule", "CompoundRule")]
