"""The marginal profile of each number column, and the basis functions built on it."""

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.outliers.cells.config import CELL
from sargent.outliers.cells.kernels import MAX_INPUT
from sargent.outliers.cells.parameters import MISSING_VALUE_CODES, BasisFunctions, ColumnProfiles
from sargent.outliers.privacy import conceal_statistic

_NEAR_ZERO = 0.1
_CODE_MARGIN = 0.1
_MAX_DECIMALS = 4
_MAX_MIXED_FRACTION = 0.2
_MAX_INDICATORS = 12


def get_quantiles(sorted_values: Floats, counts: Indexes, probabilities: Floats | list[float]) -> Floats:
    """Return shape (n_probabilities, n_columns), from the first `counts` entries of each row of `sorted_values`."""
    probabilities = np.reshape(probabilities, (len(probabilities), -1))
    indices = np.rint(probabilities * np.maximum(counts - 1, 0)).astype(np.intp)
    return sorted_values[np.arange(len(counts)), indices]


def _get_smoothed_quantiles(sorted_values: Floats, counts: Indexes, probabilities: list[float]) -> Floats:
    """Like `get_quantiles`, as the mean of two adjacent values, so that a stored quantile is no source cell."""
    offsets = 0.5 / np.maximum(counts - 1, 1)
    low, high = (np.clip(np.array(probabilities)[:, None] + sign * offsets + 1e-9, 0, 1) for sign in (-1, 1))
    return get_quantiles(sorted_values, counts, low) / 2 + get_quantiles(sorted_values, counts, high) / 2


def transform_values(values: Floats, profiles: ColumnProfiles, columns: Indexes, uses_log: Mask) -> Floats:
    """Put `values`, of shape (len(columns), n), on each column's linear or logarithmic scale."""
    centers = np.where(uses_log, 0, profiles.centers[columns])
    divisors = np.where(uses_log, profiles.log_offsets[columns], profiles.widths[columns])
    with np.errstate(over="ignore"):
        scaled = np.clip((values - centers[:, None]) / divisors[:, None], -MAX_INPUT, MAX_INPUT)
    ratios = scaled[uses_log]  # This formula is several times as fast as `np.arcsinh`.
    scaled[uses_log] = np.copysign(np.log(np.abs(ratios) + np.sqrt(ratios**2 + 1)), ratios)
    return scaled


def inverse_transform_values(scaled: Floats, profiles: ColumnProfiles, uses_log: Mask) -> Floats:
    """Undo `transform_values` for all columns."""
    return inverse_transform_cells(scaled, profiles, uses_log, np.indices(scaled.shape)[0])


def inverse_transform_cells(scaled: Floats, profiles: ColumnProfiles, uses_log: Mask, columns: Indexes) -> Floats:
    """Undo `transform_values` for cells whose `columns` have the shape of `scaled`."""
    log_mask = uses_log[columns]
    with np.errstate(over="ignore"):
        values = scaled * profiles.widths[columns] + profiles.centers[columns]
        values[log_mask] = np.sinh(scaled[log_mask]) * profiles.log_offsets[columns[log_mask]]
    return values


