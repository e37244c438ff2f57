"""Inference of a column's schema from a sample of its cells, by an ordered table of rules."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from sargent.arrays import Floats
from sargent.compute.sampling import sample_stratified_indices
from sargent.errors import InputError
from sargent.tables.arrow_arrays import make_string_array
from sargent.tables.schema import ColumnSchema, ColumnType
from sargent.tables.table import Column, normalize_labels
from sargent.tables.type_inference import scales
from sargent.tables.type_inference.dates import infer_date_encoding
from sargent.tables.type_inference.durations import infer_clock_schema
from sargent.tables.type_inference.formats import infer_decimal_separator
from sargent.tables.type_inference.numbers import MISSING_MARKERS, OTHER_SEPARATOR, is_number, normalize_cells
from sargent.tables.type_inference.quantities import infer_quantity_schema
from sargent.tables.type_inference.scanning import scan_column

_SAMPLE_SIZE = 500
_MAX_CELL_LENGTH = 200
_MAX_LEVELS = 30
_MAX_DECLARED_LEVELS = 1_000
_MAX_CATEGORY_LENGTH = 80
_DIRECTION_WORDS = scales.make_word_set(
    "direction dir wd wdir winddir winddirection bearing heading azimuth aspect hue yaw cog orientation angle phase "
    "windrichtung richtung course theta"
)
_DEGREE_WORDS = frozenset(("deg", "degree", "degrees", "°"))
_NON_ANGLE_WORDS = scales.make_word_set(
    "lat latitude lon long lng longitude temp temperature speed ratio c f k days day vibration load current"
)
_NUMBER_SCHEMA = ColumnSchema("number")
# The thousands of columns of a wide table have only a few different schemas.
_replace_schema = lru_cache(replace)


class ColumnSample:
    """An untyped column, and the evidence that the rules share, computed on demand."""

    def __init__(self, column: Column, missing_codes: tuple[str, ...]) -> None:
        self.column, self.missing_codes = column, missing_codes

    @cached_property
    def name_words(self) -> frozenset[str]:
        return frozenset(scales.split_name_words(self.column.name))

    @cached_property
    def labels(self) -> list[str]:
        """The trimmed cells of a sample, except empty ones and codes. A sparse column gets a larger sample."""
        row_count = len(self.column.raw_cells)
        size = min(_SAMPLE_SIZE * row_count // max(1, row_count - self.column.missing_count), 200 * _SAMPLE_SIZE)
        cells = normalize_labels(self.column.raw_cells.select_rows(sample_stratified_indices(row_count, size)))
        labels = normalize_cells(cells).to_pylist()
        return [label[:_MAX_CELL_LENGTH] for label in labels if label and label not in self.missing_codes]

    @cached_property
    def cells(self) -> list[str]:
        """`labels` without missing-value markers."""
        return [label for label in self.labels if label not in MISSING_MARKERS]

    @cached_property
    def has_words(self) -> bool:
        return self.column.kind != "number" or bool(self.column.format_counts["word"])

    def count_all_labels(self) -> Mapping[str, int]:
        """Count every label of the column, which the sample may lack."""
        column = self.column if self.column.values is None else replace(self.column, kind="text", values=None)
        codes, labels = column.get_categories()
        counts = np.bincount(codes + 1, minlength=len(labels) + 1)[1:].tolist()
        return {label: count for label, count in zip(labels, counts, strict=True) if label not in self.missing_codes}


def _infer_native_type(sample: ColumnSample) -> ColumnSchema | None:
    arrow_type = sample.column.raw_cells.type
    if pa.types.is_duration(arrow_type):
        return ColumnSchema("duration")
    return ColumnSchema("time") if pa.types.is_time(arrow_type) else None


def _infer_plain_number(sample: ColumnSample) -> ColumnSchema | None:
    return None if sample.has_words else _build_number_schema(sample)


def _infer_boolean(sample: ColumnSample) -> ColumnSchema | None:
    if sample.column.kind != "text" or not scales.infer_boolean_levels(set(sample.labels)):
        return None
    levels = scales.infer_boolean_levels(sample.count_all_labels())
    return ColumnSchema("boolean", levels=levels) if levels else None


def _infer_ordinal(sample: ColumnSample) -> ColumnSchema | None:
    label_counts = Counter(sample.labels)
    if sample.column.kind == "date" or len(label_counts) > _MAX_LEVELS or not scales.infer_ordinal_levels(label_counts):
        return None
    label_counts = Counter(sample.count_all_labels())
    match = scales.infer_ordinal_levels(label_counts) if len(label_counts) <= _MAX_DECLARED_LEVELS else None
    return ColumnSchema("ordinal", scale=match[0], levels=match[1]) if match else None


def _infer_compass(sample: ColumnSample) -> ColumnSchema | None:
    points = [cell for cell in sample.cells if len(cell) < 20 and not math.isnan(scales.get_compass_degrees(cell))]
    bearings = set(map(scales.get_compass_degrees, points))
    # Regions are called north or south-east too, but never north-north-east.
    is_direction = sample.name_words & {"wind", *_DIRECTION_WORDS} or any(bearing % 45 for bearing in bearings)
    is_compass = is_direction and len(bearings) >= 4 and len(points) >= 0.8 * len(sample.cells)
    return ColumnSchema("angle", period=360) if is_compass else None


def _infer_clock(sample: ColumnSample) -> ColumnSchema | None:
    return infer_clock_schema(sample.cells, sample.name_words) if sample.cells else None


def _infer_date(sample: ColumnSample) -> ColumnSchema | None:
    return _build_date_schema(sample) if sample.column.kind == "date" else None


def _infer_quantity(sample: ColumnSample) -> ColumnSchema | None:
    if sample.column.kind == "number":
        return _build_number_schema(sample)
    counts = sample.column.format_counts
    # Without words, the cells are digits that were rejected as identifiers.
    if not (counts["word"] or counts["marker"]) or not (match := infer_quantity_schema(sample.cells)):
        return None
    is_padded = any(re.match("0[0-9]", number) for number in match[1])
    is_long = 2 * counts["long"] > counts["whole"]
    has_evidence = sample.missing_codes or len(match[1]) > sum(map(is_number, sample.cells))
    return _build_number_schema(sample) if has_evidence and not (is_padded or is_long) else None


def _infer_category(sample: ColumnSample) -> ColumnSchema | None:
    labels = set(sample.labels)
    is_repetitive = 0 < len(labels) <= len(sample.labels) / 2
    is_short = sum(map(len, labels)) <= _MAX_CATEGORY_LENGTH * len(labels)
    return ColumnSchema("category") if is_repetitive and is_short else None


# The first rule that returns a schema decides.
_RULES: tuple[Callable[[ColumnSample], ColumnSchema | None], ...] = (
    _infer_plain_number,
    _infer_native_type,
    _infer_boolean,
    _infer_ordinal,
    _infer_compass,
    _infer_clock,
    _infer_date,
    _infer_quantity,
    _infer_category,
)


def infer_column_schema(sample: ColumnSample) -> ColumnSchema:
    """Infer the type and format of a column. Numeric angles and missing-value codes need its values, and come later."""
    return next(filter(None, (rule(sample) for rule in _RULES)), None) or ColumnSchema("text")


def infer_angle_period(sample: ColumnSample, values: Floats, unit: str) -> float:
    """Return 360 or 2π if the name or `unit` suggests a direction and `values` go around the circle; else 0."""
    is_direction = bool(sample.name_words & _DIRECTION_WORDS)
    has_degrees = unit in _DEGREE_WORDS or bool(sample.name_words & _DEGREE_WORDS)
    if not (is_direction or has_degrees) or sample.name_words & _NON_ANGLE_WORDS or unit not in ("", *_DEGREE_WORDS):
        return 0.0
    values = values[sample_stratified_indices(len(values), 10 * _SAMPLE_SIZE)]
    if len(values := values[~np.isnan(values)]) < 4:
        return 0.0
    low, high = np.quantile(values, [0.005, 0.995], method="nearest")  # Rare codes stay values.
    may_be_radians = is_direction and not has_degrees and (values != values.round()).any()
    for period in (360.0, 2 * math.pi) if may_be_radians else (360.0,):
        for origin in (0, -period / 2):
            if -0.002 <= (low - origin) / period < 0.2 and 0.8 < (high - origin) / period <= 1.002:
                return period
    return 0.0


def _build_number_schema(sample: ColumnSample) -> ColumnSchema:
    column, schema = sample.column, _NUMBER_SCHEMA
    counts, decimal = column.format_counts, column.decimal_separator
    if counts["native"]:
        decimal = "."
    if sample.has_words and (match := infer_quantity_schema(sample.cells)):
        schema, numbers = match
        statistics = scan_column(make_string_array(numbers), np.arange(len(numbers))).statistics
        if counts["."] == counts[","] and not counts["native"]:
            decimal = infer_decimal_separator(statistics) or decimal
        counts = counts + statistics.counts
    other = OTHER_SEPARATOR[decimal]
    has_fraction = counts[decimal] or counts[decimal + "?"] or not counts
    return _replace_schema(
        schema,
        decimal_separator=decimal if has_fraction or counts[other] else None,
        is_grouped=bool(counts[other + "?"] or (counts["decorated"] and counts[decimal])),
        has_mixed_formats=bool(counts[other]),
    )


def _build_date_schema(sample: ColumnSample) -> ColumnSchema:
    column, counts = sample.column, sample.column.format_counts
    if column.values is not None:
        return replace(_build_number_schema(sample), type="date", date_encoding=infer_date_encoding(column.values))
    has_mixed_formats = bool(counts["day first"] and counts["month first"])
    day_first = column.day_first if counts["numeric date"] or not counts else None
    return ColumnSchema("date", day_first=day_first, has_mixed_formats=has_mixed_formats)


def build_declared_schema(sample: ColumnSample, column_type: ColumnType, levels: tuple[str, ...]) -> ColumnSchema:
    """Complete the schema of a column whose type the user or the file set. `levels` may be empty."""
    column = sample.column
    match column_type:
        case "number":
            return _build_number_schema(sample)
        case "angle":
            schema = _build_number_schema(sample)
            is_radians = column.values is not None and infer_angle_period(sample, column.values, "") == 2 * math.pi
            is_radians |= bool({schema.unit, *sample.name_words} & {"rad", "radian", "radians"})
            return replace(schema, type="angle", period=2 * math.pi if is_radians else 360.0)
        case "date" | "time":
            return replace(_build_date_schema(sample), type=column_type)
        case "duration":
            inferred = infer_clock_schema(sample.cells, sample.name_words | {"duration"}) if sample.cells else None
            return inferred if inferred and inferred.type == "duration" else ColumnSchema("duration")
        case "ordinal":
            return (
                ColumnSchema("ordinal", levels=levels) if levels else _infer_ordinal(sample) or _order_numbers(sample)
            )
        case "boolean":
            return ColumnSchema("boolean", levels=scales.infer_boolean_levels(set(sample.labels)) or ("false", "true"))
    return ColumnSchema(column_type, has_numeric_labels=column.kind == "number")


def _order_numbers(sample: ColumnSample) -> ColumnSchema:
    labels = sample.column.get_categories()[1] if sample.column.kind == "number" else []
    levels = tuple(label for label in labels if label not in sample.missing_codes)
    if not 2 <= len(levels) <= _MAX_DECLARED_LEVELS:
        raise InputError(f"The order of {sample.column.name} is not known; give its levels as ordinal:LOW,…,HIGH.")
    return ColumnSchema("ordinal", levels=levels)
