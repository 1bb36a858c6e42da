"""The evaluator, the reparsed DSL, the Python and the SQL give one answer."""

import ast
import math
import sqlite3
import subprocess
import sys
from datetime import date, datetime

import pytest

import rulec
from rulec.backends.python import to_python
from tests.conftest import LOAN_POLICY
from tests.support.cleaned import CLEANED
from tests.support.derived import random_derived
from tests.support.generate import ODD_NAMES, ODD_TEXT, RandomPolicy
from tests.support.numeric_models import LINKS, random_number_model, random_sloped_card
from tests.support.ranked import random_points, random_risk_list
from tests.support.running import answers, python_module


@pytest.mark.parametrize("seed", range(120))
def test_random_lists_agree_with_an_independent_oracle(seed):
    policy = RandomPolicy(seed)
    rows = policy.rows(200)
    found = answers(rulec.parse(policy.text), rows)
    assert found == [policy.answer(row) for row in rows]
    assert {type(each) for each in found} == {type(policy.default)}


@pytest.mark.parametrize("employer", ["acme", 3.5, date(2024, 1, 1)])
def test_the_loan_policy_takes_any_type_where_it_only_asks_for_missing(employer):
    base = {"age": "senior", "income": 1.0, "credit history": "good", "savings": 5.0, "region": "west"}
    absent = math.nan if isinstance(employer, float) else None
    changes = [{"age": "youth"}, {"age": "youth", "income": None}, {"credit history": "delayed", "savings": None},
               {"employer": absent}, {"employer": None, "region": None}]  # fmt: skip
    rows = [base | {"employer": employer} | change for change in changes]
    assert answers(rulec.parse(LOAN_POLICY), rows) == ["risky", "safe", "risky", "review", "safe"]


def test_each_odd_name_is_its_own_column():
    rows = [{name: float(name == odd) for name in ODD_NAMES} for odd in ODD_NAMES] * 4
    labels = ODD_NAMES * 4
    assert answers(rulec.learn(rows, labels), rows) == labels


def test_each_odd_value_keeps_its_class():
    rows = [{"x": value} for value in ODD_TEXT] * 4
    labels = list(reversed(ODD_TEXT)) * 4
    assert answers(rulec.learn(rows, labels), rows) == labels


@pytest.mark.parametrize("prune", [True, False])
def test_a_value_that_no_branch_names_gets_a_real_class(prune):
    rules = rulec.learn({"colour": ["red"] * 6 + ["green"] * 4}, ["stop"] * 6 + ["go"] * 4, prune=prune)
    assert answers(rules, [{"colour": "blue"}, {"colour": None}, {"colour": "green"}]) == ["stop", "stop", "go"]


def test_a_timestamp_counts_as_its_day():
    rules = rulec.parse("IF opened <= 2024-03-01 THEN y = old OTHERWISE y = new")
    rows = [{"opened": datetime(2024, 3, 1, 23, 59)}, {"opened": datetime(2024, 3, 2)}]
    assert answers(rules, rows) == ["old", "new"]


def test_long_integers_compare_as_doubles():
    rules = rulec.parse("IF x > 9007199254740992 THEN y = above OTHERWISE y = not_above")
    assert answers(rules, [{"x": 2**53 + 1}, {"x": 2**53 + 2}]) == ["not_above", "above"]


def test_a_list_of_no_rules_runs():
    assert answers(rulec.parse("OTHERWISE y = 3"), [{"x": 1}, {"x": 2}]) == [3, 3]


def test_an_absent_column_is_an_error_everywhere():
    rules = rulec.parse("IF age > 3 THEN y = a OTHERWISE y = b")
    with pytest.raises(rulec.RulecError, match="no column 'age'"):
        rules.predict({"height": [1]})
    for nested in (False, True):
        with pytest.raises(KeyError, match="age"):
            python_module(rules, nested=nested)["predict"]({"height": 1})
    with pytest.raises(sqlite3.OperationalError, match="age"):
        sqlite3.connect(":memory:").execute(f"SELECT {rules.to_sql('sqlite')} FROM (SELECT 1 AS height)")


def test_the_python_is_strictly_typed_and_imports_only_the_standard_library(tmp_path):
    pytest.importorskip("mypy", reason="mypy comes with the lint extra")
    for seed in range(6):
        source = rulec.parse(RandomPolicy(seed).text).to_python(nested=seed % 2)
        (tmp_path / f"policy{seed}.py").write_text(source, encoding="utf-8")
        imported = {node.module.split(".")[0] for node in ast.walk(ast.parse(source)) if hasattr(node, "module")}
        assert imported <= sys.stdlib_module_names
        (tmp_path / f"points{seed}.py").write_text(random_points(seed).to_python(nested=seed % 2), encoding="utf-8")
        derived = random_derived(seed).to_python(nested=seed % 2)
        (tmp_path / f"derived{seed}.py").write_text(derived, encoding="utf-8")
    for nested in (False, True):
        (tmp_path / f"cleaned{nested}.py").write_text(rulec.parse(CLEANED).to_python(nested=nested), encoding="utf-8")
    (tmp_path / "risk.py").write_text(random_risk_list(0).to_python(), encoding="utf-8")
    for at, model in enumerate([*(random_number_model(0, link) for link in LINKS), random_sloped_card(0)]):
        (tmp_path / f"number{at}.py").write_text(to_python(model), encoding="utf-8")
    checked = subprocess.run([sys.executable, "-m", "mypy", "--strict", "."], cwd=tmp_path, capture_output=True)
    assert checked.returncode == 0, checked.stdout.decode()
