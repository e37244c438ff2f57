"""Learning speed against a Gaussian mixture and Genie, at a million rows. Takes another row count.

Without genieclust, the Gaussian mixture is the peer of the free form too.
"""

import sys
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.mixture import GaussianMixture

from peers import import_optional_peer
from sargent import LearningSpeedClustering
from sargent.arrays import Floats, Indexes
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.metrics.agreement import compute_adjusted_rand_index
from timing import measure_seconds, print_comparison

Genie = import_optional_peer("genieclust", "genieclust", "Genie")

ROWS = 1_000_000
# Genie takes minutes on a million rows of 10 columns. Its time on this many is a lower bound for that.
WIDE_GENIE_ROWS = 100_000


def generate_rows(spec: DatasetSpec) -> tuple[Floats, Indexes]:
    *features, classes = generate_dataset(spec).columns
    return np.column_stack([np.asarray(column.values) for column in features]), classes.get_categories()[0]


def compare_with_peer(form: str, spec: DatasetSpec, use_all_rows: bool) -> None:
    rows, classes = generate_rows(spec)
    k = int(classes.max()) + 1
    sargent_estimator = LearningSpeedClustering(k, form, random_state=0)
    peer = Genie(k) if form == "free" and Genie else GaussianMixture(k, random_state=0)
    peer_rows = (
        len(rows) if use_all_rows or isinstance(peer, GaussianMixture) or rows.shape[1] == 2 else WIDE_GENIE_ROWS
    )
    labels = {}

    def fit_estimator(estimator: BaseEstimator, count: int) -> None:
        # A fresh copy, since Genie keeps its tree from the last fit.
        labels[estimator is sargent_estimator] = clone(estimator).fit_predict(rows[:count])

    fit_estimator(sargent_estimator, 5_000)
    our_time, peer_time = (
        measure_seconds(partial(fit_estimator, sargent_estimator, len(rows))),
        measure_seconds(partial(fit_estimator, peer, peer_rows)),
    )
    annotation = f"ARI {compute_adjusted_rand_index(classes, labels[True]):.3f}"
    annotation += f" against {compute_adjusted_rand_index(classes[:peer_rows], labels[False]):.3f}"
    if peer_rows < len(rows):
        annotation += f"; the peer had only {peer_rows:,} rows"
    case = f"{form}, {spec.kind}, {len(rows):,} × {rows.shape[1]}, k = {k}"
    print_comparison(case, our_time, type(peer).__name__, peer_time, annotation)


def main(rows: int = ROWS, use_all_rows: bool = False) -> None:
    """With `use_all_rows` (--whole), Genie gets every row of the wide table too."""
    for columns in (2, 10):
        compare_with_peer("quadratic", DatasetSpec("ellipses", rows, clusters=5, columns=columns), use_all_rows)
        compare_with_peer(
            "quadratic", DatasetSpec("ellipses", rows, noise=4, clusters=5, columns=columns), use_all_rows
        )
    compare_with_peer("free", DatasetSpec("moons", rows), use_all_rows)
    compare_with_peer("free", DatasetSpec("blobs", rows, clusters=5, columns=10), use_all_rows)


if __name__ == "__main__":
    main(next((int(word) for word in sys.argv[1:] if word.isdigit()), ROWS), "--whole" in sys.argv)
