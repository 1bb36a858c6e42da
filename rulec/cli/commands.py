"""The subcommands, and how errors, warnings and exit codes leave them."""

import functools
import gc
import inspect
import io
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import is_dataclass
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from rulec.cli.catalogue import COMMANDS
from rulec.cli.console import show_warning, tell
from rulec.cli.help import Command, Program
from rulec.cli.paths import RULES
from rulec.core.errors import RulecError, RulecWarning

app = typer.Typer(
    cls=Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def register(arguments: list[str]) -> None:
    """The command that the arguments start with, or else all."""
    for name in [each for each in arguments[:1] if each in COMMANDS] or COMMANDS:
        function = getattr(import_module(f"rulec.cli.{COMMANDS[name].module}"), COMMANDS[name].function)
        app.command(name, cls=Command)(with_option_groups(function))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rulec {version('rulec')}")
        raise typer.Exit


@app.callback()
def _rulec(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn a table, a model or inherited logic into short IF-THEN rules, check them, and compile them exactly."""


def _refuse_stray_url(arguments: list[str]) -> None:
    """Any other message about it would repeat its password."""
    for before, argument in pairwise(arguments):
        if re.search(r"://.*(:.*@|password=)", argument) and before != "--db" and not argument.startswith("--db="):
            raise RulecError("One of the arguments is a URL with a password. A database's URL goes after --db.")


def _pace_collector(arguments: list[str]) -> None:
    """A file's syntax tree and rules have up to three objects for each byte, and none of them is garbage."""
    with suppress(OSError, OverflowError):  # What is wrong with a file is for the command to say.
        longest = max((Path(each).stat().st_size for each in arguments if each.endswith(RULES)), default=0)
        gc.set_threshold(max(gc.get_threshold()[0], 3 * longest))


def run(arguments: list[str]) -> None:
    _pace_collector(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    with warnings.catch_warnings():
        warnings.simplefilter("always", RulecWarning)
        warnings.showwarning = show_warning
        try:
            _refuse_stray_url(["rulec", *arguments])
            register(arguments)
            app(arguments, prog_name="rulec")
        except RulecError as error:
            tell(f"error: {error}")
            sys.exit(2)


def _under(title: str | None, parameter: inspect.Parameter) -> inspect.Parameter:
    """With its option under that title in the help."""
    if not title:
        return parameter
    kind, option = get_args(parameter.annotation)
    option = copy(option)
    option.rich_help_panel = title
    return parameter.replace(annotation=Annotated[kind, option])


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer has to see it: with each group's fields in the place of the group."""
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            title = getattr(parameter.annotation, "title", None)
            parameters += (_under(title, each) for each in inspect.signature(parameter.annotation).parameters.values())
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in inspect.signature(group).parameters})
        command(**given)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
