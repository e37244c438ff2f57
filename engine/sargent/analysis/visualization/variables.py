"""What an axis or a color can show: a source column, a principal component, a score or the row order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.arrays import Floats
from sargent.compute.blocks import build_matrix_in_chunks, to_slice_if_contiguous
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.features import Features
from sargent.preprocessing.pca import PrincipalComponents
from sargent.tables.table import Column


class Variable(NamedTuple):
    """Identifies a variable by name, so that a choice outlasts a rerun."""

    kind: str
    """"column", "component", "score", "row", "neighbor" or "cluster"."""
    name: str = ""
    number: int = 0
    """The zero-based number of a component, or of an axis of the neighbor map."""


CLUSTER, ROW_ORDER = Variable("cluster"), Variable("row")
OUTLIER_SCORE, RARITY_SCORE = Variable("score", "outlier_score"), Variable("score", "rarity_score")
NEIGHBOR_AXES = Variable("neighbor"), Variable("neighbor", number=1)
LEADING_COMPONENTS = Variable("component"), Variable("component", number=1)
OTHER_CATEGORY = "(other)"

_MAX_LISTED_COMPONENTS = 100
_MAX_AXIS_CATEGORIES = 30
_MAX_LISTED_LOADINGS, _MIN_LISTED_LOADING = 4, 0.005
_SAMPLE_SIZE = 2_000


@dataclass(frozen=True, eq=False)
class Coordinate:
    """The values of one variable, for the fitted rows, for new rows and for points of the model's space."""

    variable: Variable
    name: str
    read_values: Callable[[Features, Scores | None], Floats]
    """Returns one value per matrix row: NaN if it is missing, and the index into `categories` for a category."""
    style: str = "number"
    """As in `Axis.style`."""
    categories: tuple[str, ...] = ()
    project_points: Callable[[Floats], Floats] | None = None
    """Maps model points to values. None if the model's space does not determine the variable."""
    matrix_column: int | None = None
    """The matrix column that holds a numeric feature."""
    description: str = ""
    loadings: str = ""
    """The columns that a component correlates with most."""


def list_variables(features: Features, has_scores: bool) -> dict[Variable, str]:
    """Return the label of each variable of `features` that an axis or a color can show."""
    component_count = min(features.model_matrix.shape[1], _MAX_LISTED_COMPONENTS) * (features.matrix.shape[1] > 1)
    components = [(Variable("component", number=j), f"Component {j + 1}") for j in range(component_count)]
    columns = {Variable("column", column.name): column.name for column in features.table.columns}
    scores = {OUTLIER_SCORE: "Outlier score", RARITY_SCORE: "Rarity score"} if has_scores else {}
    return dict(components[:2]) | scores | {ROW_ORDER: "Row order"} | columns | dict(components[2:])


def build_coordinate(features: Features, variable: Variable, max_categories: int = _MAX_AXIS_CATEGORIES) -> Coordinate:
    """Build the coordinate of a column, a score or the row order. Rarer categories are merged into one."""
    if variable == ROW_ORDER:
        return Coordinate(variable, "row", lambda rows, _: rows.row_indices + 1.0, "integer")
    if variable.kind == "score":
        name = variable.name
        return Coordinate(variable, name.replace("_", " "), lambda rows, scores: _take(rows, getattr(scores, name)))
    column = features.table.get_column(variable.name)
    if column.kind == "text":
        return _build_category_coordinate(variable, column, max_categories)
    return _build_number_coordinate(features, variable, column)


def build_component_coordinate(features: Features, components: PrincipalComponents, number: int) -> Coordinate:
    """Build the coordinate of the zero-based component `number`. `components` is fitted to `features.model_matrix`."""
    axis = PrincipalComponents(components.mean, components.axes[:, [number]], components.explained_variance_ratio)

    def project_points(model_points: Floats) -> Floats:
        return axis.transform(model_points)[:, 0]

    return Coordinate(
        Variable("component", number=number),
        f"component {number + 1} ({components.explained_variance_ratio[number]:.0%})",
        lambda rows, _: project_points(rows.model_matrix),
        project_points=project_points,
        loadings=_describe_loadings(features, project_points),
    )


