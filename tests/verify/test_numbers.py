"""`verify` in each of its forms, for models that give a number."""

import duckdb
import pytest

import rulec
from rulec.backends.sql.dialects import DIALECTS
from rulec.backends.trial import Deployed
from rulec.verify.deployed.sql import DeployedSql
from rulec.verify.runner import VerifyOptions, verifying_script
from tests.support.dbt import emit_model, fixtures, passes, rendered

pytestmark = pytest.mark.filterwarnings("ignore::rulec.RulecWarning")

FARES = 'IF km > 10 THEN fare = 12.5 BECAUSE "far"\nIF zone = A THEN fare = 0.1\nOTHERWISE fare = 4'
TERMS = "BASE 0.7\nLIST zone\nIF zone = A THEN ADD 0.1\nOTHERWISE ADD 0.25\nADD 0.003 PER area FROM 400 TO 3000"
SUM, EXP = (f"TARGET price NUMBER\nSCORECARD {link}\n{TERMS}" for link in ("SUM", "EXP"))
RATES = """TARGET claims NUMBER PER years
SCORECARD PRODUCT
BASE 0.7
LIST age
IF age < 25 THEN MULTIPLY BY 1.8
OTHERWISE MULTIPLY BY 1"""
BY_HAND = "CASE WHEN km > 10 THEN 12.5 WHEN zone = 'A' THEN 0.1 ELSE 4 END"


def statuses(rules, sql, dialect):
    deployed = DeployedSql(rules._model, Deployed("deployed.sql", sql), DIALECTS[dialect], {}, "prediction")
    return {each.status for each in deployed.verdicts}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_emitted_sql_is_proved(dialect):
    for rules in map(rulec.parse, (FARES, SUM, EXP, RATES)):
        for options in ({}, {"form": "select", "table": "t"}):
            assert statuses(rules, rules.to_sql(dialect, **options), dialect) == {"proved"}


@pytest.mark.parametrize(
    ("sql", "status"),
    [
        (BY_HAND, "proved"),
        (BY_HAND.replace("12.5", "12.500000000000002"), "differs"),
        (BY_HAND.replace("CASE", "CASE WHEN customer = 4711 THEN 0"), "differs"),
        (BY_HAND.replace("ELSE 4", "ELSE '4'"), "differs"),
        (BY_HAND.replace("0.1", "CAST(0.1 AS real)"), "unchecked"),
        (BY_HAND.replace("12.5", "CAST(12.5 AS integer)"), "unchecked"),
        (f"CAST({BY_HAND} AS real)", "unchecked"),
        (f"CAST({BY_HAND} AS integer)", "unchecked"),
        (f"CAST({BY_HAND} AS numeric(5, 0))", "unchecked"),
        (f"ROUND({BY_HAND})", "unchecked"),
    ],
)
def test_a_regression_list_written_by_hand(sql, status):
    assert statuses(rulec.parse(FARES), sql, "postgres") == {status}


@pytest.mark.parametrize(
    ("old", "new"),
    [("0.003e0", "0.0031e0"), ("2600e0", "2601e0"), (">= 3000", ">= 3001"), ("EXP(", "ABS("), ("LEAST", "GREATEST"),
     ("+ CAST(0.003", "- CAST(0.003"), ("0.7e0 AS double precision", "0.7e0 AS real"), ("'A'", "'B'")],
)  # fmt: skip
def test_an_edited_sum_is_not_proved(old, new):
    rules = rulec.parse(EXP)
    assert statuses(rules, rules.to_sql("postgres").replace(old, new), "postgres") == {"unchecked"}


@pytest.mark.parametrize("text", [FARES, SUM, EXP, RATES], ids=["list", "sum", "exp", "product"])
def test_the_script_returns_the_rows_that_differ(engines, tmp_path, text):
    rules, engine, path = rulec.parse(text), engines("duckdb"), tmp_path / "deployed.sql"
    assert not engine.fetch(verifying_script(rules._model, None, VerifyOptions("duckdb")))
    path.write_text(f"{rules.to_sql('duckdb')} * 1.00000000001e0")
    assert engine.fetch(verifying_script(rules._model, None, VerifyOptions("duckdb", sql=path)))


def test_a_deployed_module_and_the_users_rows(tmp_path):
    rules, path = rulec.parse(SUM), tmp_path / "price.py"
    assert rules.verify([{"zone": "A", "area": 512.3}, {"zone": None, "area": None}]).passed
    path.write_text(rules.to_python())
    assert rules.verify(python=path).proved
    path.write_text(rules.to_python().replace("3000.0", "3000.0000001"))
    assert "The code differs" in str(rules.verify(python=path))


@pytest.mark.parametrize(("text", "old"), [(FARES, "12.5"), (SUM, "0.003"), (EXP, "0.003"), (RATES, "1.8")])
def test_the_dbt_model_fails_its_tests_if_an_amount_is_edited(tmp_path, text, old):
    rulec.parse(text).save(tmp_path / "p.rules")
    model = emit_model(tmp_path / "p.rules", tmp_path / "p.sql")
    sql = rendered(model.read_text())
    with duckdb.connect() as database:
        assert passes(database, sql, fixtures(model))
        assert not passes(database, sql.replace(old, f"{old}000001"), fixtures(model))


def test_the_tables_for_people():
    assert "| r1 | km > 10 | 12.5 | far |" in rulec.parse(FARES).to_markdown()
    assert "| area | 0.003 | 400 | 400 | 3000 |" in rulec.parse(SUM).to_markdown()
    assert "| age | age < 25 | 1.8 |" in rulec.parse(RATES).to_markdown()
