"""The findings about a file's assertions, and about rows outside its declared ranges, which no proof covers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rulec.core.errors import Diagnostic, counted, shown
from rulec.core.findings import Code, Finding
from rulec.core.schema import Feature
from rulec.dsl.literals import text_of
from rulec.dsl.loader import Parsed
from rulec.dsl.printer import spell_limits
from rulec.dsl.syntax import span_of, subtrees, tokens
from rulec.solver.proofs.proof import Proof


@dataclass(frozen=True)
class Strays:
    """`first` says where the first ones are, if that is known."""

    feature: Feature
    rows: float
    first: str = ""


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
