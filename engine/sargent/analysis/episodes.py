"""Runs of flagged rows in a table that is scored against a reference period."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from sargent.analysis.inspection.causes import Cause
from sargent.analysis.review import Review, get_outlier_mask
from sargent.analysis.scoring import Scores
from sargent.arrays import Indexes, Labels
from sargent.compute.progress import raise_if_cancelled
from sargent.formatting import format_count, format_epoch_day, format_list
from sargent.preprocessing.time_axis import find_time_axis

MAX_GAP = 5
"""The most rows without a flag that an episode bridges."""
_MIN_COLUMN_FRACTION = 0.25


@dataclass
class Episode:
    start_row: int
    end_row: int
    """The first and the last flagged table row."""
    start_text: str
    end_text: str
    """The times of those rows as the table has them, or "" if it has none."""
    flagged_count: int = 0
    peak_score: float = 0.0
    column_counts: Counter[str] = field(default_factory=Counter)
    """The number of flagged rows in which each column is at fault."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that are at fault at least a quarter as often as the leading one, which comes first."""
        ranked = sorted(self.column_counts.items(), key=lambda item: (-item[1], item[0]))
        return tuple(name for name, count in ranked if count >= _MIN_COLUMN_FRACTION * ranked[0][1])

    @property
    def summary(self) -> str:
        is_single = self.start_row == self.end_row
        rows = f"Row {self.start_row + 1:,}" if is_single else f"Rows {self.start_row + 1:,} to {self.end_row + 1:,}"
        times = self.start_text if is_single else f"{self.start_text} to {self.end_text}"
        text = f"{rows}{f' ({times})' if self.start_text else ''}: {format_count(self.flagged_count, 'flagged row')}"
        return text + (f", in {format_list(self.columns)}" if self.columns else "")


class EpisodeTracker:
    """Collects the `episodes` of one table, whose rows may come in consecutive batches."""

    def __init__(self, review: Review) -> None:
        self.episodes: list[Episode] = []
        self._review, self._row_count = review, 0

    def add_batch(self, scores: Scores) -> Labels:
        """Add the next rows, and return the index in `episodes` of each one, or −1 if it is not flagged."""
        first_row, episode_indices = self._row_count, np.full(scores.table.row_count, -1, np.int32)
        self._row_count += scores.table.row_count
        if scores.series is None or not len(rows := np.flatnonzero(get_outlier_mask(scores, self._review))):
            return episode_indices
        starts = np.flatnonzero(np.diff(rows, prepend=-2 - MAX_GAP) > MAX_GAP + 1)
        stops = np.append(starts[1:], len(rows))
        matrix_indices, names = scores.features.find_matrix_indices(rows), scores.features.preprocessor.source_names
        bits = scores.series.exceeded_bits[matrix_indices]
        other_rows = rows[~bits.any(axis=1)]
        findings = dict(zip(other_rows.tolist(), scores.inspect_rows(other_rows), strict=True))
        texts = _get_time_texts(scores, rows[starts]), _get_time_texts(scores, rows[stops - 1])
        for start, stop, start_text, end_text in zip(starts.tolist(), stops.tolist(), *texts, strict=True):
            raise_if_cancelled()
            members = rows[start:stop]
            if not self.episodes or first_row + members[0] - self.episodes[-1].end_row > MAX_GAP + 1:
                self.episodes.append(Episode(first_row + int(members[0]), 0, start_text, ""))
            episode, episode_indices[members] = self.episodes[-1], len(self.episodes) - 1
            episode.end_row, episode.end_text = first_row + int(members[-1]), end_text
            episode.flagged_count += len(members)
            episode.peak_score = max(episode.peak_score, float(scores.outlier_score[members].max()))
            counts = np.unpackbits(bits[start:stop], axis=1).sum(axis=0)
            episode.column_counts.update({names[column]: int(counts[column]) for column in np.flatnonzero(counts)})
            other_findings = map(findings.get, members[~bits[start:stop].any(axis=1)].tolist())
            episode.column_counts.update(item.column for item in other_findings if item and item.column)
        return episode_indices


def _get_time_texts(scores: Scores, row_indices: Indexes) -> list[str]:
    table = scores.table
    if (axis := find_time_axis(table)) is None:
        return [""] * len(row_indices)
    if table.get_column(axis.column_names[0]).type == "date":
        texts = (table.get_column(name).get_texts(row_indices) for name in axis.column_names[:2])
        if len(axis.column_names) == 1 or table.get_column(axis.column_names[1]).type == "time":
            return [re.sub(r"\.0+$", "", " ".join(parts).strip()) for parts in zip(*texts, strict=True)]
    return [format_epoch_day(day) if np.isfinite(day) else "" for day in axis.epoch_days[row_indices]]


def find_episodes(result: Scores, review: Review) -> list[Episode]:
    """Return the episodes that `review` flags, in order. There are none without a reference period."""
    tracker = EpisodeTracker(review)
    tracker.add_batch(result)
    return tracker.episodes


def group_by_episode(result: Scores, review: Review) -> list[Cause]:
    """Group the rows that `review` flags as `group_by_cause` does, but by episode."""
    flagged_rows, groups = np.flatnonzero(get_outlier_mask(result, review)), []
    for episode in find_episodes(result, review):
        rows = flagged_rows[slice(*np.searchsorted(flagged_rows, [episode.start_row, episode.end_row + 1]))]
        column = episode.columns[0] if len(episode.columns) == 1 else None
        span = f"Row {episode.start_row + 1:,}" if len(rows) == 1 else f"Rows {rows[0] + 1:,}–{rows[-1] + 1:,}"
        description = f"{span}: {format_list(episode.columns)}" if episode.columns else span
        groups.append(Cause(description, column, rows[np.argsort(-result.outlier_score[rows], kind="stable")]))
    return sorted(groups, key=lambda group: -len(group.row_indices))
