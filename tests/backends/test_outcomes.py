"""Rules that give a formula, a column or a missing value, on every back end against the evaluator."""

import pytest

import rulec
from rulec.backends.excel.runner import answers_to
from rulec.backends.registry import BACKENDS
from rulec.backends.sql.dialects import DIALECTS
from rulec.backends.sql.writer import SqlOptions, SqlWriter
from rulec.backends.trial import Trial
from rulec.core.errors import NotCompilable
from rulec.verify.cases import Cases
from rulec.verify.dbt.files import properties
from rulec.verify.dbt.fixtures import unit_tests
from rulec.verify.runner import script
from tests.conftest import require
from tests.support.npm import required_package
from tests.support.varying import POLICIES

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")
CLEANED = 'INPUT c TEXT READ TRIMMED, MISSING ("?"), SPELLED ("a" AS A)\nIF c = z THEN y = b\nOTHERWISE y = VALUE OF c'


def model(text):
    return rulec.parse(text)._model


def assert_agrees(text, backend, engine=None):
    probes = Cases.probes(model(text))
    runs = [run for cases in (probes, *probes.spelled()) for run in cases.run(BACKENDS[backend], engine=engine)]
    assert runs and all(run.rows and not run.differences for run in runs), (text, runs)


@pytest.mark.parametrize("backend", ["python", "javascript"])
def test_modules_agree(backend):
    require("node")
    for text in (*POLICIES.values(), CLEANED):
        assert_agrees(text, backend)


def test_sql_agrees(engine):
    for text in (*POLICIES.values(), CLEANED):
        assert_agrees(text, "sql", engine)


def test_a_query_gives_the_cleaned_value_beside_the_stored_one(engine):
    rules = model('INPUT x NUMBER READ MISSING ("-1")\nIF x = 5 THEN y = 1.5\nOTHERWISE y = VALUE OF x')
    writer = SqlWriter(rules, engine.dialect, SqlOptions("select", "t"))
    for source in engine.staged(rules.used_features, [{"x": -1.0}]):
        assert [tuple(row) for row in engine.fetch(writer.select(source))] == [(-1, None, "default")]


def test_excel_agrees():
    require("libreoffice")
    all_cases = [Cases.probes(model(each)) for each in POLICIES.values()]
    for cases, found in zip(all_cases, answers_to([Trial(each.rules, each.rows) for each in all_cases]), strict=True):
        run = cases.compare("Excel", found)
        assert run.rows and not run.differences, run


def test_dmn_gives_columns_and_missing_values():
    required_package("feelin")
    for text in (*list(POLICIES.values())[1:], CLEANED):
        assert_agrees(text, "dmn")


def test_what_a_format_cannot_hold_is_refused_by_name():
    with pytest.raises(NotCompilable, match=r"Rule r1 gives 'amount \* 0.02 \+ 0.1', which DMN"):
        BACKENDS["dmn"].render(model(POLICIES["numbers"]))
    with pytest.raises(NotCompilable, match="Rule default gives a missing value, and PMML"):
        BACKENDS["pmml"].render(model(POLICIES["whole classes"]))
    with pytest.raises(NotCompilable, match="Excel cannot trim every text as the READ line of 'c'"):
        BACKENDS["excel"].render_bytes(model(CLEANED))
    with pytest.raises(rulec.RulecError, match="--returns probability needs a fixed class"):
        rulec.parse(POLICIES["texts"]).to_sql(dialect="sqlite", returns="probability")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("numbers", "0.02 +", "0.03 +"), ("numbers", "/ 7", "/ 8"), ("columns", "OF rule", "OF amount"),
     ("columns", "IS MISSING", "= 0"), ("columns", "= 3", "IS MISSING"), ("texts", "OF prediction", "OF code"),
     ("booleans", "VALUE OF member", "true"), ("booleans", "VALUE OF member", "false")],
)  # fmt: skip
def test_the_probes_and_the_script_tell_another_outcome(name, old, new, engines):
    engine, cases = engines("duckdb"), [Cases.probes(model(POLICIES[name]))]
    other = rulec.parse(POLICIES[name].replace(old, new)).to_sql(dialect="duckdb")
    assert not engine.fetch(script(cases, engine.dialect, None))
    assert engine.fetch(script(cases, engine.dialect, other))


@pytest.mark.parametrize("name", POLICIES)
def test_dbts_tests_hold(name, engines):
    engine = engines("duckdb")
    writer = SqlWriter(model(POLICIES[name]), engine.dialect, SqlOptions("dbt-model", "t"))
    for each in unit_tests(writer):
        assert engine.fetch(writer.select(f"({each.given})")) == engine.fetch(each.expected)
    described = properties(writer, "m", None, describes=True, is_large=False)
    assert "not_null" not in described.partition('name: "prediction"')[2].partition('name: "rule"')[0]


def test_the_table_for_people_shows_them_as_they_are_written():
    table = BACKENDS["markdown"].render(model(POLICIES["numbers"]))
    assert all(each in table for each in (r"| amount \* 0.02 + 0.1 |", "| VALUE OF share |", "| MISSING |"))
    assert table.count("LET") == 1


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("name", ["numbers", "texts"])
def test_the_emitted_sql_is_proved(name, dialect, tmp_path):
    rules, path = rulec.parse(POLICIES[name]), tmp_path / "deployed.sql"
    for options in ({}, {"form": "select", "table": "t"}):
        path.write_text(rules.to_sql(dialect, **options))
        assert {each.status for each in rules.verify(sql=path, dialect=dialect).verdicts} == {"proved"}
