"""The pages and the examples, run from a wheel outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulec
from docs.generate.pages import regenerated
from tests.conftest import PENGUINS, ROOT, require
from tests.support.servers import program

PAGES = [*ROOT.glob("*.md"), ROOT / "examples" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = ("analyst", "engineer", "auditor")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The folder that it is unpacked in."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", folder, ROOT], check=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site", "zip")
    return folder / "site"


@pytest.fixture
def run(tmp_path, wheel):
    """Runs a command beside a copy of the examples, and gives all that it prints."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    places = [Path(sys.executable).parent, Path(program("dbt") or sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, places)), "PYTHONPATH": str(wheel)}

    def run(*command, folder=tmp_path):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr

    return run


def test_it_is_the_wheel_that_runs(run, wheel):
    assert str(wheel) in run(sys.executable, "-c", "import rulec; print(rulec.__file__)")
    assert (wheel / "rulec" / "py.typed").exists()


@pytest.mark.parametrize("script", sorted(path.name for path in (ROOT / "examples").glob("*.py")))
def test_examples_run(run, script):
    run(sys.executable, f"examples/{script}")


def test_the_notebook_shows_tables_plots_and_the_report(run, tmp_path):
    run("jupyter", "execute", "--inplace", "tour.ipynb", folder=tmp_path / "examples")
    cells = json.loads((tmp_path / "examples" / "tour.ipynb").read_text(encoding="utf-8"))["cells"]
    for cell in (each for each in cells if each["cell_type"] == "code"):
        (shown,) = (each["data"] for each in cell["outputs"] if "data" in each)
        last = cell["source"][-1]
        if last.endswith(".plot()"):
            assert "image/png" in shown, last
        elif last != "rules.rules[0]":
            assert ("<iframe" if ".report(" in last else "<table") in "".join(shown["text/html"]), last
    assert "All agree" in "".join(shown["text/html"])


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", TUTORIALS)
def test_a_tutorial_prints_what_it_shows(run, name):
    if name == "engineer":
        require("dbt")
    printed = ""
    for language, code in blocks_of(ROOT / "docs" / "tutorials" / f"{name}.md"):
        if language == "text":
            assert [part for part in code.split("…\n") if part not in printed] == [], printed
        elif language != "yaml":  # The workflow's commands run in tests/cli/test_pull_requests.py.
            printed = run(*{"sh": ["bash", "-eo", "pipefail"], "python": [sys.executable]}[language], "-c", code)


@pytest.mark.parametrize("page", [each for each in PAGES if each.stem not in TUTORIALS], ids=lambda page: page.name)
def test_snippets_run(run, page):
    """Blocks marked sh, python and rules are run. Set-up, and what needs a server, is marked console."""
    python = ""
    for language, code in blocks_of(page):
        if language == "sh":
            run("bash", "-eo", "pipefail", "-c", code)
        elif language == "rules":
            rulec.parse(code).to_python()
        python += code * (language == "python")
    if python:
        run(sys.executable, "-c", python)


def test_every_page_that_the_source_names_exists():
    folders = [ROOT / name for name in ("rulec", "grammar", "benchmarks", "examples", "tests", "docs")]
    files = [path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".lark", ".toml")]
    named = {page for path in [*files, *PAGES] for page in re.findall(r"docs/[\w/]+\.md", path.read_text("utf-8"))}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_index_lists_every_page():
    index = (ROOT / "docs" / "README.md").read_text(encoding="utf-8")
    assert [page for page in (ROOT / "docs").glob("*/*.md") if f"({page.parent.name}/{page.name})" not in index] == []


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
                assert anchor in anchors, (page.name, path, anchor)


def test_the_generated_reference_is_up_to_date():
    stale = [path.name for path, text in regenerated().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run `make docs`."


def test_the_readme_shows_the_policy_that_the_demo_learns():
    _, rules = rulec.learn(PENGUINS, "species").to_dsl().split("\n\n", 1)
    assert rules in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_signed_example_is_the_analysts_list():
    signed, page = (
        rulec.load(ROOT / "examples" / "cards.rules"),
        (ROOT / "docs/tutorials/analyst.md").read_text("utf-8"),
    )
    assert re.findall(r"\d  ((?:IF|OTHERWISE) .*)", page) == str(signed).splitlines()[2:]