def _describe_loadings(features: Features, project_points: Callable[[Floats], Floats]) -> str:
    """List the source columns that correlate most with a component. A category or an angle has no sign."""
    indices = sample_stratified_indices(len(features.fit_mask), _SAMPLE_SIZE, features.fit_mask)
    X, values = features.matrix[indices], project_points(features.model_matrix[indices])
    preprocessor, entries, values = features.preprocessor, [], values - values.mean()
    for encoder, columns in zip(preprocessor.encoders, preprocessor.column_slices, strict=True):
        with np.errstate(all="ignore"):
            block = np.nan_to_num(
                (X[:, columns] - X[:, columns].mean(axis=0)) / X[:, columns].std(axis=0), posinf=0, neginf=0
            )
            correlations = np.nan_to_num(values / values.std(), posinf=0, neginf=0) @ block / len(X)
        if encoder.is_numeric:
            entries.append((-abs(correlations[0]), f"{encoder.source_name} {correlations[0]:+.2f}"))
        elif len(correlations):
            # The multiple correlation, which for a category is the correlation ratio.
            inverse = np.linalg.pinv(block.T @ block / len(X), 1e-6, hermitian=True)
            strength = np.sqrt(np.abs(correlations @ inverse @ correlations))
            entries.append((-strength, f"{encoder.source_name} {strength:.2f}"))
    return ", ".join(text for key, text in sorted(entries)[:_MAX_LISTED_LOADINGS] if key < -_MIN_LISTED_LOADING)


def _take(features: Features, table_values: np.ndarray) -> np.ndarray:
    return table_values[to_slice_if_contiguous(features.row_indices)]


def _find_column(features: Features, name: str) -> Column | None:
    """New rows may lack a column that is not a feature."""
    return next((column for column in features.table.columns if column.name == name), None)


def _build_category_coordinate(variable: Variable, column: Column, max_categories: int) -> Coordinate:
    codes, names = column.get_categories()
    counts = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    has_other = len(names) > max_categories
    kept = sorted(
        (names[code] for code in np.argsort(-counts, kind="stable")[: max_categories - has_other]), key=str.casefold
    )

    def read_values(rows: Features, _: Scores | None) -> Floats:
        if (source := _find_column(rows, column.name)) is None:
            return np.full(len(rows.row_indices), np.nan)
        row_codes, row_names = source.get_categories()
        indices, default = {name: index for index, name in enumerate(kept)}, len(kept) if has_other else np.nan
        return np.array([*(indices.get(name, default) for name in row_names), np.nan])[_take(rows, row_codes)]

    return Coordinate(variable, column.name, read_values, "integer", (*kept, *[OTHER_CATEGORY] * has_other))


def _build_number_coordinate(features: Features, variable: Variable, column: Column) -> Coordinate:
    preprocessor, schema = features.preprocessor, column.schema
    matrix_column = preprocessor.source_names.index(column.name) if column.name in preprocessor.column_names else None
    if matrix_column is not None and not preprocessor.numeric_mask[matrix_column]:
        matrix_column = None
    # Ordinal values are ranks from 1, and an axis of categories starts at 0.
    offset = float(column.type == "ordinal")

    def unscale_values(scaled: Floats) -> Floats:
        scaler = preprocessor.scaler.select_column(int(matrix_column or 0))
        return build_matrix_in_chunks(lambda a, b: scaler.inverse_transform(scaled[a:b, None]), len(scaled), 1)[:, 0]

    def read_values(rows: Features, _: Scores | None) -> Floats:
        source = _find_column(rows, column.name)
        if source is None or source.kind != column.kind:
            return np.full(len(rows.row_indices), np.nan)
        values = _take(rows, source.get_epoch_days() if source.values is None else source.values) - offset
        if matrix_column is not None and len(missing := np.flatnonzero(np.isnan(values))):
            values[missing] = unscale_values(rows.matrix[missing, matrix_column]) - offset
        return values

    def project_points(model_points: Floats) -> Floats:
        return unscale_values(preprocessor.reconstruct_from_model_space(model_points)[:, matrix_column]) - offset

    style: str = column.type if column.type in ("date", "time", "duration") else "number"
    if style == "number" and column.values is not None:
        sample = column.values[sample_stratified_indices(len(column.values), _SAMPLE_SIZE)]
        style = "number" if (sample % 1 > 0).any() else "integer"
    unit = f" ({schema.unit})" if schema.unit and schema.unit not in column.name else ""
    is_imputed = matrix_column is not None and column.missing_count
    return Coordinate(
        variable,
        column.name + unit,
        read_values,
        style,
        tuple(schema.levels) if offset else (),
        None if matrix_column is None else project_points,
        None if offset else matrix_column,
        f"Missing values of {column.name} are drawn as imputed." if is_imputed else "",
    )
