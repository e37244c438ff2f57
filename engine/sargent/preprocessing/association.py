"""Pairwise tests of independence between columns of any type, on discretized values."""

import math
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import chdtrc

from sargent.arrays import Floats, Indexes, Mask
from sargent.tables.table import Column

MAX_LEVELS = 25
"""Rarer categories are pooled into the last level."""
_MAX_BINS = 6


@dataclass(frozen=True, eq=False)
class Associations:
    """Statistics of each pair of columns, over the rows that have both. All have shape (n_columns, n_partners)."""

    p_values: Floats
    information: Floats
    """Mutual information in nats, less its expected value under independence."""
    determination: Floats
    """The fraction of the column's entropy that the partner explains (Theil's U)."""
    has_empty_cell: Mask
    """Whether some combination of levels never occurs."""


def discretize_values(values: Floats) -> Indexes:
    """Return the quantile bin of each value, or −1 for NaN. Equal values share a bin."""
    observed_mask = ~np.isnan(values)
    _, ranks, counts = np.unique(values[observed_mask], return_inverse=True, return_counts=True)
    # About ten rows for each cell of a contingency table.
    bin_count = min(max(round(math.sqrt(len(ranks) / 10)), 2), _MAX_BINS)
    bins = np.arange(len(counts))
    if len(counts) > bin_count:
        quantiles = (np.cumsum(counts) - counts / 2) / len(ranks)
        bins = np.unique(np.floor(quantiles * bin_count), return_inverse=True)[1]
    codes = np.full(len(values), -1)
    codes[observed_mask] = bins[ranks]
    return codes


def discretize_column(column: Column, row_indices: Indexes, is_category: bool = False) -> Indexes:
    """Return a level for each of the table rows `row_indices`, or −1 for a missing value.

    A text column, or any column if `is_category`, keeps its `MAX_LEVELS` commonest values apart. Others are binned.
    """
    if column.kind == "text":
        values = np.where((codes := column.get_categories()[0][row_indices]) < 0, np.nan, codes)
    else:
        values = (column.get_epoch_days() if column.values is None else column.values)[row_indices]
        if not is_category:
            return discretize_values(values)
    observed_mask = ~np.isnan(values)
    _, indices, counts = np.unique(values[observed_mask], return_inverse=True, return_counts=True)
    levels = np.full(len(values), -1)
    levels[observed_mask] = np.argsort(np.argsort(-counts, kind="stable")).clip(max=MAX_LEVELS)[indices]
    return levels


def compute_associations(codes: Indexes, partner_codes: Indexes) -> Associations:
    """Test each column of `codes` against each column of `partner_codes`.

    The statistic is the lesser of G and Pearson's χ². Each is too large in a different kind of sparse table.

    Parameters
    ----------
    codes : ndarray of int, shape (n_columns, n_samples)
    partner_codes : ndarray of int, shape (n_partners, n_samples)
        Levels from 0, and −1 for a missing value.
    """
    indicators, owners, starts = _encode_one_hot(codes)
    partner_indicators, partner_owners, partner_starts = _encode_one_hot(partner_codes)

    def sum_blocks(cells: np.ndarray) -> Floats:
        return np.add.reduceat(np.add.reduceat(cells, starts, axis=0, dtype=float), partner_starts, axis=1)

    # Each block of this matrix is the contingency table of one pair.
    observed = (indicators @ partner_indicators.T).astype(float)
    row_sums, column_sums = np.add.reduceat(observed, partner_starts, axis=1), np.add.reduceat(observed, starts, axis=0)
    totals = np.add.reduceat(row_sums, starts, axis=0).clip(1)
    expected = (row_sums / totals[owners])[:, partner_owners] * column_sums[owners]
    ratios = np.divide(observed, expected, out=np.ones_like(observed), where=observed > 0)
    g_statistics = 2 * sum_blocks(observed * np.log(ratios))
    statistics = np.minimum(g_statistics, sum_blocks(observed * ratios) - totals).clip(0)
    level_counts = np.add.reduceat(row_sums > 0, starts, axis=0, dtype=int)
    partner_level_counts = np.add.reduceat(column_sums > 0, partner_starts, axis=1, dtype=int)
    degrees = ((level_counts - 1).clip(0) * (partner_level_counts - 1).clip(0)).clip(1)
    entropies = -np.add.reduceat(row_sums * np.log(row_sums.clip(1) / totals[owners]), starts, axis=0)
    return Associations(
        chdtrc(degrees, statistics),
        (statistics - degrees).clip(0) / (2 * totals),
        np.divide(g_statistics / 2, entropies, out=np.zeros_like(entropies), where=entropies > 0),
        sum_blocks(observed == 0) > 0,
    )


def _encode_one_hot(codes: Indexes) -> tuple[np.ndarray, Indexes, Indexes]:
    """Return the indicators, of shape (n_levels, n_samples), the column of each level, and each column's first."""
    level_counts = codes.max(axis=1, initial=0) + 1
    owners, starts = np.repeat(np.arange(len(codes)), level_counts), np.cumsum(level_counts) - level_counts
    levels = np.arange(len(owners)) - starts[owners]
    return (codes[owners] == levels[:, None]).astype(np.float32), owners, starts