def fit_profiles(numbers: Floats, knot_probabilities: tuple[float, ...]) -> tuple[ColumnProfiles, Floats, Indexes]:
    """Profile `numbers`, of shape (n_columns, n_rows).

    Returns
    -------
    profiles : ColumnProfiles
    quantiles : ndarray of shape (n_columns, 5 + n_knots)
        The lower and upper bound, the 5th, 50th and 95th percentiles, then the knots, in the columns' units.
    distinct_counts : ndarray of shape (n_columns,)
    """
    ordered = np.sort(numbers)
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    ordered[counts == 0, 0] = 0
    with np.errstate(over="ignore"):
        steps = np.diff(ordered, append=np.nan)
    distinct_counts = np.count_nonzero(steps > 0, axis=1) + 1
    is_discrete = distinct_counts <= CELL.max_discrete_values
    steps[~(steps > 0)] = np.inf
    resolutions = get_quantiles(np.sort(steps), distinct_counts - 1, [0.1])[0]
    resolutions[~np.isfinite(resolutions)] = 1
    max_rare_counts = CELL.rare_fraction * counts + 1.5
    zero_counts = np.count_nonzero(ordered == 0, axis=1)
    is_nonnegative = np.count_nonzero(ordered < 0, axis=1) < max_rare_counts
    are_codes_rare = np.count_nonzero(np.isin(ordered, MISSING_VALUE_CODES), axis=1) < max_rare_counts

    point_masses = _find_point_masses(
        ordered, counts, np.where(is_discrete, CELL.discrete_point_mass_fraction, CELL.point_mass_fraction)
    )
    point_masses[distinct_counts <= 2] = np.nan
    _conceal_statistics(point_masses[None], numbers)
    has_mass = ~np.isnan(point_masses)
    ordered[has_mass] = np.sort(np.where(ordered[has_mass] == point_masses[has_mass, None], np.nan, ordered[has_mass]))
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    trimmed = np.where(counts > 10, np.floor(CELL.trimmed_fraction * counts + 1) / np.maximum(counts - 1, 1), 0)
    trimmed[distinct_counts <= 2] = 0
    bounds = get_quantiles(ordered, counts, np.array([trimmed, 1 - trimmed])).T
    percentiles = _get_smoothed_quantiles(ordered, counts, [0.05, 0.5, 0.95, *knot_probabilities]).T
    _conceal_statistics(percentiles.T, numbers)
    low, centers, high = percentiles.T[:3]
    with np.errstate(over="ignore"):
        widths = np.clip(high - low, resolutions, np.finfo(np.float64).max)

    magnitudes = np.sort(np.where(ordered == 0, np.nan, np.abs(ordered)))
    smallest, log_offsets, typical = _get_smoothed_quantiles(
        magnitudes, np.count_nonzero(magnitudes > 0, axis=1), [0.01, 0.02, 0.5]
    )
    _conceal_statistics(log_offsets[None], numbers)
    # Where the other values come close to zero, more than a few zeros are real.
    is_zero_rare = zero_counts < np.where(smallest < _NEAR_ZERO * typical, max_rare_counts / 4 + 1, max_rare_counts)
    has_log = ~is_discrete & (high > low) & (np.maximum(high, -low) / 1.3 > log_offsets)
    unused = np.zeros(len(numbers))
    profiles = ColumnProfiles(
        centers.copy(), widths, np.where(has_log, log_offsets, 0), has_log, unused, point_masses, resolutions,
        _find_grid_factors(ordered, counts, widths), is_nonnegative, is_zero_rare, are_codes_rare,
    )  # fmt: skip
    columns = np.arange(len(numbers))
    linear, log = (transform_values(percentiles[:, :3], profiles, columns, m) for m in (has_log & False, has_log))
    is_skewed = _compute_skewness(log) < _compute_skewness(linear)

    # More wrong values than were trimmed must not stretch the bounds.
    low, high = transform_values(get_quantiles(ordered, counts, [0.02, 0.98]).T, profiles, columns, is_skewed).T
    margin = np.where(high > low, 2 * (high - low), np.inf)
    limits = inverse_transform_values(np.column_stack([low - margin, high + margin]), profiles, is_skewed)
    bounds = np.column_stack([
        np.fmin(np.maximum(bounds[:, 0], limits[:, 0]), point_masses),
        np.fmax(np.minimum(bounds[:, 1], limits[:, 1]), point_masses),
    ])  # fmt: skip
    # Moved outward, since bounds that moved inward could leave no value between them.
    _conceal_statistics(bounds.T[:1], numbers, -1)
    _conceal_statistics(bounds.T[1:], numbers, 1)
    # 999 is an ordinary price if the others run from 900 to 5,000.
    codes, margin = np.array(MISSING_VALUE_CODES)[:, None], _CODE_MARGIN * bounds[:, 1] - _CODE_MARGIN * bounds[:, 0]
    are_codes_rare &= ~((codes > 0) & (codes >= bounds[:, 0] - margin) & (codes <= bounds[:, 1])).any(axis=0)
    scaled_bounds = transform_values(bounds, profiles, columns, is_skewed)
    scaled_bounds[:, 1] = np.maximum(scaled_bounds[:, 1], scaled_bounds[:, 0] + 1e-6)
    profiles = profiles._replace(are_codes_rare=are_codes_rare, is_skewed=is_skewed, bounds=scaled_bounds)
    return profiles, np.hstack([bounds, percentiles]), distinct_counts


def _conceal_statistics(statistics: Floats, numbers: Floats, direction: int = 0) -> None:
    """Move, in place, each of `statistics`, of shape (n_statistics, n_columns), that equals a source row."""
    for statistic in statistics:
        # A few columns rule out nearly every match at little cost.
        if ((numbers[:4] == statistic[:4, None]) | np.isnan(numbers[:4])).all(axis=0).any():
            statistic[:] = conceal_statistic(statistic, numbers.T, direction)


def _compute_skewness(percentiles: Floats) -> Floats:
    low, median, high = percentiles.T
    return np.abs(low + high - 2 * median) / np.maximum(high - low, 1e-300)


def _find_point_masses(ordered: Floats, counts: Indexes, min_fractions: Floats) -> Floats:
    # A run of that length covers two of these evenly spaced positions.
    candidates = get_quantiles(ordered, counts, np.linspace(0, 1, round(2 / CELL.point_mass_fraction) + 1))
    point_masses = np.full(len(ordered), np.nan)
    for column in np.flatnonzero((candidates[1:] == candidates[:-1]).any(axis=0)):
        values = candidates[:, column]
        run_lengths = np.searchsorted(ordered[column], values, "right") - np.searchsorted(ordered[column], values)
        if run_lengths.max() >= min_fractions[column] * counts[column]:
            point_masses[column] = values[run_lengths.argmax()]
    return point_masses


