"""A data file as text."""

import io
from collections.abc import Iterator

from rulec.core import limits
from rulec.core.errors import RulecError, note
from rulec.data.datafile import DataFile

_ENCODINGS = ["utf_8", "cp1252", "gb18030", "utf_16", "utf_16_le", "utf_16_be"]
_BLOCK = 1 << 20
_ASK = "Give its encoding with --encoding, such as cp1252, or save it as UTF-8."


def encoding_of(file: DataFile) -> str:
    if file.encoding:
        return file.encoding
    from charset_normalizer import from_bytes

    match = from_bytes(_telling_bytes(file), cp_isolation=_ENCODINGS).best()
    if match is None:
        raise RulecError(f"Cannot tell how {file.name} is encoded, or it is not text. {_ASK}")
    if match.encoding != "utf_8":
        note(f"Read {file.name} as {match.encoding.replace('_', '-')}. If that is wrong, give --encoding.")
    return match.encoding


def _telling_bytes(file: DataFile) -> bytes:
    """The start of the file and its first block beyond ASCII, since a large file must not be held whole."""
    with file.opened() as stream:
        sample = block = stream.read(_BLOCK) + stream.readline(_BLOCK)
        while block.isascii() and b"\n" in block:
            block = stream.read(_BLOCK) + stream.readline(_BLOCK)
        sample += b"" if block is sample else block
        # In UTF-16, a line feed is half a character.
        return sample[: len(sample) // 2 * 2] if sample.endswith(b"\n") else sample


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
