"""A short job for each dependency. They also run on the oldest versions allowed, and on the newest."""

import json
import subprocess
import sys

import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.backends.sql.dialects import DIALECTS
from rulec.core.settings import Settings
from rulec.data.training_set import read_training
from rulec.workbench.app import create_app
from rulec.workbench.bench import Bench
from tests.conftest import LOAN_POLICY, PENGUINS
from tests.support.pipelines import records
from tests.support.running import run_duckdb
from tests.support.stored import differences


def test_each_reader(tmp_path):
    table = pd.read_csv(PENGUINS).replace("Dream", "Île des Rêves")
    table.to_parquet(tmp_path / "t.parquet")
    table.to_excel(tmp_path / "t.xlsx", index=False)
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_csv(tmp_path / "windows.csv", index=False, sep=";", encoding="cp1252")
    expected = str(rulec.learn(table, "island"))
    assert "Île des Rêves" in expected
    for path in tmp_path.iterdir():
        assert str(rulec.learn(path, "island")) == expected, path.name


def test_a_frame_and_a_plot():
    result = rulec.learn(PENGUINS, "species", effort="fast").evaluate(PENGUINS)
    assert result.to_frame().decides.sum() == result.rows
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


def test_the_command(cli):
    assert "--target" in cli("learn", "--help").stdout
    assert "Missing" in cli("learn", code=2).stderr
    cli("learn", PENGUINS, "--target", "species", "-o", "p.rules")
    assert "<html" in cli("report", "p.rules", PENGUINS).stdout


def test_a_workbook_imports_again_and_emitted_sql_is_proved(tmp_path):
    rules = rulec.learn(PENGUINS, "species", effort="fast")
    rules.to_excel(tmp_path / "p.xlsx")
    assert rulec.from_model(tmp_path / "p.xlsx").diff(rules).same
    for dialect in DIALECTS.keys() - {"sqlite", "duckdb"}:  # Those would be run as well.
        (tmp_path / "p.sql").write_text(rules.to_sql(dialect, form="select", table="t"), encoding="utf-8")
        assert rules.verify(sql=tmp_path / "p.sql", dialect=dialect).proved


def test_the_workbench(tmp_path):
    rows, _ = read_training(PENGUINS, "species", Settings())
    client = create_app(Bench(rows, tmp_path / "state.json", None, 0), "secret", 8000).test_client()
    assert "Gentoo" in client.get("/?token=secret", base_url="http://127.0.0.1:8000", follow_redirects=True).text


def test_the_language_server_greets_and_ends_with_its_input():
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}})
    request = f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
    answer = subprocess.check_output([sys.executable, "-m", "rulec", "lsp"], input=request, timeout=120)
    assert json.loads(answer.partition(b"\r\n\r\n")[2])["result"]["capabilities"]["hoverProvider"]


@pytest.mark.parametrize("name", ["duckdb", "postgres", "mysql", "clickhouse"])
def test_each_driver(engines, name):
    count, wrong = differences(engines(name), rulec.parse(LOAN_POLICY), "double")
    assert count > 5 and not wrong


@pytest.mark.parametrize("final", [DecisionTreeClassifier(random_state=0), xgboost.XGBClassifier(n_estimators=5)])
def test_from_fit_to_verified_sql(final, cli, tmp_path):
    table = pd.read_csv(PENGUINS)
    inputs = table[["island", "bill_length_mm", "body_mass_g"]]
    steps = make_column_transformer(
        (OneHotEncoder(), ["island"]), remainder=make_pipeline(SimpleImputer(), StandardScaler())
    )
    model = make_pipeline(steps, final).fit(inputs, table["species"].factorize()[0])
    rules = rulec.from_model(model)
    assert run_duckdb(rules, records(inputs)) == model.predict(inputs).tolist()
    rules.save(tmp_path / "m.rules")
    assert "agree" in cli("verify", "m.rules").stdout
