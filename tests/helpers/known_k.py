"""Samples whose number of clusters is known. The benchmarks use them too."""

import numpy as np


def standardize_columns(X):
    X = np.asarray(X, float)
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0))


def make_blobs(seed, k=None, column_count=None, separation=6.0, min_size=15, tail_dof=None, noise_fraction=0.0):
    """Return X and k. Sizes differ up to tenfold and deviations twofold; `separation` is in the largest deviation."""
    rng = np.random.default_rng(seed)
    k, column_count = k or int(rng.integers(2, 21)), column_count or int(rng.integers(2, 21))
    centers, half_width = np.zeros((1, column_count)), 0.5
    while len(centers) < k:
        center = rng.uniform(-half_width, half_width, column_count)
        if np.linalg.norm(centers - center, axis=1).min() > separation:
            centers = np.vstack([centers, center])
        half_width *= 1.005
    sizes = (min_size * 10 ** rng.random(k)).astype(int)
    shape = sizes.sum(), column_count
    offsets = 0.7 * rng.standard_t(tail_dof, shape) if tail_dof else rng.normal(size=shape)
    X = centers.repeat(sizes, axis=0) + offsets * rng.uniform(0.5, 1, k).repeat(sizes)[:, None]
    noise = X.mean(axis=0) + np.ptp(X, axis=0) * rng.uniform(-0.75, 0.75, (int(noise_fraction * len(X)), column_count))
    return standardize_columns(rng.permutation(np.vstack([X, noise]))), k


CLOUDS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "correlated": lambda rng, shape: rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])),
    "lognormal": lambda rng, shape: np.exp(0.7 * rng.normal(size=shape) + 0.6 * rng.normal(size=(shape[0], 1))),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape),
    "ratings": lambda rng, shape: rng.integers(1, 6, shape),
}


def make_cloud(kind, row_count, column_count, seed=0):
    return standardize_columns(CLOUDS[kind](np.random.default_rng(seed), (row_count, column_count)))


def read_public_set(shared_directory, name):
    """Return X and k of a set in `data/shapes`."""
    data = np.loadtxt(shared_directory / "data" / "shapes" / f"{name}.csv.gz", delimiter=",", skiprows=1)
    return standardize_columns(data[:, :-1]), len(set(data[:, -1]) - {0})
