"""Control limits from a reference period, and the scores of later rows against them.

Each column gives two or three series, called channels: its level, its change from the previous rows, and its
residual from the other columns. A channel has a limit for one row, and a tighter one for the mean of a window.
"""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.jit import jit_kernel
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_stratified_indices

WINDOW, SHORT_WINDOW = 10, 3


@dataclass(frozen=True)
class MonitorThresholds:
    window_sigmas: tuple[float, ...] = (5, 7, 6)
    """The limit of a window mean in its standard deviations, by `ChannelKind`. Changes are skewed."""
    row_sigmas: tuple[float, ...] = (6, 8, 7)
    tail_factor: float = 2
    """The limit of one row is at least this multiple of the 99th percentile, for heavy tails."""
    lag_fractions: tuple[float, float] = (0.05, 0.1)
    """The lags at which autocorrelation means drift, as fractions of the reference period."""
    max_window_fraction: float = 0.025
    max_autocorrelation: float = 0.9
    min_drift_autocorrelation: float = 0.25
    walk_lag_fractions: tuple[float, float] = (0.02, 0.03)
    min_walk_autocorrelation: float = 0.7
    min_stationary_rows: int = 100
    """A shorter period cannot rule out drift, so every level is allowed to."""
    drift_sigmas: float = 7
    """The drift allowed per reference period, in standard deviations: twice that of a straight line, √12."""
    min_explained_variance: float = 0.8
    """A column gets a residual channel if the other columns explain this much of its changes."""
    min_predictor_gain: float = 0.25
    """The fraction of the remaining variance that each predictor must explain."""
    max_predictors: int = 3
    max_regression_columns: int = 200
    min_regression_rows: int = 100
    max_regression_rows: int = 20_000


THRESHOLDS = MonitorThresholds()


class ChannelKind(IntEnum):
    LEVEL = 0
    CHANGE = 1
    RESIDUAL = 2


@dataclass(frozen=True, eq=False)
class Monitor:
    """The fitted limits. The first six arrays have one entry per channel, with the residuals last."""

    columns: Indexes
    """The matrix column of each channel."""
    kinds: Indexes
    centers: Floats
    row_limits: Floats
    window_limits: Floats
    drift_rates: Floats
    """How far the allowed range may extend per row. 0 for a channel that did not drift."""
    coefficients: Floats
    """Shape (n_residual_channels, n_features): a residual is the product of its row here with a matrix row."""
    closed_columns: Indexes = field(default_factory=lambda: np.empty(0, np.int64))
    """The matrix columns whose source had a fixed set of categories, or no missing-value code, in the reference."""


def fit_monitor(X: Floats, columns: Indexes) -> Monitor:
    """Learn the limits of `columns` from the reference rows.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Scaled rows, in time order. NaN is a missing cell.
    columns : ndarray of int
        The columns that hold numbers.
    """
    targets, coefficients = _fit_relations(X, columns)
    channels = [(column, kind) for kind in (ChannelKind.LEVEL, ChannelKind.CHANGE) for column in columns]
    channels += [(column, ChannelKind.RESIDUAL) for column in targets]
    limits = np.empty((4, len(channels)))
    resolutions = {column: _estimate_resolution(X[:, column]) for column in columns}
    for index, (column, kind) in enumerate(channels):
        raise_if_cancelled()
        values = X[:, column]
        if kind == ChannelKind.RESIDUAL:
            weights = coefficients[index - 2 * len(columns)]
            values = X[:, weights != 0] @ weights[weights != 0]
        if kind == ChannelKind.CHANGE:
            values = np.minimum(np.abs(values[2:] - values[1:-1]), np.abs(values[2:] - values[:-2]))
        limits[:, index] = _fit_limits(values[~np.isnan(values)], kind, resolutions[column])
    channel_columns, kinds = np.array(channels, np.int64).reshape(-1, 2).T.copy()
    return Monitor(channel_columns, kinds, limits[0], limits[1], limits[2], limits[3], coefficients)


def _estimate_resolution(values: Floats) -> float:
    """Return a little more than the smallest step of a quantized sensor, which is never an alarm."""
    steps = np.abs(np.diff(values))
    return 1.01 * float(steps[steps > 0].min()) if (steps > 0).any() else 1e-9


