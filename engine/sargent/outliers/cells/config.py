"""The thresholds of the cell model. Kernels read module constants that are taken from these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CellConfig:
    min_values: int = 12
    """A column with fewer values off its point mass is not modelled."""
    max_discrete_values: int = 10
    point_mass_fraction: float = 0.2
    discrete_point_mass_fraction: float = 0.9
    """The fraction that one value must fill to be a point mass, in a continuous and in a discrete column."""
    trimmed_fraction: float = 0.004
    """The fraction of a column at each end that lies outside its bounds."""
    rare_fraction: float = 0.01
    """Zeros, negative values, missing-value codes and extra decimals are suspect below this fraction of a column."""
    extrapolation: float = 0.5
    """How far a regressor follows its input beyond the column's bounds, as a fraction of their range."""
    rows_per_term: int = 8
    min_level_rows: int = 5
    """The rows of a category that, with a large median residual, give that category an effect of its own."""
    outlier_z_score: float = 3.0
    """The residual at which a row keeps a quarter of its weight in the regression."""
    min_relative_scale: float = 0.001
    """The least scale of a prediction, as a fraction of the column's central 90%."""
    tail_probability: float = 0.98
    degrees_of_freedom: tuple[float, ...] = (20.0, 10.0, 7.0, 5.0, 4.0, 3.0)
    """Integers. The one chosen matches the 60th percentile and `tail_probability` of the residuals."""
    subgroup_fraction: float = 0.015
    subgroup_size: int = 8
    """Rows that share a large residual are a subgroup if they reach both this count and `subgroup_fraction`."""
    screening_z_score: float = 2.5
    """A cell nearer than this to its expected value is ranked by its residual alone."""
    slip_weights: tuple[tuple[float, float], ...] = ((10.0, 0.3), (0.1, 0.3), (-1.0, 0.1))
    """The factor that corrects each kind of slip, and its weight relative to an arbitrary wrong value."""
    code_weight: float = 0.5
    """The same weight for a zero or a missing-value code."""
    impossible_code_evidence: float = 10.0
    """What such a value adds per quarter of the column's range by which it lies outside that range, up to three."""
    certain_evidence: float = 20.0
    """Beyond this, evidence grows logarithmically. No threshold is this high."""
    off_grid_evidence: float = 4.0
    """The evidence that a value adds by having more decimals than the rest of its column."""


@dataclass(frozen=True)
class ModelCapacity:
    """How much work each column gets."""

    location_terms: int
    scale_terms: int
    knot_probabilities: tuple[float, ...]
    both_scales: bool
    iteration_count: int


def get_capacity(column_count: int) -> ModelCapacity:
    """Return a capacity that falls with `column_count`, so that the widest tables cost least per cell."""
    if column_count <= 40:
        return ModelCapacity(12, 4, (0.1, 0.3, 0.5, 0.7, 0.9), True, 3)
    return ModelCapacity(6, 2, (0.5,), False, 3) if column_count <= 256 else ModelCapacity(2, 0, (), False, 2)


CELL = CellConfig()
