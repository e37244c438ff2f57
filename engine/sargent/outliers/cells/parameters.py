"""The fitted parameters of a block of columns, as named tuples of arrays that kernels accept.

A column is modelled on a linear scale, ``(x - center) / width``, or a logarithmic one, ``asinh(x / log_offset)``.
Every entry is a quantile or a regression coefficient over many rows, so no source row can be read back.
"""

from typing import NamedTuple

from sargent.arrays import Floats, Indexes, Mask

MISSING_VALUE_CODES = (-1.0, -9.0, -99.0, -999.0, -9999.0, -99999.0, 999.0, 9999.0, 99999.0, 999999.0)
RESIDUAL_BIN_COUNT = 49
RESIDUAL_BIN_WIDTH = 0.5
"""Standardized residuals z are binned by ``asinh(z)``, symmetrically about zero."""


class ColumnProfiles(NamedTuple):
    """The marginal distribution of each number column. Arrays have shape (n_columns,) unless noted."""

    centers: Floats
    widths: Floats
    log_offsets: Floats
    """Zero where the column has no logarithmic scale."""
    is_skewed: Mask
    """Whether the logarithmic scale is the more symmetric one."""
    bounds: Floats
    """Shape (n_columns, 2): the range without its most extreme values, on the more symmetric scale."""
    point_masses: Floats
    """A value that fills much of the column, such as 0 for no purchases, or NaN. Its cells are not scored."""
    resolutions: Floats
    """The distance between adjacent values."""
    grid_factors: Floats
    """The power of ten that makes nearly all values integers, or zero."""
    is_nonnegative: Mask
    is_zero_rare: Mask
    are_codes_rare: Mask
    """Whether few cells hold one of `MISSING_VALUE_CODES`."""


class BasisFunctions(NamedTuple):
    """The regressors, of shape (n_functions,). Each is 0 where its input is missing.

    The inputs are the number columns on the linear scale, the same on the logarithmic scale, then the category
    columns. A number gives ``clip(input, low, high) - mean``, and a category ``(input == low) - mean``.
    """

    inputs: Indexes
    lows: Floats
    highs: Floats
    means: Floats


class Regressions(NamedTuple):
    """One sparse linear function of the basis functions per number column."""

    intercepts: Floats
    terms: Indexes
    """Shape (n_columns, n_terms): indices of basis functions, padded with -1."""
    coefficients: Floats


class Conditionals(NamedTuple):
    """A Student t distribution of each number column given the others, on the scale that `uses_log` selects."""

    is_modelled: Mask
    uses_log: Mask
    term_errors: Floats
    """Shape (n_columns, n_terms): the error that each term adds to the location when its input is unknown."""
    effect_columns: Indexes
    """The category column whose levels shift the location, or -1."""
    effects: Floats
    """Shape (n_columns, n_levels)."""
    effect_errors: Floats
    degrees_of_freedom: Floats
    min_scales: Floats
    marginal_medians: Floats
    marginal_widths: Floats
    """The location and scale of the Cauchy distribution of an arbitrary wrong value."""
    subgroup_densities: Floats
    """Shape (n_columns, RESIDUAL_BIN_COUNT): the density of ``asinh(z)`` where many rows share a large residual."""


class BlockParameters(NamedTuple):
    profiles: ColumnProfiles
    basis: BasisFunctions
    locations: Regressions
    log_scales: Regressions
    conditionals: Conditionals
