"""The in-memory table: the source text of every cell, and the values parsed from it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.parallel import DEFAULT_CHUNK_SIZE, map_chunks, map_items
from sargent.diagnostics import Diagnostic
from sargent.errors import InputError
from sargent.tables.arrow_arrays import cast_to_strings, get_string_buffers, make_string_array, to_arrow, to_numpy
from sargent.tables.batches import ColumnDeclaration
from sargent.tables.options import AUTO_DETECT, ReadOptions
from sargent.tables.schema import NO_OVERRIDES, ColumnKind, ColumnSchema, ColumnType, SchemaOverrides
from sargent.tables.storage.cells import Chunk, DictionaryChunk, SourceCells, decode_chunk
from sargent.tables.type_inference.dates import parse_epoch_days


class CellEvent(NamedTuple):
    """How often typing did one thing to the cells of a column, and where it first did."""

    cell_count: int
    first_row_index: int
    first_cell: str


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """One column. A reader builds it untyped, with only a `kind`; `tables.retyping` derives the typed column."""

    name: str
    """Unique in its table."""
    header: str
    """The source text of the header cell."""
    kind: ColumnKind
    raw_cells: SourceCells
    values: Floats | None
    """For numbers: float64, with NaN where a cell is missing or infinite. Never modify it: it may encode the text."""
    missing_count: int
    decimal_separator: str = "."
    lossless_type: pa.DataType | None = None
    """For numbers: the type that holds every cell, if they are all bare numbers or empty."""
    is_unformatted: bool = True
    """No number has a thousands separator, a currency sign or the like."""
    day_first: bool = False
    """For dates such as 1/2/2020."""
    format_counts: Counter[str] = field(default_factory=Counter)
    """The `CellStatistics.counts` of the whole source column. Empty if it was generated."""
    declaration: ColumnDeclaration | None = None
    fitted_schema: ColumnSchema | None = None
    untyped: Column | None = None
    events: Mapping[str, CellEvent] = frozendict()
    """By name: invalid, code, bound, flag or conversion."""
    parsed_days: Floats | None = None
    parsed_categories: tuple[Labels, list[str]] | None = None

    @property
    def base(self) -> Column:
        """The column before typing, in which missing-value codes are values."""
        return self.untyped or self

    @cached_property
    def schema(self) -> ColumnSchema:
        return self.fitted_schema or ColumnSchema(self.kind)

    @property
    def type(self) -> ColumnType:
        return self.schema.type

    @property
    def is_type_declared(self) -> bool:
        return self.schema.is_declared

    def take_rows(self, row_indices: Indexes) -> Column:
        """Return a column of the rows at `row_indices`, with the same schema and `missing_count`."""
        categories = self.parsed_categories
        return replace(
            self,
            raw_cells=SourceCells([self.raw_cells.select_rows(row_indices)]),
            values=None if self.values is None else self.values[row_indices],
            untyped=self.untyped and self.untyped.take_rows(row_indices),
            parsed_days=None if self.parsed_days is None else self.parsed_days[row_indices],
            parsed_categories=categories and (categories[0][row_indices], categories[1]),
        )

    @property
    def cells(self) -> pa.ChunkedArray:
        """The source text of each cell, never null. A large table decodes it on each access."""
        return pa.chunked_array(self.map_cells(cast_to_strings), pa.string())

    def map_cells[Output](self, function: Callable[[pa.Array], Output]) -> list[Output]:
        """Apply `function` to consecutive pieces of `raw_cells` that are small enough to keep cancellation prompt."""
        pieces = list(self.raw_cells.iter_pieces(2 * DEFAULT_CHUNK_SIZE))
        return map_items(lambda piece: function(decode_chunk(*piece)), pieces)

    def _map_distinct_cells[Output](self, function: Callable[[pa.Array], Output]) -> list[tuple[Output, Any]]:
        """Like `map_cells`, but a piece may be a dictionary. Each result has the index that expands it to rows."""

        def map_piece(piece: tuple[Chunk, slice]) -> tuple[Output, Any]:
            chunk, rows = piece
            if isinstance(chunk, DictionaryChunk):
                return function(chunk.dictionary), chunk.codes[rows]
            return function(decode_chunk(chunk, rows)), slice(None)

        return map_items(map_piece, list(self.raw_cells.iter_pieces(2 * DEFAULT_CHUNK_SIZE)))

    def get_texts(self, row_indices: Indexes) -> list[str]:
        """Return the source text of the cells at `row_indices`."""
        return cast_to_strings(self.raw_cells.select_rows(row_indices)).to_pylist()

    def get_epoch_days(self) -> Floats:
        """Return days since 1970, of shape (n_rows,), with NaN where a cell is not a date."""
        return self._epoch_days if self.parsed_days is None else self.parsed_days

    @cached_property
    def _epoch_days(self) -> Floats:
        pieces = self._map_distinct_cells(lambda cells: parse_epoch_days(cells, self.day_first))
        days = np.concatenate([piece_days[rows] for piece_days, rows in pieces])
        return days % 1 if self.type == "time" else days

    def get_categories(self) -> tuple[Labels, list[str]]:
        """Return a code per row (-1 if empty) and the labels: sorted for numbers, else in order of appearance."""
        return self.parsed_categories or self._category_codes

    @cached_property
    def _category_codes(self) -> tuple[Labels, list[str]]:
        if self.values is not None:
            return self._factorize_numbers(self.values)
        pieces, expansions = zip(*self._map_distinct_cells(normalize_labels), strict=True)
        # The empty string goes first, so that its code is known.
        encoded = pc.dictionary_encode(pa.chunked_array([make_string_array([""]), *pieces]))
        piece_codes = (to_numpy(chunk.indices) - 1 for chunk in encoded.chunks[1:])
        codes = np.concatenate([each[rows] for each, rows in zip(piece_codes, expansions, strict=True)])
        labels = encoded.chunks[-1].dictionary[1:]
        # Sliced, because to_pylist holds the GIL.
        starts = range(0, len(labels), DEFAULT_CHUNK_SIZE)
        return codes, [label for start in starts for label in labels.slice(start, DEFAULT_CHUNK_SIZE).to_pylist()]

    def _factorize_numbers(self, values: Floats) -> tuple[Labels, list[str]]:
        distinct = np.unique(np.concatenate(map_chunks(lambda a, b: np.unique(values[a:b]), len(values))))
        distinct = distinct[~np.isnan(distinct)]
        codes = np.empty(len(values), np.int32)
        first_rows = np.zeros(len(distinct) + 1, np.int64)
        for start in reversed(range(0, len(values), DEFAULT_CHUNK_SIZE)):
            chunk_codes = np.searchsorted(distinct, values[start : start + DEFAULT_CHUNK_SIZE])
            first_rows[chunk_codes[::-1]] = np.arange(start, start + len(chunk_codes))[::-1]
            codes[start : start + DEFAULT_CHUNK_SIZE] = np.where(chunk_codes < len(distinct), chunk_codes, -1)
        return codes, [text.strip() for text in self.get_texts(first_rows[:-1])]

    def __repr__(self) -> str:
        return f"Column({self.name!r}, {self.type})"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    name: str
    path: Path | None
    columns: tuple[Column, ...]
    row_count: int
    diagnostics: tuple[Diagnostic, ...] = ()
    read_options: ReadOptions = AUTO_DETECT
    """The resolved options: reading the same file with them gives the same table."""
    sheet_names: tuple[str, ...] = ()
    dataset_spec: Any = None
    """The `sargent.datasets.spec.DatasetSpec` of a generated table; opaque to this package."""
    checksum: str = ""
    """A checksum of the source as it was read."""
    source_prototype: pa.RecordBatch | None = None
    """For a Parquet source: its schema and dictionaries, without rows."""
    is_converted: bool = False
    """Whether the source is a data frame, an Arrow table or an array."""
    overrides: SchemaOverrides = NO_OVERRIDES
    """The overrides that the columns were typed with."""
    untyped: Table | None = None

    @property
    def base(self) -> Table:
        """The table before typing, which all its retyped versions share."""
        return self.untyped or self

    @cached_property
    def retyped_tables(self) -> dict[SchemaOverrides, Table]:
        """The cache of `override_schema`."""
        return {}

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def get_column(self, name: str) -> Column:
        """Return the column called `name`, or raise `InputError` with the closest name."""
        if name not in self._columns_by_name:
            spellings = {known.casefold(): known for known in self._columns_by_name}
            matches = get_close_matches(name.casefold(), spellings, 1, 0.75)
            suffix = f"; did you mean {spellings[matches[0]]}?" if matches else "."
            raise InputError(f"{self.name} has no column called {name}{suffix}")
        return self._columns_by_name[name]

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {self.row_count} rows, {len(self.columns)} columns)"


def normalize_labels(cells: pa.Array) -> pa.Array:
    """Apply NFC normalization and trim whitespace, so that labels that render alike compare equal."""
    text = cast_to_strings(cells)
    if get_string_buffers(text)[1].max(initial=0) > 127:
        text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\u00a0", " ")
    return pc.utf8_trim_whitespace(text)


def make_unique_names(headers: Sequence[str]) -> list[str]:
    """Return display names: single-line, never empty, and numbered where they repeat."""
    base_names = [" ".join(header.split()) or f"column {number}" for number, header in enumerate(headers, 1)]
    used_names = set(base_names)
    copy_counts: dict[str, int] = {}
    names = []
    for base in base_names:
        name = base
        while base in copy_counts and name in used_names:
            copy_counts[base] += 1
            name = f"{base} ({copy_counts[base]})"
        copy_counts.setdefault(base, 1)
        used_names.add(name)
        names.append(name)
    return names


def _build_column_from_array(name: str, array: NDArray[Any]) -> Column:
    if array.dtype.kind not in "iuf":
        texts = ["" if value is None else str(value) for value in array.tolist()]
        return Column(name, name, "text", SourceCells([make_string_array(texts)]), None, texts.count(""))
    values = np.ascontiguousarray(array, np.float64)
    finite_mask = np.isfinite(values)
    missing_count = len(values) - int(np.count_nonzero(finite_mask))
    cells = SourceCells([to_arrow(array, ~np.isnan(values) if missing_count else None)])
    return Column(
        name, name, "number", cells, np.where(finite_mask, values, np.nan) if missing_count else values, missing_count
    )


def build_table_from_arrays(name: str, arrays: Mapping[str, NDArray[Any] | Sequence[Any]]) -> Table:
    """Build a table from 1-D arrays of numbers (NaN is missing) or strings, without type inference."""
    columns = map_items(lambda header: _build_column_from_array(header, np.asarray(arrays[header])), list(arrays))
    lengths = {len(column.raw_cells) for column in columns}
    if len(lengths) != 1:
        raise InputError("A table needs at least one column, and columns of one length.")
    return Table(name, None, tuple(columns), lengths.pop())
