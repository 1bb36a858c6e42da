"""Learning and measuring inside DuckDB, PostgreSQL and Spark."""

import json
import math
from dataclasses import replace
from datetime import date, timedelta

import duckdb
import numpy as np
import pytest

import rulec
from rulec.core.progress import no_progress
from rulec.core.settings import Settings
from rulec.data.training_set import read_training
from rulec.engines.avc import EngineCounts, attributes_of
from rulec.engines.labelled import training_rows
from rulec.engines.stored import StoredTable
from rulec.trees.grower import grow
from rulec.trees.memory import MemoryCounts
from tests.conftest import PENGUINS
from tests.support.pairs import saved_texts
from tests.support.stored import execute, store
from tests.support.tables import noisy_table

STORAGES = {
    "a-b": "double",
    "order": "integer",
    'q"t': "text",
    "größe": "boolean",
    "w": "date",
    "node": "small",
    "y": "text",
}
SMALL = "40KB"


def odd_rows(count=1500):
    rng, rows = np.random.default_rng(0), []
    for _ in range(count):
        x, n, text = (
            int(rng.integers(40)) / 10,
            int(rng.integers(9)),
            str(rng.choice(["a", "A", "a ", "it's", "é", "p\\q"])),
        )
        flag, day = bool(rng.integers(2)), date(2024, 1, 1) + timedelta(int(rng.integers(12)))
        label = "hi" if x > 2 and text in "aé" else "Hi" if (flag and n < 4) or day.day > 10 else "it's"
        holed = [None if rng.random() < 0.08 else each for each in (math.nan if x == 1 else x, n, text, flag, day)]
        values = [*holed, int(rng.integers(3)), str(rng.choice([label] * 9 + ["hi"])) if rng.random() < 0.98 else None]
        rows.append(dict(zip(STORAGES, values, strict=True)))
    return rows


@pytest.fixture(scope="module", params=["duckdb", "postgres", "spark"])
def stored(request, engines):
    """The engine, its connection, and the rows of its table `odd`."""
    engine = engines(request.param)
    rows = store(engine, "odd", STORAGES, odd_rows())
    return engine, getattr(engine, "session", None) or engine.connection, rows


@pytest.mark.parametrize(
    ("options", "weights", "fetch_limit"),
    [(Settings(max_depth=4), None, 0), (Settings(algorithm="cart", missing_method="common", min_leaf=5), "node", 900)],
)
def test_each_engine_grows_the_tree_that_memory_does(stored, options, weights, fetch_limit):
    engine, _, rows = stored
    choices = Settings(weights=weights, ignore=["n"], categorical=["order"] if weights else [])
    table = StoredTable(engine, "odd", "odd", 200_000, no_progress)
    tally, (data, _) = training_rows(table, "y", choices, lambda data: data, ()), read_training(rows, "y", choices)
    counts = EngineCounts(tally, attributes_of(tally, data), np.ones(3), fetch_limit)
    fetched = table.rows_fetched
    tree = grow(counts, tally.schema, options)
    assert len(tree.nodes) > 20 and tree == grow(MemoryCounts(data), data.schema, options)
    assert (0 < table.rows_fetched - fetched <= 2 * fetch_limit) == bool(fetch_limit)


def test_the_figures_and_the_order_count_all_rows(stored):
    engine, connection, rows = stored
    stages = []
    rules = rulec.learn(
        connection,
        "y",
        table="odd",
        memory=200_000,
        ignore=["n"],
        time=False,
        max_depth=3,
        progress=lambda *each: stages.append(each[0]),
    )
    assert "sample of" in str(rules.history) and any("level 2" in each for each in stages)
    assert [each.statistics for each in rules._model.rules] == [
        each.statistics for each in rules.refresh(rows)._model.rules
    ]
    assert [each.estimate for each in rules.rules] == sorted((each.estimate for each in rules.rules), reverse=True)
    there = rulec.Database(connection, query="SELECT * FROM odd;", memory=SMALL)
    for model in (rules, rulec.learn(rows, "y", algorithm="bayes", ignore=["n"])):
        found, expected = (model.evaluate(each, by=['q"t'], weights="node") for each in (there, rows))
        # Each engine has its own exp(), which may differ in the last digit.
        rounded = ["auc", "average_precision", "log_loss"]
        apart = dict.fromkeys(["rows_are", "measured_on", "training_share", "gains", *rounded])
        assert replace(found, **apart) == replace(expected, **apart)
        assert all(getattr(found, name) == pytest.approx(getattr(expected, name)) for name in rounded)
        assert found._gains_table() == expected._gains_table()
    assert found.accuracy > 0.5 and engine.fetch("SELECT 1") == [(1,)]