def _clip_glitches(values: Floats) -> Floats:
    """Clip the few extreme values that would widen every limit."""
    low, high = np.quantile(values, [0.01, 0.99], method="nearest")
    return values.clip(low - (high - low) / 4, high + (high - low) / 4)


def _fit_limits(values: Floats, kind: ChannelKind, resolution: float) -> tuple[float, float, float, float]:
    """Return the center, the row limit, the window limit and the drift rate of one channel."""
    if len(values) < 2 * WINDOW + 2:
        return 0, np.inf, np.inf, 0
    values = _clip_glitches(values)
    deviations = values - (center := float(values.mean()))
    means = np.convolve(deviations, np.full(WINDOW, 1 / WINDOW), "valid")
    # The windows of a short reference are few, and vary at least as much as those of independent rows.
    row_std, window_std = deviations.std(), max(np.sqrt(np.mean(means**2)), deviations.std() / np.sqrt(WINDOW))
    autocorrelation = _estimate_autocorrelation(deviations, THRESHOLDS.lag_fractions)
    # An autocorrelated series has shown less than its full range: its effective sample size is smaller by this².
    inflation = np.sqrt((1 + autocorrelation) / (1 - autocorrelation))
    window_limit = THRESHOLDS.window_sigmas[kind] * window_std * inflation
    row_limit = max(
        THRESHOLDS.row_sigmas[kind] * row_std, THRESHOLDS.tail_factor * np.quantile(np.abs(deviations), 0.99)
    )
    row_limit = max(row_limit, THRESHOLDS.row_sigmas[kind] * window_std * inflation)
    has_drift = autocorrelation >= THRESHOLDS.min_drift_autocorrelation
    # A random walk often seems to return to its mean within one period, but it is still smooth at shorter lags.
    has_drift |= (
        _estimate_autocorrelation(deviations, THRESHOLDS.walk_lag_fractions) >= THRESHOLDS.min_walk_autocorrelation
    )
    has_drift |= kind == ChannelKind.LEVEL and len(values) < THRESHOLDS.min_stationary_rows
    drift_rate = has_drift * THRESHOLDS.drift_sigmas * window_std / len(values)
    return center, max(row_limit, 2 * resolution), max(window_limit, resolution), drift_rate


def _estimate_autocorrelation(deviations: Floats, lag_fractions: tuple[float, float]) -> float:
    """Average the autocorrelation of window means over long lags, so that a cycle cancels out and drift remains."""
    # No lag may be shorter than the window. So a short period needs a short one, or its drift would go unnoticed.
    window = min(WINDOW, max(1, round(THRESHOLDS.max_window_fraction * len(deviations))))
    means = np.convolve(deviations, np.full(window, 1 / window), "valid")
    low, high = (max(fraction * len(means), window) for fraction in lag_fractions)
    lags, variance = np.unique(np.geomspace(low, high, 32).astype(int)), np.mean(means**2)
    covariance = np.mean([means[lag:] @ means[:-lag] / (len(means) - lag) for lag in lags])
    return float(np.clip(covariance / variance, 0, THRESHOLDS.max_autocorrelation)) if variance > 0 else 0.0


def _fit_relations(X: Floats, columns: Indexes) -> tuple[Indexes, Floats]:
    """Return the columns that a few others predict, and the coefficients of their residuals.

    The regression is on changes over a window, since any two drifting columns correlate in their levels. Predictors
    are selected stepwise, since even a tiny coefficient on a drifting column would make the residual drift.
    """
    coefficients = np.zeros((len(columns), X.shape[1]))
    if len(columns) > THRESHOLDS.max_regression_columns or len(X) <= WINDOW:
        return columns[:0], coefficients[:0]
    starts = sample_stratified_indices(len(X) - WINDOW, THRESHOLDS.max_regression_rows)
    changes = X[np.ix_(starts + WINDOW, columns)] - X[np.ix_(starts, columns)]
    changes = changes[~np.isnan(changes).any(axis=1)]
    if len(changes) < THRESHOLDS.min_regression_rows:
        return columns[:0], coefficients[:0]
    changes -= changes.mean(axis=0)
    covariance = changes.T @ changes
    for target, variance in enumerate(covariance.diagonal()):
        raise_if_cancelled()
        partial, predictors = covariance, list[int]()
        while len(predictors) < THRESHOLDS.max_predictors and partial[target, target] > 1e-12 * variance:
            is_usable = partial.diagonal() > 1e-9 * covariance.diagonal()
            is_usable[target] = False
            gains = partial[target] ** 2 / np.where(is_usable, partial.diagonal(), np.inf)
            if gains[best := int(gains.argmax())] <= THRESHOLDS.min_predictor_gain * partial[target, target]:
                break
            predictors.append(best)
            partial = partial - np.outer(partial[best], partial[best]) / partial[best, best]
        if partial[target, target] < (1 - THRESHOLDS.min_explained_variance) * variance:
            slopes = np.linalg.solve(covariance[np.ix_(predictors, predictors)], covariance[predictors, target])
            coefficients[target, columns[[target, *predictors]]] = 1, *-slopes
    is_predicted = coefficients.any(axis=1)
    return columns[is_predicted], coefficients[is_predicted]


