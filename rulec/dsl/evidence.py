"""NAME.evidence.json: all that was measured of a policy, and all else that changes no answer."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from rulec.core.baseline import Baseline, Bias, Development, Spread, Tally
from rulec.core.estimate import ConfidenceBound
from rulec.core.fingerprint import RulePrint, TablePrint, logic_hash
from rulec.core.freshness import Measured
from rulec.core.model import Model
from rulec.core.policy import policy_of
from rulec.core.rules import Expected, Provenance, RuleStatistics
from rulec.core.schema import Label, Schema
from rulec.core.validation import Validation
from rulec.dsl.file_printer import input_parts
from rulec.dsl.printer import FORMAT_VERSION, setting_line, spell_setting

Json = dict[str, Any]
_TALLIES = ("classes", "answers", "decided", "right")
_MOMENTS = ("weight", "sum", "squares")  # What a number has in place of class counts.
# What no refresh can rebuild, and no edit to a rule changes. It has a checksum of its own, so it outlives a merge.
_ORIGIN = ("target", "classes", "provenance", "settings", "inputs")
_CONFLICT = re.compile(r"^<{7}[^\n]*\n(.*?)^(?:\|{7}|={7}).*?^>{7}[^\n]*\n", re.MULTILINE | re.DOTALL)


class UnusableEvidence(Exception):
    """Its message ends a sentence that begins with the file's name."""


@dataclass(frozen=True)
class Evidence:
    """`inputs` names all of them in order. `declarations` and `settings` are lines that the policy leaves out.

    A number has no `classes`.
    """

    target: str
    classes: tuple[Label, ...]
    measured: Measured
    provenance: Provenance | None
    baseline: Baseline | None
    inputs: tuple[str, ...]
    untested: tuple[str, ...]
    declarations: tuple[str, ...]
    settings: tuple[str, ...]
    validation: Validation | None
    has_conflict: bool = False

    @classmethod
    def of(cls, model: Model) -> "Evidence":
        schema, policy = model.schema, policy_of(model)
        stated = policy.schema.by_name
        settings = {name: value for name, value in model.settings.items() if name not in policy.settings}
        return cls(
            schema.target.name,
            () if schema.is_numeric else schema.classes,
            Measured.of(model),
            model.provenance,
            model.baseline,
            tuple(each.name for each in schema.columns),
            tuple(each.name for each in schema.columns if each.name not in stated),
            tuple(" ".join(input_parts(each)) for each in schema.columns if each != stated.get(each.name)),
            tuple(setting_line(name, spell_setting(value)) for name, value in settings.items()),
            model.validation if model.validation and model.validation.logic == logic_hash(model) else None,
        )

    def is_of(self, model: Model) -> bool:
        has_classes = not model.schema.is_numeric and bool(model.schema.classes)
        is_same_target = self.target == model.schema.target.name and bool(self.classes) == has_classes
        return is_same_target and self.measured.is_of(model)

    def without_figures(self) -> "Evidence":
        unmeasured = replace(self.measured, rules=(), has_figures=False)
        return replace(self, measured=unmeasured, baseline=None, validation=None)

    def measured_for(self, schema: Schema) -> Measured:
        """With its counts in the order of these classes. Figures that count a class which has gone are left out."""
        if schema.is_numeric:
            return self.measured

        def in_order(counts: tuple[float, ...]) -> tuple[float, ...]:
            by_class = dict(zip(self.classes, counts, strict=True))
            return tuple(by_class.get(label, 0.0) for label in schema.classes)

        rules: list[tuple[RulePrint, RuleStatistics | None]] = []
        for found, figures in self.measured.rules:
            if figures is None or self.classes == schema.classes:
                rules.append((found, figures))
            elif all(label in schema.class_index for label, _ in _nonzero(self.classes, figures.matched)):
                own = schema.class_index.get(self.classes[figures.own], 0)
                matched, decided = in_order(figures.matched), in_order(figures.decided)
                rules.append((found, replace(figures, matched=matched, decided=decided, own=own)))
        return replace(self.measured, rules=rules)


