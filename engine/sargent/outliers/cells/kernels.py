"""Kernels that evaluate the basis functions and score cells, on tiles of rows stored column by column."""

import math
from typing import Any

import numpy as np

from sargent.arrays import Floats
from sargent.compute.jit import jit_inline_kernel, jit_inner_kernel, jit_kernel
from sargent.compute.simd.lanes import (
    LANE_COUNT,
    simd_abs,
    simd_load,
    simd_max,
    simd_min,
    simd_select_less,
    simd_splat,
    simd_store,
)
from sargent.outliers.cells.config import CELL
from sargent.outliers.cells.parameters import (
    MISSING_VALUE_CODES,
    RESIDUAL_BIN_COUNT,
    RESIDUAL_BIN_WIDTH,
    BasisFunctions,
    BlockParameters,
    ColumnProfiles,
    Conditionals,
    Regressions,
)

MIN_EVIDENCE = -8.0
"""The evidence of a cell that is not scored."""
MAX_INPUT = 1e15
"""Scaled inputs are clipped here, so that their squares are finite in single precision."""
_MAX_LOG_SCALE = 10.0
_TILE_ROWS = 128
_TILE_VECTORS = _TILE_ROWS // LANE_COUNT
_LOG_SCREENING_Z = math.log(CELL.screening_z_score)
_SCREENED_EVIDENCE = -1.0
_MAX_UNCERTAINTY, _MAX_EXCUSED_EXCESS = 3.0, 2.0
_IMPOSSIBLE_CODE_EVIDENCE, _CERTAIN_EVIDENCE = CELL.impossible_code_evidence, CELL.certain_evidence
_SLIPS, _CODE_WEIGHT, _OFF_GRID_EVIDENCE = CELL.slip_weights, CELL.code_weight, CELL.off_grid_evidence


@jit_inline_kernel
def _approximate_log(value: np.float32) -> np.float32:
    """Return ln(`value`) to single precision, for `value` >= 0. Unlike `math.log`, it vectorizes."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32((bits - 0x3F3504F3) >> 23)  # The constant is sqrt(0.5).
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = ratio * ratio
    series = np.float32(2 / 3) + square * (np.float32(2 / 5) + square * np.float32(2 / 7))
    return ratio * (np.float32(2) + square * series) + np.float32(exponent) * np.float32(math.log(2))


@jit_inline_kernel
def _clip_value(value: Any, low: Any, high: Any) -> Any:
    """Clip `value`, keeping NaN."""
    value = low if value < low else value
    return high if value > high else value


@jit_inner_kernel
def _load_inputs(values: Floats, start: int, profiles: ColumnProfiles, inputs: Floats) -> None:
    """Fill `inputs` from the columns in `values`. Lanes past the last row keep their earlier contents."""
    number_count = len(profiles.centers)
    for column in range(len(values)):
        source = values[column, start : start + _TILE_ROWS]
        output = inputs[number_count + column]
        if column >= number_count:
            for lane in range(len(source)):
                output[lane] = source[lane]
            continue
        linear, center, factor = inputs[column], profiles.centers[column], 1 / profiles.widths[column]
        for lane in range(len(source)):
            linear[lane] = _clip_value((source[lane] - center) * factor, -MAX_INPUT, MAX_INPUT)
        if profiles.log_offsets[column] > 0:
            factor = 1 / profiles.log_offsets[column]
            for lane in range(len(source)):
                output[lane] = _clip_value(source[lane] * factor, -MAX_INPUT, MAX_INPUT)
            for lane in range(len(output)):
                value = output[lane]
                magnitude = _approximate_log(abs(value) + np.sqrt(value * value + np.float32(1)))
                output[lane] = magnitude if value > 0 else -magnitude if value <= 0 else value


@jit_inner_kernel
def _evaluate_basis(inputs: Floats, first_category: int, basis: BasisFunctions, regressors: Floats) -> None:
    zero, half, one = simd_splat(inputs, 0.0), simd_splat(inputs, 0.5), simd_splat(inputs, 1.0)
    for function in range(len(basis.inputs)):
        low, high = simd_splat(inputs, basis.lows[function]), simd_splat(inputs, basis.highs[function])
        source, mean = basis.inputs[function], simd_splat(inputs, basis.means[function])
        for vector in range(_TILE_VECTORS):
            value = simd_load(inputs, source * _TILE_VECTORS + vector)
            if source >= first_category:
                regressor = simd_select_less(simd_abs(value - low), half, one, zero)
            else:
                regressor = simd_min(high, simd_max(low, value))
            # The comparison is false for NaN.
            regressor = simd_select_less(value, simd_splat(inputs, np.inf), regressor - mean, zero)
            simd_store(regressors, function * _TILE_VECTORS + vector, regressor)


@jit_inner_kernel
def _evaluate_regression(regressions: Regressions, column: int, regressors: Floats, output: Floats) -> None:
    for vector in range(0, _TILE_VECTORS, 2):
        first = second = simd_splat(output, regressions.intercepts[column])
        for term in range(regressions.terms.shape[1]):
            source = regressions.terms[column, term] * _TILE_VECTORS + vector
            if source >= 0:
                coefficient = simd_splat(output, regressions.coefficients[column, term])
                first = first + coefficient * simd_load(regressors, source)
                second = second + coefficient * simd_load(regressors, source + 1)
        simd_store(output, vector, first)
        simd_store(output, vector + 1, second)


@jit_inline_kernel
def _compute_uncertainty(inputs: Floats, source: int, lane: int, profiles: ColumnProfiles) -> float:
    """Return 1 for a missing input, 0 for one within its column's bounds, and more the farther it is outside."""
    number_count = len(profiles.centers)
    if math.isnan(inputs[source, lane]):
        return 1.0
    if source >= 2 * number_count:
        return 0.0
    column = source - number_count * (source >= number_count)
    value = inputs[column + number_count * profiles.is_skewed[column], lane]
    low, high = profiles.bounds[column, 0], profiles.bounds[column, 1]
    excess = max(low - value, value - high)
    return min(4 * excess / (high - low), _MAX_UNCERTAINTY) if excess > 0 else 0.0


