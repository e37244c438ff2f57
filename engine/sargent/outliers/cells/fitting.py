"""Fitting the conditional distribution of each number column in a block."""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtr, stdtrit

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.parallel import map_chunks
from sargent.outliers.cells.config import CELL, ModelCapacity
from sargent.outliers.cells.parameters import (
    RESIDUAL_BIN_COUNT,
    RESIDUAL_BIN_WIDTH,
    BasisFunctions,
    BlockParameters,
    Conditionals,
    Regressions,
)
from sargent.outliers.cells.profiles import build_basis, fit_profiles, get_input_columns, list_scales, transform_values
from sargent.outliers.cells.regression import (
    build_design,
    compute_level_medians,
    compute_masked_means,
    compute_masked_quantiles,
    fit_level_effects,
    fit_ridge,
    select_terms,
)

_BATCH_CELLS = 500_000
_SOFTENING = 0.7
"""Added in quadrature to each residual, in typical residuals, so that one near zero has a moderate logarithm."""
_SCALE_GAIN = 1.2
"""Makes up for the contrast that the softening removes."""
_SCALE_PENALTY = 20.0
_FAR_LEVEL_WEIGHT = 10.0
"""Outweighs the prior, which would leave such a level several scales short of its rows."""


def fit_block(numbers: Floats, levels: Floats, capacity: ModelCapacity) -> BlockParameters:
    """Fit each row of `numbers` on the other rows and on `levels`. Both have shape (n_columns, n_rows)."""
    fitter = _BlockFitter(numbers, levels, capacity)
    columns, uses_log = list_scales(fitter.profiles, capacity.both_scales)
    batch_size = max(1, _BATCH_CELLS // (numbers.shape[1] * (capacity.location_terms + 1)))
    batches = map_chunks(lambda a, b: fitter.fit_targets(columns[a:b], uses_log[a:b]), len(columns), batch_size)
    log_likelihoods = np.concatenate([batch[0] for batch in batches])
    order = np.lexsort([-log_likelihoods, columns])
    best = order[np.searchsorted(columns[order], np.arange(len(numbers)))]
    locations, log_scales, conditionals = (
        type(parts[0])(*(np.concatenate(arrays)[best] for arrays in zip(*parts, strict=True)))
        for parts in list(zip(*batches, strict=True))[1:]
    )
    used = np.setdiff1d(np.r_[locations.terms.ravel(), log_scales.terms.ravel()], [-1])
    locations, log_scales = (
        part._replace(terms=np.where(part.terms < 0, -1, np.searchsorted(used, part.terms)))
        for part in (locations, log_scales)
    )
    basis = BasisFunctions(*(array[used] for array in fitter.basis))
    return BlockParameters(fitter.profiles, basis, locations, log_scales, conditionals)


class _BlockFitter:
    def __init__(self, numbers: Floats, levels: Floats, capacity: ModelCapacity) -> None:
        self.numbers, self.levels, self.capacity = numbers, levels, capacity
        self.level_count = int(np.nan_to_num(np.fmax.reduce(levels, axis=None, initial=0))) + 1
        self.profiles, self.quantiles, self.distinct_counts = fit_profiles(numbers, capacity.knot_probabilities)
        self.basis, self.regressors = build_basis(numbers, levels, self.profiles, self.quantiles, capacity.both_scales)
        self.owners = get_input_columns(self.basis.inputs, len(numbers))
        self.stds = np.sqrt(np.einsum("fr,fr->f", self.regressors, self.regressors) / numbers.shape[1])
        self.stds[self.stds < 1e-6] = np.inf
        self.regressors /= self.stds[:, None]
        self.is_missing = np.isnan(np.vstack([numbers, levels]))
        self.is_extreme = np.zeros(self.is_missing.shape, bool)
        self.is_extreme[: len(numbers)] = (numbers < self.quantiles[:, :1]) | (numbers > self.quantiles[:, 1:2])
        # Selection is not robust, so it sees the regressors with their extreme inputs set to the mean.
        self.inlier_regressors = self.regressors * ~self.is_extreme[self.owners]
        self.correlations = self.inlier_regressors @ self.inlier_regressors.T / numbers.shape[1]

    def fit_targets(self, columns: Indexes, uses_log: Mask) -> tuple[Floats, Regressions, Regressions, Conditionals]:
        """Return the robust mean log-likelihood and the parameters of each column on the given scale."""
        profiles, values = self.profiles, self.numbers[columns]
        mask = ~np.isnan(values) & (values != profiles.point_masses[columns, None])
        is_modelled = (np.count_nonzero(mask, axis=1) >= CELL.min_values) & (self.distinct_counts[columns] > 2)
        values = np.where(mask & is_modelled[:, None], values, profiles.centers[columns, None])
        mask[~is_modelled] = True
        targets = transform_values(values, profiles, columns, uses_log)
        low, high, p5, medians, p95 = transform_values(self.quantiles[columns, :5], profiles, columns, uses_log).T
        slopes = np.repeat(1 / profiles.widths[columns, None], values.shape[1], axis=1)
        slopes[uses_log] = 1 / (np.cosh(targets[uses_log]) * profiles.log_offsets[columns[uses_log], None])
        rounding = 0.5 * profiles.resolutions[columns, None] * slopes
        widths = np.maximum(p95 - p5, 2 * compute_masked_means(rounding, mask))
        min_scales = CELL.min_relative_scale * widths
        floors = np.maximum(rounding, min_scales[:, None])
        margin = high - low + widths
        clipped = np.clip(targets, (low - margin)[:, None], (high + margin)[:, None])

        is_allowed = self.owners != columns[:, None]
        inlier_mask = mask & ~(self.is_extreme[columns] & is_modelled[:, None])
        terms = self._select_terms(clipped, inlier_mask, is_allowed, self.capacity.location_terms)
        location = self._fit_location(terms, clipped, mask, inlier_mask, compute_masked_means(floors, mask), widths)
        residuals = location.residuals + targets - clipped

        typical = compute_masked_quantiles(np.abs(residuals), mask, [0.7])[0]
        log_residuals = 0.5 * np.log(residuals**2 + np.maximum(_SOFTENING * typical[:, None], floors) ** 2)
        baselines = compute_masked_means(log_residuals, mask)
        log_residuals = np.clip(log_residuals - baselines[:, None], -2.5, 2.5)
        scale_terms = self._select_terms(log_residuals, mask, is_allowed, self.capacity.scale_terms)
        design = build_design(self.regressors, scale_terms)
        scale_fit = fit_ridge(design, log_residuals, np.where(mask, 1.0, 0.0), np.full(len(columns), _SCALE_PENALTY))
        scales = np.exp(_SCALE_GAIN * (log_residuals - scale_fit.residuals) + baselines[:, None])

        is_complete = mask & (location.errors < scales)
        calibration_mask = np.where(is_complete.sum(axis=1, keepdims=True) >= CELL.min_values, is_complete, mask)
        degrees, factors = _fit_t_distributions(residuals / scales, calibration_mask)
        scales = np.sqrt(np.maximum(scales * factors[:, None], floors) ** 2 + location.errors**2)
        z = residuals / scales
        log_densities = np.log(slopes / scales * _compute_t4_kernel(z))
        log_scales = self._build_regressions(scale_terms, _SCALE_GAIN * scale_fit.coefficients)
        log_scales.intercepts[:] += baselines + np.log(factors)
        conditionals = Conditionals(
            is_modelled, uses_log, location.term_errors, location.effect_columns, location.effects,
            location.effect_errors, degrees, min_scales, medians, widths,
            _estimate_subgroup_densities(z, mask, degrees),
        )  # fmt: skip
        locations = self._build_regressions(terms, location.coefficients)
        return compute_masked_means(log_densities, mask), locations, log_scales, conditionals

    def _select_terms(self, targets: Floats, mask: Mask, is_allowed: Mask, max_terms: int) -> Indexes:
        return select_terms(self.inlier_regressors, self.correlations, targets, mask, is_allowed, max_terms)

    def _build_regressions(self, terms: Indexes, coefficients: Floats) -> Regressions:
        slopes = _pad_terms(coefficients[:, 1:], terms) / self.stds[terms]
        return Regressions(coefficients[:, 0].copy(), terms, slopes)

    def _fit_location(
        self, terms: Indexes, targets: Floats, mask: Mask, inlier_mask: Mask, floors: Floats, widths: Floats
    ) -> _LocationFit:
        """Iteratively reweighted least squares, alternating with the level effects of one category column."""
        design = build_design(self.regressors, terms)
        used_terms = terms[:, : design.shape[1] - 1]
        owners, is_used = self.owners[used_terms], used_terms >= 0
        is_missing = self.is_missing[owners] & is_used[:, :, None]
        is_extreme = (self.is_extreme[owners] & is_used[:, :, None]).any(axis=1) | ~inlier_mask
        weights: Floats = np.where(is_extreme, 0.02, 1.0) * mask
        effect_columns = np.full(len(targets), -1)
        effects, row_effects = np.zeros((len(targets), self.level_count)), np.zeros(targets.shape)
        errors, penalties = np.zeros(targets.shape), np.ones(len(targets))
        for iteration in range(self.capacity.iteration_count):
            fit = fit_ridge(design, targets - row_effects, weights, penalties)
            residuals = fit.residuals
            scales = np.maximum(compute_masked_quantiles(np.abs(residuals), mask, [0.7])[0], floors)
            term_errors = self._compute_term_errors(used_terms, fit.coefficients[:, 1:] * is_used)
            if is_missing.any():
                errors = np.einsum("tf,tfr->tr", term_errors, is_missing)
            variances = scales[:, None] ** 2 + errors**2
            weights = (
                mask
                * scales[:, None] ** 2
                / variances
                / (1 + residuals**2 / (CELL.outlier_z_score**2 * variances)) ** 2
            )
            penalties = 1e-3 + 3 * np.minimum(1, (3 * scales / widths) ** 2)
            if iteration == 1 and len(self.levels):
                effect_columns = self._select_effect_columns(residuals, weights, scales)
            if (has_effect := effect_columns >= 0).any():
                partial = (residuals + row_effects)[has_effect]
                effects[has_effect], row_effects[has_effect] = self._fit_effects(
                    partial, weights[has_effect], scales[has_effect, None], effect_columns[has_effect]
                )
                residuals[has_effect] = partial - row_effects[has_effect]
        effect_errors = np.sqrt(compute_masked_means(row_effects**2, mask))
        errors = errors + effect_errors[:, None] * self.is_missing[len(self.numbers) + effect_columns]
        return _LocationFit(
            fit.coefficients, residuals, errors, _pad_terms(term_errors, terms), effect_columns, effects, effect_errors
        )

    def _fit_effects(
        self, residuals: Floats, weights: Floats, scales: Floats, columns: Indexes
    ) -> tuple[Floats, Floats]:
        """Like `fit_level_effects`, but the rows of a far level are weighted about its median: they are no outliers."""
        z, levels = residuals / (CELL.outlier_z_score * scales), self.levels[columns]
        medians = compute_level_medians(z, weights > 0, levels, self.level_count)
        is_far = (np.abs(medians) > 1) & (weights > 0)
        weights = np.where(is_far, _FAR_LEVEL_WEIGHT / (1 + (z - medians) ** 2) ** 2, weights)
        return fit_level_effects(residuals, weights, levels, self.level_count)

    def _compute_term_errors(self, terms: Indexes, coefficients: Floats) -> Floats:
        """Divide the standard deviation of each column's total contribution equally among its terms."""
        owners = np.where(terms < 0, -1, self.owners[terms])
        is_same_column = owners[:, :, None] == owners[:, None]
        contributions = is_same_column * coefficients[:, None]
        covariances = self.correlations[terms[:, :, None], terms[:, None]]
        variances = np.einsum("tab,tab->ta", contributions @ covariances, contributions)
        return np.sqrt(np.maximum(variances, 0)) / is_same_column.sum(axis=2)

    def _select_effect_columns(self, residuals: Floats, weights: Floats, scales: Floats) -> Indexes:
        """Return the category column whose levels reduce each target's leave-one-out loss by most, or -1."""

        def compute_losses(remainders: Floats) -> Floats:
            return compute_masked_means(np.log(1 + (remainders / scales[:, None]) ** 2), weights > 0)

        losses = [0.98 * compute_losses(residuals)]
        for levels in self.levels:
            losses.append(
                compute_losses(residuals - fit_level_effects(residuals, weights, levels, self.level_count)[1])
            )
        return np.argmin(losses, axis=0) - 1


class _LocationFit(NamedTuple):
    coefficients: Floats
    residuals: Floats
    errors: Floats
    """Per cell, the error that missing predictors add."""
    term_errors: Floats
    effect_columns: Indexes
    effects: Floats
    effect_errors: Floats


def _compute_t4_kernel(z: Floats) -> Floats:
    """Return the unnormalized t density with 4 degrees of freedom, constant beyond ``abs(z) = 20``."""
    base = 1 + np.minimum(z**2, 400) / 4
    return 1 / (base * base * np.sqrt(base))


def _pad_terms(values: Floats, terms: Indexes) -> Floats:
    return np.hstack([values, np.zeros((len(values), terms.shape[1] - values.shape[1]))])


def _fit_t_distributions(z: Floats, mask: Mask) -> tuple[Floats, Floats]:
    """Return the degrees of freedom and scale that match the 60th percentile and a tail percentile of ``abs(z)``."""
    tail = np.clip(1 - 4 / np.count_nonzero(mask, axis=1), 0.8, CELL.tail_probability)
    probabilities = np.array([np.full(len(z), 0.6), tail])
    quantiles = np.maximum(compute_masked_quantiles(np.abs(z), mask, probabilities), 1e-6)
    candidates = np.array(CELL.degrees_of_freedom)
    distinct, inverse = np.unique(probabilities, return_inverse=True)
    scales = quantiles / stdtrit(candidates[:, None], 0.5 + distinct / 2)[:, inverse]
    # Few rows cannot show that a tail is light.
    is_allowed = candidates[:, None] <= np.maximum(candidates[1], np.count_nonzero(mask, axis=1) / 25)
    best = np.where(is_allowed, np.abs(np.log(scales[:, 1] / scales[:, 0])), np.inf).argmin(axis=0)
    return candidates[best], scales[best, :, np.arange(len(z))].max(axis=1)


def _estimate_subgroup_densities(z: Floats, mask: Mask, degrees: Floats) -> Floats:
    """Return the histogram of ``asinh(z)`` where three adjacent bins hold a subgroup more than the t predicts."""
    half = RESIDUAL_BIN_COUNT // 2
    # The single-precision logarithm is vectorized, unlike `np.arcsinh`.
    magnitudes = np.minimum(np.abs(z), 1e9).astype(np.float32)
    offsets = np.minimum(np.rint(np.log(magnitudes + np.sqrt(magnitudes**2 + 1)) / RESIDUAL_BIN_WIDTH), half)
    bins = np.where(z > 0, offsets, -offsets).astype(np.intp) + half
    bins += RESIDUAL_BIN_COUNT * np.arange(len(z))[:, None]
    counts = np.bincount(bins[mask], minlength=RESIDUAL_BIN_COUNT * len(z)).reshape(len(z), -1)
    totals = counts.sum(axis=1, keepdims=True)
    edges = np.sinh(RESIDUAL_BIN_WIDTH * (np.arange(RESIDUAL_BIN_COUNT + 1) - half - 0.5))
    distinct, inverse = np.unique(degrees, return_inverse=True)
    expected = np.diff(stdtr(distinct[:, None], edges))[inverse] * totals
    excess = np.pad(np.maximum(counts - 2 * expected, 0), [(0, 0), (1, 1)])
    is_subgroup = excess[:, :-2] + excess[:, 1:-1] + excess[:, 2:] >= np.maximum(
        CELL.subgroup_size, CELL.subgroup_fraction * totals
    )
    return is_subgroup * counts / (totals * RESIDUAL_BIN_WIDTH)
