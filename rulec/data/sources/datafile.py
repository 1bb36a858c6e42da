"""A table on disk or on standard input, and how to read it."""

import gzip
import os
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, cast

from rulec.core.errors import RulecError, require_choice, shown
from rulec.data.files import PathLike, file_errors, file_sha256, standard_input
from rulec.data.sources.database import DEFAULT_MEMORY, byte_count

STANDARD_INPUT = "-"
DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class DataFile:
    """A path, with the settings that the command line takes as options. docs/guides/data.md explains each."""

    path: PathLike
    _: KW_ONLY
    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Collection[str] = ()
    memory: str | int = DEFAULT_MEMORY
    header: bool = True
    comments: bool = False

    def __post_init__(self) -> None:
        byte_count(self.memory)
        if isinstance(self.missing, str):
            object.__setattr__(self, "missing", (self.missing,))
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise RulecError(f"--delimiter takes one ASCII character, or the word tab, not {shown(self.delimiter)}.")
        if self.decimal is not None:
            require_choice("--decimal", self.decimal, DECIMAL_MARKS)
        if self.date_order is not None:
            require_choice("--date-order", self.date_order, DATE_ORDERS)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise RulecError(f"There is no encoding {shown(self.encoding)}. Try utf-8, cp1252 or utf-16.") from None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)

    @cached_property
    def _local(self) -> Path:
        """A regular file, so that it can be read twice: a pipe is copied to one."""
        if self.path != STANDARD_INPUT and not Path(self.path).is_fifo() and Path(self.path) != Path("/dev/stdin"):
            return Path(self.path)
        handle, copy = tempfile.mkstemp(prefix="rulec-")
        weakref.finalize(self, Path(copy).unlink)
        with os.fdopen(handle, "wb") as writing:
            if self.path == STANDARD_INPUT:
                shutil.copyfileobj(standard_input(), writing)
            else:
                with Path(self.path).open("rb") as pipe:
                    shutil.copyfileobj(pipe, writing)
        return Path(copy)

    def _sha256(self) -> str:
        return file_sha256(self._local)

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with file_errors(self.name, "read"), self._local.open("rb") as stream:
            try:
                yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if stream.peek(2).startswith(_GZIP) else stream
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise RulecError(f"{self.name} is a damaged or cut-off gzip file. Get a whole copy.") from None
