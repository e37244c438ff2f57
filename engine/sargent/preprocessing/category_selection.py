"""Which categories are features.

A category that is independent of the other columns splits every cluster into one part per level. So a category is a
feature only if it is related to other features, or if there is little else.
"""

from collections.abc import Sequence

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from sargent.arrays import Indexes, Mask
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.association import MAX_LEVELS, compute_associations, discretize_column
from sargent.preprocessing.encoding import MAX_CATEGORIES
from sargent.tables.table import Column

SAMPLE_SIZE = 2_000
_FALSE_POSITIVE_RATE = 0.005
"""The probability that an independent column is taken for a related one."""
_MIN_INFORMATION = 0.01
"""In nats; about a correlation of 0.14. A weaker relation is significant in a large sample, but forms no clusters."""
_MIN_DETERMINATION = 0.98
_MAX_TESTED_COLUMNS = 200
"""Among more categories than this, an unrelated one has too little weight to matter."""
_MIN_COVERED_FRACTION = 0.9
_MAX_INDICATOR_CELLS = 100_000_000
"""Indicator columns are dense, so this limits the memory that categories add by default (800 MB)."""


def select_categories(
    candidates: Sequence[tuple[Column, bool]], measurements: Sequence[Column], labels: Sequence[Column]
) -> dict[str, str]:
    """Decide which of `candidates` are features.

    Parameters
    ----------
    candidates : sequence of (Column, bool)
        Each column, and whether it holds categories. The others are cyclic times or short scales.
    measurements : sequence of Column
        The columns that are features in any case.
    labels : sequence of Column
        Class and outcome columns. A candidate that repeats one of them is no feature.

    Returns
    -------
    rules : dict
        For each candidate, by name, the rule that leaves it out, or "".
    """
    if not candidates or len(candidates) > _MAX_TESTED_COLUMNS:
        return {column.name: "" for column, _ in candidates}
    row_count = len(candidates[0][0].raw_cells)
    rows = sample_stratified_indices(row_count, SAMPLE_SIZE)
    codes = np.array([discretize_column(column, rows, is_category) for column, is_category in candidates])
    is_pooled = (codes == MAX_LEVELS).sum(axis=1) > (1 - _MIN_COVERED_FRACTION) * (codes >= 0).sum(axis=1)
    rules = np.where(is_pooled, "many-categories", "unrelated-category").astype(object)
    tested, strengths = np.flatnonzero(~is_pooled), np.zeros(len(candidates))
    if len(tested):
        label_codes = [discretize_column(column, rows, is_category=True) for column in labels]
        measurement_codes = discretize_measurements(measurements, rows)
        is_related, is_duplicate, strengths[tested] = _find_related(codes[tested], measurement_codes, label_codes)
        rules[tested[is_related]], rules[tested[is_duplicate]] = "", "duplicate-category"
    for rule in ("unrelated-category", "many-categories", "duplicate-category"):
        feature_count = len(measurements) + np.count_nonzero(rules == "")
        if not feature_count or (feature_count == 1 and rule == "unrelated-category" and sum(rules == rule) > 2):
            rules[rules == rule] = ""
    # The most strongly related categories come first, and a table always keeps one feature.
    widths = np.where(is_pooled, MAX_CATEGORIES, codes.max(axis=1) + 1)
    order = [j for j in np.argsort(-strengths, kind="stable") if not rules[j]]
    max_cells = _MAX_INDICATOR_CELLS * (1 if measurements else 5)
    for j, width in list(zip(order, np.cumsum(widths[order]), strict=True))[not measurements :]:
        rules[j] = "memory-limit" if int(width) * row_count > max_cells else ""
    return {column.name: rule for (column, _), rule in zip(candidates, rules, strict=True)}


def discretize_measurements(measurements: Sequence[Column], row_indices: Indexes) -> list[Indexes]:
    """Discretize the table rows `row_indices` of `measurements`, or of a sample of them in a wide table."""
    column_indices = sample_stratified_indices(len(measurements), _MAX_TESTED_COLUMNS)
    return [discretize_column(measurements[j], row_indices) for j in column_indices]


def _find_related(
    codes: Indexes, measurement_codes: list[Indexes], label_codes: list[Indexes]
) -> tuple[Mask, Mask, np.ndarray]:
    """Return whether each row of `codes` is related, whether it is a duplicate, and its greatest information."""
    count, partner_count = len(codes), len(codes) + len(measurement_codes)
    all_codes = np.array([*codes, *measurement_codes, *label_codes])
    associations = compute_associations(all_codes, all_codes)
    is_edge = associations.p_values < _FALSE_POSITIVE_RATE / max(partner_count - 1, 1)
    is_edge &= associations.information >= _MIN_INFORMATION
    np.fill_diagonal(is_edge, False)
    is_determined = associations.determination >= _MIN_DETERMINATION
    is_equal = (is_edge & is_determined & is_determined.T)[:count]
    is_duplicate = np.tril(is_equal[:, :count]).any(axis=1) | is_equal[:, partner_count:].any(axis=1)
    is_edge[np.flatnonzero(is_duplicate)] = is_edge[:, np.flatnonzero(is_duplicate)] = False
    components = connected_components(is_edge[:partner_count, :partner_count], directed=False)[1]
    # A city and its state, or the dummy columns of one category, are related by definition. That is no evidence.
    is_binary = all_codes.max(axis=1) == 1
    is_structural = is_determined | is_determined.T | (associations.has_empty_cell & np.outer(is_binary, is_binary))
    has_evidence = (is_edge & ~is_structural)[:count, :count].any(axis=1)
    group_sizes = np.bincount(components[:count], has_evidence)[components[:count]]
    min_group_size = 3 if len(measurement_codes) > 1 else 2
    is_related = np.isin(components[:count], components[count:]) | (group_sizes >= min_group_size)
    return is_related, is_duplicate, (associations.information * is_edge)[:count, :partner_count].max(axis=1)
