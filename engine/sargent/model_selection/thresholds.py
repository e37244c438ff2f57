"""The thresholds of model selection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SelectionThresholds:
    """Every tuned limit of model selection. docs/choosing-k.md gives the accuracy that they reach."""

    sample_rows: int = 6_000
    """The most rows that the search uses."""
    sample_cells: int = 4_000_000
    """Wide tables get fewer rows, down to a tenth of `sample_rows`."""
    trial_rows: int = 2_000
    """The rows on which candidates are fitted and stability is measured."""
    max_components: int = 30
    """The principal components on which evidence and density valleys are measured."""
    max_clusters: tuple[int, int] = (40, 120)
    """The largest k of the first search, and of the second, which runs if the first may have been too short."""
    max_segments: int = 10
    """The largest k for rows without separated groups."""
    max_distance_cycles: int = 60
    """Above this `Distance.estimated_cycles`, partitions are Euclidean and on the principal components."""
    small_table_rows: int = 20
    """Below this row count, no test can reach significance, and one row may be a cluster."""

    decisive_evidence: float = 5.0
    """The log evidence over one cluster, in nats, that supports a partition."""
    uniform_evidence_per_row: float = 0.06
    """What the cells of uniform noise gain by being rounder than the whole."""

    max_valley_density: float = 0.75
    """The density ratio under which a valley can be significant."""
    strong_valley_density: float = 0.2
    """The median density ratio under which a structure is strong."""
    uniform_valley_density: float = 0.7
    """The median density ratio over which the components are cells of uniform rows."""
    min_valley_z_score: float = 1.5
    unsupported_valley_z_score: float = 3.5
    """Replaces `min_valley_z_score` where the evidence is not decisive."""
    wide_separation: float = 2.6
    """A `DensityValley.separation` that is significant at any depth. A cut through uniform rows gives 1.73."""
    gap_density: float = 0.4
    gap_separation: float = 2.0
    """In the verdict, a significant valley is a gap if it is below `gap_density` or above `gap_separation`."""
    max_merge_density_ratio: float = 3.0
    """A peak this much denser than a bridge is not merged across it, or background noise would chain clusters."""
    noise_fraction: float = 0.01
    noise_variance_ratio: float = 4.0
    """A component under `noise_fraction` of the rows, with this multiple of the shared variance, is noise."""
    min_group_fraction: float = 0.05
    """Beside a large non-convex group, smaller groups are part of its tail."""
    min_compact_ari: float = 0.7
    """The agreement with k-means above which groups are compact."""
    elongation: float = 4.0
    """The ratio of a component's two largest variances above which it is a piece of a curve."""

    eigenvalue_offset: float = 3e-5
    """Laplacian eigenvalues below this all mean a disconnected graph, so their ratios carry no information."""
    min_log_eigengap: float = 1.6
    """One unbroken strip has a log eigengap of ln 4 = 1.39 at k = 2."""
    max_eigengap_clusters: int = 30
    max_shape_columns: int = 3
    shape_variance_fraction: float = 0.99
    """Shapes are sought if `max_shape_columns` principal components hold this much of the variance."""
    min_shape_score: float = 2.0
    """What the best k must score, in a large sample, unless the columns are coordinates or the rows lie on curves."""
    min_tree_gap: float = 0.7
    """The log ratio of a spanning-tree edge to the spacing of the rows that counts as a gap. Chance gives 0.5."""

    tail_iqr_count: float = 2.0
    min_tail_fraction: float = 0.002
    """A tail is heavy if this fraction of the rows lies `tail_iqr_count` interquartile ranges beyond its quartile."""

    max_std_ratio: float = 10.0
    """Columns whose standard deviations differ by less may share a unit, and are also tried unscaled."""
    component_count: int = 20
    """Wider tables without clear gaps are reduced to this many principal components."""
    consensus_k_values: tuple[int, ...] = (*range(2, 13), 15, 20, 25, 30)
    min_rows_per_cluster: int = 6
    max_mixture_rows: int = 1_000
    max_mixture_columns: int = 10
    max_mixture_clusters: int = 5
    max_tied_fraction: float = 0.25
    """Beyond these four limits, the likelihood of a Gaussian mixture is no guide."""
    ridge: float = 0.01
    """Keeps ellipsoids from collapsing onto tied values."""
    min_equivalent_ari: float = 0.95
    """k-means is preferred to a partition with which it agrees this well."""
    max_alternative_ari: float = 0.7
    """An alternative agrees with the winner less than this."""

    min_group_rows: int = 5
    max_radius_ratio: float = 1.5
    """Fewer than `min_group_rows` rows are a group only within this multiple of the other clusters' radius."""
    split_silhouettes: tuple[float, float] = (0.65, 0.5)
    """What cutting one blob in two does not reach, in one column and in more."""


THRESHOLDS = SelectionThresholds()
