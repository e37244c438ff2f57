"""The reader of delimited text, which cuts it into blocks of whole records that are parsed in parallel."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables.arrow_arrays import concatenate_chunks, match_regex, to_numpy, wrap_string_buffers
from sargent.tables.batches import Batch, BatchStream, Record
from sargent.tables.delimited.line_buffer import LineBuffer
from sargent.tables.delimited.ragged import build_batch
from sargent.tables.delimited.records import UnclosedQuoteError, parse_records
from sargent.tables.delimited.separators import detect_padding, detect_separator, parse_leading_records
from sargent.tables.layout.body import clean_batch
from sargent.tables.layout.header import LAYOUT_SAMPLE_RECORDS, Layout, detect_layout
from sargent.tables.limits import MAX_LINE_BYTES
from sargent.tables.options import MULTI_SPACE_SEPARATOR, WHITESPACE_SEPARATOR, ReadOptions
from sargent.tables.source import ByteSource
lazy from sargent.tables.delimited.simd_splitter import has_strict_quoting, split_block

BLOCK_BYTES = 2**22
# Arrow parses a smaller block in less time than numba takes to load.
_MIN_KERNEL_BLOCK_BYTES = 2**21
_MAX_COMMENT_LINES = 5_000
_BLANK_LINE = re.compile(rb"(?:\A|\n|\r(?!\n)) *[\r\n]+[^\r\n]")
# Excel's first line, such as `sep=;`.
_SEPARATOR_DIRECTIVE = re.compile(r'"?sep=([^\w"\r\n])"?[^\w\r\n]*[\r\n]', re.IGNORECASE)


def open_delimited(source: ByteSource, options: ReadOptions) -> BatchStream:
    """Open delimited text, detecting the separator and layout that `options` leaves open."""
    lines, separator = LineBuffer(source), options.separator
    if directive := _SEPARATOR_DIRECTIVE.match(lines.peek_lines(1)):
        separator = separator or directive[1]
        lines.skip_to_line(2)
    head = _peek_head(lines, options.header_row or 0)
    if not head.strip() and not options.header_row:
        raise InputError(f"{source.name} is empty.")
    separator, diagnostics = (separator, []) if separator else detect_separator(head, options.decimal)
    padding = ""

    def read_records(line_number: int) -> Iterable[Record]:
        nonlocal padding
        text = _peek_head(lines, line_number)
        records = parse_leading_records(text, separator, lines.line_number)
        if padding := detect_padding(records, separator) if options.layout_version > 1 else "":
            records = [Record(line, [*cells[:-1], cells[-1].rstrip(padding + " ")]) for line, cells in records]
        # Without records, the strict parser raises for the unclosed quote that hides them, if there is one.
        return records or parse_records(text, separator, lines.line_number)

    layout = detect_layout(read_records, options, "line")
    lines.skip_to_line(layout.first_data_line)
    return BatchStream(
        layout.headers,
        _BlockParser(separator, layout, padding).iter_parse_tasks(lines),
        lambda: replace(
            options, separator=separator, encoding=source.encoding or "utf-8", header_row=layout.header_row
        ),
        source.get_progress,
        layout.diagnostics + diagnostics,
    )


def _peek_head(lines: LineBuffer, line_number: int) -> str:
    """Advance to `line_number`, and return the lines of the layout sample with any comments before them."""
    lines.skip_to_line(line_number)
    comment_count = 0
    if lines.peek_lines(1).startswith("#"):
        comments = takewhile(lambda line: line[:1] in "#", lines.peek_lines(_MAX_COMMENT_LINES).splitlines())
        comment_count = len(list(comments))
    return lines.peek_lines(LAYOUT_SAMPLE_RECORDS + comment_count)


class _BlockParser:
    def __init__(self, separator: str, layout: Layout, padding: str) -> None:
        self.separator, self.layout, self.padding, self.column_count = separator, layout, padding, len(layout.headers)
        delimiter = f"\\x{ord(separator[0]):02x}"
        cell = rf'"(?:[^"]|"")*"| *(?:[^" {delimiter}\r\n][^{delimiter}\r\n]*)?'
        self.valid_quoting_pattern = rf"\A(?:(?:{cell})[{delimiter}\r\n])*\z"

    def iter_parse_tasks(self, lines: LineBuffer) -> Iterator[Callable[[], Batch]]:
        # Each column of each block has a fixed cost, so a wide table gets larger blocks.
        block_bytes = min(max(BLOCK_BYTES, BLOCK_BYTES * self.column_count // 250), 32 * BLOCK_BYTES)
        is_first, is_last, extra_bytes = True, False, 0
        # After a buffer this large is freed, glibc reuses the pages of each block, which avoids most page faults.
        np.empty(7 * BLOCK_BYTES, np.uint8)
        while not is_last:
            first_line, records = lines.line_number, None
            block, is_last = lines.peek_block(block_bytes + extra_bytes)
            if b'"' in block:
                balanced = block if is_last else _truncate_to_balanced_quotes(block)
                if self.has_valid_quoting(balanced):
                    block = balanced
                else:
                    records, block = self.parse_complete_records(block, first_line, is_last)
            if not block and not is_last:
                extra_bytes += MAX_LINE_BYTES
                continue
            lines.consume_block(block)
            yield partial(self.parse_block, block, range(first_line, lines.line_number), records, is_first, is_last)
            is_first, extra_bytes = False, 0

    def has_valid_quoting(self, block: bytes) -> bool:
        if len(block) > _MIN_KERNEL_BLOCK_BYTES and has_strict_quoting(block, self.separator[0]):
            return True
        text = wrap_string_buffers(np.array([0, len(block)], np.int32), block).view(pa.binary())
        return bool(match_regex(text, self.valid_quoting_pattern)[0])

    def parse_complete_records(self, block: bytes, first_line: int, is_last: bool) -> tuple[list[Record], bytes]:
        """Return the records that end within `block`, and the prefix of `block` that holds them."""
        text, records = block.decode(), []
        try:
            for record in parse_records(text, self.separator, first_line):
                raise_if_cancelled()
                records.append(record)
        except UnclosedQuoteError as error:
            if is_last or error.record_start is None or len(text) - error.record_start > MAX_LINE_BYTES:
                raise
            block = text[: error.record_start].encode()
        return records, block

    def parse_block(
        self, block: bytes, line_numbers: range, records: list[Record] | None, is_first: bool, is_last: bool
    ) -> Batch:
        batch = self.parse_regular_block(block, line_numbers) if records is None else None
        if batch is None:
            records = records or self.parse_complete_records(block, line_numbers.start, True)[0]
            batch = build_batch(records, self.layout, self.separator, is_last)
        if self.padding:
            batch.columns[-1] = pc.utf8_rtrim(batch.columns[-1], self.padding + " ")
        return clean_batch(batch, self.layout, is_first, is_last, lambda: bool(_BLANK_LINE.search(block)))

    def parse_regular_block(self, block: bytes, line_numbers: range) -> Batch | None:
        """Parse a block with valid quoting in native code. Return None if it needs the record parser."""
        if self.separator == MULTI_SPACE_SEPARATOR or not block or (self.column_count == 1 and b"#" in block):
            return None
        if len(line_numbers) * self.column_count > 8 * len(block):  # Arrow would pad the empty lines to full rows.
            return None
        if self.separator == WHITESPACE_SEPARATOR:
            original, block = block, _collapse_whitespace(block)
            if b'"' in block and block != original:
                return None
        if len(block) > _MIN_KERNEL_BLOCK_BYTES and (
            columns := split_block(block, self.separator, len(line_numbers), self.column_count)
        ):
            return Batch(columns, np.arange(line_numbers.start, line_numbers.stop))
        names = list(map(str, range(self.column_count)))
        try:
            table = csv.read_csv(
                pa.BufferReader(block),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
                csv.ParseOptions(delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        columns = [concatenate_chunks(column) for column in table.columns]
        start_lines = np.arange(line_numbers.start, line_numbers.start + table.num_rows)
        if table.num_rows != len(line_numbers):
            break_counts = sum(to_numpy(pc.count_substring(column, "\n")) for column in columns)
            separator_counts = sum(to_numpy(pc.count_substring(column, self.separator)) for column in columns)
            may_hide_rows = np.any((break_counts > 0) & (separator_counts == break_counts * (self.column_count - 1)))
            if may_hide_rows or table.num_rows + np.sum(break_counts) != len(line_numbers):
                return None
            start_lines += np.cumsum(break_counts) - break_counts
        return Batch(columns, start_lines)


def _truncate_to_balanced_quotes(block: bytes) -> bytes:
    """Return `block` without its last lines, if they seem to end inside quotes."""
    end, is_odd = len(block), np.count_nonzero(np.frombuffer(block, np.uint8) == ord('"')) % 2
    for _ in range(200):
        start = block.rfind(b"\n", 0, end - 1) + 1
        if not is_odd or not start:
            break
        end, is_odd = start, (is_odd + block.count(b'"', start, end)) % 2
    return block[:end]


def _collapse_whitespace(block: bytes) -> bytes:
    """Return `block` with one space between cells, and none at the ends of a line."""
    data = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    for shift, neighbors in ((1, b" \r\n"), (-1, b"\r\n")):
        data = data[(data != ord(" ")) | ~np.isin(np.roll(data, shift), list(neighbors), kind="table")]
    return data.tobytes()
