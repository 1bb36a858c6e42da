"""Arguments and options that several commands share."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from typer import Argument, Option

from rulec.cli.guard import database_files
from rulec.core.errors import RulecError, shown
from rulec.core.settings import DECLARED
from rulec.data.sources.database import DEFAULT_MEMORY, Database
from rulec.data.sources.datafile import DataFile

Data = Annotated[str, Argument(metavar="DATA", help="A CSV, TSV, xlsx, Parquet or JSON file; - for standard input.")]
AnyData = Annotated[
    str | None, Argument(metavar="[DATA]", help="A table's file, a quoted glob, or - for standard input.")
]
Rules = Annotated[Path, Argument(metavar="RULES", help="A .rules file; - for standard input.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]
Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
OwnTarget = Annotated[str | None, Option(metavar="COL", help="The column of labels, if not the rules' target.")]
Weights = Annotated[str | None, Option(metavar="COL", help=DECLARED["weights"].help)]
By = Annotated[list[str] | None, Option(metavar="COL", help="Give figures for each of its groups. Repeat for more.")]
Group = Annotated[str | None, Option(metavar="COL", help="A column, such as the customer, that intervals count.")]
Trace = Annotated[bool, Option("--trace", help="Show each dropped condition, with the estimate before and after.")]


@dataclass(frozen=True)
class Reading:
    title: ClassVar = "Reading the file"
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
    title: ClassVar = "Databases and large files"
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


def columns_option(help: str) -> Any:
    return Option(metavar="COL", help=f"{help} Repeat for more.")


Protected = Annotated[list[str] | None, columns_option("A column that no rule may test.")]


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
