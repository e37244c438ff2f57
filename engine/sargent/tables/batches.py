"""The common output of all readers: headers, and batches of cells with their line numbers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from sargent.arrays import Indexes
from sargent.diagnostics import Diagnostic
from sargent.tables.arrow_arrays import make_string_array, to_arrow
from sargent.tables.options import ReadOptions


class Record(NamedTuple):
    """The cells of one row, and the line on which it starts."""

    line_number: int
    cells: list[str]

    @property
    def nonempty_cells(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))

    @property
    def excerpt(self) -> str:
        return ", ".join(self.nonempty_cells)[:200]


class ParseDiagnostic(NamedTuple):
    """Lines that the parser skipped or repaired. Those of one code are merged across batches."""

    code: str
    first_line_number: int
    line_count: int = 1
    excerpt: str = ""


@dataclass
class Batch:
    """Consecutive rows, stored by column."""

    columns: list[pa.Array]
    line_numbers: Indexes
    diagnostics: list[ParseDiagnostic] = field(default_factory=list)
    ends_table: bool = False
    """Whether a second table follows, so that later batches must be ignored."""
    may_have_totals: bool = False

    @classmethod
    def from_records(cls, records: Sequence[Record], column_count: int) -> Batch:
        columns = zip(*(record.cells for record in records), strict=True) if records else [()] * column_count
        line_numbers = np.array([record.line_number for record in records], np.int64)
        return cls([make_string_array(cells) for cells in columns], line_numbers)

    def get_record(self, row_index: int) -> Record:
        return Record(int(self.line_numbers[row_index]), [column[row_index].as_py() for column in self.columns])

    def drop_rows(self, row_indices: Indexes, code: str | None = None) -> Batch:
        """Return the batch without the ascending `row_indices`, which are reported under `code`."""
        if not len(row_indices):
            return self
        if code:
            first = self.get_record(row_indices[0])
            self.diagnostics.append(ParseDiagnostic(code, first.line_number, len(row_indices), first.excerpt))
        keep_mask = np.ones(len(self.line_numbers), bool)
        keep_mask[row_indices] = False
        columns = [column.filter(to_arrow(keep_mask)) for column in self.columns]
        return replace(self, columns=columns, line_numbers=self.line_numbers[keep_mask])

    def take_first_rows(self, row_count: int) -> Batch:
        columns = [column[:row_count] for column in self.columns]
        return replace(self, columns=columns, line_numbers=self.line_numbers[:row_count])


@dataclass(frozen=True)
class ColumnDeclaration:
    """What a file states about one of its columns."""

    type: Literal["category", "ordinal", "boolean", "duration", "text"] | None = None
    levels: tuple[str, ...] = ()
    """The categories, in the file's order."""
    missing_codes: tuple[str, ...] = ()
    """The cells, as text, that stand for a missing value."""
    label: str = ""
    """A description of the variable."""


@dataclass
class BatchStream:
    """An open table of any format."""

    headers: list[str]
    parse_tasks: Iterator[Callable[[], Batch]]
    """Each task returns the next batch, and can run on any thread."""
    get_resolved_options: Callable[[], ReadOptions]
    """The encoding is final only after the last batch."""
    get_progress: Callable[[], float]
    """Return the fraction of the source that has been read."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    line_noun: str = "line"
    sheet_names: tuple[str, ...] = ()
    decimal_point_columns: set[int] = field(default_factory=set)
    """Indices of the columns whose stored numbers the reader formatted with a decimal point."""
    get_prototype: Callable[[], pa.RecordBatch | None] = lambda: None
    """Return a batch without rows that has the Arrow schema and the dictionaries of the source, if it has any."""
    declarations: dict[int, ColumnDeclaration] = field(default_factory=dict)
    """By column index. They are final only after the last batch."""


def format_column_label(name: str) -> str:
    """Return `name` with the prefix "column", unless it has it."""
    return name if name.startswith("column ") else f"column {name}"
