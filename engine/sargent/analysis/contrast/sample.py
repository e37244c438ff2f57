"""A sample of the source columns, stratified by group, with each column as numbers or as categories."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.sampling import sample_stratified_indices
from sargent.formatting import format_epoch_day, format_number
from sargent.tables.table import Column

OTHER = "(other)"
MAX_CATEGORIES = 8
_MAX_ROWS, _MAX_SAMPLED_ROWS, _MAX_CELLS, _MIN_GROUP_ROWS = 60_000, 24_000, 3_000_000, 30
# An integer column with this few values reads better as categories.
_MAX_NUMBER_LEVELS = 5
_MAX_TEXT_LEVELS, _PROBE_ROWS = 250, 2_000
_ANGLE_SECTORS = 8
_MAX_RANK_CORRELATION = 0.97


@dataclass(frozen=True, eq=False)
class GroupSample:
    """Sampled table rows, sorted by group. Small groups are sampled at a higher rate, which `weights` undoes."""

    row_indices: Indexes
    groups: Indexes
    weights: Floats
    """The number of table rows that each sampled row stands for."""
    sizes: Indexes
    """The number of table rows in each group."""
    sampled_sizes: Indexes

    def count_codes(self, codes: Indexes, code_count: int) -> Floats:
        """Return the weighted counts of shape (n_groups, code_count + 1). The last column is for the code −1."""
        width = code_count + 1
        counts = np.bincount(self.groups * width + codes % width, self.weights, len(self.sizes) * width)
        return counts.reshape(-1, width)

    def get_slice(self, group: int) -> slice:
        """Return the part of the sample that belongs to `group`."""
        return slice(*np.searchsorted(self.groups, [group, group + 1]))


def sample_groups(labels: Labels, sizes: Indexes, column_count: int) -> GroupSample:
    """Sample the table rows by their `labels`, where −1 is no group and `sizes` counts each label."""
    budget = min(_MAX_ROWS, _MAX_CELLS // column_count)
    max_size = budget if sizes.sum() <= budget else max(min(budget, _MAX_SAMPLED_ROWS) // len(sizes), _MIN_GROUP_ROWS)
    # NumPy sorts 16-bit integers by radix, in linear time.
    order = np.argsort(labels.astype(np.int16), kind="stable")
    starts = len(labels) - sizes[::-1].cumsum()[::-1]
    indices = [start + sample_stratified_indices(size, max_size) for start, size in zip(starts, sizes, strict=True)]
    sampled_sizes = np.minimum(sizes, max_size)
    groups = np.repeat(np.arange(len(sizes)), sampled_sizes)
    return GroupSample(
        order[np.concatenate(indices)], groups, sizes[groups] / sampled_sizes[groups], sizes, sampled_sizes
    )


@dataclass(frozen=True, eq=False)
class CategoryColumn:
    name: str
    codes: Indexes
    """An index into `categories` for each sampled row, or −1 if the cell is missing."""
    categories: tuple[str, ...]
    """In their natural order if they have one, and otherwise by descending frequency."""
    is_count: bool = False
    """Whether the categories are three or more ascending integers."""

    @cached_property
    def standardized_ranks(self) -> Floats:
        """As for a number, with the codes as ranks."""
        return _standardize_ranks(self.codes)


def _standardize_ranks(all_ranks: Indexes) -> Floats:
    ranks = all_ranks[sample_stratified_indices(len(all_ranks), _PROBE_ROWS)]
    return (ranks - ranks.mean()) / (np.linalg.norm(ranks - ranks.mean()) or 1)


@dataclass(frozen=True, eq=False)
class NumberColumn:
    source: Column
    values: Floats
    """One per sampled row, NaN if the cell is missing. Dates are days since 1970."""
    weights: Floats

    @property
    def name(self) -> str:
        return self.source.name

    def compute_quantiles(self, levels: Floats | list[float], rows: slice = slice(None)) -> Floats:
        """Return weighted quantiles of `rows`, which are values of the column. NaN if it has none."""
        values, weights = self._sorted_values if rows == slice(None) else self._sort_values(rows)
        if not len(values):
            return np.full(len(levels), np.nan)
        return values[np.searchsorted(weights, np.multiply(levels, weights[-1])).clip(max=len(values) - 1)]

    def _sort_values(self, rows: slice) -> tuple[Floats, Floats]:
        order = np.argsort(self.values[rows])[: np.count_nonzero(~np.isnan(self.values[rows]))]
        return self.values[rows][order], self.weights[rows][order].cumsum()

    @cached_property
    def _sorted_values(self) -> tuple[Floats, Floats]:
        return self._sort_values(slice(None))

    @cached_property
    def _ranks(self) -> Indexes:
        """The number of smaller values for each row. Missing cells rank last."""
        order = np.argsort(self.values)
        ranks = np.empty_like(order)
        ranks[order] = np.searchsorted(self._sorted_values[0], self.values[order])
        return ranks

    def find_bins(self, edges: Floats, missing_code: int) -> Indexes:
        """Return the number of ascending `edges` below each value. The ranks spare a search for every row."""
        sorted_values = self._sorted_values[0]
        bin_sizes = np.diff(np.searchsorted(sorted_values, edges, "right"), prepend=0, append=len(sorted_values))
        return np.append(np.repeat(np.arange(len(edges) + 1), bin_sizes), missing_code)[self._ranks]

    @cached_property
    def standardized_ranks(self) -> Floats:
        """The centered ranks of a subsample, as a unit vector."""
        return _standardize_ranks(self._ranks)

    @cached_property
    def _decimals(self) -> int:
        """The decimals that resolve a tenth of the interquartile range, or of the first wider range that is not 0."""
        lows, highs = self.compute_quantiles([0.25, 0.05, 0]), self.compute_quantiles([0.75, 0.95, 1])
        return -math.floor(math.log10(next(filter(None, highs / 10 - lows / 10), 1.0)))

    def get_decimals(self, value: float, extra_digits: int = 0) -> int:
        """Return the decimals to show of `value`: at least two significant digits, and none of an integer column."""
        decimals = self._decimals
        if self.source.kind == "date":
            decimals = 0 if decimals <= 0 else 6
        elif abs(value) * 10.0 ** min(decimals, 300) > 1e-9:
            decimals = max(decimals, 1 - math.floor(math.log10(abs(value)))) + extra_digits
        return min(decimals, 0) if self._is_integral else decimals

    @cached_property
    def _is_integral(self) -> bool:
        return bool((self._sorted_values[0] % 1 == 0).all())

    def round_value(self, value: float, extra_digits: int = 0) -> float:
        """Round `value` to the precision at which it is shown."""
        return round(float(value), self.get_decimals(value, extra_digits)) + 0.0 if abs(value) < 1e300 else float(value)

    def format_value(self, value: float, extra_digits: int = 0) -> str:
        """Format `value` as the file has it: a date as a date, a year without a separator, a unit beside it."""
        if math.isnan(value):
            return "–"
        value = self.round_value(value, extra_digits)
        if self.source.type == "date":
            first_day, last_day = np.floor(self.compute_quantiles([0, 1]))
            text = format_epoch_day(value)
            # Within one day, the date would only crowd out the time.
            return text.split()[-1] if first_day == last_day == math.floor(value) else text
        text = self.source.schema.format_value(value, 12 if abs(value) < 1e15 else 3)
        is_short = np.abs(self.compute_quantiles([0.01, 0.99])).max() < 10_000 and abs(value) < 10_000
        return text.replace(",", "", 1) if is_short and text.startswith(format_number(value, 12)) else text


type SampledColumn = CategoryColumn | NumberColumn


def is_near_copy(first: NumberColumn, second: SampledColumn) -> bool:
    """Return whether two columns are numbers that say the same, by their rank correlation."""
    if not isinstance(second, NumberColumn):
        return False
    return bool(abs(first.standardized_ranks @ second.standardized_ranks) > _MAX_RANK_CORRELATION)


def sample_column(column: Column, sample: GroupSample, is_categorical: bool) -> SampledColumn | None:
    """Return the sampled cells of `column`, or None if it is constant or free text.

    `is_categorical` treats numbers as codes.
    """
    rows = sample.row_indices
    if column.kind == "text" or is_categorical:
        # The probe spares counting the categories of ten million names.
        texts = column.get_texts(np.sort(rows[sample_stratified_indices(len(rows), _PROBE_ROWS)]))
        if not is_categorical and len(set(texts)) > min(_MAX_TEXT_LEVELS, max(2, len(texts) / 2)):
            return None
        table_codes, names = column.get_categories()
        return _build_category_column(column.name, table_codes[rows], names, sample, is_ordered=column.kind == "number")
    values = (column.get_epoch_days() if column.values is None else column.values)[rows]
    is_missing = np.isnan(values)
    if period := column.schema.period:
        # A median is meaningless on a circle.
        edges = [column.schema.format_value(period * index / _ANGLE_SECTORS, 3) for index in range(_ANGLE_SECTORS + 1)]
        codes = (np.nan_to_num(values) % period * _ANGLE_SECTORS // period).astype(np.intp) % _ANGLE_SECTORS
        names = [f"{low} to {high}" for low, high in pairwise(edges)]
        return _build_category_column(column.name, np.where(is_missing, -1, codes), names, sample, is_ordered=True)
    levels, first_indices, codes = np.unique(values, return_index=True, return_inverse=True)
    level_count = np.count_nonzero(~np.isnan(levels))
    max_levels = MAX_CATEGORIES if column.type == "ordinal" else min(_MAX_NUMBER_LEVELS, len(values) / 4)
    if level_count > 1 and (level_count > max_levels or (level_count > 2 and (levels % 1 > 0).any())):
        return NumberColumn(column, values, sample.weights)
    names = [text.strip() for text in column.get_texts(rows[first_indices[:level_count]])]
    sampled = _build_category_column(column.name, np.where(is_missing, -1, codes), names, sample, is_ordered=True)
    return replace(sampled, is_count=True) if sampled and level_count > 2 and column.type == "number" else sampled


def _build_category_column(
    name: str, codes: Indexes, names: list[str], sample: GroupSample, is_ordered: bool
) -> CategoryColumn | None:
    """Keep the categories that take the largest fraction of any group, and merge the others."""
    present_codes, codes = np.unique(codes, return_inverse=True)
    if len(present_codes) < 2:
        return None
    counts = sample.count_codes(codes, len(present_codes))[:, :-1]
    priorities = (counts / sample.sizes.clip(1)[:, None]).max(axis=0) + counts.sum(axis=0) / counts.sum()
    candidates = np.flatnonzero(present_codes >= 0)
    # With many groups, each may need a category of its own.
    category_count = max(MAX_CATEGORIES, min(len(sample.sizes), 4 * MAX_CATEGORIES))
    selected = np.sort(candidates[np.argsort(-priorities[candidates], kind="stable")[:category_count]])
    if not is_ordered:
        selected = selected[np.argsort(-counts.sum(axis=0)[selected], kind="stable")]
    mapping = np.where(present_codes >= 0, len(selected), -1)
    mapping[selected] = np.arange(len(selected))
    categories = [names[code] for code in present_codes[selected]] + [OTHER] * (len(selected) < len(candidates))
    return CategoryColumn(name, mapping[codes], tuple(categories))
