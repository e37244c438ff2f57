"""The choice of an encoding for each feature."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.blocks import to_slice_if_contiguous
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_stratified_indices
from sargent.errors import InputError
from sargent.preprocessing.column_names import tokenize_column_name
from sargent.preprocessing.encoding import MAX_CATEGORIES, ColumnEncoder, get_numeric_values
from sargent.preprocessing.roles import suggest_roles
from sargent.preprocessing.time_axis import get_calendar_period
from sargent.tables.table import Column, Table

_SAMPLE_SIZE = 5_000
_COORDINATE_AXES = {
    **dict.fromkeys(["lat", "latitude", "latitud", "latitudine", "breitengrad"], ("north", True)),
    **dict.fromkeys(["lon", "long", "lng", "longitude", "longitud", "longitudine", "längengrad"], ("east", True)),
    **dict.fromkeys(["northing", "ycoord", "utmy", "y"], ("north", False)),
    **dict.fromkeys(["easting", "xcoord", "utmx", "x"], ("east", False)),
}
"""By word: the axis, and whether it is in degrees. `x` and `y` count only beside one of `_COORDINATE_WORDS`."""
_COMPASS_WORDS = frozenset(["n", "s", "e", "w", "north", "south", "east", "west"])
_COORDINATE_WORDS = frozenset(["coord", "coords", "coordinate", "coordinates", "utm", "pos", "position", "location"])
_MIN_LONGITUDE_LENGTH = 0.1


def fit_encoders(table: Table, columns: Sequence[Column], row_indices: Indexes) -> tuple[ColumnEncoder, ...]:
    """Fit an encoder for each of `columns` to the ascending table rows `row_indices`."""
    sample_indices = row_indices[sample_stratified_indices(len(row_indices), _SAMPLE_SIZE)]
    encoders = {column.name: _fit_encoder(table, column, row_indices, sample_indices) for column in columns}
    for north, east, is_spherical in _find_coordinate_pairs(columns):
        latitudes, longitudes = (_get_observed_values(column, sample_indices) for column in (north, east))
        if not len(latitudes) or not len(longitudes):
            continue
        if is_spherical and max(np.median(np.abs(latitudes)) / 90, np.median(np.abs(longitudes)) / 360) > 1:
            continue
        encoders[north.name] = ColumnEncoder(north.name, "number", coordinate_pair=north.name)
        encoder = _fit_cyclic_encoder(east, longitudes, 360.0 if is_spherical else 0.0)
        length = max(np.cos(np.radians(latitudes)).mean(), _MIN_LONGITUDE_LENGTH) if is_spherical else 1.0
        length *= encoder.period / math.tau or 1.0
        # Rounded, so that the saved value does not disclose the latitude of a small table.
        encoders[east.name] = replace(encoder, coordinate_pair=north.name, unit_length=round(float(length), 3))
    return tuple(encoders.values())


def _fit_encoder(table: Table, column: Column, row_indices: Indexes, sample_indices: Indexes) -> ColumnEncoder:
    raise_if_cancelled()
    if column.kind == "text":
        codes, names = column.get_categories()
        counts = np.bincount(codes[to_slice_if_contiguous(row_indices)] + 1, minlength=len(names) + 1)[1:]
        common = _select_common_levels(column, counts)
        categories = tuple(sorted(names[code] for code in common))
        return ColumnEncoder(column.name, "text", categories, bool(np.count_nonzero(counts) == len(common)))
    if suggest_roles(table)[column.name].is_category:
        if len(np.unique(_get_observed_values(column, sample_indices))) <= 2:
            return ColumnEncoder(column.name, "number", is_binary=True)
        levels, counts = np.unique(_get_observed_values(column, row_indices), return_counts=True)
        common = np.sort(_select_common_levels(column, counts))
        categories = tuple(np.format_float_positional(level, trim="-") for level in levels[common])
        return ColumnEncoder(column.name, "number", categories, len(levels) == len(common))
    periods = {"angle": column.schema.period, "time": 1.0}
    if period := periods.get(column.type) or get_calendar_period(column):
        return _fit_cyclic_encoder(column, _get_observed_values(column, sample_indices), period)
    return ColumnEncoder(column.name, column.kind)


def _select_common_levels(column: Column, counts: Indexes) -> Indexes:
    common = np.argsort(-counts, kind="stable")[: min(MAX_CATEGORIES, np.count_nonzero(counts))]
    if counts[common].sum() < counts.sum() / 2:
        cause = f"has {np.count_nonzero(counts):,} different texts, too many to serve as categories"
        raise InputError(f"{column.name} {cause}, so it cannot be a feature.")
    return common


def _get_observed_values(column: Column, row_indices: Indexes) -> Floats:
    values = get_numeric_values(column, column.kind)[to_slice_if_contiguous(row_indices)]
    return values[~np.isnan(values)]


def _fit_cyclic_encoder(column: Column, values: Floats, period: float) -> ColumnEncoder:
    """Values within half a period are never closer the other way round, so they stay plain numbers."""
    low, high = np.quantile(values, [0.005, 0.995]) if len(values) else (0.0, 0.0)
    if not period or high - low <= period / 2:
        return ColumnEncoder(column.name, column.kind)
    # Months run from 1 to 12, so a mean month lies between 0.5 and 12.5.
    origin = -period / 2 if low < 0 else 0.5 if period == 12 else 0.0
    return ColumnEncoder(column.name, column.kind, period=float(period), origin=origin)


def _find_coordinate_pairs(columns: Sequence[Column]) -> Iterator[tuple[Column, Column, bool]]:
    """Yield the north and the east column of each pair, and whether they are degrees. Their names differ in a word."""
    axes: dict[tuple[str, bool], dict[str, Column]] = {}
    for column in columns:
        tokens = tokenize_column_name(column.name) if column.type in ("number", "angle") else []
        for token in tokens:
            axis, is_spherical = _COORDINATE_AXES.get(token, ("", False))
            if axis and (len(token) > 1 or not _COORDINATE_WORDS.isdisjoint(tokens)):
                stem = [other for other in tokens if other != token and other not in _COMPASS_WORDS]
                key = " ".join(stem + re.findall(r"\d+", column.name))
                axes.setdefault((key, is_spherical), {}).setdefault(axis, column)
                break
    for (_, is_spherical), pair in axes.items():
        if len(pair) == 2:
            yield pair["north"], pair["east"], is_spherical
