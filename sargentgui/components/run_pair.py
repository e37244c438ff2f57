"""The displayed result beside another clustering of the same table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sargent.analysis.compare import Comparison, compare_runs
from sargent.analysis.result import Result
from sargent.analysis.visualization.cluster_map import MapData
from sargent.analysis.visualization.plot_data import Axis
from sargent.analysis.visualization.projection import build_default_projection
from sargent.formatting import format_count, format_percentage
from sargentgui.components.base_panel import BasePanel
from sargentgui.plotting.scatter import ScatterPlot
from sargentgui.plotting.scene import Scene
from sargentgui.widgets.controls import ElidedLabel, create_button
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox


@dataclass(frozen=True)
class _RunPair:
    comparison: Comparison
    axes: tuple[Axis, Axis]
    scenes: tuple[Scene, Scene]


class RunPairPanel(BasePanel):
    def build_ui(self) -> None:
        self.agreement_label = ElidedLabel()
        tooltip = "Select the rows that the two runs cluster differently."
        self.select_differing_button = create_button("Select differing rows", tooltip, self._select_differing_rows)
        self.plots = [ScatterPlot(name, self.worker) for name in ("The displayed run", "The chosen run")]
        self._captions = [ElidedLabel(muted=True), ElidedLabel(muted=True)]
        for plot in self.plots:
            plot.plotItem.showAxes(False)
            plot.format_row_tooltip = lambda row_index: f"row {row_index + 1}"
            plot.row_picked.connect(self.state.selection.select_row)
            plot.rows_enclosed.connect(self.state.selection.select_mask)
        maps = (Stretched(create_vbox(*widgets, spacing=2)) for widgets in zip(self._captions, self.plots, strict=True))
        header = create_hbox(Stretched(self.agreement_label), self.select_differing_button)
        create_vbox(header, Stretched(create_hbox(*maps)), parent=self, spacing=2)

    def reset_content(self) -> None:
        self.worker.cancel_job((self, ""))
        self._comparison: Comparison | None = None
        self.select_differing_button.setEnabled(False)
        for label in (self.agreement_label, *self._captions):
            label.setText("")
        for plot in self.plots:
            plot.set_scene_data(None)

    def refresh_content(self) -> None:
        """The owner calls `compare_with` whenever the result changes."""

    def compare_with(self, name: str, get_other_result: Callable[[], Result]) -> None:
        """Compare the displayed result with that of `get_other_result`, which is called on a worker."""
        self.reset_content()
        if result := self.state.result:
            self.submit_job(
                lambda: _build_run_pair(result, get_other_result()),
                partial(self._show_run_pair, name),
                on_error=lambda error: self.agreement_label.setText(str(error)),
                status_text="Comparing",
                cancellable=True,
            )

    def _show_run_pair(self, other_name: str, pair: _RunPair) -> None:
        self._comparison = comparison = pair.comparison
        self.select_differing_button.setEnabled(len(comparison.differing_rows) > 0)
        differing = format_count(len(comparison.differing_rows), "row differs", "rows differ")
        agreement = format_percentage(comparison.agreement)
        self.agreement_label.setText(f"{agreement} agree · ARI {comparison.ari:.2f} · {differing}")
        names = "Displayed", other_name
        for plot, scene, caption, name in zip(self.plots, pair.scenes, self._captions, names, strict=True):
            plot.set_scene_data(scene, pair.axes)
            caption.setText(name)

    def _select_differing_rows(self) -> None:
        if self._comparison:
            self.state.selection.select_rows(self._comparison.differing_rows)


def _build_run_pair(result: Result, other_result: Result) -> _RunPair:
    """Project both runs onto the rows and axes of `result`, with matched cluster colors."""
    comparison, map_data = compare_runs(result, other_result), MapData(build_default_projection(result.features))
    row_indices, cluster_count = result.features.row_indices, max(result.k, int(comparison.matching.max()) + 1)
    points, other_labels = map_data.get_points(result.labels.take(row_indices)), other_result.labels.take(row_indices)
    other_points = map_data.get_points(comparison.matching[other_labels]).filter_by_mask(other_labels >= 0)
    create_scene = partial(Scene, cluster_count=cluster_count, table_row_count=result.table.row_count)
    return _RunPair(comparison, map_data.axes, (create_scene(points), create_scene(other_points)))
