"""A target that is a number: when it is one, and what is refused, in memory and in an engine."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.core.errors import RulecError
from rulec.core.progress import no_progress
from rulec.core.settings import Settings
from rulec.core.target import Number
from rulec.data.training_set import read_training
from rulec.engines.statistics import EngineStatistics
from rulec.engines.stored import StoredTable
from tests.support.stored import store


def read(y, years=1.0, **settings):
    frame = pd.DataFrame({"x": np.arange(len(y)) % 3, "y": y, "years": years})
    return read_training(frame, "y", Settings(**settings))[0]


@pytest.mark.parametrize(
    ("values", "settings", "is_numeric"),
    [
        (range(20), {}, False),
        (range(21), {}, True),
        ([1, 2.5], {}, True),
        ([1.0, 2.0], {}, False),
        ([1, 2], {"loss": "squared"}, True),
        ([1, 2], {"numeric": ["y"]}, True),
        ([1, 2], {"exposure": "years"}, True),
        ([1, 2], {"algorithm": "additive"}, True),
        (range(30), {"categorical": ["y"]}, False),
        (range(30), {"rank": 3}, False),
        ([f"{each:03}" for each in range(30)], {}, False),
    ],
)
def test_what_makes_the_target_a_number(tmp_path, values, settings, is_numeric):
    frame = pd.DataFrame({"y": list(values) * 10, "years": 1.0})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for data in (frame, tmp_path / "rows.csv"):
        assert read_training(data, "y", Settings(**settings))[0].schema.is_numeric == is_numeric


def test_labels_are_rates_and_weights_have_the_exposure():
    data = read([1, 0, 3, None, 0], [0.5, 2, 1, 1, 0], exposure="years")
    assert data.schema.target == Number("y", "poisson", "years") and "years" not in data.schema.by_name
    assert [list(each) for each in (data.labels, data.weights, data.given_weights)] == [[2, 0, 3], [0.5, 2, 1], [1] * 3]


FAULTS = [
    (np.inf, 1, "squared", "is infinite"),
    (-1, 1, "poisson", "is negative"),
    (0, 1, "gamma", "not above 0"),
    (1, 0, "poisson", "'years' is 0, but 'y' is not"),
    (1, -1, "poisson", "must be a number, 0 or more"),
    (1, None, "poisson", "must be a number, 0 or more"),
]


@pytest.mark.parametrize("case", range(len(FAULTS)))
def test_a_row_that_the_loss_cannot_take_is_refused(engines, case):
    amount, years, loss, words = FAULTS[case]
    with pytest.raises(RulecError, match=words):
        read([1, 2, amount], [1, 1, years], loss=loss, exposure="years")
    engine, name = engines("duckdb"), f"faulty_{case}"
    store(engine, name, {"y": "double", "years": "double"}, [{"y": 1, "years": 1}, {"y": amount, "years": years}])
    schema = read([1, 2], loss=loss, exposure="years").schema
    with pytest.raises(RulecError, match=f"in 1 row: .*{words}"):
        EngineStatistics(StoredTable(engine, name, name, 10**7, no_progress), schema, {}, "y", None)


def test_words_are_no_number():
    with pytest.raises(RulecError, match="must hold numbers here, but it has 'low'"):
        read(["low", "high"], loss="squared")


def test_start_settles_the_target_in_a_database_too():
    frame = pd.DataFrame({"x": np.arange(250) % 25, "y": np.arange(250) % 25})
    classes, number = (
        rulec.parse(f"TARGET y{kind}\nIF x < 1 THEN y = 0\nOTHERWISE y = 1") for kind in (" IN (0, 1)", " NUMBER")
    )
    connection = duckdb.connect()
    connection.from_df(frame).create("rows")
    for data in (frame, rulec.Database(connection, table="rows")):
        for start, is_numeric in ((classes, False), (number, True)):
            assert rulec.learn(data, "y", start=start, effort="fast")._model.schema.is_numeric == is_numeric
        with pytest.raises(RulecError, match="a number by loss, and classes by start"):
            rulec.learn(data, "y", start=classes, loss="squared")
