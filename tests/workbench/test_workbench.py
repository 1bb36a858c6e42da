"""The workbench's routes, steps and state file, without a browser."""

import html
import json
import random
import shutil

import numpy as np
import pandas as pd
import pytest

import rulec
from rulec.core.errors import RulecError
from rulec.core.settings import Settings
from rulec.data.training import read_training
from rulec.evaluate.match import deciding_rules
from rulec.evaluate.scoring import predicted_labels
from rulec.workbench.app import create_app
from rulec.workbench.bench import Bench
from rulec.workbench.splitting import SplitForm
from rulec.workbench.views import place_text
from tests.conftest import DATA, PENGUINS

ROOT_URL = "http://127.0.0.1:8000"
ISLAND, BILL_LENGTH, FLIPPER, SEX, YEAR = 0, 1, 3, 5, 6


class Client:
    def __init__(self, folder, data=PENGUINS, target="species"):
        self.bench = Bench(read_training(data, target, Settings())[0], folder / "s.json", None, 0)
        self.web = create_app(self.bench, "secret", 8000).test_client()

    @property
    def choices(self):
        return self.bench.draft.work.choices

    def get(self, path, **fields):
        answer = self.web.get(path, query_string=fields | {"token": "secret"}, base_url=ROOT_URL)
        assert answer.status_code == 200
        return answer.text

    def step(self, action, status=303, **fields):
        fields = {"action": action, "version": self.bench.draft.work.version} | fields
        answer = self.web.post("/step?token=secret", data=fields, base_url=ROOT_URL)
        assert answer.status_code == status, answer.text
        return html.unescape(answer.text)


@pytest.fixture
def client(tmp_path):
    return Client(tmp_path)


def test_the_released_state_opens_whole(tmp_path):
    shutil.copy(DATA / "format-1.workbench.json", tmp_path / "s.json")
    client, released = Client(tmp_path), rulec.load(DATA / "format-1.workbench.rules")
    assert rulec.parse(client.get("/download", form="rules")).diff(released).same
    assert client.choices[(0,)].by_learner and not client.choices[(1,)].by_learner
    client.step("redo")
    assert client.choices[(1,)].is_blank
    client.step("undo")
    client.step("pin", node="2")
    reopened = Client(tmp_path)
    assert reopened.choices == client.choices and reopened.choices[(2,)].pinned
    assert rulec.parse(reopened.get("/download", form="rules")).diff(released).same


@pytest.mark.parametrize(
    ("cuts", "message"),
    [
        ("2075", "beyond the cut 2075: the values here run from"),
        ("2 45", "beyond the cut 2:"),
        ("45 45", "45 is given twice"),
        ("45 45.0", "45.0 is given twice"),
        ("2 000", "Cannot cut at '2 000'"),
        ("45.01 45.02", "between the cuts 45.01 and 45.02"),
        ("nan", "Cannot cut at 'nan'"),
    ],
)
def test_a_doubtful_cut_keeps_the_form_and_the_tree(client, cuts, message):
    client.step("finish")
    before = client.choices
    page = client.step("split", 400, column=BILL_LENGTH, cuts=cuts, missing="own")
    assert message in page and f'name="cuts" value="{cuts}"' in page and 'name="missing" value="own"' in page
    assert client.choices == before


def test_an_empty_branch_can_be_meant(client):
    client.step("split", column=BILL_LENGTH, cuts="2075", empty="on", missing=0)
    assert sum(client.bench.draft.nodes[(1,)].counts) == 0


@pytest.mark.parametrize("seed", range(6))
def test_pins_hold_through_pruning(client, seed):
    rng = random.Random(seed)
    client.step("split", column=YEAR, cuts="2008 2009")
    for node in "012":
        client.step("finish", node=node)
    for place in rng.sample(client.bench.draft.places, 4):
        if client.bench.draft.nodes[place].split:
            client.step("pin", node=place_text(place))
        else:
            client.step("label", node=place_text(place), label=rng.randrange(3), pin="on")
    draft = client.bench.draft
    rules = client.bench.policy(draft, prune=True).rules
    assert rulec.parse(client.get("/download", form="rules", rules="pruned")).predict(PENGUINS).size == 344
    for place in (each for each in draft.places if draft.choice(each).pinned):
        split = draft.nodes[place].split
        if not split:
            assert set(predicted_labels(rules, draft.rows_at(place))) <= {draft.choice(place).label}
        for child in ((*place, at) for at in range(len(split.branches) if split else 0)):
            for position in set(deciding_rules(rules, draft.rows_at(child).table)):
                tests = {each.feature: each.values for each in rules.with_default[position].conditions}
                assert all(tests[each.feature] <= each.values for each in draft.path(child))


@pytest.mark.parametrize("fields", [{"column": YEAR, "cuts": "2008"}, {"column": SEX}])
def test_a_split_that_pruning_removes_is_named(client, fields):
    client.step("split", **fields)
    assert "All of your split on" in client.get("/rules", rules="pruned")
    assert "your split" not in client.get("/rules")
    client.step("pin")
    assert "your split" not in client.get("/rules", rules="pruned")


