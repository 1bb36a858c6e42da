"""The file that rules were learned from gets the same answers by each route that people take by default."""

import csv
import random
import unicodedata
from datetime import date, timedelta

import rulec
from tests.support.routes import COMMA_HABITS, POINT_HABITS, answers_by_route
from tests.support.servers import lacking


def cells_of_a_row(rng):
    """In a row of class a, one column has a telling value, so that the rules need every column."""

    def amounts(habit, mark):
        low, high = (round(rng.uniform(*ends), 2) for ends in ((-2000, 3000), (4000, 9000)))
        return [habit(each) for each in (high, low, low, low)] + [mark]

    late, early = (f"{date(2024, month, 1) + timedelta(rng.randrange(90)):%d/%m/%Y}" for month in (7, 1))
    telling_and_usual = {
        "member": ["Yes", "No"],
        "flag": ["t", "f", ""],
        "opens": ["09:00", "17:30"],
        "zip": ["01234", "20095", ""],
        "age": [" ", "18", "44"],
        "plan": ["", "basic", "plus"],
        "city": [rng.choice(["Köln ", unicodedata.normalize("NFD", "Köln")]), " Oslo", "Oslo"],
        "income": amounts(POINT_HABITS["dollars"], "?"),
        "balance": amounts(POINT_HABITS["brackets"], "NA"),
        "rent": amounts(COMMA_HABITS["euros"], ""),
        "opened": [late, early, early, ""],
    }
    told = rng.choice([None, rng.choice(list(telling_and_usual))])
    cells = {name: first if name == told else rng.choice(rest) for name, (first, *rest) in telling_and_usual.items()}
    return cells | {"y": "a" if told else "b"}


def test_every_route_gives_the_answers_of_predict(tmp_path, engines):
    rng, path = random.Random(0), tmp_path / "t.csv"
    rows = [cells_of_a_row(rng) for _ in range(300)]
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    rules = rulec.parse(rulec.learn(path, "y", prune=False).to_dsl())
    assert {*rules.inputs, "y"} == set(rows[0])
    routes = answers_by_route(rules, path, None if lacking("postgres") else engines("postgres").connection)
    assert routes == dict.fromkeys(routes, rules.predict_rule(path).tolist())
