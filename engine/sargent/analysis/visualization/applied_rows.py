"""The rows of another file that an analysis was applied to, as the plots show them."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.plot_data import Points
from sargent.arrays import Floats
from sargent.formatting import format_count

MAX_PLOTTED_ROWS = 200_000


@dataclass(eq=False)
class AppliedRows:
    """Keeps the first batches, until they hold `MAX_PLOTTED_ROWS` rows."""

    file_name: str
    batches: list[Scores] = field(default_factory=list)
    first_rows: list[int] = field(default_factory=list)
    """The index in the file of each batch's first row."""
    file_row_count: int = 0
    """Up to the end of the last batch, with the rows that got no cluster."""
    is_truncated: bool = False

    @property
    def row_count(self) -> int:
        return sum(len(batch.features.row_indices) for batch in self.batches)

    @property
    def caption(self) -> str:
        rows = "the first " * self.is_truncated + format_count(self.row_count, "row")
        return f"Over the faded rows: {rows} of {self.file_name}."

    def add_batch(self, scores: Scores) -> None:
        if self.row_count >= MAX_PLOTTED_ROWS:
            self.is_truncated = True
            return
        if len(scores.features.row_indices):
            self.batches.append(scores)
            self.first_rows.append(self.file_row_count)
        self.file_row_count += scores.table.row_count

    def locate_row(self, file_row: int) -> tuple[Scores, int]:
        """Return the batch that holds `file_row`, and the row's index in it."""
        index = bisect_right(self.first_rows, file_row) - 1
        return self.batches[index], file_row - self.first_rows[index]

    @cached_property
    def outlier_scores(self) -> Floats:
        """One per file row, NaN if it got no cluster. Read it only after the last batch."""
        scores = np.full(self.file_row_count, np.nan)
        for batch, first_row in zip(self.batches, self.first_rows, strict=True):
            scores[first_row : first_row + batch.table.row_count] = batch.outlier_score
        return scores

    def build_points(self, project_batch: Callable[[Scores], Points]) -> Points:
        """Return the points of all batches, with the rows of the file as `row_indices`."""
        parts = zip(map(project_batch, self.batches), self.first_rows, strict=True)
        return Points.concatenate([replace(part, row_indices=part.row_indices + first) for part, first in parts])

    def get_first_row(self, batch: Scores) -> int:
        return self.first_rows[self.batches.index(batch)]
