"""A data file as text."""

import io
from collections.abc import Iterator

from rulec.core import limits
from rulec.core.errors import RulecError, note
from rulec.data.sources.datafile import DataFile

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "cp1252", "gb18030", "utf-16", "utf-16-le", "utf-16-be"]
_BLOCK = 1 << 20
_ASK = "Give its encoding with --encoding, such as cp1252, or save it as UTF-8."


def encoding_of(file: DataFile) -> str:
    if file.encoding:
        return file.encoding
    import chardet

    sample = _sample(file)
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1, compat_names=False)
    if found["encoding"] in (None, "ascii", "utf-8", "utf-8-sig"):
        return "utf-8"
    note(f"Read {file.name} as {found['encoding']}. If that is wrong, give --encoding.")
    return str(found["encoding"])


def _sample(file: DataFile) -> bytes:
    """The start of the file and its first block beyond ASCII, since a large file must not be held whole."""
    with file.opened() as stream:
        start = block = stream.read(_BLOCK) + stream.readline(_BLOCK)
        while block.isascii() and (b"\n" in block or b"\r" in block):
            block = stream.read(_BLOCK) + stream.readline(_BLOCK)
        return start if block is start else start + block


def text_blocks(file: DataFile, encoding: str) -> Iterator[tuple[str, bool]]:
    """Whole lines that end in a line feed, and whether they are the last. A short last block joins the one before."""
    with file.opened() as stream, io.TextIOWrapper(stream, encoding) as text:

        def read() -> str:
            try:
                start, rest = text.read(_BLOCK), text.readline(limits.LINE.most + 1)
            except UnicodeError as error:
                raise RulecError(f"{file.name} is not {encoding} text throughout ({error}). {_ASK}") from None
            limits.LINE.require(len(rest), file.name)
            return start + rest

        block = read().removeprefix("\ufeff")
        while len(following := read()) >= _BLOCK:
            yield block, False
            block = following
        yield (block + following).removesuffix("\n") + "\n", True
