"""What check, test and fmt share: each passes or fails any number of files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from rulec.cli.guard import guard_outputs
from rulec.cli.paths import RULES, files_in
from rulec.cli.verdicts import FORMATS
from rulec.core.errors import RulecError
from rulec.data.sources.datafile import STANDARD_INPUT

Format = Annotated[str | None, Option("--format", metavar="NAME", help=f"One of {', '.join(FORMATS)}.")]

FILES = ".rules files and folders of them, or - for standard input."


def rules_files(paths: Sequence[Path], data: str | None, output: Path | None) -> list[Path]:
    files = files_in(paths, RULES)
    if data == STANDARD_INPUT and len(files) > 1:
        raise RulecError("Standard input can be read only once. For several files, give the table's path.")
    guard_outputs([output], [*files, data])
    return files
