"""The two axes on which rows, centers and boundaries are drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.variables import (
    LEADING_COMPONENTS,
    ROW_ORDER,
    Coordinate,
    Variable,
    build_component_coordinate,
    build_coordinate,
)
from sargent.arrays import Floats
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.features import Features
from sargent.preprocessing.pca import PrincipalComponents, fit_pca

type VariablePair = tuple[Variable, Variable]


@dataclass(frozen=True, eq=False)
class Projection:
    features: Features
    coordinates: tuple[Coordinate, Coordinate]
    x: Floats
    """One value per matrix row, in the file's units where the axis is a column."""
    y: Floats
    components: PrincipalComponents | None = None
    """Of `features.model_matrix`, if an axis is a component."""

    @property
    def x_name(self) -> str:
        return self.coordinates[0].name

    @property
    def y_name(self) -> str:
        return self.coordinates[1].name

    @property
    def variables(self) -> VariablePair:
        return self.coordinates[0].variable, self.coordinates[1].variable

    @property
    def is_plane(self) -> bool:
        """Whether each point of the plot stands for one point of the model's space."""
        first, second = self.variables
        columns = [coordinate.matrix_column for coordinate in self.coordinates]
        if self.features.matrix.shape[1] == 1:
            return columns.count(0) == 1
        return first != second and (first.kind == second.kind == "component" or None not in columns)

    @property
    def has_centers(self) -> bool:
        """Whether `transform` determines both coordinates, or the only one that a model of one column has."""
        count = sum(coordinate.project_points is not None for coordinate in self.coordinates)
        return count >= min(2, self.features.model_matrix.shape[1])

    @property
    def slice_caption(self) -> str:
        """Where the plane cuts the other dimensions; "" if there are none."""
        noun, matrix = (
            ("component", self.features.model_matrix) if self.components else ("column", self.features.matrix)
        )
        others = f"{noun} at its" if matrix.shape[1] == 3 else f"{noun}s at their"
        return f"Boundaries are drawn with the other {others} mean." * (matrix.shape[1] > 2)

    def transform(self, model_points: Floats) -> Floats:
        """Project model points to shape (n_points, 2). An axis that they do not determine gets its midrange."""
        points = np.empty((len(model_points), 2))
        for axis, (coordinate, values) in enumerate(zip(self.coordinates, (self.x, self.y), strict=True)):
            if coordinate.project_points:
                points[:, axis] = coordinate.project_points(np.asarray(model_points, dtype=float))
            else:
                points[:, axis] = (np.fmin.reduce(values) + np.fmax.reduce(values)) / 2
        return points

    def inverse_transform(self, x: Floats, y: Floats) -> Floats:
        """Return the model points at the coordinates `x` and `y`. Requires `is_plane`."""
        preprocessor = self.features.preprocessor
        values = np.column_stack([np.ravel(x), np.ravel(y)]).astype(float)
        if self.components is not None:
            return values @ self.components.axes[:, [axis.number for axis in self.variables]].T + self.components.mean
        points = np.tile(self._mean_row, (len(values), 1))
        for axis, coordinate in enumerate(self.coordinates):
            if (column := coordinate.matrix_column) is not None:
                points[:, column] = preprocessor.scaler.select_column(column).transform(values[:, axis, None])[:, 0]
        return preprocessor.project_to_model_space(points)

    @cached_property
    def _mean_row(self) -> Floats:
        matrix = self.features.matrix
        sample_size = max(1_000, 1_000_000 // matrix.shape[1])
        return matrix[sample_stratified_indices(len(matrix), sample_size, self.features.fit_mask)].mean(axis=0)


def build_default_projection(features: Features) -> Projection:
    """Project on the one or two numeric features, or else on the leading principal components."""
    preprocessor = features.preprocessor
    variables = list(LEADING_COMPONENTS[: features.model_matrix.shape[1]])
    if features.matrix.shape[1] <= 2 and preprocessor.numeric_mask.all():
        variables = [Variable("column", name) for name in preprocessor.column_names]
    return build_projection(features, (variables[0], [*variables, ROW_ORDER][1]))


def build_projection(features: Features, variables: VariablePair, scores: Scores | None = None) -> Projection:
    """Project on two of `list_variables`. A score needs `scores`."""
    component_count = max((variable.number + 1 for variable in variables if variable.kind == "component"), default=0)
    components = fit_pca(features.model_matrix, features.fit_mask, component_count) if component_count else None
    x, y = (
        build_component_coordinate(features, components, variable.number)
        if components and variable.kind == "component"
        else build_coordinate(features, variable)
        for variable in variables
    )
    values = (np.ascontiguousarray(coordinate.read_values(features, scores)) for coordinate in (x, y))
    return Projection(features, (x, y), next(values), next(values), components)
