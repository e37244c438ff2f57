"""Rows with known classes for the learning-speed tests."""

import numpy as np

from sargent.cluster.learning_speed.run import fit_learning_speed
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.metrics.agreement import compute_adjusted_rand_index


def generate_rows(kind, row_count, **fields):
    *features, classes = generate_dataset(DatasetSpec(kind, row_count, **fields)).columns
    return np.column_stack([column.values for column in features]), classes.values.astype(int) - 1


def stack_clusters(*parts):
    return np.vstack(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def sample_ring(rng, row_count, radius, noise):
    angles = rng.uniform(0, 2 * np.pi, row_count)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * rng.normal(radius, noise, (row_count, 1))


def compute_fit_ari(X, classes, **options):
    """Rows of class −1 are fitted but not scored."""
    return compute_adjusted_rand_index(classes, fit_learning_speed(X, int(classes.max()) + 1, **options).labels)
