"""An iteration with M(φ) or N(φ), beside scikit-learn's Euclidean one and beside plain NumPy."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans

from sargent import SargentKMeans
from synthetic_blobs import generate_blobs
from timing import measure_seconds, print_comparison

ROWS, ITERATIONS, NUMPY_ROWS = 200_000, 20, 10_000


def _run_numpy_iteration(X: np.ndarray, centers: np.ndarray, distance: str) -> np.ndarray:
    phi = np.sqrt(np.arange(1, X.shape[1] + 1))
    distances = []
    for center in centers:
        ranked = np.sort(np.abs(X - center), axis=1)[:, ::-1]
        distances.append((ranked.cumsum(1) / phi).max(1) if distance == "m-phi" else ranked @ np.diff(phi, prepend=0))
    labels = np.argmin(distances, axis=0)
    return np.array([X[labels == label].mean(0) for label in range(len(centers))])


def _time_iteration(model: KMeans | SargentKMeans, X: np.ndarray) -> float:
    iterations = model.fit(X).n_iter_
    return measure_seconds(partial(model.fit, X), 0.5) / iterations


def main() -> None:
    for columns, k in ((2, 8), (4, 32), (8, 8), (16, 8), (16, 32), (16, 128), (32, 8), (64, 8), (256, 8)):
        X = generate_blobs(ROWS, columns, k, is_separate=False)
        options = {"init": X[:k], "max_iter": ITERATIONS, "tol": 0}
        euclidean = _time_iteration(KMeans(k, n_init=1, **options), X)
        for distance in ("m-phi", "n-phi"):
            sargent_seconds = _time_iteration(SargentKMeans(k, distance, **options), X)
            numpy_seconds = measure_seconds(partial(_run_numpy_iteration, X[:NUMPY_ROWS], X[:k], distance), 0.2)
            annotation = f"NumPy {numpy_seconds * ROWS / NUMPY_ROWS / sargent_seconds:.0f}×"
            print_comparison(
                f"{distance} iteration, {ROWS:,} × {columns}, k {k}",
                sargent_seconds,
                "Euclidean scikit-learn",
                euclidean,
                annotation,
            )


if __name__ == "__main__":
    main()
