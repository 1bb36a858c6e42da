"""Reading text files, and replacing output files atomically."""

import hashlib
import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rulec.core.errors import RulecError

PathLike = str | os.PathLike[str]


@contextmanager
def file_errors(path: PathLike, action: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RulecError(f"Cannot {action} {path}: {error.strerror or error}. Check the path and its rights.") from None


def read_text(path: PathLike, most: int) -> str:
    """At most `most` characters."""
    with file_errors(path, "read"), Path(path).open("rb") as stream:
        return decoded(stream, most, path)


def read_standard_input(most: int) -> str:
    """At most `most` characters."""
    with file_errors("standard input", "read"):
        return decoded(standard_input(), most, "standard input")


def standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise RulecError("Standard input is closed. Pipe something in, or give a path instead of -.")
    return sys.stdin.buffer


def decoded(stream: BinaryIO, most: int, name: PathLike) -> str:
    text = io.TextIOWrapper(stream, "utf-8-sig")
    try:
        return text.read(most)
    except UnicodeDecodeError:
        raise RulecError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    finally:
        text.detach()  # Or it would close the stream.


def file_sha256(path: PathLike) -> str:
    with file_errors(path, "read"), Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def newline_of(path: PathLike) -> str:
    """How the file's first line ends."""
    with file_errors(path, "read"), Path(path).open("rb") as stream:
        return "\r\n" if stream.readline().endswith(b"\r\n") else "\n"


def draft_beside(path: Path) -> Path:
    return path.with_name(f".rulec-{secrets.token_hex(6)}.tmp")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    with file_errors(path, "write"):
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe has no old content to lose, and must stay what it is.
            with Path(path).open("wb") as stream:
                yield stream
            return
        final = Path(path).resolve()
        draft = draft_beside(final)
        try:
            with draft.open("xb") as stream:
                if final.exists():
                    shutil.copymode(final, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())
