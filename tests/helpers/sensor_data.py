"""Simulated sensor logs, with and without a fault."""

import numpy as np
from scipy.signal import lfilter

SENSORS = ("white", "smooth", "walk", "ramp", "cycle", "quantized", "heavy", "load", "power")
FAULTS = ("shift", "small shift", "smooth shift", "noise", "relation", "runaway")
FAULT_SENSORS = dict(zip(FAULTS, ("white", "white", "smooth", "white", "power", "ramp"), strict=True))


def simulate_sensors(row_count, seed, fault=None, fault_rows=slice(600, 800)):
    """Return healthy series by name, in which `power` follows `load`, with `fault` added to `fault_rows`."""
    rng, time = np.random.default_rng(seed), np.arange(row_count)
    noise = rng.normal(size=(12, row_count))
    load = 5 * np.sin(time / 11 + rng.uniform(0, 6)) + noise[0]
    series = {
        "white": 50 + noise[1],
        "smooth": 20 + lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], noise[2]),
        "walk": 80 + 0.1 * noise[3].cumsum() + 0.1 * noise[4],
        "ramp": 30 + time / 100 + 0.2 * noise[5],
        "cycle": 10 + np.sin(time * 2 * np.pi / rng.uniform(15, 60)) + 0.3 * noise[6],
        "quantized": 7.5 + np.rint(0.7 * noise[7]) / 4,
        "heavy": 200 + rng.standard_t(3, row_count),
        "load": 40 + load,
        "power": 300 + 3 * load + 0.5 * noise[8],
    }
    offsets = {"shift": 5, "small shift": 2.5, "smooth shift": 8, "noise": 5 * noise[9], "relation": 3}
    offsets["runaway"] = 0.5 * (time - fault_rows.start)
    if fault:
        series[FAULT_SENSORS[fault]][fault_rows] += np.broadcast_to(offsets[fault], row_count)[fault_rows]
    return series
