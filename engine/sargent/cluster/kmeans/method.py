"""The parameters and capabilities of k-means."""

from collections.abc import Iterator

from sargent.cluster.method import Method, Parameter
from sargent.options import DISTANCES, GRID_DISTANCES, PHI_DISTANCES
lazy from sargent.arrays import Floats
lazy from sargent.cluster.base import Step
lazy from sargent.cluster.kmeans.run import generate_kmeans_steps
lazy from sargent.distances.distance import Distance, make_distance

_DISTANCE_CHOICES = {name: (name.capitalize().replace("-phi", "(φ)"), text) for name, text in DISTANCES.items()}
_INIT_CHOICES = {
    "k-means++": ("k-means++", "k-means++ seeding, then a search for better center positions."),
    "first": ("First rows", "The first k rows, with plain iterations, as in the first paper."),
}
_PHI_DESCRIPTION = "The sequence that shapes the distance: sqrt, one, log, linear, power:A or V1,V2,..."
_GRID_DESCRIPTION = "Treat each row as a matrix, such as sensors by hours."
_PHI_SYMBOLS = {"sqrt": "√s", "one": "1", "log": "1 + ln s", "linear": "s"}


class KMeansMethod(Method):
    name, title = "kmeans", "k-means"
    description = "Groups rows around k centers. Best for compact, roundish clusters."
    parameters = (
        Parameter("distance", "Distance", "How far apart two rows are.", "choice", "euclidean", _DISTANCE_CHOICES),
        Parameter("phi", "φ", _PHI_DESCRIPTION, "phi", "sqrt", requires=("distance", PHI_DISTANCES)),
        Parameter("init", "Start", "The initial centers.", "choice", "k-means++", _INIT_CHOICES, is_advanced=True),
        Parameter("grid", "Grid", _GRID_DESCRIPTION, "grid", requires=("distance", GRID_DISTANCES), is_advanced=True),
    )
    variants = tuple({"distance": name, "init": "k-means++"} for name in ("euclidean", "manhattan", "m-phi", "n-phi"))
    has_stable_labels = True

    def iterate_steps(self, X: Floats, k: int) -> Iterator[Step]:
        return generate_kmeans_steps(X, k, self.get_distance(X.shape[1]), init=self.values["init"], seed=self.seed)

    def get_distance(self, column_count: int) -> Distance:
        values = self.values
        return make_distance(values["distance"], column_count, values.get("phi", "sqrt"), values.get("grid"))

    def describe_distance(self) -> str:
        text = self.values["distance"].capitalize()
        if (phi := self.values.get("phi")) is not None:
            symbol = _PHI_SYMBOLS.get(phi, phi.replace("power:", "s^"))
            text = f"{text.removesuffix('-phi')}({symbol if len(symbol) <= 16 else symbol[:15] + '…'})"
        return f"{text} on a {grid[0]}×{grid[1]} grid" if (grid := self.values.get("grid")) else text

    def describe_method(self) -> str:
        return f"k-means, {self.describe_distance()}" + (", from the first rows" if self.is_reference_procedure else "")

    @property
    def is_reference_procedure(self) -> bool:
        return self.values["init"] == "first"
