"""The steps of a run, finished or not, as they are shown."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from threading import Lock

import numpy as np

from sargent.analysis.result import Result, compute_truth_metrics
from sargent.analysis.scoring import count_labels, map_labels
from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.cluster.base import Step, has_free_shape
from sargent.compute.blocks import to_slice_if_contiguous
from sargent.compute.sampling import sample_stratified_indices
from sargent.metrics.agreement import GroundTruthMetrics, match_clusters
from sargent.preprocessing.features import Features

MAX_STEP_ROWS = 100_000
"""The sample size of the plots that would otherwise slow the playback."""
_MAX_TRAJECTORY_LENGTH = 60


@dataclass(frozen=True, eq=False)
class StepSummary:
    timeline: Timeline
    step_index: int
    sizes: dict[int, int]
    """By displayed cluster, in ascending order."""
    truth: GroundTruthMetrics | None
    held_out_truth: GroundTruthMetrics | None


@dataclass(frozen=True, eq=False)
class Timeline:
    features: Features
    steps: tuple[Step, ...]
    result: Result | None = None
    """Until there is one, clusters keep the method's own numbers."""
    _label_mappings: dict[int, Labels] = field(default_factory=dict)
    _latest_labels: dict[int, Labels] = field(default_factory=dict)
    """Those of one step, which every view asks for."""
    _label_lock: Lock = field(default_factory=Lock)

    @classmethod
    def from_result(cls, result: Result) -> Timeline:
        return cls(result.features, result.steps, result)

    def get_label_mapping(self, step_index: int) -> Labels:
        """Return the displayed cluster for each label of a step."""
        step = self.steps[step_index]
        if self.result is None:
            return np.arange(len(step.model.centers), dtype=np.int32)
        if step_index not in self._label_mappings:
            # With stable labels, all steps up to the next restart share the mapping of the last of them.
            end_index = next((index for index in self.restart_indices if index > step_index), len(self.steps)) - 1
            is_stable = self.result.chosen_settings.build_method().has_stable_labels
            if (
                is_stable
                and end_index > step_index
                and len(self.steps[end_index].model.centers) == len(step.model.centers)
            ):
                self._label_mappings[step_index] = self.get_label_mapping(end_index)
            else:
                self._label_mappings[step_index] = self.result.get_label_mapping(step)
        return self._label_mappings[step_index]

    @cached_property
    def restart_indices(self) -> list[int]:
        """The steps that do not continue from the step before."""
        refit_index = self.result.fit.last_fit_start if self.result else 0
        return [index for index, step in enumerate(self.steps) if index and (step.is_restart or index == refit_index)]

    def predict_labels(self, step_index: int, model_points: Floats) -> Labels:
        labels = self.steps[step_index].model.predict_labels(model_points)
        return map_labels(labels, self.get_label_mapping(step_index)) if self.result else labels

    def compute_labels(self, step_index: int) -> Labels:
        """Return the cluster of each matrix row at a step."""
        if self.is_final_step(step_index) and self.result:
            return self.result.labels[to_slice_if_contiguous(self.features.row_indices)]
        with self._label_lock:
            if step_index not in self._latest_labels:
                self._latest_labels.clear()
                self._latest_labels[step_index] = self.predict_labels(step_index, self.features.model_matrix)
            return self._latest_labels[step_index]

    def compute_sample_labels(self, step_index: int) -> tuple[Indexes, Labels]:
        """Return up to `MAX_STEP_ROWS` matrix rows, and their clusters at a step."""
        indices = sample_stratified_indices(len(self.features.row_indices), MAX_STEP_ROWS)
        return indices, self.compute_labels(step_index)[indices]

    def compute_table_labels(self, step_index: int) -> Labels:
        """Return the cluster of each table row at a step, or −1 for a row that was left out."""
        return self.features.scatter_to_table_rows(self.compute_labels(step_index), -1)

    def summarize_step(self, step_index: int) -> StepSummary:
        labels, mapping = self.compute_table_labels(step_index), self.get_label_mapping(step_index)
        sizes = count_labels(labels, int(mapping.max()) + 1)
        size_by_cluster = {cluster: int(sizes[cluster]) for cluster in sorted(mapping.tolist())}
        return StepSummary(self, step_index, size_by_cluster, *compute_truth_metrics(self.features, labels))

    def count_reassigned_rows(self, step_index: int) -> int | None:
        """Count the rows that changed cluster at a step; None for the first step, or if only a sample is labelled."""
        if not step_index or self.features.is_sample or self.steps[step_index].moved_row_count is not None:
            return self.steps[step_index].moved_row_count
        labels = self.compute_labels(step_index)
        previous_labels = self.predict_labels(step_index - 1, self.features.model_matrix)
        if self.result is None:
            labels = match_clusters(labels, previous_labels)[labels]
        return int(np.count_nonzero(labels != previous_labels))

    def compute_centers(self, step_index: int) -> tuple[Labels, Floats, Indexes]:
        """Return a step's cluster numbers, centers in the source units, and sizes, in display order."""
        mapping, preprocessor = self.get_label_mapping(step_index), self.features.preprocessor
        order = np.argsort(mapping)
        if self.is_final_step(step_index) and self.result:
            return mapping[order], self.result.centers, self.result.sizes
        centers = preprocessor.reconstruct_from_model_space(self.steps[step_index].model.centers)
        sizes = count_labels(self.compute_labels(step_index), int(mapping.max()) + 1)
        return mapping[order], preprocessor.unscale_points(centers[order]), sizes[mapping[order]]

    def compute_trajectories(self, step_index: int) -> dict[int, Floats]:
        """Return, by cluster, the model points that a step's center passed through since the last restart."""
        if (neurons := self.get_neurons(step_index)) is not None:
            return self._find_central_neurons(step_index, neurons)
        paths: dict[int, list[Floats]] = {cluster: [] for cluster in self.get_label_mapping(step_index).tolist()}
        # A restart is no movement, and a line for it would cross the plot.
        # Neither is the change from one candidate of a vote to the next.
        starts = [*self.restart_indices, *(i + 1 for i, step in enumerate(self.steps) if has_free_shape(step.model))]
        first_index = max((index for index in starts if index <= step_index), default=0)
        point_count = min(step_index - first_index + 1, _MAX_TRAJECTORY_LENGTH)
        for index in np.linspace(first_index, step_index, point_count).round().astype(int).tolist():
            for cluster, center in zip(self.get_label_mapping(index), self.steps[index].model.centers, strict=True):
                paths.get(cluster, []).append(center)
        return {cluster: np.array(points) for cluster, points in paths.items()}

    def get_neurons(self, step_index: int) -> Floats | None:
        """Return the model points of a free-form step's neurons."""
        model = self.steps[step_index].model
        return getattr(model, "neurons", None) if has_free_shape(model) else None

    def _find_central_neurons(self, step_index: int, neurons: Floats) -> dict[int, Floats]:
        """Return each cluster's neuron nearest to its center, since the center of a ring lies outside it."""
        clusters, centers = self.predict_labels(step_index, neurons), self.steps[step_index].model.centers
        markers = {}
        for cluster, center in zip(self.get_label_mapping(step_index).tolist(), centers, strict=True):
            members = neurons[clusters == cluster] if cluster in clusters else center[None]
            markers[cluster] = members[[np.abs(members - center).sum(axis=1).argmin()]]
        return markers

    def compute_objective_curve(self) -> Floats:
        """Return each step's objective, scaled from 0 to 1 among the steps with the same `objective_name`."""
        values = np.array([step.objective for step in self.steps], dtype=float)
        names = np.array([step.objective_name for step in self.steps])
        for name in np.unique(names[np.isfinite(values)]):
            group_mask = (names == name) & np.isfinite(values)
            low, span = values[group_mask].min(), np.ptp(values[group_mask])
            values[group_mask] = (values[group_mask] - low) / span if span else 0.5
        return values

    def compute_continuity_mask(self) -> Mask:
        """Return whether each step's objective is comparable with that of the next step."""
        is_continuous = [
            step.objective_name == next_step.objective_name and bool(np.isfinite(step.objective + next_step.objective))
            for step, next_step in pairwise(self.steps)
        ]
        return np.array([*is_continuous, False])

    def is_final_step(self, step_index: int) -> bool:
        """Whether the run has a result, and this step is its last."""
        return self.result is not None and step_index == len(self.steps) - 1
