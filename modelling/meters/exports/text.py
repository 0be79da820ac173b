"""A file of delimited text, plain or packed, as a stream of whole lines."""

import codecs
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ...errors import InputError
from ...sheet_layout import encoding_of

KINDS = "CSV, zipped CSV, Parquet or xlsx"
CHUNK_BYTES = 1 << 21
_LONGEST_LINE = 1 << 25
_QUOTED_LINES = 50


@contextmanager
def naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"'{name}' could not be read ({error.strerror or error}).") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise InputError(f"'{name}' is damaged, locked or no {KINDS} file ({error}).") from error


class TextFile:
    """`size` is in unpacked bytes. The `encoding` is settled by the first text that is not ASCII."""

    def __init__(self, name: str, opened: Callable[[], AbstractContextManager[IO[bytes]]], size: int) -> None:
        self.name, self.size, self._opened = name, size, opened
        self._encoding = ""

    @classmethod
    def at(cls, path: Path, name: str) -> "TextFile":
        return cls(name, lambda: path.open("rb"), path.stat().st_size)

    def decode(self, texts: list[bytes]) -> list[str]:
        self._settle_encoding(texts)
        encoding = "utf_8" if self._encoding in ("", "utf_16") else self._encoding
        with naming_faults(self.name):
            return [text.decode(encoding) for text in texts]

    def chunks(self, skip: int = 0) -> Iterator[bytes]:
        """Without the first `skip` bytes, which are whole lines."""
        rest = b""
        for block in self._blocks():
            text = rest + block if rest else block
            cut = _end_of_rows(text)
            if cut > skip:
                yield text[skip:cut]
            rest, skip = text[cut:], max(skip - cut, 0)
            if len(rest) > _LONGEST_LINE:
                raise InputError(f"'{self.name}' has a line of over 32 MB. Choose a {KINDS} file.")
        if rest[skip:]:
            yield rest[skip:]

    def _blocks(self) -> Iterator[bytes]:
        """UTF-16 comes as UTF-8. All other encodings spell separators and digits as ASCII does."""
        with naming_faults(self.name), self._opened() as file:
            self._settle_encoding([first := file.readline(CHUNK_BYTES)])
            wide = codecs.getincrementaldecoder("utf_16")() if self._encoding == "utf_16" else None
            block = first.removeprefix(codecs.BOM_UTF8) + file.read(CHUNK_BYTES)
            while block:
                yield wide.decode(block).encode() if wide else block
                block = file.read(CHUNK_BYTES)

    def _settle_encoding(self, texts: list[bytes]) -> None:
        if not self._encoding and (telling := [text for text in texts if not text.isascii()]):
            advice = f"Choose a {KINDS} file, or save it as UTF-8."
            self._encoding = encoding_of(b"\n".join(telling), self.name, advice)


def _end_of_rows(text: bytes) -> int:
    """After the last line break that is outside quotes. Where stray quotes hide that, after the very last."""
    mark = b"\n" if b"\n" in text else b"\r"
    last = cut = text.rfind(mark) + 1
    if b'"' not in text:
        return last
    quotes = np.count_nonzero(np.frombuffer(text, dtype=np.uint8, count=last) == ord('"'))
    for _ in range(_QUOTED_LINES):
        if quotes % 2 == 0:
            return cut or last
        earlier = text.rfind(mark, 0, cut - 1) + 1
        quotes, cut = quotes - text.count(b'"', earlier, cut), earlier
    return last
