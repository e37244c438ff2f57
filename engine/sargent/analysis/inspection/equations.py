"""A model as text to copy: discriminant equations or a tree of splits, in the file's names and units."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple, cast

import numpy as np

from sargent.analysis.result import Result
from sargent.arrays import Floats
from sargent.cluster.kmeans.model import NearestCenterModel
from sargent.cluster.learning_speed.first_epoch import SplitTree
from sargent.cluster.learning_speed.input_transform import InputTransform
from sargent.cluster.learning_speed.layers import LinearLayer, QuadraticLayer
from sargent.cluster.learning_speed.model import LearningSpeedModel
from sargent.formatting import format_count
from sargent.options import PHI_DISTANCES
from sargent.preprocessing.preprocessor import Preprocessor

MAX_TERMS = 20_000
_DIGITS = 6
_RULE = "A row belongs to the cluster with the greatest D. Two clusters meet where their D are equal."
_NORMS = {
    "manhattan": ("sum", "is the sum of the terms of a."),
    "chebyshev": ("max", "is the largest term of a."),
    "m-phi": ("M", "is the maximum, over s, of the sum of the s largest terms of a, divided by φₛ."),
    "n-phi": ("N", "sums the terms of a, largest first, times the increments φₛ − φₛ₋₁, largest first, with φ₀ = 0."),
    "prefix": ("P", "is the sum of aₛ / φₛ, in this order."),
}
_GRID_NORMS = {
    "m-phi": "is the maximum, over any s rows and t columns, of their sum divided by φₛ·φₜ.",
    "n-phi": "sums its terms, largest first, times the products (φₛ − φₛ₋₁)(φₜ − φₜ₋₁), largest first, with φ₀ = 0.",
}


_LOOKUP_NOTE = "{...}[column] is the number listed for the row's category, or 0 if that is not listed."
_LOG_NOTE = "For a negative value, ln(1 + t) stands for −ln(1 − t)."
_MISMATCH_NOTE = (
    "mismatch(column, shares, s) has a term per category: abs(1 − share) / s for the row's, else share / s."
)


class _Variable(NamedTuple):
    """A number, or a whole categorical column."""

    name: str
    indices: slice
    """Its matrix columns."""
    categories: tuple[str, ...] = ()

    def format_mapping(self, texts: Iterable[str]) -> str:
        keys = (json.dumps(category, ensure_ascii=False) for category in self.categories)
        return f"{{{', '.join(f'{key}: {text}' for key, text in zip(keys, texts, strict=True))}}}"

    def format_values(self, values: Floats, digits: int = _DIGITS) -> str:
        return self.format_mapping(f"{value:.{digits}g}" for value in values)


type _Term = tuple[float | None, str]
"""A factor and what it multiplies. A lookup holds its own factors."""


@dataclass(frozen=True, eq=False)
class _SourceSpace:
    """The map from the model space to the source columns, which is linear in the feature formulas."""

    preprocessor: Preprocessor
    transform: InputTransform

    @cached_property
    def variables(self) -> list[_Variable]:
        preprocessor, variables = self.preprocessor, []
        for encoder, columns in zip(preprocessor.encoders, preprocessor.column_slices, strict=True):
            if encoder.categories:
                variables.append(_Variable(encoder.source_name, columns, encoder.categories))
            else:
                indices = range(columns.start, columns.stop)
                variables += [_Variable(preprocessor.format_feature_formula(j), slice(j, j + 1)) for j in indices]
        return variables

    def inverse_transform_point(self, point: Floats) -> Floats:
        matrix = self.preprocessor.reconstruct_from_model_space(self.transform.inverse_transform(point[None]))[0]
        return matrix * self.preprocessor.scaler.scales + self.preprocessor.scaler.offsets

    def compute_gradients(self, directions: Floats) -> Floats:
        """Compute the gradient of the dot product with each direction, with respect to the source columns."""
        if self.transform.components is not None:
            directions = directions @ self.transform.components
        if self.preprocessor.pca is not None:
            directions = directions @ self.preprocessor.pca.axes.T
        slopes = directions / self.transform.scale / self.preprocessor.scaler.scales
        # A column that never varies leaves only rounding error.
        return np.where(np.abs(directions) > 1e-12 * np.abs(directions).max(), slopes, 0.0)

    def format_hyperplane(self, normal: Floats, origin: Floats, height: float = 0.0) -> str:
        """Format height + normal · (x − origin), expanded."""
        slopes = self.compute_gradients(normal)
        products = slopes * self.inverse_transform_point(origin)
        # Terms that nearly cancel, as with timestamps, need more digits.
        digits = _count_digits(np.abs(products).sum() / max(float(np.linalg.norm(normal)), 1e-300))
        terms = (_format_term(variable, variable.name, slopes[variable.indices], digits) for variable in self.variables)
        return _format_sum(height - products.sum(), terms, digits)


def _count_digits(magnification: float) -> int:
    return _DIGITS + int(np.log10(np.clip(np.nan_to_num(magnification), 1, 1e11)))


def _format_term(variable: _Variable, text: str, factors: Floats, digits: int = _DIGITS) -> _Term:
    """Multiply `text` by its one factor, or look up the factor of a category."""
    if variable.categories:
        return None if factors.any() else 0.0, f"{variable.format_values(factors, digits)}[{variable.name}]"
    return factors[0], text


def _format_sum(constant: float, terms: Iterable[_Term], digits: int = _DIGITS) -> str:
    texts = (
        f" + {term}" if factor is None else f" {'-' if factor < 0 else '+'} {abs(factor):.{digits}g} * {term}"
        for factor, term in terms
        if factor != 0
    )
    return f"{constant:.{digits}g}{''.join(texts)}"


def _format_offset(variable: _Variable, center: Floats, slopes: Floats) -> str:
    """Format "(column − center)" for a number, with the digits that its slope in `slopes` needs."""
    value, slope = center[variable.indices.start], slopes[variable.indices.start]
    return f"({variable.name} {'+' if value < 0 else '-'} {abs(value):.{_count_digits(abs(value) * slope)}g})"


def _format_linear_discriminants(space: _SourceSpace, centers: Floats) -> Iterator[str]:
    mean_center = centers.mean(axis=0)
    for offset in centers - mean_center:
        yield space.format_hyperplane(offset, mean_center, -float(offset @ offset) / 2)


def _format_quadratic_discriminants(space: _SourceSpace, layer: QuadraticLayer) -> Iterator[str]:
    """Format each discriminant about its center, since expanding it would lose the digits of a year column."""
    # Categories come first, so that a mixed pair always starts with one.
    variables = sorted(space.variables, key=lambda variable: not variable.categories)
    for model_center, whitener, bias in zip(layer.centers, layer.whitening_matrices, layer.biases, strict=True):
        slopes, center = space.compute_gradients(whitener), space.inverse_transform_point(model_center)
        curvature, max_slopes = slopes.T @ slopes, np.abs(slopes).max(axis=0)
        offsets = {variable.name: _format_offset(variable, center, max_slopes) for variable in variables}
        # The terms of categories are expanded, which leaves linear terms and a constant.
        shares = center * space.preprocessor.indicator_mask
        linear = curvature @ shares - curvature.diagonal() / 2 * space.preprocessor.indicator_mask
        terms = [_format_term(variable, offsets[variable.name], linear[variable.indices]) for variable in variables]
        for first, second in combinations_with_replacement(variables, 2):
            factors, offset = -curvature[first.indices, second.indices], offsets[second.name]
            if first is second:
                terms += [] if first.categories else [(factors[0, 0] / 2, f"{offset}^2")]
            elif second.categories:
                terms.append(
                    (None, f"{first.format_mapping(map(second.format_values, factors))}[{first.name}][{second.name}]")
                )
            else:
                factor, text = _format_term(first, offsets[first.name], factors[:, 0])
                terms.append((factor, f"{text} * {offset}"))
        yield _format_sum(bias - shares @ curvature @ shares / 2, terms)


def _format_difference(variable: _Variable, center: Floats, scales: Floats) -> str:
    scale = f"{scales[variable.indices.start]:.{_DIGITS}g}"
    if variable.categories:
        return (
            f"*mismatch({variable.name}, {variable.format_values(center[variable.indices].round(12) + 0.0)}, {scale})"
        )
    return f"abs{_format_offset(variable, center, 1 / scales)} / {scale}"


def _format_distances(space: _SourceSpace, model: NearestCenterModel, result: Result) -> Iterator[str]:
    """Format each cluster's distance as a norm of the scaled differences from its center."""
    name, grid = model.distance.name, model.distance.grid
    function, definition = _NORMS[name]
    yield "A row belongs to the cluster with the least D."
    if grid:
        definition = f"takes a {grid[0]}×{grid[1]} matrix, row by row, and {_GRID_NORMS[name]}"
    yield f"{function}(a) {definition}"
    if name in PHI_DISTANCES:
        yield f"φ = {', '.join(f'{term:.{_DIGITS}g}' for term in model.distance.phi)}"
    yield ""
    for number, center in enumerate(model.centers[result.pipeline.cluster_order], 1):
        if space.preprocessor.pca is None:
            point, scales = space.inverse_transform_point(center), space.preprocessor.scaler.scales
            differences = [_format_difference(variable, point, scales) for variable in space.variables]
        else:
            differences = [f"abs({space.format_hyperplane(axis, center)})" for axis in np.eye(len(center))]
        yield f"D{number} = {function}([{', '.join(differences)}])"


