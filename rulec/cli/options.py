"""Arguments and options that several commands share."""

import csv
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulec.cli.guard import database_files
from rulec.core.errors import RulecError, shown
from rulec.data.sources.database import DEFAULT_MEMORY, Database
from rulec.data.sources.datafile import DataFile

Data = Annotated[
    str, Argument(metavar="DATA", help="A CSV, TSV, xlsx, Parquet or JSON Lines file; - for standard input.")
]
AnyData = Annotated[
    str | None, Argument(metavar="[DATA]", help="A table's file, a quoted glob, or - for standard input.")
]
Rules = Annotated[Path, Argument(metavar="RULES", help="A .rules file; - for standard input.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]
Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
OwnTarget = Annotated[str | None, Option(metavar="COL", help="The column of true classes, if not the rules' target.")]
Weights = Annotated[str | None, Option(metavar="COL", help="A column that says how many rows each row stands for.")]
By = Annotated[list[str] | None, Option(metavar="COL", help="Give figures for each of its groups. Repeat for more.")]
ClassWeight = Annotated[
    list[str] | None, Option(metavar="CLASS=X|balanced|none", help="Count a class's rows X times. Repeat for more.")
]

Prune = Annotated[bool, Option(help="Post-prune. Without it, the rules equal the tree on every row.")]
Trace = Annotated[bool, Option("--trace", help="Show each dropped condition, with the estimate before and after.")]


@dataclass(frozen=True)
class Reading:
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook, by name or number.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as utf-8 or cp1252.")] = None
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="What separates the cells; tab for a tab.")] = None
    decimal: Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: a point or a comma.")] = None
    date_order: Annotated[str | None, Option(metavar="dmy|mdy", help="How to read 03/04/2024.")] = None
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A cell that means no value, in any column. Repeat for more.")
    ] = None
    header: Annotated[bool, Option(help="Without a header, the columns are x0, x1 and so on.")] = True

    def file(self, path: str) -> DataFile:
        return DataFile(path, **{name: value for name, value in asdict(self).items() if value is not None})


@dataclass(frozen=True)
class Place:
    db: Annotated[str | None, Option(metavar="URL", help="Instead of DATA: a DuckDB, PostgreSQL or Spark URL.")] = None
    table: Annotated[str | None, Option(metavar="NAME", help="The table in --db.")] = None
    query: Annotated[str | None, Option(metavar="SQL", help="Or a SELECT that gives the rows.")] = None
    memory: Annotated[str, Option(metavar="SIZE", help="Larger data stays in its engine, or in DuckDB.")] = (
        DEFAULT_MEMORY
    )

    def data(self, path: str | None, reading: Reading) -> DataFile | Database:
        if path is not None and self.db is None and self.table is None and self.query is None:
            return replace(reading.file(path), memory=self.memory)
        if path is not None or self.db is None or reading != Reading():
            raise RulecError("Give either DATA, with any options for reading it, or --db with --table or --query.")
        return Database(self.db, table=self.table, query=self.query, memory=self.memory)

    @property
    def files(self) -> list[str]:
        return database_files(self.db, self.table, self.query)


@dataclass(frozen=True)
class Pruning:
    """None is "not given", so that a file's own settings can apply."""

    max_rules: Annotated[int | None, Option(metavar="N", help="Keep at most this many, besides the default.")] = None
    max_conditions: Annotated[int | None, Option(metavar="N", help="The most conditions in one rule.")] = None
    min_support: Annotated[float | None, Option(metavar="N", help="The fewest rows that a rule must match.")] = None
    brevity: Annotated[float | None, Option(metavar="X", help="Higher gives fewer rules; 2 about halves them.")] = None
    estimate: Annotated[
        str | None, Option(metavar="NAME", help="The pessimistic bound: clopper-pearson, wilson or normal.")
    ] = None
    confidence: Annotated[
        float | None, Option(metavar="P", help="Lower is more pessimistic. [default: 0.25; for normal, 0.025]")
    ] = None
    drop_conditions: Annotated[bool | None, Option(help="Drop the conditions that the estimate does not support.")] = (
        None
    )
    deduplicate: Annotated[bool | None, Option(help="Remove duplicate rules.")] = None
    sort: Annotated[bool | None, Option(help="Sort the rules by their estimate.")] = None
    select: Annotated[bool | None, Option(help="Keep only the rules that earn their place.")] = None
    choose_default: Annotated[bool | None, Option(help="Choose the default from the rows that no rule covers.")] = None
    size_penalty: Annotated[
        float | None, Option(metavar="X", help="The errors that a rule or a condition must mend. [default: adapts]")
    ] = None
    cost: Annotated[
        list[str] | None,
        Option(metavar="TRUE:ANSWER=X|none", help="What this mistake costs, if not 1. Repeat for more."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value is not None and name != "cost"}
        return given | {"costs": _costs(self.cost)} if self.cost else given


def _costs(given: list[str]) -> dict[tuple[str, ...], float] | None:
    if given == ["none"]:
        return None
    costs = {}
    for pair, cost in number_pairs("--cost", given).items():
        parts = next(csv.reader([pair], delimiter=":"), [])
        if len(parts) != 2:
            raise RulecError(f'--cost takes TRUE:ANSWER=X, not {shown(pair)}. Put a class with a colon in "quotes".')
        costs[tuple(parts)] = cost
    return costs


def class_weights(given: list[str] | None) -> str | dict[str, float] | None:
    if not given or given == ["none"]:
        return None
    return "balanced" if given == ["balanced"] else number_pairs("--class-weight", given)


def columns_option(help: str) -> Any:
    return Option(metavar="COL", help=f"{help} Repeat for more.")


@dataclass(frozen=True)
class Columns:
    ignore: Annotated[list[str] | None, columns_option("Leave a column out.")] = None
    categorical: Annotated[list[str] | None, columns_option("Read a column as categories.")] = None
    numeric: Annotated[list[str] | None, columns_option("Read a column as numbers.")] = None

    def keywords(self) -> dict[str, Any]:
        return {name: given or () for name, given in asdict(self).items()}


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """NAME=VALUE arguments. The name may hold an equals sign; the value may not."""
    for each in given or ():
        if "=" not in each:
            raise RulecError(f"{option} takes NAME=VALUE, not {shown(each)}.")
    return {name: value for name, _, value in (each.rpartition("=") for each in given or ())}


def number_pairs(option: str, given: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in pairs(option, given).items()}
    except ValueError:
        raise RulecError(f"{option} takes NAME=NUMBER, as in {option} age=2.5.") from None
