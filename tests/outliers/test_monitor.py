"""Control limits from a reference period, on simulated sensors."""

from itertools import pairwise

import numpy as np
import pytest

from helpers.sensor_data import FAULT_SENSORS, FAULTS, SENSORS, simulate_sensors
from sargent.outliers.monitor import SHORT_WINDOW, WINDOW, ChannelKind, MonitorState, fit_monitor

SEEDS = range(100, 110)


def simulate_matrix(*arguments):
    return np.column_stack(list(simulate_sensors(*arguments).values()))


def compute_ratios(X, reference_count=400):
    monitor = fit_monitor(X[:reference_count], np.arange(X.shape[1]))
    return monitor, np.abs(MonitorState(monitor).score_next_rows(X))


def test_the_kernel_matches_numpy():
    X = simulate_matrix(900, 0, "noise")
    X[700:, 2] += 9
    monitor, ratios = compute_ratios(X)
    changes = np.minimum(*(np.abs(X - np.roll(X, lag, axis=0)) for lag in (1, 2)))
    changes[:2] = monitor.centers[monitor.kinds == ChannelKind.CHANGE]
    deviations = np.hstack([X, changes, X @ monitor.coefficients.T]) - monitor.centers
    baseline, excess = np.zeros(deviations.shape[1]), np.empty_like(deviations)
    for index, row in enumerate(deviations):
        excess[index] = row - row.clip(baseline.clip(max=0), baseline.clip(0))
        baseline += (row - baseline).clip(-monitor.drift_rates, monitor.drift_rates)
    clipped = excess.clip(-monitor.row_limits, monitor.row_limits)
    long, short = (
        np.array([np.convolve(series, np.ones(size) / size)[: len(X)] for series in clipped.T]).T
        for size in (WINDOW, SHORT_WINDOW)
    )
    sustained = np.minimum(np.abs(long), 2 * np.sign(long) * short) / monitor.window_limits
    signed = np.where(
        sustained > np.abs(excess) / monitor.row_limits, np.sign(long) * sustained, excess / monitor.row_limits
    )
    expected = np.abs(np.where(monitor.kinds == ChannelKind.CHANGE, signed.clip(0), signed))
    np.testing.assert_allclose(ratios, expected, atol=1e-9)


@pytest.mark.parametrize("row_count", [1_200, 8_000])
def test_healthy_drift_cycles_and_autocorrelation_are_rarely_flagged(row_count):
    rates = [(compute_ratios(simulate_matrix(row_count, seed))[1].max(axis=1)[400:] > 1).mean() for seed in SEEDS]
    assert np.median(rates) < 0.01 and np.mean(rates) < 0.08


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_flagged_in_its_sensor(fault):
    recalls = []
    for seed in SEEDS:
        monitor, ratios = compute_ratios(simulate_matrix(1_200, seed, fault))
        recalls.append((ratios[600:800, monitor.columns == SENSORS.index(FAULT_SENSORS[fault])].max(axis=1) > 1).mean())
    assert np.median(recalls) > 0.85


def test_a_spike_flags_one_row_even_in_a_drifting_column():
    X = simulate_matrix(700, 1)[:, :4]
    X[500, 0] += 1e6
    X[600, 3] += 4
    assert np.flatnonzero(compute_ratios(X)[1].max(axis=1) > 1).tolist() == [500, 600]


def test_a_lasting_shift_of_a_steady_column_never_becomes_normal():
    X = np.random.default_rng(0).normal(size=(20_000, 1))
    X[1_000:] += 3
    assert (compute_ratios(X)[1][-1_000:, 0] > 1).mean() > 0.99


def test_a_glitch_in_the_reference_does_not_hide_a_fault():
    X = simulate_matrix(900, 2, "shift")
    X[100, 0] += 500
    assert (compute_ratios(X)[1][600:800, 0] > 1).mean() > 0.95


def test_one_step_of_a_quantized_column_is_no_alarm_but_any_change_of_a_constant_one_is():
    X = np.zeros((600, 2))
    X[50, 0] = X[500:, 0] = X[550:, 1] = 1
    assert np.flatnonzero(compute_ratios(X)[1].max(axis=1) > 1).tolist() == list(range(550, 600))


def test_missing_cells_raise_no_flag():
    X = simulate_matrix(1_200, 3)[:, [2, 3, 7, 8]]
    X[np.random.default_rng(0).random(X.shape) < 0.05] = X[700:800, 1] = np.nan
    assert compute_ratios(X)[1].max() < 1


def test_scores_do_not_depend_on_the_batches():
    X = simulate_matrix(900, 4, "relation")
    monitor, ratios = compute_ratios(X)
    state = MonitorState(monitor)
    batches = [state.score_next_rows(X[start:stop]) for start, stop in pairwise([0, 1, 2, 2, 7, 605, 900])]
    assert np.array_equal(np.abs(np.vstack(batches)), ratios)


@pytest.mark.parametrize(("count", "max_rate"), [(40, 0.3), (60, 0.15)])
def test_a_short_reference_allows_for_drift_and_finds_a_sudden_shift(count, max_rate):
    rates = [(compute_ratios(simulate_matrix(1_200, seed), count)[1].max(axis=1)[count:] > 1).mean() for seed in SEEDS]
    assert np.mean(rates) < max_rate
    assert (compute_ratios(simulate_matrix(1_200, 0, "shift"), count)[1][610:630, 0] > 1).all()