def to_json(evidence: Evidence) -> str:
    measured, provenance = evidence.measured, evidence.provenance
    estimates = {found.id: figures.estimate for found, figures in measured.rules if figures}
    tables = [TablePrint.read(each) for each in (provenance.data if provenance else ())]
    content = {
        "format": FORMAT_VERSION,
        "target": evidence.target,
        "classes": evidence.classes,
        "provenance": provenance and _provenance_json(provenance, tables),
        "settings": evidence.settings,
        "has_figures": measured.has_figures,
        "rules": [_rule_json(*each, evidence.classes) for each in measured.rules],
        "order_by_estimate": sorted(estimates, key=lambda name: -estimates[name]),
        "validation": evidence.validation and asdict(evidence.validation),
        "terms": {"each": measured.terms, "all": measured.terms_digest},
        "inputs": {"all": evidence.inputs, "untested": evidence.untested, "declarations": evidence.declarations},
        "baseline": evidence.baseline and _baseline_json(evidence.baseline),
    }
    sketches = {each.exact: each.sketch for each in tables if each.sketch}
    whole = {
        **content,
        "sketches": sketches,
        "origin_checksum": _origin_checksum(content),
        "checksum": _checksum(content),
    }
    return json.dumps(whole, indent=2, ensure_ascii=False) + "\n"


def from_json(text: str) -> Evidence:
    """The checksum vouches for the shape of all but the sketches, which their owner may delete. Of a merge
    conflict, the first side is read."""
    ours, conflicts = _CONFLICT.subn(r"\1", text)
    try:
        content = json.loads(ours)
        if content["format"] > FORMAT_VERSION:
            raise UnusableEvidence("is in a newer format")
        sketches, checksum = content.pop("sketches", {}), content.pop("checksum")
        is_origin_whole = content.pop("origin_checksum") == _origin_checksum(content)
        if conflicts and not is_origin_whole:
            raise UnusableEvidence("has a merge conflict")
        if not conflicts and checksum != _checksum(content):
            raise UnusableEvidence("is damaged, or was changed after rulec wrote it")
        return replace(_evidence(content, sketches), has_conflict=bool(conflicts))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise UnusableEvidence("has a merge conflict" if "\n=======" in text else "is damaged") from None


def _checksum(content: Json) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _origin_checksum(content: Json) -> str:
    return _checksum({name: content[name] for name in _ORIGIN})


def _evidence(content: Json, sketches: Mapping[str, str]) -> Evidence:
    classes, terms, inputs = tuple(content["classes"]), content["terms"], content["inputs"]
    rules = [(_rule_print(each), _figures(each, classes)) for each in content["rules"]]
    return Evidence(
        content["target"],
        classes,
        Measured(rules, content["has_figures"], list(map(str, terms["each"])), terms["all"]),
        content["provenance"] and _provenance(content["provenance"], sketches),
        content["baseline"] and _baseline(content["baseline"]),
        tuple(inputs["all"]),
        tuple(inputs["untested"]),
        tuple(inputs["declarations"]),
        tuple(content["settings"]),
        content["validation"] and Validation(**content["validation"]),
    )


def _rule_print(entry: Json) -> RulePrint:
    """As text, whatever was read: no checksum vouches for the fingerprints in a merge conflict."""
    return RulePrint(str(entry["id"]), **{name: str(each) for name, each in entry["fingerprints"].items()})


def _provenance_json(provenance: Provenance, tables: Iterable[TablePrint]) -> Json:
    found = {**asdict(provenance), "data": [each.exact.rstrip("-") for each in tables]}
    if provenance.confidence_bound.design_effect == 1:
        del found["confidence_bound"]["design_effect"]
    return found


def _provenance(given: Json, sketches: Mapping[str, str]) -> Provenance:
    data = tuple(f"{each}-{sketches.get(each, '')}".rstrip("-") for each in given["data"])
    return Provenance(**{**given, "data": data, "confidence_bound": ConfidenceBound(**given["confidence_bound"])})


