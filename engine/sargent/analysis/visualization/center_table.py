"""The centers of one step or of all steps, by source column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sargent.analysis.review import Review
from sargent.analysis.visualization.timeline import Timeline
from sargent.arrays import Floats
from sargent.compute.progress import report_progress
from sargent.diagnostics import Diagnostic
from sargent.preprocessing.features import Features
from sargent.tables.output.paths import check_output_path
from sargent.tables.table import build_table_from_arrays, make_unique_names
from sargent.tables.writing import write_table

_STEP_HEADERS = ("step", "event", "objective", "cluster", "cluster_name", "rows")
_TEXT_DIGITS = 6


@dataclass(frozen=True, eq=False)
class StepCenters:
    """One entry per step and cluster."""

    features: Features
    step_indices: list[int]
    clusters: list[int]
    sizes: list[int]
    points: Floats
    """Unscaled, of shape (n_entries, n_features)."""
    _texts: dict[int, list[str]] = field(default_factory=dict)

    def format_center(self, index: int) -> list[str]:
        """Return one text per source column for the entry at `index`."""
        if index not in self._texts:
            self._texts[index] = self.features.format_points(self.points[[index]], _TEXT_DIGITS)[0]
        return self._texts[index]


def list_step_centers(timeline: Timeline, step_indices: Sequence[int]) -> StepCenters:
    parts: list[tuple[np.ndarray, ...]] = []
    for step_index in step_indices:
        report_progress("Listing the centers", len(parts) / len(step_indices))
        clusters, centers, sizes = timeline.compute_centers(step_index)
        parts.append((np.full(len(clusters), step_index), clusters, sizes, centers))
    steps, clusters, sizes, points = map(np.concatenate, zip(*parts, strict=True))
    return StepCenters(timeline.features, steps.tolist(), clusters.tolist(), sizes.tolist(), points)


def export_center_history(timeline: Timeline, review: Review, path: Path) -> list[Diagnostic]:
    """Write one row per step and cluster to `path`, in the format of its suffix. Plain numbers keep all digits."""
    features, preprocessor = timeline.features, timeline.features.preprocessor
    check_output_path(path, features.table.path)
    centers = list_step_centers(timeline, range(len(timeline.steps)))
    steps = [timeline.steps[index] for index in centers.step_indices]
    columns: list[Any] = [
        np.add(centers.step_indices, 1),
        [step.event for step in steps],
        [step.objective for step in steps],
        np.add(centers.clusters, 1),
        [review.cluster_name(cluster) for cluster in centers.clusters],
        centers.sizes,
    ]
    values = preprocessor.decode_points(centers.points)
    for index, encoder in enumerate(preprocessor.encoders):
        is_number = not encoder.is_categorical and features.table.get_column(encoder.source_name).type == "number"
        columns.append(
            values[:, index] if is_number else [centers.format_center(row)[index] for row in range(len(steps))]
        )
    names = make_unique_names([*_STEP_HEADERS, *preprocessor.column_names])
    return write_table(path, build_table_from_arrays("centers", dict(zip(names, columns, strict=True))), {})
