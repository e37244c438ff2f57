"""Whether default k-means gives every true cluster one center, and how long it takes."""

import time
import warnings
from functools import partial

import numpy as np
from bkmeans import BKMeans
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from sargent import SargentKMeans
from timing import SHARED, print_comparison

SETS = [f"shapes/sipu-{name}" for name in ("s2", "s4", "a2", "d31", "r15", "unbalance")] + ["sipu-birch1"]
SEEDS, PEER_SEEDS = 20, 3


def _run_trials(create_estimator: partial, X: np.ndarray, true_centers: np.ndarray, seeds: int) -> tuple[float, int]:
    """Return the mean time and the number of seeds whose centers match the true centers one to one."""
    elapsed, correct_count = 0.0, 0
    for seed in range(seeds):
        start = time.perf_counter()
        model = create_estimator(random_state=seed)
        model.fit(X)
        elapsed += time.perf_counter() - start
        distances = cdist(model.cluster_centers_, true_centers)
        correct_count += len(set(distances.argmin(0))) == len(set(distances.argmin(1))) == len(true_centers)
    return elapsed / seeds, correct_count


def main() -> None:
    warnings.simplefilter("ignore")
    SargentKMeans(30).fit(np.random.default_rng(0).normal(size=(20_000, 2)))
    totals = {"Sargent": 0.0, "KMeans(n_init=10)": 0.0, "bkmeans": 0.0}
    for name in SETS:
        data = np.loadtxt(SHARED / "data" / f"{name}.csv.gz", delimiter=",", skiprows=1)
        X, classes = np.ascontiguousarray(data[:, :-1]), data[:, -1]
        true_centers = np.array([X[classes == label].mean(0) for label in np.unique(classes[classes > 0])])
        k = len(true_centers)
        sargent_seconds, correct_count = _run_trials(partial(SargentKMeans, k), X, true_centers, SEEDS)
        totals["Sargent"] += sargent_seconds
        for peer, create_estimator in (
            ("KMeans(n_init=10)", partial(KMeans, k, n_init=10)),
            ("bkmeans", partial(BKMeans, n_clusters=k)),
        ):
            peer_seconds, peer_correct_count = _run_trials(create_estimator, X, true_centers, PEER_SEEDS)
            totals[peer] += peer_seconds
            print_comparison(
                name,
                sargent_seconds,
                peer,
                peer_seconds,
                f"right {correct_count}/{SEEDS}, peer {peer_correct_count}/{PEER_SEEDS}",
            )
    for peer in list(totals)[1:]:
        print_comparison("all sets", totals["Sargent"], peer, totals[peer])


if __name__ == "__main__":
    main()
