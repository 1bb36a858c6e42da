"""Files that are too large for memory, or too many: they become Parquet files, which DuckDB can scan."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from rulec.core import limits
from rulec.core.errors import RulecError, listing
from rulec.core.schema import Feature, Kind, folded
from rulec.data.cleaning.labels import note_missing_marks
from rulec.data.cleaning.recorder import Recorder
from rulec.data.reader import column_reader
from rulec.data.sources.database import CELL_BYTES, byte_count
from rulec.data.sources.datafile import DataFile
from rulec.data.sources.grid import GridSource
from rulec.data.sources.registry import WORKBOOK_STARTS, open_source
from rulec.data.sources.source import joined
from rulec.data.table import CategoryColumn, Column, OrderedColumn

_TEXT_BYTES_PER_CELL, _GZIP_RATIO = 6, 3
_BATCHES_TO_INFER_FROM = 4


def files_for_engine(file: DataFile) -> list[DataFile]:
    """Those that the path stands for, or none if it is one file that can be read into memory."""
    path = Path(file.path)
    if not path.exists() and glob.has_magic(str(path)):
        found = [replace(file, path=each) for each in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
        if not found:
            raise RulecError(f"No file matches {path}. Check the pattern.")
        return found
    return [file] if path.is_file() and _cells(file) * CELL_BYTES > byte_count(file.memory) else []


def _start(file: DataFile) -> bytes:
    with file._opened() as stream:
        return stream.read(4)


def _cells(file: DataFile) -> float:
    if _start(file) == b"PAR1":
        from rulec.data.sources.parquet import ParquetSource

        return (source := ParquetSource(file)).rows * len(source.columns)
    if _start(file).startswith(WORKBOOK_STARTS):  # A workbook is read whole, and has limits of its own.
        return 0
    return Path(file.path).stat().st_size * (_GZIP_RATIO if file.name.endswith(".gz") else 1) / _TEXT_BYTES_PER_CELL


def as_parquet(
    files: Sequence[DataFile], kinds: Mapping[str, Feature | Kind], target: str, scratch: Path, *, records: bool
) -> tuple[list[str], dict[str, Recorder] | None]:
    """Text is cleaned as ever, a piece at a time. `kinds` has the rules' inputs, or else the types that are known.

    The recorders say what that took. Parquet files are left as they are, and have none.
    """
    if all(_start(each) == b"PAR1" for each in files):
        _require_same_columns(files)
        return [str(each.path) for each in files], None
    from pyarrow.parquet import ParquetWriter

    recorders: dict[str, Recorder] = {}
    features = {name: Feature(name, each) if isinstance(each, Kind) else each for name, each in kinds.items()}
    inputs = [each for each in kinds.values() if isinstance(each, Feature)]
    tables = _typed_tables(files, features, inputs, target, recorders if records else None)
    first = next(tables)
    with ParquetWriter(scratch / "rows.parquet", first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
    return [str(scratch / "rows.parquet")], recorders


def _require_same_columns(files: Sequence[DataFile]) -> None:
    """DuckDB would take an absent column for missing values."""
    first = set(map(folded, open_source(files[0]).columns))
    for file in files[1:]:
        if odd := sorted(first ^ set(map(folded, open_source(file).columns))):
            raise RulecError(
                f"Only one of {files[0].name} and {file.name} has {listing(odd, 3)}. Give files with the same columns."
            )


def _typed_tables(
    files: Sequence[DataFile],
    given: Mapping[str, Feature],
    inputs: Sequence[Feature],
    target: str,
    recorders: dict[str, Recorder] | None,
) -> Iterator[pa.Table]:
    """The other types are those of the first rows."""
    features: dict[str, Feature] = {}
    for file in files:
        source = open_source(file, [target, *given])
        for feature in inputs:
            for name in source.named(feature.name):
                source.expect(name, feature, set(feature.categories))
        reader = column_reader(source)
        if not features:
            known = {found: feature for name, feature in given.items() for found in source.named(name)}
            names = [source.require(name, "an input") for name in source.columns]
            head = joined(list(islice(source.batches(names), _BATCHES_TO_INFER_FROM)))
            for name in names:
                if name in known:
                    features[name] = known[name]
                elif inferred := reader.infer(head, name):
                    features[name] = Feature(name, inferred[0])
        reader = column_reader(source, recorders)
        columns = {name: source.require(name, "the first file has it") for name in features}
        labels: set[object] = set()
        for batch in source.batches(list(columns.values())):
            typed = {
                name: reader.read(batch, columns[name], each.kind, set(each.categories), each.cleaning)
                for name, each in features.items()
            }
            for name, column in typed.items():
                if folded(name) == folded(target) and isinstance(column, CategoryColumn):
                    labels.update(column.levels if len(labels) <= limits.CLASSES.most else ())
            yield pa.table({name: _arrow(column, features[name].kind) for name, column in typed.items()})
        if isinstance(source, GridSource):
            note_missing_marks(target, labels)
        reader.report(columns.values())


def _arrow(column: Column, kind: Kind) -> pa.Array:
    if isinstance(column, OrderedColumn):
        numbers = pa.array(column.values, mask=column.missing)
        return numbers.cast(pa.int32()).cast(pa.date32()) if kind is Kind.DATE else numbers
    levels = pa.array(column.levels, pa.bool_() if kind is Kind.BOOLEAN else pa.string())
    return levels.take(pa.array(column.codes, mask=column.missing))
