"""Finds what is wrong with a rule list or a scorecard, or could go from it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from rulec.audit.check_card import card_objections
from rulec.audit.check_logic import LogicCheck
from rulec.audit.check_promises import Strays, assertion_findings, range_findings
from rulec.audit.check_ranking import Objection, check_bands, misplaced_classes, rising_scores
from rulec.audit.check_settings import Flagging, setting_findings
from rulec.audit.check_time import latest_time, past_rules
from rulec.core.errors import Diagnostic, SourceText, Span, counted, listing, shown
from rulec.core.findings import Code, Finding
from rulec.core.layout import Block, Grid
from rulec.core.model import Highest, Model
from rulec.core.outcomes import ValueOf
from rulec.core.progress import Progress, no_progress
from rulec.core.rules import Rule, RuleList
from rulec.core.schema import folded
from rulec.core.terms import PointList
from rulec.data.derived import with_derived
from rulec.data.table import Table
from rulec.display.frames import Columns
from rulec.display.result import Result
from rulec.dsl.loader import Parsed
from rulec.dsl.printer import spell_name, spell_value
from rulec.dsl.syntax import span_of, subtrees
from rulec.evaluate.evaluator import with_total_column
from rulec.evaluate.match import deciding_rules, holding
from rulec.solver.proofs.proof import Proof, proof_columns, proof_tally
from rulec.solver.proofs.prover import prove
from rulec.solver.search import BUDGET

_UNPROTECT = "Remove it, or learn again with --ignore."
_MOST_ALIKE = 10


@dataclass(frozen=True, repr=False)
class Review(Result):
    findings: tuple[Finding, ...]
    silenced: Mapping[str, tuple[str, ...]]
    proofs: tuple[Proof, ...] = ()
    unchecked: tuple[str, ...] = ()  # Names given as protected that no input has, with no data to look them up in.

    @property
    def warnings(self) -> int:
        return sum(each.code.severity == "warning" for each in self.findings)

    @property
    def notes(self) -> int:
        return len(self.findings) - self.warnings

    @property
    def _tally(self) -> str:
        return f"{counted(self.warnings, 'warning')}, {counted(self.notes, 'note')}"

    @property
    def _gaps(self) -> str:
        if not self.unchecked:
            return ""
        return (
            f" Nothing was checked for the protected {listing(self.unchecked, 30)}: the file has no such input. "
            "Give the data too, to confirm the spelling."
        )

    def _moved(self, source: SourceText, places: Mapping[str, Span]) -> "Review":
        """With each rule's findings at the place that the rule was imported from."""
        findings = (
            replace(each, diagnostic=replace(each.diagnostic, source=source, span=places[each.rule]))
            if each.rule in places
            else each
            for each in self.findings
        )
        return replace(self, findings=tuple(findings))

    def to_dict(self) -> dict[str, Any]:
        findings = [each.to_dict() for each in self.findings]
        return {
            "warnings": self.warnings, "notes": self.notes, "findings": findings, "silenced": dict(self.silenced),
            "proofs": [each.to_dict() for each in self.proofs], "unchecked": list(self.unchecked),
        }  # fmt: skip

    def _gist(self) -> str:
        return self._tally

    def _frames(self) -> dict[str, Columns]:
        found = [each.to_dict() for each in self.findings]
        names = ("severity", "code", "rule", "line", "column", "message", "help")
        return {
            "findings": {name: [each[name] for each in found] for name in names},
            "proofs": proof_columns(self.proofs),
        }

    def _blocks(self) -> Iterator[Block]:
        rows = [
            [each.code.severity, each.code, each.diagnostic.line, each.diagnostic.message, each.diagnostic.help or ""]
            for each in self.findings
        ]
        yield Grid(["severity", "code", "line", "finding", "what to do"], rows, 5)
        yield self._closing

    @property
    def _closing(self) -> str:
        silenced = [f"Rule {spell_name(rule)} silences {', '.join(codes)}." for rule, codes in self.silenced.items()]
        proved = [proof_tally(self.proofs)] if self.proofs else []
        return "\n".join([*silenced, *proved, f"{self._tally}.{self._gaps}"])

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.findings), self._closing])


