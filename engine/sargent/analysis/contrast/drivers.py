"""How well one column separates the groups, and its distribution in each."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sargent.analysis.contrast.sample import OTHER, CategoryColumn, GroupSample, NumberColumn, SampledColumn
from sargent.arrays import Floats
from sargent.formatting import format_percentage

BIN_COUNT = 16
MIN_MARKED_EFFECT = 0.3
_RANK_BIN_COUNT, _MAX_EXTRA_DIGITS = 64, 4
_BOX_LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
# The means of the Kolmogorov–Smirnov and Kuiper statistics for one distribution, times sqrt(nm / (n + m)).
_KS_NULL_MEAN, _KUIPER_NULL_MEAN = 0.87, 1.25
_KS_NULL_MEAN_OF_ONE_ROW = 0.75


@dataclass(frozen=True, eq=False)
class Distribution:
    """The values of one column in one group."""

    text: str
    """The median, or a category with its percentage."""
    fractions: Floats
    """The fraction of the group in each category, or in each of `BIN_COUNT` equal bins of the driver's range."""
    missing_fraction: float
    effect: float
    """From −1 to 1: whether the values, or the percentage in `text`, are below or above those of the other groups."""
    box: tuple[float, ...] = ()
    """Of a number: its 5th, 25th, 50th, 75th and 95th percentiles, as positions from 0 to 1 in the range."""

    @property
    def arrow(self) -> str:
        """▲ or ▼ if the figure in `text` is clearly above or below that of the other groups."""
        return "" if abs(self.effect) < MIN_MARKED_EFFECT else "▲" if self.effect > 0 else "▼"


@dataclass(frozen=True, eq=False)
class Driver:
    """One source column, compared between the groups."""

    name: str
    is_feature: bool
    is_date: bool
    separation: float
    """The mean of `distances`, weighted by group size."""
    distances: Floats
    """For each group, from 0 to 1: how far its distribution is from that of the other groups, beyond chance."""
    categories: tuple[str, ...]
    """Empty for a number."""
    range_texts: tuple[str, str]
    """Of a number: the ends of the range that the bins and boxes span."""
    cells: list[Distribution]
    overall: Distribution
    code_fractions: Floats
    """The fraction of each group in each category or quantile bin, with missing cells last."""

    def compute_pair_distances(self, group: int) -> Floats:
        """Return the total variation or Kolmogorov–Smirnov distance from `group` to each group."""
        differences = self.code_fractions - self.code_fractions[group]
        if self.categories:
            return np.abs(differences).sum(axis=1) / 2
        return np.abs(differences.cumsum(axis=1)).max(axis=1)


@dataclass(frozen=True, eq=False)
class _Counts:
    """Weighted counts of shape (n_groups, n_codes + 1), with missing cells last."""

    values: Floats
    sample: GroupSample

    @cached_property
    def fractions(self) -> Floats:
        return _normalize_rows(self.values)

    @cached_property
    def other_fractions(self) -> Floats:
        """The fractions among the rows outside each group."""
        return _normalize_rows(self.values.sum(axis=0) - self.values)

    @cached_property
    def rank_correlations(self) -> Floats:
        """The rank-biserial correlation of each group against the other groups, for ascending codes."""
        own, other = _normalize_rows(self.fractions[:, :-1]), _normalize_rows(self.other_fractions[:, :-1])
        return (own * (2 * other.cumsum(axis=1) - other - other.sum(axis=1, keepdims=True))).sum(axis=1)

    @cached_property
    def standard_errors(self) -> Floats:
        """sqrt(1/n + 1/m) for the effective sample sizes of each group and the rest. Infinite if one is empty."""
        sizes, sampled_sizes = self.sample.sizes.astype(float), self.sample.sampled_sizes.clip(1)
        squares, other_sizes = sizes**2 / sampled_sizes, sizes.sum() - sizes
        variances = 1 / sampled_sizes + (squares.sum() - squares) / other_sizes.clip(1) ** 2
        return np.where((sizes > 0) & (other_sizes > 0), np.sqrt(variances), np.inf)


def _normalize_rows(counts: Floats) -> Floats:
    totals = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(totals > 1e-6, totals, np.inf)


def _subtract_null_mean(statistics: Floats, null_means: Floats) -> Floats:
    null_means = null_means.clip(max=1)
    return ((statistics - null_means) / (1 - null_means).clip(1e-6)).clip(0, 1)


def build_driver(column: SampledColumn, sample: GroupSample, is_feature: bool) -> Driver:
    """Compare the distribution of `column` in each group with that in the other groups."""
    if isinstance(column, CategoryColumn):
        categories, range_texts = column.categories, ("", "")
        counts = _Counts(sample.count_codes(column.codes, len(categories)), sample)
        distances, (*cells, overall) = _compare_categories(column, counts)
    else:
        counts = _count_ranks(column, sample)
        categories, distances = (), _compare_ranks(counts)
        range_texts, (*cells, overall) = _summarize_numbers(column, sample, counts.rank_correlations)
    separation = float(np.average(distances, weights=sample.sizes))
    is_date = isinstance(column, NumberColumn) and column.source.kind == "date"
    return Driver(
        column.name,
        is_feature,
        is_date,
        separation,
        distances,
        categories,
        range_texts,
        cells,
        overall,
        counts.fractions,
    )


