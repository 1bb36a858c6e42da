"""The help, and what a command that makes rules prints."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import rulec
from rulec.cli.catalogue import COMMANDS
from rulec.cli.commands import app, register
from rulec.fit.summary import expected_accuracy
from tests.conftest import PENGUINS, ROOT


@pytest.fixture(scope="module")
def commands():
    register([])
    return get_command(app).commands


def options_in(text):
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE))


def test_short_help_has_the_usual_options_and_long_help_has_all_in_groups(cli, commands):
    short, long = cli("learn", "-h").stdout, cli("learn", "--help").stdout
    assert 10 <= len(options_in(short)) <= 15 and "rulec learn loans.csv" in short
    assert options_in(long) >= {each.opts[0] for each in commands["learn"].params if each.param_type_name == "option"}
    assert max(len(options_in(group)) for group in re.split(r"^\w.*:$", long, flags=re.MULTILINE)) <= 15


def test_the_commands_are_listed_by_job_with_whole_summaries(cli, commands):
    listed = " ".join(cli("--help").stdout.split())
    assert all(f"{name} {commands[name].help}" in listed and entry.job in listed for name, entry in COMMANDS.items())


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_and_the_usual_options_are_the_commands_own(commands, name):
    assert set(COMMANDS[name].usual) <= {flag for each in commands[name].params for flag in each.opts}
    for example in COMMANDS[name].examples:
        commands[name].make_context(name, shlex.split(example))


def test_the_shell_completes_options():
    asking = {"_RULEC_COMPLETE": "complete_bash", "COMP_WORDS": "rulec learn --max-r", "COMP_CWORD": "2"}
    offered = subprocess.check_output([Path(sys.executable).with_name("rulec")], env=os.environ | asking, text=True)
    assert offered.split() == ["--max-rules"]


def test_learn_prints_the_rules_then_the_outlook_then_the_next_command(cli):
    told = cli("learn", PENGUINS, "--target", "species", "--effort", "fast", "-o", "my rules.rules").stderr
    places = [told.index(each) for each in ("OTHERWISE", "On new rows", "baseline is 44.2%", "check 'my rules.rules'")]
    assert places == sorted(places) and "drop conditions" not in told
    assert "drop conditions" in cli("learn", PENGUINS, "--target", "species", "--effort", "fast", "--trace").stderr


def test_the_forecast_is_near_the_accuracy_on_new_rows():
    rules = rulec.learn(ROOT / "examples" / "cards.csv", "risk", ignore=["account"])
    forecast, found = expected_accuracy(rules._model), rules.evaluate(ROOT / "examples" / "cards-new.csv").accuracy
    assert forecast < rules.history.accuracy
    assert forecast == pytest.approx(found, abs=0.03)  # Three standard errors of the two samples.


def test_monitor_says_where_the_baseline_is(commands):
    assert "baseline in the evidence" in commands["monitor"].help