@dataclass(frozen=True)
class Usage:
    """Of some rows, how many each decider matches and decides; each award of points, by its id; and the
    `latest` time, if the rules test it."""

    rows: int
    counts: Sequence[tuple[float, float]]
    awards: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    latest: float | None = None

    @classmethod
    def of(cls, model: Model, table: Table) -> "Usage":
        table = with_derived(table, model.derived_features)
        awards: dict[str, tuple[float, float]] = {}
        for term in model.lists:
            awards |= zip((rule.id for rule in term.rules), _counts(term.as_list(model.schema), table), strict=False)
        counts = _counts(model.decision_list, with_total_column(model, table)) if model.decision_rules else []
        return cls(table.rows, counts, awards, latest_time(model, table))


def _counts(rules: RuleList, table: Table) -> list[tuple[float, float]]:
    decided = np.bincount(deciding_rules(rules, table), minlength=len(rules.rules)).tolist()
    matched = (int(holding(rule.conditions, table).sum()) for rule in rules.rules)
    return list(zip(matched, decided, strict=False))


def has_logic(model: Model) -> bool:
    """Whether its rules are for people to read, and so are checked one by one."""
    return not isinstance(model.decision, Highest)


def check(
    parsed: Parsed,
    usage: Usage | None,
    *,
    protected: Collection[str],
    overlaps: bool,
    min_rows: float,
    strays: Sequence[Strays] = (),
    flagging: Flagging | None = None,
    budget: int = BUDGET,
    progress: Progress = no_progress,
) -> Review:
    checker = _Checker(parsed, protected)
    if has_logic(parsed.rules):
        _check_logic(checker, parsed.rules, overlaps, budget, progress)
        if usage:
            _check_on_data(checker, parsed.rules, usage, min_rows)
    for claim in past_rules(parsed.rules, usage.latest if usage else None):
        if claim.rule.id not in checker.dead:
            checker.report(claim)
    proofs = prove(parsed.rules, progress=progress)
    checker.findings += [*assertion_findings(parsed, proofs), *range_findings(parsed, strays)]
    checker.findings += setting_findings(parsed, flagging)
    findings = sorted(checker.findings, key=lambda each: each.diagnostic.span.start)
    silenced = {rule.id: rule.allowed for rule in parsed.rules.with_default if rule.allowed}
    return Review(tuple(findings), silenced, proofs=proofs)


class _Checker:
    """Starts with what lowering found, and with the protected columns."""

    def __init__(self, parsed: Parsed, protected: Collection[str]) -> None:
        self.parsed, self.findings = parsed, list(parsed.findings)
        self.dead = {each.rule for each in self.findings if each.code is Code.NEVER_HOLDS}
        barred, schema = set(map(folded, protected)), parsed.rules.schema

        @cache
        def exposed(name: str) -> list[str]:
            behind = (read for each in schema.behind([name]) for read in each.names_read if folded(read) in barred)
            return [
                f"the protected column {shown(each)}" + (f" through {shown(name)}" if each != name else "")
                for each in dict.fromkeys(behind)
            ]

        for rule in parsed.rules.with_default:
            for name, span in {test.feature: span for test, span in parsed.written[rule.id][::-1]}.items():
                for column in exposed(name):
                    self.add(Code.PROTECTED_COLUMN, rule, f"tests {column}", _UNPROTECT, span)
            for column in exposed(rule.outcome.name) if isinstance(rule.outcome, ValueOf) else ():
                self.add(Code.PROTECTED_COLUMN, rule, f"gives {column}", _UNPROTECT, rule.span)
        for term in parsed.rules.terms:
            if not isinstance(term, PointList) and term.span:
                for column in exposed(term.feature):
                    place = Diagnostic(parsed.syntax.source, term.span, f"a term scores {column}", _UNPROTECT)
                    self.findings.append(Finding(Code.PROTECTED_COLUMN, term.feature, place))
        used = parsed.rules.derived_features
        # The formulas of outcomes come last, and have no LET.
        for feature, node in zip(schema.derived, subtrees(parsed.syntax.root, "let"), strict=False):
            if feature not in used:
                message = f"no rule uses the derived input {shown(feature.name)}"
                place = Diagnostic(parsed.syntax.source, span_of(node), message, "Its LET can go.")
                self.findings.append(Finding(Code.UNUSED_INPUT, "", place))

    def add(
        self, code: Code, rule: Rule, claim: str, advice: str, span: Span | None = None, others: Sequence[str] = ()
    ) -> None:
        """Without a span, the rule's tests are underlined."""
        if code not in rule.allowed:
            tests = [each for _, each in self.parsed.written[rule.id]]
            span = span or (Span(tests[0].start, tests[-1].end) if tests else rule.span) or Span(0, 0)
            message = f"rule {spell_name(rule.id)} {claim}"
            place = Diagnostic(self.parsed.syntax.source, span, message, advice)
            self.findings.append(Finding(code, rule.id, place, tuple(others)))

    def report(self, claim: Objection) -> None:
        if claim.code in (Code.NEVER_HOLDS, Code.SHADOWED):
            if claim.rule.id in self.dead:
                return
            self.dead.add(claim.rule.id)
        self.add(claim.code, claim.rule, claim.text, claim.advice, claim.span, claim.others)


