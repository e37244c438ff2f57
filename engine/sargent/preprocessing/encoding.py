"""Encoding of table columns: numbers unchanged, dates as days, categories one-hot, and angles as sine and cosine."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.blocks import to_slice_if_contiguous
from sargent.compute.parallel import map_chunks
from sargent.errors import InputError
from sargent.formatting import format_list
from sargent.tables.schema import ColumnSchema
from sargent.tables.table import Column, ColumnKind, Table
from sargent.tables.type_inference.numbers import MISSING_MARKERS

MAX_CATEGORIES = 50
_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True)
class ColumnEncoder:
    """The mapping from one table column to its matrix columns."""

    source_name: str
    kind: ColumnKind
    categories: tuple[str, ...] = ()
    """The category of each indicator column. The codes of a number column are given as text."""
    has_all_categories: bool = True
    """False if rare categories have no indicator column."""
    period: float = 0.0
    """Above 0 for a cyclic column, which is encoded as a sine and a cosine."""
    origin: float = 0.0
    """The lowest value of a decoded cyclic column."""
    is_binary: bool = False
    """Whether this is a number column of two values. It is one matrix column, with the weight of a category."""
    coordinate_pair: str = ""
    """The name of the first column of the coordinate pair that this column belongs to."""
    unit_length: float = 1.0
    """The length of one unit of a coordinate, relative to that of the other column of its pair."""

    @property
    def is_categorical(self) -> bool:
        return self.kind == "text" or bool(self.categories)

    @property
    def is_numeric(self) -> bool:
        """Whether the one matrix column is the source value itself."""
        return not self.is_categorical and not self.period

    @property
    def scale_group(self) -> str:
        """Matrix columns of the same group must be scaled and weighted alike."""
        return self.coordinate_pair or self.source_name

    @property
    def feature_names(self) -> list[str]:
        if self.is_categorical:
            return [f"{self.source_name} = {category}" for category in self.categories]
        return [f"sin({self.source_name})", f"cos({self.source_name})"] if self.period else [self.source_name]

    def decode_block(self, block: Floats) -> Floats:
        """Decode this column's matrix columns, of shape (..., n_columns), to the number, angle or category index.

        The index is that of the greatest indicator, or NaN if the row has none of the categories.
        """
        if self.is_categorical:
            if not self.categories:
                return np.full(block.shape[:-1], np.nan)
            return np.where(block.max(axis=-1) > _ROUNDING_ERROR, block.argmax(axis=-1), np.nan)
        if not self.period:
            return block[..., 0]
        turns = np.arctan2(block[..., 0], block[..., 1]) / math.tau - self.origin / self.period
        return self.origin + np.round(turns, 12) % 1 * self.period

    def format_cyclic_value(self, value: float) -> str:
        """Format a decoded value of a cyclic column, such as "359°" or "23:30"."""
        return ColumnSchema("time" if self.kind == "date" else "angle", period=self.period).format_value(value)


def find_unknown_categories(column: Column, encoder: ColumnEncoder) -> tuple[int, list[str]]:
    """Return the number of cells whose category has no indicator column, and the names of those categories."""
    if not encoder.is_categorical:
        return 0, []
    codes, names = column.get_categories()
    if encoder.kind == "number":
        values = get_numeric_values(column, "number")
        unknown_mask = ~np.isnan(values) & ~np.isin(values, np.array(encoder.categories, dtype=float))
        unknown_codes = np.unique(codes[unknown_mask]).tolist()
    else:
        unknown_codes = [code for code, name in enumerate(names) if name not in encoder.categories]
    return int(np.isin(codes, unknown_codes).sum()), [names[code] for code in unknown_codes]


def get_numeric_values(column: Column, expected_kind: ColumnKind) -> Floats:
    """Return a column of numbers or dates, of shape (n_rows,), with NaN for a missing value."""
    if column.kind == expected_kind:
        return column.get_epoch_days() if column.values is None else column.values
    # The kind of a column without values cannot be inferred.
    if MISSING_MARKERS.issuperset(column.get_categories()[1]):
        return np.full(len(column.raw_cells), np.nan)
    raise InputError(f"{column.name} must hold {expected_kind}s, as it did when the clusters were found.")


def count_observed_cells(columns: Sequence[tuple[Column, ColumnKind]], row_count: int) -> Indexes:
    """Count, for each row, the `columns` that have a value, each read as the given kind."""
    nullable_columns = [
        column.get_categories()[0] if kind == "text" else get_numeric_values(column, kind)
        for column, kind in columns
        if column.missing_count or column.kind != "number"
    ]
    counts = np.full(row_count, len(columns), np.min_scalar_type(len(columns)))

    def count_chunk(start: int, stop: int) -> None:
        for cells in nullable_columns:
            counts[start:stop] -= np.isnan(cells[start:stop]) if cells.dtype.kind == "f" else cells[start:stop] < 0

    map_chunks(count_chunk, row_count)
    return counts


def expand_to_features(encoders: Sequence[ColumnEncoder], values: Sequence[Any]) -> np.ndarray:
    """Repeat one value per encoder for each of its matrix columns."""
    return np.repeat(values, [len(encoder.feature_names) for encoder in encoders])


def get_column_slices(encoders: Sequence[ColumnEncoder]) -> tuple[slice, ...]:
    """Return the matrix columns of each encoder."""
    edges = accumulate((len(encoder.feature_names) for encoder in encoders), initial=0)
    return tuple(starmap(slice, pairwise(edges)))


class EncodedTable:
    """A view of a table that encodes blocks of rows on demand."""

    def __init__(self, table: Table, encoders: Sequence[ColumnEncoder]) -> None:
        column_names = {column.name for column in table.columns}
        if absent := [encoder.source_name for encoder in encoders if encoder.source_name not in column_names]:
            raise InputError(f"{table.name} has no column {format_list(absent, 'or', 8)}, which the analysis needs.")
        self.encoders = encoders
        self.columns = [(table.get_column(encoder.source_name), encoder.kind) for encoder in encoders]
        self.indicator_mask = expand_to_features(encoders, [encoder.is_categorical for encoder in encoders])
        self.feature_count = len(self.indicator_mask)
        self._sources = [_bind_encoder(encoder, table.get_column(encoder.source_name)) for encoder in encoders]
        self._slices = get_column_slices(encoders)

    def encode_block(self, row_indices: Indexes) -> Floats:
        """Encode ascending table rows to shape (n_features, len(row_indices)), with NaN for a missing value."""
        selection = to_slice_if_contiguous(row_indices)
        block = np.empty((self.feature_count, len(row_indices)))
        for features, (source, encode_values) in zip(self._slices, self._sources, strict=True):
            block[features] = encode_values(source[selection])
        return block


def _bind_encoder(encoder: ColumnEncoder, column: Column) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Return the source array of `column`, and the function that maps a part of it to matrix columns."""
    if encoder.kind == "text":
        codes, names = column.get_categories()
        codes_by_name = {name: code for code, name in enumerate(names)}
        levels = np.array([codes_by_name.get(name, len(names)) for name in encoder.categories])[:, None]
        return codes, lambda part: _encode_indicators(part == levels, part < 0)
    values = get_numeric_values(column, encoder.kind)
    if encoder.categories:
        levels = np.array(encoder.categories, dtype=float)[:, None]
        return values, lambda part: _encode_indicators(part == levels, np.isnan(part))
    return values, partial(_encode_cyclic_values, encoder.period) if encoder.period else np.asarray


def _encode_indicators(level_mask: Mask, missing_mask: Mask) -> np.ndarray:
    return np.where(missing_mask, np.nan, level_mask) if missing_mask.any() else level_mask


def _encode_cyclic_values(period: float, values: Floats) -> Floats:
    radians = values % period * (math.tau / period)
    return np.array([np.sin(radians), np.cos(radians)])
