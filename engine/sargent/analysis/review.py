"""What the analyst adds to a result: a threshold, verdicts on rows, and names for clusters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.parallel import map_chunks
from sargent.metrics.agreement import compute_contingency_matrix, find_optimal_matching
from sargent.outliers.model import OUTLIER_THRESHOLD
from sargent.tables.table import Table

VERDICTS = ("confirmed", "dismissed")


@dataclass(frozen=True)
class Review:
    """The outlier threshold, the verdicts on rows and the names of clusters."""

    threshold: float = OUTLIER_THRESHOLD
    verdicts: Mapping[int, str] = field(default_factory=dict)
    """One of `VERDICTS` by table row index."""
    names: Mapping[int, str] = field(default_factory=dict)
    """By cluster index."""

    def cluster_name(self, cluster: int) -> str:
        """Return the given name of a cluster, or its default one."""
        return self.names.get(cluster) or f"Cluster {cluster + 1}"


def get_outlier_mask(result: Scores, review: Review) -> Mask:
    """Return whether each table row is flagged."""
    return result.outlier_score > review.threshold


def rank_outliers(
    result: Scores, review: Review, cluster: int | None = None, min_count: int = 50, rank_by: str = "outlier"
) -> Indexes:
    """Return the flagged table rows of `cluster` (None for all) by descending score, extended to `min_count` rows.

    The rarity score flags nothing, so ``rank_by="rarity"`` returns the `min_count` rarest rows.
    """
    scores, threshold = {"outlier": (result.outlier_score, review.threshold), "rarity": (result.rarity_score, np.inf)}[
        rank_by
    ]

    def select_chunk_candidates(start: int, stop: int) -> Indexes:
        labels = result.labels[start:stop]
        indices = start + np.flatnonzero(labels >= 0 if cluster is None else labels == cluster)
        return indices[_select_top_scores(scores[indices], threshold, min_count)]

    indices = np.concatenate(map_chunks(select_chunk_candidates, len(scores), 1 << 18))
    indices = indices[_select_top_scores(scores[indices], threshold, min_count)]
    return indices[np.argsort(-scores[indices], kind="stable")]


def _select_top_scores(scores: Floats, threshold: float, min_count: int) -> Mask:
    """Select the scores over `threshold`, or else the `min_count` highest. Ties go to the lowest index."""
    if len(scores) <= min_count:
        return np.ones(len(scores), dtype=bool)
    mask = scores > threshold
    if np.count_nonzero(mask) < min_count:
        cutoff = np.partition(scores, -min_count)[-min_count]
        mask = scores > cutoff
        mask[np.flatnonzero(scores == cutoff)[: min_count - np.count_nonzero(mask)]] = True
    return mask


def compute_top_threshold(result: Scores, count: int) -> float:
    """Return the threshold that flags the `count` highest scores, or fewer if there is a tie at the cutoff."""
    scores = result.outlier_score[rank_outliers(result, Review(np.inf), min_count=count + 1)]
    return float(scores[-1] if len(scores) > count else np.nextafter(scores[-1], -np.inf))


def has_same_rows(first: Table, second: Table) -> bool:
    """Return whether a row index means the same row in both tables."""
    if first.is_converted and second.is_converted:
        pairs = zip(first.columns, second.columns, strict=True)
        is_equal = (one.raw_cells.select_rows() == other.raw_cells.select_rows() for one, other in pairs)
        return first.base is second.base or (len(first.columns) == len(second.columns) and all(is_equal))
    has_same_file = first.checksum and (first.checksum, first.read_options) == (second.checksum, second.read_options)
    has_same_spec = first.dataset_spec is not None and first.dataset_spec == second.dataset_spec
    return bool(first.base is second.base or has_same_file or has_same_spec) and first.row_count == second.row_count


def transfer_review(review: Review, old: Scores, new: Scores) -> Review:
    """Adapt `review` to a rerun. A name goes to a cluster if the overlap is at least half of both clusters."""
    if not has_same_rows(old.table, new.table):
        return Review(review.threshold)
    if not review.names:
        return review
    counts = compute_contingency_matrix(old.labels, new.labels, (old.k, new.k))
    names = {
        int(match): review.names[cluster]
        for cluster, match in enumerate(find_optimal_matching(counts))
        if cluster in review.names
        and match >= 0
        and 2 * counts[cluster, match] >= max(counts[cluster].sum(), counts[:, match].sum(), 1)
    }
    return replace(review, names=names)
