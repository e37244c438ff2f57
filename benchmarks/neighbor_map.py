"""The neighbor map of the default run's features against t-SNE and UMAP, on the optical digits."""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from peers import import_optional_peer
from sargent import analyze
from sargent.analysis.visualization.neighbor_map import fit_neighbor_map
from timing import SHARED, measure_seconds, print_comparison


def measure_map(compute_coordinates, classes):
    """Return the time, and the cross-validated accuracy of a 10-neighbor classifier on the coordinates."""
    coordinates = []
    seconds = measure_seconds(lambda: coordinates.append(compute_coordinates()), budget=5)
    return seconds, cross_val_score(KNeighborsClassifier(10), coordinates[-1], classes).mean()


def main():
    frame = pd.read_csv(SHARED / "data/classes/optdigits.csv.gz")
    classes = frame.pop("class")
    features = analyze(frame).features
    X = features.model_matrix
    peers = {"t-SNE": TSNE}
    if umap := import_optional_peer("umap-learn", "umap", "UMAP"):
        peers["umap-learn"] = umap
        umap().fit(X)  # Compiles its kernels.
    fit_neighbor_map(X[:50], np.ones(50, bool)).transform(X[:50])
    seconds, accuracy = measure_map(lambda: fit_neighbor_map(X, features.fit_mask).transform(X).T, classes)
    for name, peer in peers.items():
        peer_seconds, peer_accuracy = measure_map(lambda peer=peer: peer().fit_transform(X), classes)
        print_comparison(
            "optdigits", seconds, name, peer_seconds, f"accuracy {accuracy:.3f} against {peer_accuracy:.3f}"
        )


if __name__ == "__main__":
    main()