def test_finishing_gives_a_policy_like_the_learners(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 50, (800, 6)), columns=list("abcdef"))
    table["y"] = ((table.a > 30) & (table.b > 15) | (table.c < 8)) ^ (rng.random(800) < 0.2)
    client = Client(tmp_path, table, "y")
    client.step("finish")
    bench = client.bench
    exact, pruned = (bench.policy(bench.draft, prune=each) for each in (False, True))
    assert 2 <= len(pruned.rules.rules) <= len(exact.rules.rules) < 15
    assert pruned.accuracy == pytest.approx(bench.automatic.accuracy, abs=0.02) and not pruned.overruled


@pytest.mark.parametrize("fields", [{"action": "label", "label": 1}, {"action": "finish"}, {"action": "collapse"},
                                    {"action": "split", "column": SEX}])  # fmt: skip
def test_erasing_waits_for_consent(client, fields):
    client.step("split", column=FLIPPER, cuts="207", ask=1)
    client.step("label", node="0", label=1, pin="on", ask=1)
    before = client.choices
    assert "1 split, 1 given class, 1 pin" in client.step(status=200, ask=1, **fields)
    assert client.choices == before


def test_every_split_reopens_as_it_is(client):
    client.step("split", column=FLIPPER, cuts="190 207", equal="below", missing="own")
    client.step("split", node="0", column=ISLAND, group0=2, group1=1, group2=2, unseen=0, missing=1)
    client.step("finish", node="1")
    client.step("split", node="2", column=YEAR, cuts="2008 2030", empty="on", missing=1)
    draft = client.bench.draft
    for place, choice in client.choices.items():
        if choice.column:
            form = SplitForm(draft.rows_at(place), draft.tree.schema.by_name[choice.column], (), choice, {})
            assert form.proposal().choice.branches == choice.branches


@pytest.mark.parametrize("column", range(4))
def test_each_kind_of_column_is_split_reopened_and_pruned(tmp_path, column):
    at = np.arange(120)
    table = pd.DataFrame({"flag": pd.array(at < 50, "boolean"), "day": pd.date_range("2024-01-01", periods=120).date})
    table = table.assign(size=at // 10, word=np.where(at < 70, "a", "b")).mask(np.tile(at[:, None] % 9 == 0, 4))
    client = Client(tmp_path, table.assign(y=np.where(at < 55, "p", "q")), "y")
    client.step("split", column=column, missing="own")
    before = client.choices
    assert "Adjust this split" in client.get("/", column=column)
    client.step("split", column=column, adjust=1, pin="on", ask=1)
    assert client.choices[()].branches == before[()].branches
    client.step("finish", node="0")
    assert f"{table.columns[column]} IS MISSING" in client.get("/rules", rules="pruned")


def test_a_second_workbench_overwrites_nothing(client, tmp_path):
    second = Client(tmp_path)
    client.step("split", column=ISLAND)
    saved = (tmp_path / "s.json").read_text()
    assert "Another workbench has saved" in second.step("label", 400, label=1)
    assert (tmp_path / "s.json").read_text() == saved and second.choices == client.choices
    second.step("label", node="0", label=1)
    assert "Another workbench has saved" in client.step("undo", 400)


def test_only_its_own_page_is_served(client, tmp_path):
    def status(path, fields=None, **headers):
        method = "POST" if fields else "GET"
        return client.web.open(path, method=method, data=fields, headers=headers, base_url=ROOT_URL).status_code

    step, finish = "/step?token=secret", {"action": "finish", "version": 0}
    for path in ("/", "/rules", "/download?form=rules", "/?token=%C3%A9", "/nothing"):
        assert status(path) == 403
    assert status("/?token=secret", Host="example.org") == status("/step", finish) == 403
    assert {status(step, finish, Origin=each) for each in ("http://example.org", "null", "http://127.0.0.1:1")} == {403}
    assert not (tmp_path / "s.json").exists()
    assert status(step, finish, Origin=ROOT_URL) == 303
    assert "has changed since" in client.step("finish", 400, version=0)
    assert "Node: " in client.get("/", node="9.x.0", column=99, rank="no", page=-1)


@pytest.mark.parametrize(
    ("changed", "message"),
    [({"data": {}}, "other data: the target differs"), ({"steps": 1}, "damaged"), ({"rulec_workbench": 3}, "later")],
)
def test_other_state_is_refused_and_left_alone(client, tmp_path, changed, message):
    client.step("finish")
    saved = json.dumps(json.loads((tmp_path / "s.json").read_text()) | changed)
    (tmp_path / "s.json").write_text(saved)
    with pytest.raises(RulecError, match=message):
        Client(tmp_path)
    assert (tmp_path / "s.json").read_text() == saved


def test_the_command_refuses_work_on_other_rows(client, cli, tmp_path):
    client.step("finish")
    pd.read_csv(PENGUINS)[1:].to_csv(tmp_path / "t.csv", index=False)
    assert "the table differs" in cli("workbench", "t.csv", "--target", "species", "--state", "s.json", code=2).stderr
