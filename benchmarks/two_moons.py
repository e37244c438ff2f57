"""Accuracy of learning speed on Jain and Law's two moons, for ten seeds. Fails below the accuracy floor."""

import sys
from pathlib import Path

import numpy as np

from sargent.cluster.learning_speed.run import fit_learning_speed
from sargent.metrics.agreement import compute_ground_truth_metrics

DATA_PATH = Path(__file__).resolve().parents[2] / "shared/data/two-moons.csv"
MIN_ACCURACY = 0.99

if __name__ == "__main__":
    table = np.loadtxt(DATA_PATH, delimiter=",", skiprows=1)
    X, classes = table[:, :2], table[:, 2].astype(int) - 1
    fits = (fit_learning_speed(X, 2, seed=seed) for seed in range(10))
    accuracy = min(compute_ground_truth_metrics(fit.labels, classes, "ab").accuracy for fit in fits)
    print(f"Lowest accuracy of ten seeds: {accuracy:.3f} (floor: {MIN_ACCURACY})")
    sys.exit(accuracy < MIN_ACCURACY)
