"""Records of read options, generator parameters, column schemas and embedded columns."""

from collections import Counter
from typing import Annotated, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import field

from sargent.analysis.persistence.records import ArraySpec, DecodeError, Record, require
from sargent.datasets.spec import DatasetSpec
from sargent.tables.arrow_arrays import concatenate_chunks, get_string_buffers, make_string_scalar, wrap_string_buffers
from sargent.tables.options import ReadOptions
from sargent.tables.schema import ColumnSchema, ColumnType, DateEncoding, SchemaOverrides
from sargent.tables.storage.cells import SourceCells
from sargent.tables.table import Column


class ReadOptionsRecord(Record, tag="read-options"):
    object_type = ReadOptions

    separator: str | None = field(name="delimiter")
    decimal: str | None = field(name="decimal_separator")
    encoding: str | None
    header_row: int | None
    sheet: str | None
    layout_version: int = 1


class SchemaOverridesRecord(Record, tag="schema-overrides"):
    object_type = SchemaOverrides

    types: dict[str, str]
    missing_codes: dict[str, tuple[str, ...]]
    common_missing_codes: tuple[str, ...]
    detect_missing_codes: bool


class ColumnSchemaRecord(Record, tag="column-schema"):
    object_type = ColumnSchema

    type: ColumnType = field(name="column_type")
    is_declared: bool
    missing_codes: tuple[str, ...]
    detected_codes: tuple[str, ...]
    unit: str
    has_multipliers: bool
    levels: tuple[str, ...]
    scale: str
    period: float
    decimal_separator: Literal[".", ","] | None
    is_grouped: bool
    day_first: bool | None
    date_encoding: DateEncoding
    is_hours_first: bool
    has_numeric_labels: bool
    has_mixed_formats: bool
    has_invalid_cells: bool

    def validate_fields(self) -> None:
        require(len(self.levels) >= 2 or self.type not in ("ordinal", "boolean"), "levels needs at least two items.")
        require(self.period > 0 or self.type != "angle", f"Invalid period={self.period}.")


class DatasetSpecRecord(Record, tag="dataset-spec"):
    object_type = DatasetSpec

    kind: str
    rows: int = field(name="row_count")
    noise: float | None
    outliers: int = field(name="outlier_count")
    clusters: int | None = field(name="cluster_count")
    columns: int | None = field(name="column_count")
    informative: int | None = field(name="informative_count")
    seed: int


class ColumnRecord(Record, tag="column"):
    object_type = Column

    name: str
    header: str
    kind: Literal["number", "text", "date"]
    cell_offsets: Annotated[np.ndarray, ArraySpec("e", np.int32)]
    cell_bytes: Annotated[np.ndarray, ArraySpec("b?", np.uint8)]
    """UTF-8; cell i is ``cell_bytes[cell_offsets[i]:cell_offsets[i + 1]]``."""
    values: Annotated[np.ndarray | None, ArraySpec("n", np.float64)]
    missing_count: int
    decimal_separator: str
    exact_type: str | None
    is_unformatted: bool
    is_day_first: bool
    duration_unit: Literal["s", "ms", "us", "ns"] | None = None
    """Set if the cells are integer counts of this unit."""
    format_counts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def from_object(cls, value: Column) -> Self:
        cell_offsets, cell_bytes = get_string_buffers(concatenate_chunks(value.cells))
        arrow_type = value.raw_cells.type
        exact_type = value.lossless_type or (arrow_type if arrow_type != pa.string() else None)
        has_alias = exact_type is not None and (pa.types.is_integer(exact_type) or pa.types.is_floating(exact_type))
        return cls(
            name=value.name,
            header=value.header,
            kind=value.kind,
            cell_offsets=cell_offsets,
            cell_bytes=cell_bytes,
            values=value.values,
            missing_count=value.missing_count,
            decimal_separator=value.decimal_separator,
            exact_type=str(exact_type) if has_alias and value.kind == "number" else None,
            is_unformatted=value.is_unformatted,
            is_day_first=value.day_first,
            duration_unit=arrow_type.unit if pa.types.is_duration(arrow_type) else None,
            format_counts=dict(value.format_counts),
        )

    def to_object(self) -> Column:
        row_count = len(self.cell_offsets) - 1
        expected_length = row_count if self.kind == "number" else None
        length = None if self.values is None else len(self.values)
        require(length == expected_length, f"values has length {length}; expected {expected_length}.")
        require(0 <= self.missing_count <= row_count, f"Invalid missing_count={self.missing_count}.")
        try:
            cells = wrap_string_buffers(self.cell_offsets, self.cell_bytes)
            cells.validate(full=True)
            exact_type = None if self.exact_type is None else pa.type_for_alias(self.exact_type)
            if self.duration_unit is not None:
                counts = pc.if_else(pc.equal(cells, make_string_scalar("")), pa.nulls(row_count, pa.string()), cells)
                cells = counts.cast(pa.int64()).cast(pa.duration(self.duration_unit))
        except ValueError as error:
            raise DecodeError(f"Column {self.name!r} has invalid cells or an unknown type.") from error
        return Column(
            name=self.name,
            header=self.header,
            kind=self.kind,
            raw_cells=SourceCells([cells]),
            values=self.values,
            missing_count=self.missing_count,
            decimal_separator=self.decimal_separator,
            lossless_type=exact_type,
            is_unformatted=self.is_unformatted,
            day_first=self.is_day_first,
            format_counts=Counter(self.format_counts),
        )
