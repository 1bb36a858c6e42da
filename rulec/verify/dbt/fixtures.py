"""Unit tests of a model, from the probe rows. They are queries, since dbt would cast rows given in any other form to
the types of the real columns, and an integer column cannot hold the double beside a threshold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rulec.backends.bands import FROM_SCALE
from rulec.backends.links import takes_exp
from rulec.backends.sql.answers import NumberWriter, PointsWriter, ScoreWriter
from rulec.backends.sql.case import CaseWriter
from rulec.backends.sql.dialects import Dialect
from rulec.backends.sql.guards import is_text_type
from rulec.backends.sql.rows import can_hold, rows_query
from rulec.backends.sql.writer import SqlWriter
from rulec.backends.trial import compared_answers, prediction_kind
from rulec.core.errors import RulecError, warn
from rulec.core.model import Highest, Model
from rulec.core.numbers import format_number
from rulec.core.reasons import REASON_OUTPUTS
from rulec.core.schema import Feature, Kind, Row, Value, date_of, folded, free_name
from rulec.evaluate.evaluator import totals
from rulec.verify.cases import Cases
from rulec.verify.raw_probes import raw_rows

_ROWS_IN_A_TEST = 500
_MOST_ROWS, _MOST_SPELLED = 10_000, 300


@dataclass(frozen=True)
class UnitTest:
    name: str
    description: str
    rows: int
    given: str
    expected: str


def unit_tests(writer: SqlWriter) -> Iterator[UnitTest]:
    rules, declared = writer.rules, writer.options.column_types
    if writer.definitions:  # A probe row cannot tell what the columns behind such an input would have to hold.
        return
    if len(set(map(writer.dialect.folded, writer.columns.values()))) < len(writer.columns):
        raise RulecError("Two inputs read one column, so a probe row cannot give each its own value.")
    is_text = {each.name: is_text_type(declared.get(each.name, "")) for each in rules.used_features}
    texts = [each for each in rules.used_features if is_text[each.name]]
    recorded = [each for each in rules.used_features if each.cleaning and is_text[each.name] is not False]
    probes = _telling(rules, Cases.probes(rules).rows, writer.dialect)
    if len(probes) > _MOST_ROWS:
        warn(f"The unit tests hold an even choice of the {len(probes):,} probe rows, so they may miss an edit.")
    edges = _thinned(probes, _MOST_ROWS)
    yield from _tests(writer, "thresholds", "Rows on both sides of each test in the rules.", edges, texts)
    if recorded:
        spelled = _spelled(recorded, probes)
        yield from _tests(writer, "spellings", "Raw text, as the READ lines describe it.", spelled, texts + recorded)


def _telling(rules: Model, probes: Sequence[Row], dialect: Dialect) -> list[Row]:
    """Without the rows that try an engine's habits and not the rules: NaN, which dbt cannot sort, the infinities, and
    categories in another case."""
    known = {
        each.name: {*each.categories, *rules.mentioned_categories.get(each.name, ())} for each in rules.used_features
    }
    alike = {name: {folded(str(each)) for each in values} for name, values in known.items()}

    def is_plain(name: str, value: Value | None) -> bool:
        if isinstance(value, str):
            return value in known[name] or folded(value) not in alike[name]
        return value is None or math.isfinite(value)

    return [
        row for row in probes if all(map(is_plain, row, row.values())) and can_hold(dialect, rules.used_features, row)
    ]


def _spelled(recorded: Sequence[Feature], probes: Sequence[Row]) -> list[Row]:
    """Few rows hold each text of SPELLED, so those are thinned apart from the others."""
    texts = {(each.name, text) for each in recorded for text, _ in each.cleaning.spellings}
    rows = raw_rows(recorded, probes)
    listed = _thinned([row for row in rows if not texts.isdisjoint(row.items())], _MOST_SPELLED // 2)
    return [*listed, *_thinned([row for row in rows if texts.isdisjoint(row.items())], _MOST_SPELLED - len(listed))]


def _thinned(rows: Sequence[Row], most: int) -> Sequence[Row]:
    return rows[:: max(math.ceil(len(rows) / most), 1)]


def _as_text(feature: Feature, value: Value | None) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if feature.kind is Kind.DATE:
        return date_of(value).isoformat()
    return format_number(value).replace(".", "," if feature.cleaning.has_decimal_comma else ".")


def _tests(
    writer: SqlWriter, name: str, description: str, rows: Sequence[Row], texts: Sequence[Feature]
) -> Iterator[UnitTest]:
    rows = [row | {each.name: _as_text(each, row[each.name]) for each in texts} for row in rows]
    for number, start in enumerate(range(0, len(rows), _ROWS_IN_A_TEST), 1):
        cases = Cases(writer.rules, name, rows[start : start + _ROWS_IN_A_TEST], frozenset(each.name for each in texts))
        yield UnitTest(f"{name}_{number}", description, len(cases.rows), *_queries(writer, cases))


Column = tuple[Kind, Sequence[Value | int | None]]


def _queries(writer: SqlWriter, cases: Cases) -> tuple[str, str]:
    """The table that the model is given, and the one that it has to make. A kept column that is no input holds the
    row's number."""
    rules, dialect = writer.rules, writer.dialect
    given: dict[str, Column] = {}
    for each in rules.used_features:
        kind = Kind.TEXT if each.name in cases.as_text else each.kind
        given[writer.columns[each.name]] = kind, [row[each.name] for row in cases.rows]
    spelled = {dialect.folded(name): name for name in given}
    numbers: Column = (Kind.NUMBER, range(1, len(cases.rows) + 1))
    expected = {
        output: given.setdefault(spelled.setdefault(dialect.folded(column), column), numbers)
        for column, output in writer.outputs.items()
    }
    answers = dict(zip(compared_answers(rules), zip(*cases.expected, strict=True), strict=True))
    if "reason" in writer.answers and "reason" not in answers:
        reasons = {rule.id: rule.reason for rule in rules.decision_rules}
        answers["reason"] = tuple(reasons[each] for each in answers["rule"])
    kinds = {"prediction": prediction_kind(rules), "rule": Kind.TEXT, "reason": Kind.TEXT}
    kinds |= dict.fromkeys(REASON_OUTPUTS, Kind.TEXT)
    expected |= {name: (kinds.get(name, Kind.NUMBER), answers[name]) for name in writer.answers}
    selected = "*"
    if isinstance(rules.decision, Highest) or takes_exp(rules.link):
        # dbt compares exactly, and the last digits of exp are the engine's own. So it gets the totals to work from.
        what, link = ("prediction", NumberWriter) if rules.schema.is_numeric else ("probability", ScoreWriter)
        del expected[what]
        others, names = list(map(dialect.identifier, expected)), []
        for at, values in enumerate(totals(rules, cases.table).T.tolist(), 1):
            names.append(free_name(f"total_{at}", "_", set(map(dialect.folded, expected)).__contains__))
            expected[names[-1]] = Kind.NUMBER, values
        scores = link(rules, CaseWriter(dialect, rules.schema, {}), nest=False)
        linked = scores.answer(what, list(map(dialect.identifier, names)))
        selected = ", ".join([*others, f"{linked} AS {dialect.identifier(what)}"])
    if rules.scale:  # Likewise for the last digits of a power.
        points, quoted = PointsWriter(rules, CaseWriter(dialect, rules.schema, {}), nest=False), dialect.identifier
        expected = {name: each for name, each in expected.items() if name not in FROM_SCALE}
        ids = [dialect.literal(rule.id) for rule in rules.decision_rules]
        worked_out = (
            f"{points.from_scale(each, quoted('total'), quoted('rule'), ids)} AS {quoted(each)}" for each in FROM_SCALE
        )
        selected = ", ".join([*map(quoted, expected), *worked_out])
    return _query(dialect, given or {"probe": numbers}), _query(dialect, expected, selected)


def _query(dialect: Dialect, columns: dict[str, Column], selected: str = "*") -> str:
    features = [Feature(name, kind) for name, (kind, _) in columns.items()]
    cells = zip(*(values for _, values in columns.values()), strict=True)
    plain = replace(dialect, rows=replace(dialect.rows, case_blind=""))
    rows = rows_query(plain, features, [dict(zip(columns, each, strict=True)) for each in cells])
    return f"SELECT {selected} FROM {rows} AS rulec_probes"
