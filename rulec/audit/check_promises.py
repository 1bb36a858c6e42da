"""The findings about a file's assertions, and about rows outside its declared ranges, which no proof covers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from rulec.core.errors import Diagnostic, counted, shown
from rulec.core.findings import Code, Finding
from rulec.core.model import Model
from rulec.core.rules import Condition
from rulec.core.schema import Feature
from rulec.data.reader import column_reader
from rulec.data.sources.source import Source
from rulec.dsl.literals import text_of
from rulec.dsl.loader import Parsed
from rulec.dsl.printer import spell_cell, spell_limits
from rulec.dsl.syntax import span_of, subtrees, tokens
from rulec.evaluate.match import matches
from rulec.solver.proofs.proof import Proof


@dataclass(frozen=True)
class Strays:
    """`first` says where the first ones are, if that is known."""

    feature: Feature
    rows: float
    first: str = ""


def _outside(feature: Feature) -> Condition:
    assert feature.limits
    return Condition(feature.name, ~feature.limits.with_missing(True))


def strays_in(model: Model, source: Source) -> Iterator[Strays]:
    """Of every input that has a range and a column, whether or not a rule tests it."""
    declared = list(model.schema.by_name)
    found = {each: source.named(each.name, declared) for each in model.schema.columns if each.limits}
    columns = {feature: names[0] for feature, names in found.items() if len(names) == 1}
    if not columns:
        return
    for feature, name in columns.items():
        source.expect(name, feature)
    batch, reader = source.read(list(columns.values())), column_reader(source)
    for feature, name in columns.items():
        column = reader.read(batch, name, feature.kind, (), feature.cleaning)
        if len(rows := np.flatnonzero(matches(_outside(feature).values, column))):
            value = spell_cell(column.take(rows[:1]).as_list()[0], feature.kind)
            places = source.locate(batch.places_of(rows[:8]), len(rows))
            yield Strays(feature, len(rows), f"See {places} of {source.name}; the first has {value}.")


def assertion_findings(parsed: Parsed, proofs: Iterable[Proof]) -> Iterator[Finding]:
    for proof in proofs:
        if found := _fault(proof):
            assert proof._assertion.span
            code, message, advice = found
            others = tuple(dict.fromkeys(each.rule for each in proof.witnesses if each.rule))
            yield Finding(code, "", Diagnostic(parsed.syntax.source, proof._assertion.span, message, advice), others)


def _fault(proof: Proof) -> tuple[Code, str, str] | None:
    details = " ".join((*proof.evidence, *proof.notes))
    if proof.verdict == "broken":
        return Code.BROKEN_ASSERTION, "the assertion is broken", details
    if proof.verdict == "unknown":
        return Code.UNKNOWN_ASSERTION, "the assertion is neither proved nor broken", details
    if proof.is_misspelled:
        return Code.MISSPELLED_NAME, "the assertion is about something that the rules do not know", details
    if proof.verdict == "vacuous":
        return Code.NEVER_HOLDS, "the assertion is vacuous", details
    return None


def range_findings(parsed: Parsed, strays: Iterable[Strays]) -> Iterator[Finding]:
    lines = {text_of(tokens(node)[0]): node for node in subtrees(parsed.syntax.root, "input")}
    for each in strays:
        span = span_of(next(subtrees(lines[each.feature.name], "limits")))
        message = (
            f"{counted(round(each.rows, 2), 'row lies', 'rows lie')} outside the range of {shown(each.feature.name)}, "
            f"which is {spell_limits(each.feature)}"
        )
        advice = f"{each.first} No proof covers such a row. Mend the data, or widen the range.".lstrip()
        yield Finding(Code.OUT_OF_RANGE, "", Diagnostic(parsed.syntax.source, span, message, advice))