def _rule_json(found: RulePrint, figures: RuleStatistics | None, classes: tuple[Label, ...]) -> Json:
    entry: Json = {"id": found.id}
    if figures:
        if classes:
            entry["class"] = classes[figures.own]
        if figures.expected:
            entry["probability" if classes else "mean"], *entry["interval"] = figures.expected
        entry["estimate"] = figures.estimate
        for name, counts in (("support", figures.matched), ("decides", figures.decided)):
            entry[name] = _counts_json(_nonzero(classes or _MOMENTS, counts))
        entry["moved"] = figures.is_moved
    return {**entry, "fingerprints": {name: each for name, each in found._asdict().items() if name != "id"}}


def _figures(entry: Json, classes: tuple[Label, ...]) -> RuleStatistics | None:
    if "support" not in entry:
        return None
    by_class = (dict(_counts(entry[name])) for name in ("support", "decides"))
    matched, decided = (tuple(float(each.get(label, 0)) for label in classes or _MOMENTS) for each in by_class)
    expected = (
        Expected(entry["probability" if classes else "mean"], *entry["interval"]) if "interval" in entry else None
    )
    own = classes.index(entry["class"]) if classes else 0
    return RuleStatistics(matched, decided, entry["estimate"], expected, is_moved=entry["moved"], own=own)


def _baseline_json(baseline: Baseline) -> Json:
    def spread(each: Spread) -> Json:
        fields = {**asdict(each), "categories": _counts_json(each.categories)}
        return {name: value for name, value in fields.items() if value}

    spreads = list(map(spread, baseline.spreads))
    tallies = {name: _counts_json(getattr(baseline, name)) for name in _TALLIES}
    further = {
        "development": baseline.development and asdict(baseline.development),
        "numbers": baseline.numbers and spread(baseline.numbers),
        "biases": [each and each._asdict() for each in baseline.biases],
    }
    further = {name: each for name, each in further.items() if each}
    return {"rows": baseline.rows, **tallies, "inputs": spreads, "logic": baseline.logic, **further}


def _baseline(given: Json) -> Baseline:
    def spread(each: Json) -> Spread:
        listed = {name: tuple(each.get(name, ())) for name in ("cuts", "bands")}
        return Spread(**{"name": "", **each, **listed, "categories": _counts(each.get("categories", {}))})

    tallies = {name: _counts(given[name]) for name in _TALLIES}
    spreads, development = tuple(map(spread, given["inputs"])), _development(given.get("development"))
    return Baseline(
        given["rows"],
        **tallies,
        spreads=spreads,
        logic=tuple(given["logic"]),
        development=development,
        numbers=spread(given["numbers"]) if "numbers" in given else None,
        biases=tuple(each and Bias(**each) for each in given.get("biases", ())),
    )


def _development(given: Json | None) -> Development | None:
    def tally(each: Json) -> Tally:
        return Tally(each["logic"], tuple(band and tuple(band) for band in each["bands"]), tuple(each["withheld"]))

    if given is None:
        return None
    score, lists = tally(given["score"]), tuple(map(tally, given["lists"]))
    return Development(given["rows"], given["gini"], given["ks"], tuple(given["cuts"]), score, lists)


def _nonzero(classes: Iterable[Label], counts: Iterable[float]) -> list[tuple[Label, float]]:
    return [each for each in zip(classes, counts, strict=True) if each[1]]


def _counts_json(counts: Iterable[tuple[Any, float]]) -> Json:
    return {_key(value): int(count) if float(count).is_integer() else count for value, count in counts}


def _counts(given: Json) -> tuple[tuple[Any, Any], ...]:
    return tuple((_value(key), count) for key, count in given.items())


def _key(value: Any) -> str:
    """A key is text, so any other value is spelled as JSON, and so is a text that would read as one."""
    return value if isinstance(value, str) and _value(value) == value else json.dumps(value)


def _value(key: str) -> Any:
    try:
        return json.loads(key)
    except ValueError:
        return key
