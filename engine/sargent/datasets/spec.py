"""Parameters of a synthetic table. Imports no heavy library, because the front ends load it at startup."""

from dataclasses import dataclass, replace

from sargent.errors import InputError


@dataclass(frozen=True)
class DatasetKind:
    description: str
    defaults: dict[str, float]
    """The fields that apply besides rows, outliers and seed, with their defaults."""


DATASET_KINDS = {
    "moons": DatasetKind("Two interleaved half circles.", {"noise": 0.05}),
    "blobs": DatasetKind("Round, separate clusters.", {"noise": 1.0, "clusters": 3, "columns": 2}),
    "rings": DatasetKind("Circles inside one another.", {"noise": 0.05, "clusters": 2}),
    "ellipses": DatasetKind("Long, tilted, separate clusters.", {"noise": 1.0, "clusters": 3, "columns": 2}),
    "boxes": DatasetKind(
        "The second paper's uniform boxes. Noise is their width.",
        {"noise": 4.0, "clusters": 2, "columns": 2, "informative": 2},
    ),
}
MAX_CLUSTERS = 1_000


@dataclass(frozen=True)
class DatasetSpec:
    """None takes the kind's default. `rows` includes the planted `outliers`."""

    kind: str
    rows: int = 1000
    noise: float | None = None
    outliers: int = 0
    clusters: int | None = None
    columns: int | None = None
    informative: int | None = None
    seed: int = 0

    def apply_defaults(self) -> DatasetSpec:
        """Replace None with the kind's defaults, and raise `InputError` for an invalid combination."""
        if self.kind not in DATASET_KINDS:
            raise InputError(f"There is no generator called {self.kind}; choose from {', '.join(DATASET_KINDS)}.")
        defaults = DATASET_KINDS[self.kind].defaults
        for field, fixed in (("clusters", 2), ("columns", 2), ("informative", None)):
            if field not in defaults and getattr(self, field) not in (None, fixed):
                raise InputError(f"The setting “{field}” does not apply to {self.kind}.")
        clusters = int(defaults.get("clusters", 2)) if self.clusters is None else self.clusters
        columns = int(defaults.get("columns", 2)) if self.columns is None else self.columns
        noise = defaults["noise"] if self.noise is None else self.noise
        informative = self.informative
        if informative is None and "informative" in defaults:
            informative = min(columns, int(defaults["informative"]))
        if not 1 <= clusters <= MAX_CLUSTERS:
            raise InputError(f"The number of clusters must be from 1 to {MAX_CLUSTERS:,}.")
        if columns < 1:
            raise InputError("There must be at least one column.")
        if informative is not None and not 1 <= informative <= columns:
            raise InputError(f"The number of informative columns must be from 1 to {columns:,}.")
        if not 0 <= noise <= 1e6:
            raise InputError("The noise must be from 0 to 1,000,000.")
        if self.outliers < 0 or self.seed < 0:
            raise InputError("The seed and the number of outliers cannot be negative.")
        if self.rows < (min_rows := clusters + self.outliers):
            raise InputError(f"There must be at least {min_rows:,} rows, one for each cluster and outlier.")
        return replace(self, noise=noise, clusters=clusters, columns=columns, informative=informative)
