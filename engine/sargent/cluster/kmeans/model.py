"""The nearest-center model that k-means fits."""

from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.distances.distance import Distance
from sargent.distances.pairwise import compute_pairwise_distances, find_nearest_points


@dataclass(frozen=True, eq=False)
class NearestCenterModel:
    centers: Floats
    distance: Distance
    kernel_scale: float
    """The distance at which similarity is 0.5. All clusters share it, so the nearest is the most similar."""

    def predict_labels(self, X: Floats) -> Labels:
        return find_nearest_points(X, self.centers, self.distance)

    def similarity(self, X: Floats) -> Floats:
        """Return the Cauchy kernel 1 / (1 + (d / kernel_scale)²), whose heavy tail keeps distant rows distinct."""
        ratios = compute_pairwise_distances(X, self.centers, self.distance)
        with np.errstate(over="ignore"):
            ratios /= self.kernel_scale
            ratios *= ratios
        ratios += 1
        return np.reciprocal(ratios, out=ratios)