def _compare_categories(column: CategoryColumn, counts: _Counts) -> tuple[Floats, list[Distribution]]:
    """Return the total variation distances, and the distribution of each group and then of all rows."""
    differences, overall = counts.fractions - counts.other_fractions, _normalize_rows(counts.values.sum(axis=0))
    variances = overall * (1 - overall)
    null_means = np.minimum(counts.standard_errors[:, None] * np.sqrt(variances / (2 * np.pi) + 1e-300), variances)
    distances = _subtract_null_mean(np.abs(differences).sum(axis=1) / 2, null_means.sum(axis=1))
    cells = []
    groups = zip(
        [*counts.fractions, overall], [*counts.other_fractions, overall], [*counts.standard_errors, 0], strict=True
    )
    for fractions, other_fractions, standard_error in groups:
        text, codes = _describe_fractions(column, fractions[:-1], overall[:-1])
        # Cohen's h, less its standard error. Unlike the difference, it rates 7% against 27% above 47% against 67%.
        own_angle, other_angle = (
            2 * math.asin(min(each[codes].sum(), 1) ** 0.5) for each in (fractions, other_fractions)
        )
        effect = math.copysign(
            math.tanh(max(abs(own_angle - other_angle) - standard_error, 0)), own_angle - other_angle
        )
        cells.append(Distribution(text, fractions[:-1], float(fractions[-1]), effect))
    return distances * np.isfinite(counts.standard_errors), cells


def _describe_fractions(column: CategoryColumn, fractions: Floats, overall: Floats) -> tuple[str, slice]:
    """Return the text of a cell, and the codes that its percentage counts."""
    if column.is_count:
        # Every cell gives the share above the same count, so that a higher percentage means higher counts.
        index = int(np.abs(overall.cumsum()[:-1] - overall.sum() / 2).argmin())
        codes = slice(index + 1, len(fractions))
        return f"{format_rounded_percentage(float(fractions[codes].sum()))} over {column.categories[index]}", codes
    is_named = np.array([name != OTHER for name in column.categories])
    # Of two categories, every cell names the rarer one, so that the percentages can be compared.
    index = int(overall.argmin() if len(is_named) == 2 else np.where(is_named, fractions, -1).argmax())
    name, percentage = column.categories[index], format_rounded_percentage(fractions[index])
    return f"{percentage} are {name}" if name[:1].isdigit() else f"{name}: {percentage}", slice(index, index + 1)


def format_rounded_percentage(fraction: float) -> str:
    """Format a percentage without decimals, except near 0% and 100%."""
    return format_percentage(round(fraction, 2) if 0.01 <= fraction <= 0.99 else round(fraction, 12))


def _count_ranks(column: NumberColumn, sample: GroupSample) -> _Counts:
    edges = column.compute_quantiles(np.linspace(0, 1, _RANK_BIN_COUNT + 1))
    edges = np.unique(np.append(edges, np.nextafter(edges[0], np.inf)))
    return _Counts(sample.count_codes(column.find_bins(edges, -1), len(edges)), sample)


def _compare_ranks(counts: _Counts) -> Floats:
    """Return each group's distance from the other groups."""
    errors, differences = counts.standard_errors, counts.fractions - counts.other_fractions
    cumulative = differences[:, :-1].cumsum(axis=1)
    above, below = cumulative.max(axis=1, initial=0), -cumulative.min(axis=1, initial=0)
    # Kuiper's statistic also finds a group that lies between the others, but it needs more rows.
    distances = np.maximum(
        _subtract_null_mean(np.maximum(above, below), np.minimum(_KS_NULL_MEAN * errors, _KS_NULL_MEAN_OF_ONE_ROW)),
        _subtract_null_mean(above + below, _KUIPER_NULL_MEAN * errors),
    )
    return distances * np.isfinite(errors)


def _summarize_numbers(
    column: NumberColumn, sample: GroupSample, effects: Floats
) -> tuple[tuple[str, str], list[Distribution]]:
    """Return the range, and the distribution of each group and then of all rows."""
    slices = [*map(sample.get_slice, range(len(sample.sizes))), slice(None)]
    boxes = np.array([column.compute_quantiles(_BOX_LEVELS, rows) for rows in slices])
    # The range spans every box and nearly all rows, but no extreme value.
    spanned = np.append(boxes[:, 1:-1], column.compute_quantiles([0.01, 0.99]))
    low, high = np.nanmin(spanned), np.nanmax(spanned)
    if low == high:
        low, high = column.compute_quantiles([0, 1])

    def normalize_values(values: Floats) -> Floats:
        return (values.clip(low, high) / 2 - low / 2) / max(high / 2 - low / 2, np.finfo(float).smallest_subnormal)

    bins = np.nan_to_num(normalize_values(column.values) * BIN_COUNT, nan=-1).astype(np.intp).clip(max=BIN_COUNT - 1)
    counts = sample.count_codes(bins, BIN_COUNT)
    all_fractions = _normalize_rows(np.vstack([counts, counts.sum(axis=0)]))
    extra_digits = _count_extra_digits(column, boxes[:-1, 2][np.abs(effects) >= MIN_MARKED_EFFECT], boxes[-1, 2])
    cells = [
        Distribution(
            column.format_value(box[2], extra_digits),
            fractions[:-1],
            float(fractions[-1]),
            float(effect),
            () if np.isnan(box[2]) else tuple(normalize_values(box).tolist()),
        )
        for box, fractions, effect in zip(boxes, all_fractions, [*effects, 0], strict=True)
    ]
    return (column.format_value(low), column.format_value(high)), cells


def _count_extra_digits(column: NumberColumn, medians: Floats, overall_median: float) -> int:
    """Return the fewest extra digits at which those `medians` that differ from `overall_median` also read so."""
    distinct_medians = medians[np.isfinite(medians) & (medians != overall_median)].tolist()
    for extra_digits in range(_MAX_EXTRA_DIGITS + 1):
        rounded_medians = {column.round_value(median, extra_digits) for median in distinct_medians}
        if column.round_value(overall_median, extra_digits) not in rounded_medians:
            return extra_digits
    return 0