def _find_grid_factors(ordered: Floats, counts: Indexes, widths: Floats) -> Floats:
    factors, is_mixed = np.zeros(len(ordered)), np.zeros(len(ordered), bool)
    probes = get_quantiles(ordered, counts, np.linspace(0.1, 0.9, 9)).T
    for factor in 10.0 ** np.arange(_MAX_DECIMALS + 1):
        # Values that are tiny, or too large to have decimals, lie on any grid.
        is_testable = (counts >= 50) & (widths > 0.5 / factor) & (np.abs(probes).max(axis=1) < 1e12 / factor)
        columns = np.flatnonzero((factors == 0) & is_testable & (count_off_grid(probes, factor) <= 1))
        is_grid = count_off_grid(ordered[columns], factor) < CELL.rare_fraction * counts[columns] + 1
        factors[columns[is_grid]] = factor
        if factor > 1:
            # Where most values need fewer decimals, the precision varies, and more decimals are no sign of an error.
            columns = columns[is_grid]
            is_mixed[columns] = count_off_grid(ordered[columns], factor / 10) < _MAX_MIXED_FRACTION * counts[columns]
    return np.where(is_mixed, 0, factors)


def count_off_grid(values: Floats, factor: float) -> Indexes:
    """Count the entries in each row of `values` that `factor` does not make integers."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = values * factor
        return np.count_nonzero(np.abs(scaled - np.rint(scaled)) > 1e-3, axis=1)


def build_basis(
    numbers: Floats, levels: Floats, profiles: ColumnProfiles, quantiles: Floats, both_scales: bool
) -> tuple[BasisFunctions, Floats]:
    """Return the candidate basis functions, and their values on the sample, of shape (n_functions, n_rows).

    Each number column gives its linear and logarithmic value, or only the more symmetric one, and a hinge at each
    knot. Each category column gives indicators of its most frequent levels.
    """
    number_count = len(numbers)
    columns, uses_log = list_scales(profiles, both_scales)
    low, high = transform_values(quantiles[columns, :2], profiles, columns, uses_log).T
    margin = CELL.extrapolation * (high - low)
    parts = [(columns, uses_log, low - margin, high + margin)]
    all_columns = np.arange(number_count)
    low, high = profiles.bounds.T
    knots = transform_values(quantiles[:, 5:], profiles, all_columns, profiles.is_skewed).T
    for index, knot in enumerate(knots):
        is_new = (knot > (knots[index - 1] if index else low)) & (knot < high)
        ends = (low, knot) if 2 * index < len(knots) else (knot, high)
        parts.append(tuple(array[is_new] for array in (all_columns, profiles.is_skewed, *ends)))
    columns, uses_log, lows, highs = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    inputs = columns + number_count * uses_log
    distinct_inputs, input_indices = np.unique(inputs, return_inverse=True)
    sources = distinct_inputs % number_count
    scaled = transform_values(numbers[sources], profiles, sources, distinct_inputs >= number_count)
    regressors = np.clip(scaled[input_indices], lows[:, None], highs[:, None])

    level_counts = np.nan_to_num(np.fmax.reduce(levels, axis=1) + 1).astype(np.intp)
    indicator_counts = np.where(level_counts == 2, 1, np.minimum(level_counts, _MAX_INDICATORS))
    categories, indicated = np.nonzero(np.arange(_MAX_INDICATORS) < indicator_counts[:, None])
    indicators = np.where(np.isnan(levels[categories]), np.nan, levels[categories] == indicated[:, None])
    regressors = np.vstack([regressors, indicators])
    is_missing = np.isnan(regressors)
    regressors[is_missing] = 0
    means = regressors.sum(axis=1) / np.maximum(np.count_nonzero(~is_missing, axis=1), 1)
    regressors -= means[:, None]
    regressors[is_missing] = 0
    inputs = np.r_[inputs, 2 * number_count + categories]
    return BasisFunctions(inputs, np.r_[lows, indicated], np.r_[highs, indicated], means), regressors


def list_scales(profiles: ColumnProfiles, both_scales: bool) -> tuple[Indexes, Mask]:
    """Return the column, and whether the scale is logarithmic, of each column's one or two candidate scales."""
    columns = np.arange(len(profiles.centers))
    second = columns[(profiles.log_offsets > 0) & both_scales]
    return np.r_[columns, second], np.r_[profiles.is_skewed, ~profiles.is_skewed[second]]


def get_input_columns(inputs: Indexes, number_count: int) -> Indexes:
    """Return the index among a block's number and category columns of each input of `BasisFunctions`."""
    return np.where(inputs >= number_count, inputs - number_count, inputs)
