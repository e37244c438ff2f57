"""Flagged rows, grouped by what is wrong with them."""

from dataclasses import dataclass

import numpy as np

from sargent.analysis.review import Review, rank_outliers
from sargent.analysis.scoring import Scores
from sargent.arrays import Indexes
from sargent.formatting import format_count


@dataclass(frozen=True, eq=False)
class Cause:
    description: str
    column: str | None
    """The column at fault, if all the rows have the same one."""
    row_indices: Indexes
    """Table rows, by descending outlier score."""

    @property
    def summary(self) -> str:
        return f"{self.description}: {format_count(len(self.row_indices), 'row')}"


def group_by_cause(result: Scores, review: Review, max_rows: int | None = None) -> list[Cause]:
    """Group the rows that `review` flags. The largest group comes first, and among equals the highest score.

    Only the `max_rows` highest scores are examined, and any others form a last group.
    """
    ranked_rows = rank_outliers(result, review, min_count=0)
    row_indices = ranked_rows[:max_rows]
    other_rows = ranked_rows[len(row_indices) :]
    groups: dict[str, tuple[set[str | None], list[int]]] = {}
    for row, finding in zip(row_indices.tolist(), result.inspect_rows(row_indices), strict=True):
        if finding is not None:
            columns, rows = groups.setdefault(finding.cause, (set(), []))
            columns.add(finding.column)
            rows.append(row)
    causes = [
        Cause(description, columns.pop() if len(columns) == 1 else None, np.array(rows))
        for description, (columns, rows) in groups.items()
    ]
    causes.sort(key=lambda cause: -len(cause.row_indices))
    return [*causes, Cause("lower scores, not examined", None, other_rows)] if len(other_rows) else causes