@jit_inline_kernel
def _transform_value(value: float, column: int, uses_log: bool, profiles: ColumnProfiles) -> tuple[float, float]:
    """Return `value` on the column's scale, and the derivative of the transform."""
    if uses_log:
        ratio = _clip_value(value / profiles.log_offsets[column], -MAX_INPUT, MAX_INPUT)
        root = math.sqrt(ratio * ratio + 1)
        return math.copysign(math.log(abs(ratio) + root), ratio), 1 / (root * profiles.log_offsets[column])
    scaled = (value - profiles.centers[column]) / profiles.widths[column]
    return _clip_value(scaled, -MAX_INPUT, MAX_INPUT), 1 / profiles.widths[column]


@jit_inline_kernel
def _is_off_grid(value: float, grid_factor: float) -> bool:
    scaled = value * grid_factor
    return abs(scaled - np.rint(scaled)) > 1e-3


@jit_inline_kernel
def _compute_t_density(z: float, degrees: float) -> float:
    # The first factor approximates the normalizing constant within 1% for 2 or more degrees of freedom.
    density, power, exponent = 0.3989 * (1 - 0.24 / degrees), 1 / math.sqrt(1 + z * z / degrees), int(degrees) + 1
    while exponent > 0:  # Repeated squaring takes a fraction of the time of `pow`.
        density *= power if exponent & 1 else 1.0
        power, exponent = power * power, exponent >> 1
    return density


