"""What each cluster is, in the source columns and units."""

from dataclasses import dataclass

import numpy as np

from sargent.analysis.contrast.drivers import Driver
from sargent.analysis.contrast.groups import Card, contrast_clusters
from sargent.analysis.result import Result
from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.jit import jit_kernel
from sargent.compute.progress import raise_if_cancelled

TYPICAL_ROW_COUNT = 5


@dataclass(frozen=True, eq=False)
class Profiles:
    """Clusters are in display order."""

    drivers: list[Driver]
    """The source columns, by how well they separate the clusters."""
    cards: list[Card]
    typical_rows: list[Indexes]
    """For each cluster the table rows most similar to it, best first."""

    @property
    def descriptions(self) -> list[str]:
        """One sentence per cluster."""
        return ["; ".join(card.traits or [card.suggested_name]) + "." for card in self.cards]


def profile_clusters(result: Result) -> Profiles:
    """Rank the columns that separate the clusters, and describe each cluster."""
    contrast = contrast_clusters(result)
    return Profiles(contrast.drivers, contrast.cards, find_typical_rows(result))


def find_typical_rows(result: Result) -> list[Indexes]:
    rows = np.full((result.k, TYPICAL_ROW_COUNT), -1)
    similarities = np.full(rows.shape, -np.inf)
    for start in range(0, result.table.row_count, 1 << 20):
        raise_if_cancelled()
        chunk = slice(start, start + (1 << 20))
        _update_top_similarities(result.labels[chunk], result.similarity[chunk], start, rows, similarities)
    return [indices[indices >= 0] for indices in rows]


@jit_kernel
def _update_top_similarities(
    labels: Labels, similarity: Floats, start: int, rows: Indexes, top_similarities: Floats
) -> None:
    for row in range(len(labels)):
        cluster, rank = labels[row], rows.shape[1] - 1
        if cluster >= 0 and similarity[row] > top_similarities[cluster, rank]:
            while rank and similarity[row] > top_similarities[cluster, rank - 1]:
                rows[cluster, rank] = rows[cluster, rank - 1]
                top_similarities[cluster, rank] = top_similarities[cluster, rank - 1]
                rank -= 1
            rows[cluster, rank], top_similarities[cluster, rank] = start + row, similarity[row]
