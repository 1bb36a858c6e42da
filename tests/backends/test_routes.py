"""The file that rules were learned from gets the same answers by each route that people take by default."""

import csv
import random
import unicodedata
from datetime import date, timedelta

import pytest

import rulec
from tests.support.routes import NUMBER_HABITS, answers_by_route


def cells_of_a_row(rng):
    def sometimes(mark, text):
        return mark if rng.random() < 0.1 else text

    balance, rent = (round(rng.gauss(1000, 2000), 2) for _ in range(2))
    return {
        "member": rng.choice(["Yes", "No"]),
        "flag": sometimes("", rng.choice("tf")),
        "opens": rng.choice(["09:00", "17:30"]),
        "zip": sometimes("", rng.choice(["01234", "20095"])),
        "age": sometimes(" ", str(rng.randrange(18, 80))),
        "plan": sometimes("", rng.choice(["basic", "plus"])),
        "city": rng.choice([" Oslo", "Oslo ", "Köln", unicodedata.normalize("NFD", "Köln")]),
        "income": sometimes("?", NUMBER_HABITS["dollars"](rng.randrange(5000))),
        "balance": sometimes("NA", NUMBER_HABITS["brackets"](balance)),
        "rent": sometimes("", NUMBER_HABITS["euros"](rent)),
        "opened": sometimes("", f"{date(2024, 1, 1) + timedelta(rng.randrange(300)):%d/%m/%Y}"),
        "y": rng.choice("ab"),
    }


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """The labels are noise and nothing is pruned, so that the rules test every column."""
    rng, path = random.Random(0), tmp_path_factory.mktemp("routes") / "t.csv"
    rows = [cells_of_a_row(rng) for _ in range(200)]
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])
    rules = rulec.parse(rulec.learn(path, "y", prune=False).to_dsl())
    assert {*rules.inputs, "y"} == set(rows[0])
    return rules, path


@pytest.mark.parametrize("has_server", [False, True], ids=["embedded", "postgres"])
def test_every_route_gives_the_answers_of_predict(learned, engines, has_server):
    rules, path = learned
    routes = answers_by_route(rules, path, engines("postgres").connection if has_server else None)
    assert routes == dict.fromkeys(routes, rules.predict_rule(path).tolist())
    assert len(routes) == 4 + has_server