def test_a_table_that_fits_gives_the_rules_that_its_rows_do(stored):
    engine, connection, rows = stored
    data = {"postgres": rulec.Database(connection, table="odd")}.get(engine.dialect.name) or connection.table("odd")
    assert saved_texts(rulec.learn(data, "y", ignore=["n"])) == saved_texts(rulec.learn(rows, "y", ignore=["n"]))


def test_spark_runs_on_two_executors(engines):
    assert engines("spark").session.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3  # With the driver.


def test_spark_keeps_its_methods_short_and_its_settings_as_they_were(engines, monkeypatch):
    engine, limit = engines("spark"), "spark.sql.codegen.hugeMethodLimit"
    conf = engine.session.conf

    def in_a_scan():
        return engine.arrow(f"SET {limit}")["value"][0].as_py()

    usual = conf.get(limit)
    assert in_a_scan() == "8000" != usual and conf.get(limit, None) is None
    with pytest.raises(rulec.RulecError, match="refused the query"):
        engine.arrow("SELECT absent")
    assert conf.get(limit, None) is None

    conf.set(limit, 9000)
    assert in_a_scan() == conf.get(limit) == "9000"
    conf.unset(limit)

    # Spark refuses to change a static setting, as a service that locks this one would.
    monkeypatch.setattr("rulec.engines.servers._METHOD_LIMIT", "spark.sql.codegen.cache.maxEntries")
    assert in_a_scan() == usual


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_large_files_and_globs_take_this_path_by_themselves(cli, tmp_path, suffix):
    table = noisy_table(0, 4000)
    table.to_parquet(tmp_path / "whole.parquet")
    for number, part in enumerate((table[:1000], table[1000:])):
        if suffix == "csv":
            (tmp_path / f"part[{number}].csv").write_text("A title\n" + part.to_csv(sep=";", decimal=",", index=False))
        else:
            part.to_parquet(tmp_path / f"part[{number}].parquet")
    there = [f"part*.{suffix}", "--memory", SMALL]
    assert "duckdb made" in cli("learn", *there, "--target", "y", "--class-weight", "yes=2", "-o", "w.rules").stderr
    weighted = rulec.load(tmp_path / "w.rules")
    assert sum(sum(each.statistics.decided) for each in weighted._model.with_default) == pytest.approx(4000)
    cli("prune", "w.rules", *there, "-o", "p.rules")
    found, expected = (
        json.loads(cli("eval", "p.rules", *each, "--json").stdout) for each in (there, ["whole.parquet"])
    )
    assert found["rules"] == expected["rules"] and found["accuracy"] > 0.85 and found["rows_are"] == "unknown"
    assert cli("report", "p.rules", *there).stdout.count("SHA-256") == 4  # Rules, logic and two files.
    assert rulec.learn(tmp_path / f"part[1].{suffix}", "y", memory=SMALL).history.scans > 4
    assert rulec.learn(tmp_path / f"part[1].{suffix}", "y").history.scans is None


@pytest.mark.parametrize("stage", ["level 2", "matches", "decides", "of the answers", "of the inputs"])
def test_a_table_that_changes_is_noticed(stage):
    connection = duckdb.connect()
    connection.from_df(noisy_table(0, 3000)).create("t")

    def meddle(name, *_):
        if stage in name:
            connection.execute("DELETE FROM t WHERE x = 7")

    with pytest.raises(rulec.RulecError, match="changed between two scans"):
        rulec.learn(connection, "y", table="t", memory=SMALL, progress=meddle)


