"""The rows on two axes or on the neighbor map, colored by their cluster at the displayed step or by a variable."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from PySide6.QtGui import QPainter, QTransform

from sargent.analysis.visualization.applied_rows import AppliedRows
from sargent.analysis.visualization.cluster_map import CenterMarker, MapData, build_map_data, has_neighbor_map
from sargent.analysis.visualization.coloring import Coloring, build_coloring
from sargent.analysis.visualization.neurons import find_neuron_pair
from sargent.analysis.visualization.plot_data import Axis
from sargent.analysis.visualization.projection import VariablePair
from sargent.analysis.visualization.timeline import Timeline
from sargent.analysis.visualization.variables import (
    CLUSTER,
    LEADING_COMPONENTS,
    NEIGHBOR_AXES,
    Variable,
    list_variables,
)
from sargent.arrays import Floats
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.linked_scatter import LinkedScatterPlot
from sargentgui.components.plot_switch import PlotSwitch
from sargentgui.plotting.centers import draw_centers
from sargentgui.plotting.overlays import draw_weight_arrows
from sargentgui.plotting.scene import Scene
from sargentgui.widgets.controls import ElidedLabel, ValueComboBox, create_check_box
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox


class _Request(NamedTuple):
    timeline: Timeline
    step_index: int
    axes: VariablePair | None
    """None selects the default."""
    color: Variable
    show_boundaries: bool
    applied_rows: AppliedRows | None


@dataclass(frozen=True, eq=False)
class _Frame:
    request: _Request
    map_data: MapData
    coloring: Coloring | None
    scene: Scene
    axes: tuple[Axis, Axis]
    markers: dict[int, CenterMarker]
    arrow_points: Floats | None


class ClusterMapView(BasePanel):
    def build_ui(self) -> None:
        tooltip = "a column, a principal component, a score or the row order."
        self.x_axis_combo = ValueComboBox("Horizontal axis", f"The neighbor map, or across: {tooltip}", self._set_axes)
        self.y_axis_combo = ValueComboBox("Vertical axis", f"Upwards: {tooltip}", self._set_axes)
        self.color_combo = ValueComboBox("Color", "What the colors show.", self._set_color)
        tooltip = "Draw where one cluster ends and another begins."
        self.boundaries_check_box = create_check_box("Boundary lines", tooltip, self.invalidate_content)
        self.boundaries_check_box.setChecked(True)
        self.plot = LinkedScatterPlot("Cluster map", self)
        self.caption = ElidedLabel(muted=True)
        controls = create_hbox(PlotSwitch(self.state), self.x_axis_combo, self.y_axis_combo, self.color_combo)
        footer = create_hbox(Stretched(self.caption), self.boundaries_check_box)
        self.caption.setMinimumHeight(self.boundaries_check_box.sizeHint().height())
        create_vbox(controls, Stretched(self.plot), footer, parent=self, spacing=2)
        state = self.state
        self.invalidate_on(
            state.timeline_changed, state.step_index_changed, state.review_changed, state.applied_rows_changed
        )

    def reset_content(self) -> None:
        self._requested_axes: VariablePair | None = None
        self._requested_color = CLUSTER
        self._request: _Request | None = None
        self._frame: _Frame | None = None
        self._is_building = False

    def refresh_content(self) -> None:
        state = self.state
        if state.timeline is None:
            self.worker.cancel_job((self, ""))
            self.reset_content()
            self.plot.clear_scene()
            return
        applied_rows = state.applied_rows if state.timeline.result else None
        options = self._requested_axes, self._requested_color, self.boundaries_check_box.isChecked()
        self._request = _Request(state.timeline, state.step_index, *options, applied_rows)
        if self._frame and self._frame.request == self._request:
            self._show_frame(self._frame)
        self._build_next_frame()

    def _build_next_frame(self) -> None:
        """Each frame starts from the one before, so only one is requested at a time."""
        request, frame = self._request, self._frame
        if request and not self._is_building and (not frame or frame.request != request or frame.map_data.is_forming):
            self._is_building = True
            self.submit_job(partial(_build_frame, request, frame), self._receive_frame, on_error=self._show_error)

    def _receive_frame(self, frame: _Frame) -> None:
        self._is_building, self._frame = False, frame
        self._show_frame(frame)
        self._build_next_frame()

    def _show_error(self, error: Exception) -> None:
        self._is_building = False
        self.caption.setText(str(error))

    def _set_axes(self, _: Variable) -> None:
        x, y = self.x_axis_combo.get_value(), self.y_axis_combo.get_value()
        if x == y and self.y_axis_combo.isHidden():
            y = LEADING_COMPONENTS[x == LEADING_COMPONENTS[0]]
        self._requested_axes = NEIGHBOR_AXES if x in NEIGHBOR_AXES else (x, y)
        self.invalidate_content()

    def _set_color(self, variable: Variable) -> None:
        self._requested_color = variable
        self.invalidate_content()

    def _update_controls(self, frame: _Frame) -> None:
        map_data, features = frame.map_data, frame.map_data.projection.features
        variables = list_variables(features, map_data.scores is not None)
        self.x_axis_combo.set_items(
            ({NEIGHBOR_AXES[0]: "Neighbor map"} if has_neighbor_map(features) else {}) | variables
        )
        self.y_axis_combo.set_items(variables)
        colors = {variable: label for variable, label in variables.items() if variable.kind != "component"}
        self.color_combo.set_items(
            {variable: f"Color: {label}" for variable, label in ({CLUSTER: "cluster"} | colors).items()}
        )
        # A late frame must not undo a newer choice.
        if frame.request.axes == self._requested_axes and frame.request.color == self._requested_color:
            self.x_axis_combo.set_value(map_data.projection.variables[0])
            self.y_axis_combo.set_value(map_data.projection.variables[1])
            self.color_combo.set_value(frame.request.color if frame.coloring else CLUSTER)
        self.y_axis_combo.setVisible(not map_data.is_neighbor_map)
        self.boundaries_check_box.setVisible(map_data.has_boundaries)

    def _show_frame(self, frame: _Frame) -> None:
        map_data, scene, applied_rows = frame.map_data, frame.scene, frame.request.applied_rows
        self._update_controls(frame)
        captions = [
            applied_rows.caption if applied_rows else "",
            "Arrows: the neurons' weights w, and their change, enlarged." * (frame.arrow_points is not None),
            "A sample is drawn until the run ends." * frame.request.timeline.features.is_sample,
            *map_data.captions,
            "Squares mark held-out rows." * (scene.held_out_mask is not None),
            "The small dots are neurons." * (scene.landmarks is not None),
            map_data.projection.slice_caption * bool(scene.predict_labels),
        ]
        self.caption.setText("\n".join(filter(None, captions)))
        cluster_names = self.state.review.names if frame.request.timeline.result else {}

        def draw_overlay(painter: QPainter, data_to_scene: QTransform) -> None:
            draw_centers(frame.markers, cluster_names, frame.coloring is None, painter, data_to_scene)
            if frame.arrow_points is not None:
                draw_weight_arrows(frame.arrow_points, painter, data_to_scene)

        self.plot.set_base_scene(scene, frame.axes, draw_overlay)


def _build_frame(request: _Request, previous: _Frame | None) -> _Frame:
    timeline, step_index = request.timeline, request.step_index
    features, result = timeline.features, timeline.result
    if previous and not (previous.map_data.projection.features is features and previous.map_data.scores is result):
        map_data, previous = build_map_data(timeline, request.axes, previous.map_data), None
    elif previous and previous.request.axes == request.axes and not previous.map_data.is_forming:
        map_data = previous.map_data
    else:
        map_data = build_map_data(timeline, request.axes, previous.map_data if previous else None)
    if previous and previous.request.color == request.color:
        coloring = previous.coloring
    else:
        is_available = request.color in list_variables(features, result is not None)
        coloring = build_coloring(features, result, request.color) if is_available else None
    cluster_count = max(int(timeline.get_label_mapping(step_index).max()) + 1, result.k if result else 0)
    has_boundaries = request.show_boundaries and map_data.has_boundaries and cluster_count > 1
    has_held_out_rows = features.options.held_out_fraction
    scene = Scene(
        map_data.get_points(coloring.color_indices if coloring else timeline.compute_labels(step_index)),
        cluster_count,
        features.table.row_count,
        held_out_mask=features.scatter_to_table_rows(features.held_out_mask, False) if has_held_out_rows else None,
        predict_labels=partial(map_data.predict_point_labels, timeline, step_index) if has_boundaries else None,
        landmarks=map_data.project_neurons(timeline, step_index),
        color_key=coloring.key if coloring else None,
    )
    axes = map_data.axes
    if request.applied_rows and not map_data.is_forming:
        project_batch = partial(map_data.project_new_rows, coloring=coloring)
        points = request.applied_rows.build_points(project_batch)
        scene = scene.overlay_points(points, request.applied_rows.file_row_count)
        axes = axes[0].extend_range(points.x), axes[1].extend_range(points.y)
    pair = find_neuron_pair(timeline, step_index) if map_data.projection.is_plane else None
    arrow_points = map_data.project_points(pair.compute_arrow_points()) if pair else None
    return _Frame(
        request, map_data, coloring, scene, axes, map_data.compute_markers(timeline, step_index), arrow_points
    )
