"""The method that leaves the choice of method to model selection."""

from collections.abc import Iterator

from sargent.cluster.kmeans.method import KMeansMethod
from sargent.cluster.method import Method
lazy from sargent.arrays import Floats
lazy from sargent.cluster.base import Step


class AutomaticMethod(Method):
    """A run replaces it with the method that the search chooses. Called directly, it fits k-means."""

    name, title = "auto", "Automatic"
    description = "Tries k-means and the learning-speed forms on a sample, and keeps the best supported."
    variants = ()
    is_automatic = True

    def iterate_steps(self, X: Floats, k: int) -> Iterator[Step]:
        return KMeansMethod(seed=self.seed).iterate_steps(X, k)