class MonitorState:
    """Scores the rows of one series in order. The scores do not depend on how the rows are split into calls."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self._row_count = monitor, 0
        self._previous_values = np.full((len(monitor.columns), 2), np.nan)
        self._windows = np.zeros((len(monitor.columns), WINDOW))
        self._baselines = np.zeros(len(monitor.columns))

    def score_next_rows(self, X: Floats) -> Floats:
        """Return each channel's signed deviation as a multiple of its limit, of shape (n_samples, n_channels)."""
        monitor, ratios = self.monitor, np.empty((len(X), len(self.monitor.columns)))
        limits = np.array([monitor.centers, monitor.row_limits, monitor.window_limits, monitor.drift_rates])
        state = self._row_count, self._previous_values, self._windows, self._baselines
        X = np.require(X, np.float64, ["C", "W"])
        _score_channels(X, monitor.columns, monitor.kinds, limits, monitor.coefficients, *state, ratios)
        self._row_count += len(X)
        return ratios


@jit_kernel
def _score_channels(
    X: Floats,
    columns: Indexes,
    kinds: Indexes,
    limits: Floats,
    coefficients: Floats,
    first_index: int,
    previous_values: Floats,
    windows: Floats,
    baselines: Floats,
    ratios: Floats,
) -> None:
    for row in range(len(X)):
        index = first_index + row
        slot = index % WINDOW
        for channel in range(len(columns)):
            center, row_limit = limits[0, channel], limits[1, channel]
            window_limit, drift_rate = limits[2, channel], limits[3, channel]
            value = X[row, columns[channel]]
            if kinds[channel] == ChannelKind.CHANGE:
                # The lesser of two changes, so that the row after a spike is not flagged too.
                change = np.minimum(abs(value - previous_values[channel, 0]), abs(value - previous_values[channel, 1]))
                previous_values[channel, index % 2] = value
                value = change
            elif kinds[channel] == ChannelKind.RESIDUAL:
                value = 0.0
                for column in range(X.shape[1]):
                    coefficient = coefficients[channel - len(columns) + len(coefficients), column]
                    if coefficient != 0:
                        value += coefficient * X[row, column]
            if np.isnan(value):
                windows[channel, slot] = ratios[row, channel] = 0.0
                continue
            # The baseline follows the series at no more than the drift rate. Between it and the center is normal.
            deviation, baseline = value - center, baselines[channel]
            excess = deviation - min(max(deviation, min(baseline, 0.0)), max(baseline, 0.0))
            baselines[channel] += min(max(deviation - baseline, -drift_rate), drift_rate)
            # Clipping keeps one spike from raising the whole window.
            windows[channel, slot] = min(max(excess, -row_limit), row_limit)
            long_sum = short_sum = 0.0
            for other_slot in range(WINDOW):
                long_sum += windows[channel, other_slot]
            for age in range(SHORT_WINDOW):
                short_sum += windows[channel, slot - age]
            # The latest rows must show half the shift, so that an episode ends when the fault does.
            shift = min(abs(long_sum) / WINDOW, 2 * np.sign(long_sum) * short_sum / SHORT_WINDOW)
            ratio = excess / row_limit
            if shift / window_limit > abs(ratio):
                ratio = np.sign(long_sum) * shift / window_limit
            if kinds[channel] == ChannelKind.CHANGE and ratio < 0:
                ratio = 0.0
            ratios[row, channel] = ratio