@jit_inner_kernel
def _compute_evidence(
    value: float,
    column: int,
    location: float,
    scale: float,
    grid_factor: float,
    excess: float,
    profiles: ColumnProfiles,
    conditionals: Conditionals,
) -> float:
    """Return the log-likelihood ratio of "the cell is wrong" to "the cell follows its conditional distribution".

    `excess` is how far `value` lies outside its column's bounds, as from `_compute_uncertainty`.
    """
    uses_log, degrees = conditionals.uses_log[column], conditionals.degrees_of_freedom[column]
    transformed, slope = _transform_value(value, column, uses_log, profiles)
    z = (transformed - location) / scale
    root = math.sqrt(1 + z * z)
    bin_offset = int(min(math.log(abs(z) + root) / RESIDUAL_BIN_WIDTH + 0.5, RESIDUAL_BIN_COUNT // 2))
    residual_bin = RESIDUAL_BIN_COUNT // 2 + (bin_offset if z > 0 else -bin_offset)
    density = max(_compute_t_density(z, degrees), conditionals.subgroup_densities[column, residual_bin] / root)

    width = conditionals.marginal_widths[column]
    marginal_z = (transformed - conditionals.marginal_medians[column]) / width
    error_density = 1 / (math.pi * width * (1 + marginal_z * marginal_z))
    is_off_grid = _is_off_grid(value, grid_factor)
    for factor, weight in _SLIPS:
        if not _is_off_grid(value * factor, grid_factor):
            corrected, corrected_slope = _transform_value(value * factor, column, uses_log, profiles)
            # Between two grid values the ratio is one of probabilities, which have no Jacobian.
            jacobian = abs(factor) if grid_factor == 0 or is_off_grid else 1.0
            corrected_density = _compute_t_density((corrected - location) / scale, degrees) / scale
            error_density += weight * jacobian * corrected_density * corrected_slope / slope
    is_code = value == 0 and profiles.is_zero_rare[column]
    for code in MISSING_VALUE_CODES:
        is_code |= value == code and profiles.are_codes_rare[column]
    if is_code:
        error_density += _CODE_WEIGHT / max(profiles.resolutions[column] * slope, width / 100)
    evidence = math.log(error_density * scale / density) + _OFF_GRID_EVIDENCE * is_off_grid
    if evidence > _CERTAIN_EVIDENCE:
        # Among certain errors, a value far outside its column outranks one that breaks an exact relation.
        evidence = _CERTAIN_EVIDENCE + 4 * math.log1p((evidence - _CERTAIN_EVIDENCE) / 4) + 4 * excess
    return evidence + _IMPOSSIBLE_CODE_EVIDENCE * is_code * excess


@jit_inner_kernel
def _has_other_off_grid_cell(values: Floats, row: int, column: int, profiles: ColumnProfiles) -> bool:
    for other in range(len(profiles.centers)):
        if other != column and _is_off_grid(values[other, row], profiles.grid_factors[other]):
            return True
    return False


@jit_inner_kernel
def _screen_cells(
    source: Floats, observed: Floats, column: int, profiles: ColumnProfiles, min_scale: float, tile: Floats
) -> None:
    """Clip the log scales in ``tile[1]``, and write to ``tile[2]`` a margin that is positive for a suspect cell.

    ``tile[0]`` holds the locations, and ``tile[3]`` is raised to the evidence that the residuals alone give.
    """
    locations, log_scales, margins, evidence = tile[0], tile[1], tile[2], tile[3]
    min_log_scale, point_mass = np.float32(math.log(min_scale)), profiles.point_masses[column]
    grid_factor, is_zero_rare = profiles.grid_factors[column], profiles.is_zero_rare[column]
    is_nonnegative = profiles.is_nonnegative[column]
    for lane in range(len(margins)):
        log_scale = _clip_value(log_scales[lane], min_log_scale, np.float32(_MAX_LOG_SCALE))
        log_residual = _approximate_log(abs(observed[lane] - locations[lane]))
        log_scales[lane], margins[lane] = log_scale, log_residual - log_scale - np.float32(_LOG_SCREENING_Z)
    for lane in range(len(source)):
        value = source[lane]
        is_suspect = _is_off_grid(value, grid_factor) | ((value < 0) & is_nonnegative) | ((value == 0) & is_zero_rare)
        margin = np.float32(1) if is_suspect else margins[lane]
        margins[lane] = margin if (value == value) & (value != point_mass) else np.float32(MIN_EVIDENCE)
    for vector in range(_TILE_VECTORS):
        shortfall = simd_min(simd_load(margins, vector), simd_splat(tile, 0.0))
        screened = simd_splat(tile, _SCREENED_EVIDENCE) + (shortfall + shortfall)
        simd_store(evidence, vector, simd_max(screened, simd_load(evidence, vector)))


def score_cells(values: Floats, block: BlockParameters, row_evidence: Floats, details: Floats) -> None:
    """Raise `row_evidence` to the greatest evidence among each row's cells.

    Parameters
    ----------
    values : ndarray of shape (n_numbers + n_categories, n_rows)
        Number columns, then category levels. NaN is missing.
    block : BlockParameters
    row_evidence : ndarray of shape (n_rows,)
    details : ndarray of shape (n_details, n_numbers, n_rows)
        Receives the first `n_details` of each modelled cell's location, scale and evidence. With 1 or 2, the rest
        is not computed, and `row_evidence` is undefined.
    """
    row_counts = len(block.profiles.centers) + len(values), len(block.basis.inputs), 4
    inputs, regressors, tile = (np.zeros((row_count, _TILE_ROWS), np.float32) for row_count in row_counts)
    _score_tiles(values, block, row_evidence, details, inputs, regressors, tile)


@jit_kernel
def _score_tiles(
    values: Floats,
    block: BlockParameters,
    row_evidence: Floats,
    details: Floats,
    inputs: Floats,
    regressors: Floats,
    tile: Floats,
) -> None:
    profiles, basis, locations, log_scales, conditionals = block
    number_count, row_count, is_detailed = len(profiles.centers), values.shape[1], len(details) > 0
    for start in range(0, row_count, _TILE_ROWS):
        lane_count = min(_TILE_ROWS, row_count - start)
        _load_inputs(values, start, profiles, inputs)
        _evaluate_basis(inputs, 2 * number_count, basis, regressors)
        for lane in range(_TILE_ROWS):
            tile[3, lane] = MIN_EVIDENCE
        for column in range(number_count):
            if not conditionals.is_modelled[column]:
                continue
            _evaluate_regression(locations, column, regressors, tile[0])
            _evaluate_regression(log_scales, column, regressors, tile[1])
            effect_column, uses_log = conditionals.effect_columns[column], conditionals.uses_log[column]
            levels = inputs[2 * number_count + effect_column]
            for lane in range(lane_count if effect_column >= 0 else 0):
                if levels[lane] < conditionals.effects.shape[1]:
                    tile[0, lane] += conditionals.effects[column, int(levels[lane])]
            if len(details) == 1:
                for lane in range(lane_count):
                    details[0, column, start + lane] = tile[0, lane]
                continue
            source, observed = values[column, start : start + _TILE_ROWS], inputs[column + number_count * uses_log]
            _screen_cells(source, observed, column, profiles, conditionals.min_scales[column], tile)

            for lane in range(lane_count):
                if tile[2, lane] <= 0 and not is_detailed:
                    continue
                value, location = source[lane], np.float64(tile[0, lane])
                error = conditionals.effect_errors[column] if math.isnan(levels[lane]) else 0.0
                for term in range(locations.terms.shape[1]):
                    function = locations.terms[column, term]
                    if function >= 0:
                        uncertainty = _compute_uncertainty(inputs, basis.inputs[function], lane, profiles)
                        error += conditionals.term_errors[column, term] * uncertainty
                excess = _compute_uncertainty(inputs, column, lane, profiles)
                if excess > _MAX_EXCUSED_EXCESS:
                    # Otherwise two extreme cells that predict each other would mask each other.
                    error = min(error, conditionals.marginal_widths[column] / 8)
                # Rounding to the column's resolution limits how well a value can be predicted.
                rounding = 0.5 * profiles.resolutions[column] * _transform_value(value, column, uses_log, profiles)[1]
                scale = math.hypot(max(math.exp(np.float64(tile[1, lane])), rounding), error)
                if is_detailed:
                    details[0, column, start + lane], details[1, column, start + lane] = location, scale
                    if len(details) == 2:
                        continue
                evidence = max(_SCREENED_EVIDENCE + 2 * min(tile[2, lane], 0.0), MIN_EVIDENCE)
                if tile[2, lane] > 0:
                    grid = profiles.grid_factors[column]
                    # A row with several such cells was recorded with more precision, which is no error.
                    if _is_off_grid(value, grid) and _has_other_off_grid_cell(values, start + lane, column, profiles):
                        grid = 0.0
                    evidence = max(
                        evidence,
                        _compute_evidence(value, column, location, scale, grid, excess, profiles, conditionals),
                    )
                    tile[3, lane] = max(tile[3, lane], np.float32(evidence))
                if is_detailed:
                    details[2, column, start + lane] = np.float32(evidence)
        for lane in range(lane_count):
            row_evidence[start + lane] = max(row_evidence[start + lane], tile[3, lane])
