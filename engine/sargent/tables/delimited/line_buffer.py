"""A read buffer that advances by whole lines and tracks the line number."""

import re
from itertools import islice

from sargent.errors import InputError
from sargent.tables.limits import MAX_LINE_BYTES
from sargent.tables.source import CHUNK_BYTES, ByteSource, count_lines

_LINE_BREAK = re.compile(rb"\r\n?|\n")
# The last block is at least this long, so that it holds the whole footer.
MIN_LAST_BLOCK_BYTES = 2**16
_MIN_PEEK_LINES = 12


def _find_last_line_break(text: bytes | bytearray, end: int) -> int:
    """Return the offset after the last line break before `end`, or 0."""
    offset = text.rfind(b"\n", 0, end) + 1
    return text.rfind(b"\r", offset, max(offset, end - 1)) + 1 or offset


class LineBuffer:
    """The unread UTF-8 text of `source`, which starts on line `line_number`."""

    def __init__(self, source: ByteSource) -> None:
        self.source, self.line_number = source, 1
        self._chunks, self._buffer, self._is_exhausted = source.iter_utf8_chunks(), bytearray(), False

    def _fill_buffer(self, min_bytes: int) -> None:
        while len(self._buffer) < min_bytes and not self._is_exhausted:
            try:
                self._buffer += next(self._chunks)
            except StopIteration:
                self._is_exhausted = True
                if self._buffer.endswith(b"\x1a"):  # The DOS end-of-file marker.
                    self._buffer.pop()
                if self._buffer and not self._buffer.endswith((b"\n", b"\r")):
                    self._buffer += b"\n"
            except UnicodeError:
                raise self._make_line_error(f"is not valid {self.source.encoding}; set the encoding") from None
            if len(self._buffer) - _find_last_line_break(self._buffer, len(self._buffer)) > MAX_LINE_BYTES:
                raise self._make_line_error(f"is longer than {MAX_LINE_BYTES / 1e6:g} MB, the limit for a row")

    def _make_line_error(self, problem: str) -> InputError:
        return InputError(f"Line {self.line_number + count_lines(self._buffer):,} {problem}.")

    def peek_lines(self, line_count: int) -> str:
        """Return the next `line_count` lines, or fewer if they are very long."""
        self._fill_buffer(CHUNK_BYTES)
        while not self._is_exhausted and count_lines(self._buffer) <= _MIN_PEEK_LINES:
            self._fill_buffer(len(self._buffer) + 1)
        ends = [match.end() for match in islice(_LINE_BREAK.finditer(self._buffer), line_count)]
        end = max([end for end in ends if end < CHUNK_BYTES // 2] + ends[:_MIN_PEEK_LINES], default=0)
        return self._buffer[:end].decode()

    def skip_to_line(self, line_number: int) -> None:
        while self.line_number < line_number and (text := self.peek_lines(line_number - self.line_number)):
            self.consume_block(text.encode())

    def peek_block(self, size_bytes: int) -> tuple[bytes, bool]:
        """Return the whole lines in about the next `size_bytes`, and whether they end the file."""
        self._fill_buffer(size_bytes + MIN_LAST_BLOCK_BYTES)
        is_last = self._is_exhausted and len(self._buffer) < size_bytes + MIN_LAST_BLOCK_BYTES
        end = len(self._buffer) if is_last else _find_last_line_break(self._buffer, size_bytes)
        return bytes(memoryview(self._buffer)[:end]), is_last

    def consume_block(self, block: bytes) -> None:
        del self._buffer[: len(block)]
        self.line_number += count_lines(block)
