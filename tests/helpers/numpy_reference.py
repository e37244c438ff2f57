"""The norms and Lloyd's iterations in plain NumPy, straight from their definitions."""

import numpy as np


def compute_reference_norm(name, differences, phi):
    magnitudes = np.abs(differences)
    sorted_magnitudes = -np.sort(-magnitudes, axis=-1)
    return {
        "euclidean": lambda: np.sqrt((magnitudes**2).sum(-1)),
        "manhattan": lambda: magnitudes.sum(-1),
        "chebyshev": lambda: magnitudes.max(-1),
        "m-phi": lambda: (sorted_magnitudes.cumsum(-1) / phi).max(-1),
        "n-phi": lambda: sorted_magnitudes @ -np.sort(-np.diff(phi, prepend=0)),
        "prefix": lambda: (magnitudes / phi).cumsum(-1).max(-1),
    }[name]()


def compute_reference_distances(name, X, points, phi):
    return np.column_stack([compute_reference_norm(name, X - point, phi) for point in points])


def run_reference_lloyd(name, X, centers, phi, iteration_count):
    labels = compute_reference_distances(name, X, centers, phi).argmin(1)
    for _ in range(iteration_count):
        centers = np.array([X[labels == label].mean(0) for label in range(len(centers))])
        labels = compute_reference_distances(name, X, centers, phi).argmin(1)
    return centers, labels
