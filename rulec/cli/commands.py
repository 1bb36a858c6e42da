"""The subcommands, and how errors, warnings and exit codes leave them."""

import io
import re
import sys
import warnings
from importlib import import_module
from itertools import pairwise
from typing import Annotated

import typer

from rulec.cli.console import show_warning, tell
from rulec.cli.groups import with_option_groups
from rulec.core.errors import RulecError, RulecWarning

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
# Each command's module and function. Only the one that is called is loaded, which keeps a small job quick.
COMMANDS = {
    "learn": ("making", "learn"),
    "import": ("making", "import_model"),
    "prune": ("making", "prune"),
    "refit": ("making", "refit"),
    "emit": ("compiling", "emit"),
    "verify": ("compiling", "verify"),
    "predict": ("using", "predict"),
    "eval": ("using", "evaluate"),
    "monitor": ("monitoring", "monitor"),
    "check": ("reviewing", "check"),
    "test": ("testing", "run_tests"),
    "fmt": ("reviewing", "fmt"),
    "diff": ("reviewing", "diff"),
    "explain": ("reviewing", "explain"),
    "report": ("reviewing", "report"),
    "workbench": ("workbench", "workbench"),
}


def _register(arguments: list[str]) -> None:
    for name in [each for each in arguments[:1] if each in COMMANDS] or COMMANDS:
        module, function = COMMANDS[name]
        app.command(name)(with_option_groups(getattr(import_module(f"rulec.cli.{module}"), function)))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rulec {version('rulec')}")
        raise typer.Exit


@app.callback()
def _rulec(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Compile decision trees into short, sorted IF-THEN rules, as a DSL, plain Python or SQL."""


def _refuse_stray_url(arguments: list[str]) -> None:
    """Any other message about it would repeat its password."""
    for before, argument in pairwise(arguments):
        if re.search(r"://.*(:.*@|password=)", argument) and before != "--db" and not argument.startswith("--db="):
            raise RulecError("One of the arguments is a URL with a password. A database's URL goes after --db.")


def run(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    with warnings.catch_warnings():
        warnings.simplefilter("always", RulecWarning)
        warnings.showwarning = show_warning
        try:
            _refuse_stray_url(["rulec", *arguments])
            _register(arguments)
            app(arguments, prog_name="rulec")
        except RulecError as error:
            tell(f"error: {error}")
            sys.exit(2)
