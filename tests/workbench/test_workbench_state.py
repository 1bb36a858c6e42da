"""The state file: what earlier releases saved, what it may tell, and two workbenches that share it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from threading import Barrier
from urllib.parse import urlencode, urlsplit

import pandas as pd
import pytest

import rulec
from rulec.core.errors import RulecError
from rulec.core.fingerprint import TablePrint
from tests.conftest import DATA, PENGUINS
from tests.workbench.client import ISLAND, Client, towns, workbench


@pytest.mark.parametrize("version", [1, 2])
def test_the_released_state_opens_whole(tmp_path, version):
    shutil.copy(DATA / f"format-{version}.workbench.json", tmp_path / "s.json")
    client, released = Client(tmp_path), rulec.load(DATA / f"format-{version}.workbench.rules")
    assert rulec.parse(client.get("/download", form="rules")).diff(released).same
    assert client.choices[(0,)].by_learner and not client.choices[(1,)].by_learner
    assert [client.choices[each].pinned for each in ((), (1,), (2,))] == [version == 2, False, version == 2]
    client.step("redo")
    assert client.choices[(1,)].is_blank
    client.step("undo")
    client.step("pin", node="2")
    reopened = Client(tmp_path)
    assert reopened.choices == client.choices and reopened.choices[(2,)].pinned
    assert rulec.parse(reopened.get("/download", form="rules")).diff(released).same


def test_a_second_workbench_shows_the_saved_tree_and_overwrites_nothing(client, tmp_path):
    second = Client(tmp_path)
    client.step("split", column=ISLAND)
    saved = (tmp_path / "s.json").read_text()
    assert second.get("/download", form="rules") == client.get("/download", form="rules")
    assert "has changed since" in second.step("label", 400, label=1, version=0)
    assert "has changed since" in second.get("/download", 400, form="rules", version=0)
    assert (tmp_path / "s.json").read_text() == saved
    second.step("label", node="0", label=1)
    assert "given" in client.get("/") and client.choices == second.choices


def test_a_step_that_is_saved_while_the_learner_works_is_kept(client, tmp_path):
    second = Client(tmp_path)
    client.bench.report = lambda *_: second.choices or second.step("label", label=1)
    assert "has changed since" in client.step("finish", 400)
    assert client.choices == second.choices == Client(tmp_path).choices


def test_of_two_steps_at_one_instant_one_is_saved_and_the_other_refused(tmp_path):
    together = Barrier(2)

    def give(address, label, version):
        url, fields = urlsplit(address), {"action": "label", "label": label, "version": version}
        connection = HTTPConnection(url.netloc)
        together.wait()
        connection.request(
            "POST", f"/step?{url.query}", urlencode(fields), {"Content-Type": "application/x-www-form-urlencoded"}
        )
        with connection.getresponse() as answer:
            return answer.status

    with (
        workbench(tmp_path, PENGUINS, "species") as first,
        workbench(tmp_path, PENGUINS, "species") as second,
        ThreadPoolExecutor(2) as pool,
    ):
        rounds = [list(pool.map(give, (first, second), (0, 1), (version, version))) for version in range(25)]
    assert all(sorted(statuses) == [303, 400] for statuses in rounds)
    saved = Client(tmp_path).bench.draft.work.steps
    assert [step[()].label for step in saved] == [statuses.index(303) for statuses in rounds]


def test_the_state_names_no_rare_category_unasked(tmp_path):
    client = Client(tmp_path, towns(), "y", holdout=0)
    client.step("split", column=0)
    client.step("split", column=0, adjust=1, unseen="with 2")
    saved = (tmp_path / "s.json").read_text()
    assert "town199" in saved and "hamlet" not in saved
    assert not TablePrint.read(json.loads(saved)["data"]["table"]).sketch


def test_a_state_that_is_damaged_meanwhile_is_named_in_each_pane(client, tmp_path):
    client.step("split", column=ISLAND)
    (tmp_path / "s.json").write_text("{")
    assert "damaged" in client.get("/", 400) and client.get("/rules", 400).startswith('<p class="notice"')
    (tmp_path / "s.json").unlink()
    assert "island = Dream" in client.get("/rules")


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


def test_the_command_refuses_a_number_by_name(cli):
    assert (
        "'bill_length_mm' is a number"
        in cli("workbench", PENGUINS, "--target", "bill_length_mm", "--state", "s.json", code=2).stderr
    )