def _check_logic(checker: _Checker, model: Model, overlaps: bool, budget: int, progress: Progress) -> None:
    logic = LogicCheck(checker.parsed, checker.report, budget, progress)
    has_order = model.ranked is not None and not model.ranks_money
    if not model.is_additive:
        live = logic.run(model.decision_list, overlaps)
        for claim in rising_scores(live, "which stands above it") if has_order else ():
            checker.report(claim)
    elif not model.decision_rules:
        live = []
        for term in model.lists:
            logic.find_dead(term.as_list(model.schema), 0)
    else:
        # With no score, it stands for the bands: an answer that no knock-out gives.
        knock_outs = RuleList(model.schema, model.knock_outs, replace(model.decision_rules[-1], score=None))
        live = [rule for rule in logic.run(knock_outs, overlaps) if rule.conditions]
        for term in model.lists:
            awards = knock_outs.with_rules((*model.knock_outs, *term.rules[:-1]))
            logic.find_dead(awards, len(model.knock_outs))
        live += check_bands(model, budget, checker.report)
        for claim in card_objections(model):
            checker.report(claim)
    for claim in (*logic.unknowns(), *misplaced_classes(live if has_order else ())):
        checker.report(claim)
    if model.schema.is_numeric or model.given_names:
        return
    given, default = {rule.outcome for rule in live}, model.decision_rules[-1]
    for label in (each for each in model.schema.classes if each not in given):
        text = f"ends a list that never gives the class {spell_value(label)}"
        checker.add(Code.UNUSED_CLASS, default, text, "Add a rule for it, if it should be given.")


def _takes_values(award: Rule) -> bool:
    """A card has a line for missing values whether or not any row needs it."""
    return not all(each.values.with_missing(False).is_empty for each in award.conditions)


def _check_on_data(checker: _Checker, model: Model, usage: Usage, min_rows: float) -> None:
    rows = f"the {counted(usage.rows, 'row')} given"
    awards = [(rule, usage.awards[rule.id]) for rule in model.rules if rule.id in usage.awards and _takes_values(rule)]
    idle, thin = list[Objection](), list[Objection]()
    for rule, (matched, decides) in (*zip(model.decision_rules[:-1], usage.counts, strict=False), *awards):
        if rule.id in checker.dead:
            continue
        if not matched:
            advice = "Check its values and units, or delete it."
            idle.append(Objection(Code.NEVER_FIRES, rule, f"holds on none of {rows}", advice))
        elif decides < min_rows:
            claim = f"decides {decides:,.6g} of {rows}, and holds on {matched:,.6g}"
            advice = "So few rows say little about it. Test it on more, or delete it."
            thin.append(Objection(Code.FEW_ROWS, rule, claim, advice))
    for claims in (idle, thin):
        for each in claims if model.decision_rules else _gathered(claims):
            checker.report(each)


def _gathered(claims: Sequence[Objection]) -> Sequence[Objection]:
    """An ensemble has more leaves than a table can fill, and one finding says so."""
    claims = [each for each in claims if each.code not in each.rule.allowed]
    if len(claims) <= _MOST_ALIKE:
        return claims
    first, others = claims[0], tuple(each.rule.id for each in claims[1:])
    text = f"{first.text}; {len(others):,} more lines are like it"
    return [first._replace(text=text, advice="Check on more rows. --json names every line.", others=others)]
