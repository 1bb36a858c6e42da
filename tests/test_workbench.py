"""The workbench, as a process of its own, in Chromium and by bare requests."""

import subprocess
import sys
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import pytest

import rulec
from tests.conftest import BUYS_COMPUTER, PENGUINS
from tests.test_report import MARKUP


@contextmanager
def workbench(folder, data, target, *options):
    command = [sys.executable, "-m", "rulec", "workbench", data, "--target", target, "--state", "s.json", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()


def ask(address, fields=None, **headers):
    request = Request(address, fields and urlencode(fields).encode(), headers)
    try:
        with build_opener(ProxyHandler({})).open(request) as answer:
            return answer.status, answer.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def click(page, pane, name):
    with page.expect_navigation():
        page.locator(pane).get_by_text(name, exact=True).click()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    return download.value.path().read_text(encoding="utf-8")


def tree(page):
    return page.locator("#tree a").all_inner_texts()


def test_the_textbook_tree_by_clicks(page, tmp_path):
    with workbench(tmp_path, BUYS_COMPUTER, "buys_computer") as address:
        page.goto(address)
        assert page.inner_text(".column p") == "age gain 0.247"
        for node, column in (("all rows", "age"), ("age = youth", "student"), ("age = senior", "credit_rating")):
            click(page, "#tree", node)
            click(page, "#data", column)
            click(page, "#split", "Make this split")
        assert page.inner_text("#policy").count("IF") == 5 and "training accuracy" in page.inner_text("#rules")
        rules = rulec.parse(downloaded(page, "DSL"))
        assert (downloaded(page, "Python"), downloaded(page, "duckdb")) == (
            rules.to_python(),
            rules.to_sql("duckdb") + "\n",
        )
    assert rules.diff(rulec.learn(BUYS_COMPUTER, "buys_computer", algorithm="id3", prune=False)).same
    assert [each.name for each in tmp_path.iterdir()] == ["s.json"]


def test_cuts_undo_and_a_restart(page, tmp_path):
    with workbench(tmp_path, PENGUINS, "species", "--holdout", "0") as address:
        page.goto(address)
        with page.expect_navigation():
            page.locator(".column", has_text="body_mass_g").locator(".bar").click()
        assert 3800 < float(page.input_value("[name=cuts]")) < 4300
        page.locator(".open .bar").click(position={"x": 30, "y": 5})
        assert len(page.input_value("[name=cuts]").split()) == 2
        page.fill("[name=cuts]", "3,5")
        page.get_by_text("Cannot cut at '3,5'").wait_for()
        page.fill("[name=cuts]", "4800, 3500")
        page.get_by_text("body_mass_g >= 4800").wait_for()
        page.check("#missing-own")
        page.get_by_text("body_mass_g IS MISSING").wait_for()
        table = pd.read_csv(PENGUINS)
        light = table["species"][table["body_mass_g"] < 3500].value_counts()
        assert page.locator("#preview tbody td").all_inner_texts()[1:4] == [
            str(light["Adelie"]),
            str(light["Chinstrap"]),
            "0",
        ]
        with page.expect_navigation():
            page.press("[name=cuts]", "Enter")
        by_hand = tree(page)
        assert by_hand[1::2] == ["body_mass_g < 3500", "body_mass_g >= 4800"] and len(by_hand) == 5
        click(page, "#tree", "body_mass_g < 3500")
        click(page, "#data", "Let the learner finish")
        finished = tree(page)
        click(page, "header", "Undo")
        assert tree(page) == by_hand != finished
    with workbench(tmp_path, PENGUINS, "species", "--holdout", "0") as address:
        page.goto(address)
        assert tree(page) == by_hand
        click(page, "header", "Redo")
        assert tree(page) == finished
        click(page, "#tree", "body_mass_g < 3500")
        click(page, "#data", "Collapse")
        page.select_option("[name=label]", label="Gentoo")
        click(page, "#data", "Give this class")
        assert tree(page) == by_hand and "IF body_mass_g < 3500 THEN species = Gentoo" in page.inner_text("#policy")


def test_groups_of_categories_with_markup(page, tmp_path):
    pd.DataFrame({MARKUP: [MARKUP, "b", "c"] * 30, "y": [MARKUP, "no", "no"] * 30}).to_csv(
        tmp_path / "t.csv", index=False
    )
    with workbench(tmp_path, "t.csv", "y") as address:
        page.goto(address)
        click(page, ".column p", MARKUP)
        page.fill("[name=group2]", "2")
        page.locator("#unseen-2").wait_for(state="detached")
        page.check("#unseen-0")
        click(page, "#split", "Make this split")
        assert "takes unseen" in page.locator("#tree li").nth(1).inner_text()
        assert "held-out accuracy" in page.locator("#rules table").inner_text() and page.locator("img").count() == 0
        rules = rulec.parse(downloaded(page, "DSL"))
    assert rules.predict({MARKUP: [MARKUP, "b", "c", "new", None]}).tolist() == [MARKUP, "no", "no", MARKUP, "no"]


def test_only_its_own_page_is_served(tmp_path):
    with workbench(tmp_path, PENGUINS, "species") as address:
        root, _, token = address.partition("/?")
        step, finish = f"{root}/step?{token}", {"action": "finish", "version": 0}
        for path in ("/", "/rules", "/download?form=rules", "/?token=%C3%A9", "/nothing"):
            assert ask(root + path)[0] == 403
        assert ask(address, Host="example.org")[0] == ask(f"{root}/step", finish)[0] == 403
        assert {ask(step, finish, Origin=each)[0] for each in ("http://example.org", "null", "http://127.0.0.1:1")} == {
            403
        }
        assert not (tmp_path / "s.json").exists()
        assert ask(step, finish, Origin=root)[0] == 200
        status, text = ask(step, finish)
        assert status == 400 and "has changed since" in text
        assert (
            ask(f"{address}&node=9.x.0&column=99&rank=no&page=-1")[0]
            == ask(f"{root}/rules?{token}&rules=pruned")[0]
            == 200
        )


@pytest.mark.parametrize(("saved", "message"), [(None, "other data: the table differs"), ('{"steps": 1}', "damaged")])
def test_other_state_is_refused_and_left_alone(cli, tmp_path, saved, message):
    if saved:
        (tmp_path / "s.json").write_text(saved)
    else:
        with workbench(tmp_path, PENGUINS, "species") as address:
            ask(address.replace("/?", "/step?"), {"action": "finish", "version": 0})
    before = (tmp_path / "s.json").read_text()
    pd.read_csv(PENGUINS)[1:].to_csv(tmp_path / "t.csv", index=False)
    assert message in cli("workbench", "t.csv", "--target", "species", "--state", "s.json", code=2).stderr
    assert (tmp_path / "s.json").read_text() == before
