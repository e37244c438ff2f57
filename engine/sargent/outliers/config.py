"""The thresholds of the cluster model. Kernels read module constants that are taken from these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GroupingConfig:
    """Which rows share a Gaussian component."""

    small_cluster_fractions: tuple[float, float] = (0.03, 0.05)
    """A cluster is small below the first fraction of the rows, or up to the second to reach `small_cluster_size`."""
    small_cluster_size: int = 5
    max_small_fraction: float = 0.25
    """No cluster is small if small ones would hold more than this fraction of the rows."""
    retained_size: int = 80
    retained_fraction: float = 0.014
    """A small cluster with this fraction of the sample and `retained_size` rows keeps its own component."""
    max_valley_ratio: float = 0.12
    """A density minimum splits a group if it is below this fraction of the lower adjacent peak."""
    min_empty_fraction: float = 0.35
    """An empty interval of this fraction of a projection's range splits a group of any size."""
    min_subgroup_size: int = 12
    max_patch_count: int = 40
    max_offset_deviation: float = 0.35
    min_aligned_fraction: float = 0.7
    """Flagged rows form a cluster if this fraction is within `max_offset_deviation` of their median offset."""


@dataclass(frozen=True)
class TransformConfig:
    """Variance floors and logarithmic scales."""

    min_mode_fraction: float = 0.25
    """A column whose most frequent value fills this fraction is sparse."""
    min_non_mode_count: int = 15
    """With fewer cells off its mode, a sparse column's variance floor is inflated."""
    log_strengths: tuple[float, ...] = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
    """Candidate ratios of the slope at a column's origin to the slope at the end of its ordinary tail, less 1."""
    min_log_gain_per_row: float = 0.005
    """The log-likelihood gain that a logarithm needs, beyond what chance gives."""
    trim_fractions: tuple[float, float] = (0.014, 0.07)
    """The fraction of the long tail that is ignored in the likelihood of all cells, and of the body."""
    min_tail_size: int = 100
    sparse_log_strength: float = 10.0
    """The strength for a sparse column with fewer than `min_tail_size` cells off its mode."""
    extrapolation_slope: float = 4.0


@dataclass(frozen=True)
class ComponentConfig:
    """The robust fit and the thresholds of one Gaussian component."""

    false_positive_rate: float = 5e-5
    """The fraction of normally distributed rows beyond each threshold."""
    inlier_quantile: float = 0.998
    """Rows beyond this null quantile do not enter the fit."""
    initial_support_fraction: float = 0.75
    max_tail_inflation: float = 1.3
    """The greatest factor by which heavy tails raise a threshold."""
    min_robust_size: int = 8
    """A smaller group is fitted untrimmed, and borrows the largest group's variances."""
    max_full_covariance_columns: int = 64
    """Wider tables get a factor model with at most `max_factor_count` factors."""
    max_factor_count: int = 24
    rows_per_factor: int = 5
    in_sample_rows_per_column: int = 50
    """With fewer rows per column, test statistics are computed out of fold."""


@dataclass(frozen=True)
class DetectorConfig:
    """The detectors that ignore the clusters."""

    subsample_shape: tuple[int, int] = (24, 16)
    """Subsamples and landmarks in each. A class of under a sixteenth of the rows is absent from most subsamples."""
    max_axis_count: int = 40
    large_table_rows: int = 100_000
    large_table_subsample_count: int = 10
    large_table_axis_count: int = 12
    """Scoring dominates the time of a large table, so it gets fewer of both, at a cost of about 0.002 in ROC AUC."""
    support_fraction: float = 0.7
    """The fraction of rows that the robust component is fitted to."""
    covariance_ridge: float = 0.003


@dataclass(frozen=True)
class SketchConfig:
    """The reduction of a very wide table for the cluster model."""

    max_unsketched_columns: int = 256
    sample_size: int = 500
    max_axis_count: int = 12
    rows_per_axis: int = 10
    max_z_score: float = 4.0


@dataclass(frozen=True)
class ScoreConfig:
    """The calibration of the outlier score, and the weights of the rarity score."""

    min_evidence_threshold: float = 3.75
    evidence_per_row: float = 1.75
    """A cell is flagged when its log-likelihood ratio exceeds this plus the log of the number of columns."""
    small_sample_evidence: float = 3.0
    """What the threshold rises by at five rows per column or fewer, and proportionally less with more."""
    max_retained_fraction: float = 0.1
    """Up to this fraction of excluded rows stays in the fit of the outlier models."""
    evidence_scales: tuple[float, float] = (4.0, 8.0)
    """The evidence that counts as a factor of e in distance, below and above the threshold."""
    max_inlier_discount: float = 1.5
    """The evidence that a row loses for lying in the inner half of a Gaussian component."""
    max_cell_fraction: float = 0.02
    max_flagged_fraction: float = 0.025
    min_allowed_flags: int = 2
    """A threshold is raised while the cell model, or both models, flag more than that fraction and this count."""
    max_evidence_increase: float = 3.0
    max_log_distance_increase: float = 0.08
    """The limits of that increase, the second per feature, so that gross errors are flagged however many they are."""
    tail_band_width: float = 0.2
    max_tail_decay: float = 0.8
    tail_fraction: float = 3e-4
    """The distance threshold leaves this fraction of the extrapolated tail outside."""
    non_gaussian_fraction: float = 0.005
    """The most that the cluster model flags where the clusters are far from Gaussian."""
    max_imputed_ratio: float = 0.8
    rarity_weights: tuple[float, float, float, float] = (0.2, 0.0, 0.3, 0.5)
    """The weight of each global detector."""


SKETCH, SCORE = SketchConfig(), ScoreConfig()
GROUPING, TRANSFORM, COMPONENT, DETECTOR = GroupingConfig(), TransformConfig(), ComponentConfig(), DetectorConfig()