def _format_split_tree(space: _SourceSpace, tree: SplitTree, result: Result) -> Iterator[str]:
    yield "Each split sends a row to the neuron that learns it faster."
    if tree.activation != "linear":
        yield f"With {tree.activation} neurons a boundary bends a little; the plane that touches it is shown."
    yield ""
    # Each entry is a cluster, the first split that may still divide it, and its indent and its prefix.
    stack = [(0, 0, "", "")]
    while stack:
        cluster, first_split, indent, prefix = stack.pop()
        node = next((n for n in range(first_split, len(tree.splits)) if tree.splits[n].parent_label == cluster), None)
        if node is None:
            index = result.pipeline.display_labels[cluster]
            yield f"{indent}{prefix}cluster {index + 1} ({format_count(int(result.sizes[index]), 'row')})"
            continue
        split = tree.splits[node]
        normal = split.normal_vector / np.abs(split.normal_vector).max()
        yield f"{indent}{prefix}split {node + 1}: is {space.format_hyperplane(normal, split.mean)} >= 0?"
        stack.append((node + 1, node + 1, indent + "    ", "no: "))
        stack.append((cluster, node + 1, indent + "    ", "yes: "))


def _format_lines(result: Result) -> Iterable[str]:
    model, feature_count = result.model, len(result.features.preprocessor.feature_names)
    network: SplitTree | LinearLayer | QuadraticLayer | None = None
    match model:
        case LearningSpeedModel(transform, SplitTree() | LinearLayer() | QuadraticLayer() as network):
            space = _SourceSpace(result.features.preprocessor, transform)
        case NearestCenterModel(centers, distance, kernel_scale) if distance.name == "euclidean":
            space = _SourceSpace(result.features.preprocessor, InputTransform(centers.mean(axis=0), kernel_scale))
        case NearestCenterModel(centers, distance) if distance.name in _NORMS:
            space = _SourceSpace(result.features.preprocessor, InputTransform(np.zeros(centers.shape[1]), 1.0))
        case _:
            return []
    term_count = result.k * (math.comb(feature_count + 1, 2) if isinstance(network, QuadraticLayer) else feature_count)
    is_norm = isinstance(model, NearestCenterModel) and model.distance.name != "euclidean"
    if is_norm and result.features.preprocessor.pca is not None:
        term_count *= model.centers.shape[1]
    if term_count > MAX_TERMS:
        return [f"The equations have {term_count:,} terms, too many to show; use fewer columns."]
    if is_norm:
        return _format_distances(space, cast(NearestCenterModel, model), result)
    if isinstance(network, SplitTree):
        return _format_split_tree(space, network, result)
    if isinstance(network, QuadraticLayer):
        sums = list(_format_quadratic_discriminants(space, network))
    else:
        sums = list(_format_linear_discriminants(space, space.transform.transform(model.centers)))
    return [_RULE, "", *(f"D{number} = {sums[label]}" for number, label in enumerate(result.pipeline.cluster_order, 1))]


def format_equations(result: Result) -> str:
    """Format the decision rule. It is empty for one cluster and for the free form."""
    try:
        with np.errstate(over="raise", under="raise"):
            text = "\n".join(_format_lines(result)) if result.k > 1 else ""
    except FloatingPointError:
        return "The values are too large or too small to write equations in the file's units."
    markers = {_LOOKUP_NOTE: "}[", _MISMATCH_NOTE: "*mismatch(", _LOG_NOTE: "ln(1 + "}
    notes = [note for note, marker in markers.items() if marker in text]
    return "\n".join([*notes, text])