def test_postgres_gives_a_snapshot_to_a_role_that_may_only_select(engines, cli, tmp_path):
    owner = engines("postgres")
    store(owner, "t", {"x": "small", "z": "double", "c": "text", "y": "text"}, noisy_table(0, 3000).to_dict("records"))
    execute(
        owner, "CREATE ROLE reader LOGIN; GRANT SELECT ON t TO reader; REVOKE TEMP ON DATABASE postgres FROM PUBLIC"
    )
    url = owner.url.replace("owner@", "reader:hunter2@")
    done = cli("learn", "--db", url, "--table", "t", "--target", "y", "--memory", SMALL)
    assert "3,000 training rows" in done.stderr and "hunter2" not in done.stdout + done.stderr

    def learn(statement):
        def meddle(name, *_):
            if "level 2" in name:
                execute(owner, statement)

        return rulec.learn(url, "y", table="t", memory=SMALL, progress=meddle)

    assert learn("DELETE FROM t WHERE x = 7").to_dsl() == done.stdout
    with pytest.raises(rulec.RulecError, match="lost the connection"):
        learn("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'reader'")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"cv": 3}, "Raise --memory"), ({"algorithm": "boost"}, "Raise --memory"), ({"memory": "lots"}, "such as 500MB"),
     ({"memory": "2"}, "such as 500MB"),
     ({"weights": "z"}, "0 or more"), ({"ignore": ["zz"]}, "no column 'zz'"), ({"table": "t"}, "takes neither")],
)  # fmt: skip
def test_what_cannot_be_done_is_named(settings, message):
    with pytest.raises(rulec.RulecError, match=message):
        rulec.learn(duckdb.from_df(noisy_table(0, 3000)), "y", **{"memory": SMALL} | settings)


def test_other_databases_are_refused_by_name(cli):
    assert (
        "DuckDB, PostgreSQL and Spark"
        in cli("learn", "--db", "sqlite:///x", "--table", "t", "--target", "y", code=2).stderr
    )
    assert "either DATA" in cli("learn", PENGUINS, "--table", "t", "--target", "y", code=2).stderr


def test_parquet_files_keep_their_own_types_and_need_the_same_columns(tmp_path):
    rules = rulec.parse("IF x <= 2.7 THEN y = low OTHERWISE y = high")
    for name, x in enumerate(("2", "2.6::DOUBLE")):
        duckdb.sql(f"SELECT {x} AS x, 'low' AS y").to_parquet(str(tmp_path / f"{name}.parquet"))
    assert rules.evaluate(tmp_path / "*.parquet").accuracy == 1
    duckdb.sql("SELECT 'low' AS y").to_parquet(str(tmp_path / "2.parquet"))
    with pytest.raises(rulec.RulecError, match=r"2\.parquet has 'x'"):
        rules.evaluate(tmp_path / "*.parquet")


def test_a_duckdb_file_is_met_with_its_url(cli, tmp_path):
    duckdb.connect(tmp_path / "bank.duckdb").execute("CREATE TABLE t AS SELECT 1 AS y").close()
    for source in (["bank.duckdb"], ["--db", "bank.duckdb", "--table", "t"]):
        assert "duckdb:///bank.duckdb" in cli("learn", *source, "--target", "y", code=2).stderr


@pytest.mark.parametrize("time", ["w", "a-b"])
def test_a_backtest_in_place_is_that_in_memory(stored, time):
    _, connection, rows = stored
    old, new = (rulec.parse(f"RANK hi IF node >= {n} THEN y = hi SCORE 0.5 OTHERWISE y = Hi SCORE 0.1") for n in (1, 2))
    here, there = (
        old.diff(new, data, time=time, value="order", review_cost=2)
        for data in (rows, rulec.Database(connection, table="odd", memory="1KB"))
    )
    assert len(there.backtests.new.periods) > 10
    assert (there.backtests, there.moves) == (here.backtests, here.moves)
