"""Detection of faults against a reference period, on simulated sensors and on `pump`, beside IsolationForest."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest

import sargent

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "helpers"))
from sensor_data import FAULTS, simulate_sensors  # noqa: E402

REFERENCE_ROW_COUNT = 400
SEEDS = range(1_000, 1_020)


def measure_rates(frame: pd.DataFrame, is_fault: np.ndarray) -> list[float]:
    """Return the flagged fractions of the fault rows and of the later healthy rows, for Sargent and then its peer."""
    options = sargent.PreprocessingOptions(reference_rows=frozenset(range(REFERENCE_ROW_COUNT)))
    forest = IsolationForest(contamination=0.01, random_state=0).fit(frame[:REFERENCE_ROW_COUNT])
    is_healthy = ~is_fault & (frame.index >= REFERENCE_ROW_COUNT)
    all_flags = sargent.analyze(frame, sargent.Settings(options)).outlier_score > 1, forest.predict(frame) < 0
    return [flags[mask].mean() for flags in all_flags for mask in (is_fault, is_healthy)]


def main() -> None:
    is_fault = np.isin(np.arange(1_200), range(600, 800))
    rates = {
        fault: np.mean(
            [measure_rates(pd.DataFrame(simulate_sensors(1_200, seed, fault)), is_fault) for seed in SEEDS], axis=0
        )
        for fault in FAULTS
    }
    if (path := ROOT.parent / "shared/data/jobs/pump.csv.gz").exists():
        pump = pd.read_csv(path, sep=";")
        rates["pump"] = measure_rates(
            pump.drop(columns=["datetime", "anomaly", "changepoint"]), pump["anomaly"].to_numpy() > 0
        )
    print(pd.DataFrame(rates, ["fault", "healthy", "forest fault", "forest healthy"]).T.round(3))


if __name__ == "__main__":
    main()
