"""Lloyd's iterations from the same start, through `fit`, beside the fastest peers."""

import sys
import warnings
from statistics import geometric_mean

import faiss
import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from peers import import_optional_peer
from sargent import SargentKMeans
from synthetic_blobs import generate_blobs
from timing import measure_seconds, print_comparison

IntelKMeans = import_optional_peer("scikit-learn-intelex", "sklearnex.cluster", "KMeans")

ITERATIONS = 20
# Rows, columns and k. Each is run in both precisions, on overlapping and on separate clusters.
SHAPES = [
    (1_000, 2, 2),
    (1_000, 16, 8),
    (1_000, 256, 64),
    (10_000, 4, 16),
    (10_000, 64, 256),
    (100_000, 2, 256),
    (100_000, 16, 64),
    (100_000, 64, 8),
    (100_000, 256, 2),
    (50_000, 256, 256),
    (1_000_000, 2, 4),
    (1_000_000, 8, 8),
    (1_000_000, 32, 32),
    (10_000_000, 4, 8),
]


def _run_faiss(X: np.ndarray, initial_centers: np.ndarray, iterations: int) -> None:
    X_float32 = np.ascontiguousarray(X, np.float32)
    options = {"max_points_per_centroid": len(X), "min_points_per_centroid": 1}
    model = faiss.Kmeans(X.shape[1], len(initial_centers), niter=iterations, **options)
    model.train(X_float32, init_centroids=initial_centers.astype(np.float32))
    model.assign(X_float32)


def _time_case(X: np.ndarray, k: int, title: str) -> tuple[float, float]:
    initial_centers = X[:k].copy()
    estimator = SargentKMeans(k, init=initial_centers, max_iter=ITERATIONS, tol=0)
    # A case that converges early gives every peer only the iterations that it took.
    iterations = estimator.fit(X).n_iter_
    options = {"n_clusters": k, "init": initial_centers, "n_init": 1, "max_iter": iterations, "tol": 0}
    peers = {
        "scikit-learn lloyd": lambda: KMeans(**options).fit(X),
        "scikit-learn elkan": lambda: KMeans(**options, algorithm="elkan").fit(X),
        "faiss": lambda: _run_faiss(X, initial_centers, iterations),
    }
    if IntelKMeans:
        peers["scikit-learn-intelex"] = lambda: IntelKMeans(**options).fit(X)
    sargent_seconds = measure_seconds(lambda: estimator.fit(X), 0.5)
    times = {name: measure_seconds(peer, 0.25) for name, peer in peers.items()}
    with threadpool_limits(1, "blas"):
        times["faiss"] = min(times["faiss"], measure_seconds(peers["faiss"], 0.25))
    fastest = min(times, key=times.__getitem__)
    over_sklearn = min(times["scikit-learn lloyd"], times["scikit-learn elkan"]) / sargent_seconds
    annotation = f"scikit-learn {over_sklearn:5.1f}×, {iterations} iterations"
    return print_comparison(title, sargent_seconds, fastest, times[fastest], annotation), over_sklearn


def main(max_cells: float = np.inf) -> None:
    warnings.simplefilter("ignore")
    ratios = []
    for rows, columns, k in SHAPES:
        for dtype in (np.float64, np.float32) if rows * columns <= max_cells else ():
            for separate in (False, True):
                kind = "separate" if separate else "overlapping"
                title = f"{rows:,} × {columns}, k {k}, {dtype.__name__}, {kind}"
                ratios.append(_time_case(generate_blobs(rows, columns, k, separate, dtype), k, title))
    for name, peer_ratios in zip(("the fastest peer", "scikit-learn"), zip(*ratios, strict=True), strict=True):
        print(f"Against {name}: geometric mean {geometric_mean(peer_ratios):.2f}×, least {min(peer_ratios):.2f}×")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
