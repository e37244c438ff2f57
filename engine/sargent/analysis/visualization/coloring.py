"""Coloring the rows by a variable instead of by cluster."""

from dataclasses import dataclass

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.palette import CATEGORY_COLOR_COUNT, RAMP_COLOR_COUNT
from sargent.analysis.visualization.plot_data import fit_axis
from sargent.analysis.visualization.ticks import format_axis_value
from sargent.analysis.visualization.variables import Coordinate, Variable, build_coordinate
from sargent.arrays import Floats, Labels
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.features import Features

_SAMPLE_SIZE = 20_000
_RAMP_QUANTILES = (0.01, 0.99)


@dataclass(frozen=True)
class ColorKey:
    title: str
    labels: tuple[str, ...]
    """The name of each category, or the two ends of a ramp."""
    is_ramp: bool
    has_missing: bool

    @property
    def color_count(self) -> int:
        """The number of colors, which is also the color index of a missing value."""
        return RAMP_COLOR_COUNT if self.is_ramp else len(self.labels)


@dataclass(frozen=True, eq=False)
class Coloring:
    key: ColorKey
    coordinate: Coordinate
    edges: Floats
    """The values at which one color gives way to the next."""
    color_indices: Labels
    """One per matrix row."""

    def compute_color_indices(self, features: Features, scores: Scores) -> Labels:
        """Return the color of each matrix row of another table."""
        return _find_color_indices(self.coordinate.read_values(features, scores), self.edges)


def build_coloring(features: Features, scores: Scores | None, variable: Variable) -> Coloring:
    """Color by a column, a score or the row order. Categories and a few whole numbers get distinct colors."""
    coordinate = build_coordinate(features, variable, CATEGORY_COLOR_COUNT)
    values = coordinate.read_values(features, scores)
    missing_mask = np.isnan(values)
    axis = fit_axis(coordinate.name, values, style=coordinate.style, categories=coordinate.categories)
    levels = np.arange(len(axis.categories), dtype=float)
    if not axis.categories and axis.style == "integer" and axis.high - axis.low < CATEGORY_COLOR_COUNT:
        levels = np.unique(values[~missing_mask].round())
    if is_ramp := not 0 < len(levels) <= CATEGORY_COLOR_COUNT:
        low, high = _find_ramp_range(axis.scale_values(values), (axis.low, axis.high), variable.kind != "score")
        low_text, high_text = format_axis_value(axis, low), format_axis_value(axis, high)
        labels = ["≤ " * (low > axis.low) + low_text, "≥ " * (high < axis.high) + high_text]
        edges = np.linspace(low, high, RAMP_COLOR_COUNT + 1)[1:-1] * axis.unit
    else:
        labels, edges = [format_axis_value(axis, level) for level in levels], (levels[:-1] + levels[1:]) / 2
    key = ColorKey(coordinate.name, tuple(labels), is_ramp, bool(missing_mask.any()))
    return Coloring(key, coordinate, edges, _find_color_indices(values, edges))


def _find_color_indices(values: Floats, edges: Floats) -> Labels:
    return (edges.searchsorted(values) + np.isnan(values)).astype(np.int32)


def _find_ramp_range(values: Floats, full_range: tuple[float, float], is_trimmed: bool) -> tuple[float, float]:
    """Trim the tails, since one extreme value would give all others one color. A score's upper tail is the point."""
    sample = values[sample_stratified_indices(len(values), _SAMPLE_SIZE)]
    if not len(sample := sample[np.isfinite(sample)]):
        return full_range
    low, high = np.quantile(sample, _RAMP_QUANTILES, method="nearest").tolist()
    if not is_trimmed:
        low, high = full_range[0], min(full_range[1], 2 * high)
    return (low, high) if low < high else full_range
