"""The files that a command's arguments name, themselves or by their folders."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rulec.core.errors import RulecError, shown
from rulec.data.files import file_errors

RULES, SQL = ".rules", ".sql"
_NOT_A_PROJECTS_OWN = ("target", "dbt_packages")
_ADVICE = {RULES: "To check a folder of SQL, give --dialect.", SQL: "For rules files, leave out --dialect."}


def walk(folder: Path, suffix: str) -> Iterator[Path]:
    """Leaves out what is hidden, and what dbt has compiled or installed."""
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        foreign = _NOT_A_PROJECTS_OWN if "dbt_project.yml" in names else ()
        folders[:] = (each for each in folders if not each.startswith(".") and each not in foreign)
        yield from (Path(parent, each) for each in names if each.lower().endswith(suffix) and not each.startswith("."))


def _refuse(error: OSError) -> None:
    """A folder that is passed over in silence would seem to have passed."""
    with file_errors(error.filename, "read"):
        raise error


def files_in(paths: Sequence[Path], suffix: str) -> list[Path]:
    """Each file once. One that is named itself may have any ending."""
    files: dict[str, Path] = {}
    for path in paths:
        if not (found := sorted(walk(path, suffix)) if is_folder(path) else [path]):
            raise RulecError(f"{path} has no {suffix} file. {_ADVICE[suffix]}")
        for each in found:
            files.setdefault(os.path.realpath(each), each)
    return list(files.values())


def is_folder(path: Path | str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  (Path.is_dir raises on a name that is too long.)


def is_one_file(paths: Sequence[Path]) -> bool:
    return len(paths) == 1 and not is_folder(paths[0])


def rules_and_table(arguments: Sequence[str]) -> tuple[list[Path], str | None]:
    """After the first argument, the one that is neither a .rules file nor a folder is the table."""
    tables = [each for each in arguments[1:] if not (is_folder(each) or each.lower().endswith(RULES))]
    if len(tables) > 1:
        raise RulecError(
            f"Neither {shown(tables[0])} nor {shown(tables[1])} is a .rules file or a folder. Give one table at most."
        )
    paths = [arguments[0], *(each for each in arguments[1:] if each not in tables)]
    return list(map(Path, paths)), next(iter(tables), None)
