"""The saved records of k-means models."""

from typing import Annotated

import numpy as np

from sargent import options
from sargent.analysis.persistence.records import ArraySpec, Record, Ref, require, require_choice
from sargent.cluster.kmeans.model import NearestCenterModel
from sargent.distances.distance import Distance


class DistanceRecord(Record, tag="distance"):
    object_type = Distance

    name: str
    phi: Annotated[np.ndarray, ArraySpec("s")]
    grid: tuple[int, int] | None

    def validate_fields(self) -> None:
        require_choice(options.DISTANCES if self.grid is None else options.GRID_DISTANCES, self.name)
        require(self.grid is None or min(self.grid) > 0, f"Invalid grid={self.grid}.")
        require(self.grid is None or max(self.grid) == len(self.phi), "phi does not match the grid.")


class CentroidModelRecord(Record, tag="centroid-model"):
    object_type = NearestCenterModel

    centers: Annotated[np.ndarray, ArraySpec("k R")]
    distance: Ref[Distance]
    kernel_scale: float

    def validate_fields(self) -> None:
        grid = self.distance.value.grid
        column_count = len(self.distance.value.phi) if grid is None else grid[0] * grid[1]
        require(self.centers.shape[1] == column_count, f"Expected centers with {column_count} columns.")
