"""Distance objects and their validation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sargent.arrays import Floats
from sargent.distances.formulas.sorting_network import build_merge_network
from sargent.distances.norm_spec import NormSpec, NormTerms, import_formula_module
from sargent.distances.phi import Phi, compute_phi_terms
from sargent.errors import InputError
from sargent.options import DISTANCES, GRID_DISTANCES, PHI_DISTANCES


@dataclass(frozen=True, eq=False)
class Distance:
    """A named norm of row differences, with its parameters."""

    name: str
    phi: Floats
    """One term per column, or per index along the longer side of `grid`."""
    grid: tuple[int, int] | None = None

    @property
    def power(self) -> int:
        """The exponent of the distances in the k-means objective."""
        return 2 if self.name == "euclidean" else 1

    @cached_property
    def terms(self) -> NormTerms:
        return import_formula_module(self.name).build_terms(self.phi, self.grid)

    @cached_property
    def norm(self) -> NormSpec:
        weights, sort_length, cell_columns = self.terms
        merge_network = None if self.name == "euclidean" else build_merge_network(sort_length)
        return NormSpec(list(DISTANCES).index(self.name), weights.copy(), merge_network, cell_columns.copy())

    @cached_property
    def estimated_cycles(self) -> float:
        """Approximate CPU cycles for one row and one point, used to size chunks."""
        weights, sort_length, cell_columns = self.terms
        cycles = (
            len(weights)
            if self.power == 2
            else 12 * sort_length + 10 * len(self.norm.merge_network) or 4 * len(weights)
        )
        return (4 + cycles) * 2 ** len(cell_columns) / 32


def make_distance(name: str, column_count: int, phi: Phi = "sqrt", grid: tuple[int, int] | None = None) -> Distance:
    """Validate the parameters of a distance and build it.

    Parameters
    ----------
    name : str
        A key of `DISTANCES`.
    column_count : int
    phi : str or array-like
        The sequence φ; see `compute_phi_terms`. Ignored by distances that have none.
    grid : (int, int), optional
        Treats each row as a matrix of this shape.
    """
    if name not in DISTANCES:
        raise InputError(f"The distance must be one of {', '.join(DISTANCES)}, not {name!r}.")
    if grid is not None:
        _validate_grid(name, column_count, grid)
    term_count = max(grid) if grid else column_count
    distance = Distance(
        name, compute_phi_terms(phi, term_count) if name in PHI_DISTANCES else np.ones(term_count), grid
    )
    # Build the terms now, so that a formula's own limits are checked before any long computation.
    _ = distance.terms
    return distance


def _validate_grid(distance_name: str, column_count: int, grid: tuple[int, int]) -> None:
    height, width = grid
    if distance_name not in GRID_DISTANCES:
        raise InputError(f"A grid applies to {' and '.join(GRID_DISTANCES)}, not to {distance_name}.")
    if min(grid) < 1 or height * width != column_count:
        raise InputError(f"A {height}×{width} grid needs {height * width} features, and there are {column_count}.")
