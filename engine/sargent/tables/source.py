"""The bytes of a file, which are decompressed, checksummed and transcoded to UTF-8 as they are read."""

import codecs
import gzip
import re
import zlib
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
lazy import chardet

from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables.options import FORMAT_LIST

CHUNK_BYTES = 2**20
# More candidates, such as cp1251 or cp932, are mistaken for short Western text.
_CANDIDATE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NON_TABULAR_SIGNATURE = re.compile(
    rb'\s*(?:\{\s*"|\[\s*[\[{]|\{\\rtf|%PDF-|<(?:\?xml|!doctype|html|table[ >]|svg))', re.I
)
_CONTROL_BYTES = bytes([*range(9), *range(14, 26), 27])


class ByteSource:
    """A seekable binary file with its display name. An `encoding` of None is detected."""

    def __init__(self, file: BinaryIO, name: str, encoding: str | None) -> None:
        self.file, self.name, self.encoding = file, name, encoding
        self.size_bytes = file.seek(0, 2)
        file.seek(0)
        self.magic_bytes = file.read(1024)
        self._is_read_to_end = False
        self.uncompressed_bytes = self._crc32 = 0

    def compute_checksum(self) -> str:
        """Return the length and CRC-32 of the decompressed file, reading it unless `iter_chunks` has."""
        if not self._is_read_to_end:
            deque(self.iter_chunks(), maxlen=0)
        return f"{self.uncompressed_bytes:x}-{self._crc32:08x}"

    def get_progress(self) -> float:
        return min(1.0, self.file.tell() / max(self.size_bytes, 1))

    def peek_bytes(self, size_bytes: int) -> bytes:
        """Return the first `size_bytes` or so, decompressed."""
        return next(self.iter_chunks(size_bytes), b"")

    def iter_chunks(self, size_bytes: int | None = None) -> Iterator[bytes]:
        """Yield the decompressed bytes from the start of the file."""
        self.file.seek(0)
        self.uncompressed_bytes, self._crc32, self._is_read_to_end = 0, 0, False
        stream = gzip.GzipFile(fileobj=self.file, mode="rb") if self.magic_bytes[:2] == b"\x1f\x8b" else self.file
        try:
            # A chunk ends with a line, so that the encoding is not detected from a truncated character.
            while chunk := stream.read(size_bytes or CHUNK_BYTES) + stream.readline(4096):
                raise_if_cancelled()
                self.uncompressed_bytes += len(chunk)
                self._crc32 = zlib.crc32(chunk, self._crc32)
                yield chunk
            self._is_read_to_end = True
        except gzip.BadGzipFile, EOFError, zlib.error:
            raise InputError(f"{self.name} is a damaged or incomplete gzip file.") from None

    def iter_utf8_chunks(self) -> Iterator[bytes]:
        """Yield the text as UTF-8. The first chunk that is not plain ASCII determines the encoding.

        Raises
        ------
        UnicodeError
            After the text before the invalid byte has been yielded, so that the caller knows its line.
        """
        decoder = None
        for index, chunk in enumerate(self.iter_chunks()):
            if self.encoding is None and (not chunk.isascii() or b"\0" in chunk):
                match = chardet.detect(
                    chunk, max_bytes=len(chunk), include_encodings=_CANDIDATE_ENCODINGS, compat_names=False
                )
                self.encoding = (match["encoding"] or "cp1252").removesuffix("-sig")
            if self.encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                is_unchanged = self.encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]
                try:
                    chunk = chunk if is_unchanged else decoder.decode(chunk).encode()
                except UnicodeError as error:
                    if index == 0:
                        self._check_text_format(chunk)
                    yield chunk[: getattr(error, "start", 0)].decode(self.encoding, "ignore").encode(errors="ignore")
                    raise
            if index == 0:
                chunk = chunk.removeprefix(codecs.BOM_UTF8)
                self._check_text_format(chunk)
            yield chunk
        if decoder is not None:
            decoder.decode(b"", final=True)

    def _check_text_format(self, chunk: bytes) -> None:
        prefix = chunk[:4096]
        control_count = len(prefix) - len(prefix.translate(None, _CONTROL_BYTES))
        if _NON_TABULAR_SIGNATURE.match(prefix) or control_count > 1 + len(prefix) // 50:
            raise InputError(f"{self.name} is not a table: Sargent reads {FORMAT_LIST}.")


def count_lines(text: bytes | bytearray) -> int:
    """Count the line breaks (LF, CRLF or CR) in `text`."""
    data = np.frombuffer(text, np.uint8)
    line_count = sum(np.count_nonzero(data[start:][: 2**18] == ord("\n")) for start in range(0, len(data), 2**18))
    if b"\r" in text:
        line_count += np.count_nonzero((data[:-1] == ord("\r")) > (data[1:] == ord("\n"))) + text.endswith(b"\r")
    return int(line_count)
