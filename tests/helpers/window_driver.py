"""Drives the window with input events, and checks that its views agree with the result."""

import csv
import time

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from sargent.analysis.result import compute_truth_metrics
from sargent.analysis.review import get_outlier_mask, rank_outliers
from sargent.analysis.settings import Settings
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.formatting import format_percentage
from sargent.tables.writing import write_table
from sargentgui.components.base_panel import BasePanel
from sargentgui.panels.diagnostics import DiagnosticsPanel
from sargentgui.panels.summary import SummaryPanel
from sargentgui.shell.main_window import MainWindow
from sargentgui.shell.tabs import VIEW_CLASSES
from sargentgui.views.centers import CentersView
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.outliers import OutliersView
from sargentgui.views.profiles import ProfilesView
from sargentgui.views.rows import RowsView
from sargentgui.views.similarity import SimilarityView
from sargentgui.views.time_view import TimeView

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
StandardButton = QMessageBox.StandardButton
# The first test on a fresh machine waits for the compiler.
TIMEOUT_SECONDS = 240


def process_events(sleep_seconds=0.001):
    """Unlike `QTest.qWait`, this releases the GIL for the workers."""
    QApplication.processEvents()
    time.sleep(sleep_seconds)


class WindowDriver:
    def __init__(self, qtbot, directory, monkeypatch):
        self.qtbot, self.directory = qtbot, directory
        self.recovery_directory = directory / "state" / "sargent" / "recovery"
        self.file_dialog_path, self.message_box_response, self.message_box_texts = "", StandardButton.Discard, []
        self.file_dialogs, self.queued_dialog_paths = [], []
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, self.answer_file_dialog)
        monkeypatch.setattr(
            QMessageBox, "exec", lambda box: self.message_box_texts.append(box.text()) or self.message_box_response
        )
        QApplication.setStyle("Fusion")
        self.open_window()

    def answer_file_dialog(self, parent, title, directory, filters):
        self.file_dialogs.append((title, filters))
        return str(self.queued_dialog_paths.pop(0) if self.queued_dialog_paths else self.file_dialog_path), ""

    def apply_to_file(self, path):
        self.queued_dialog_paths = [path]
        self.trigger_command("apply", self.directory / "applied.csv")

    def paste(self, text):
        QApplication.clipboard().setText(text)
        self.trigger_command("paste")

    def select_rows(self, *rows):
        self.state.selection.select_mask(np.isin(np.arange(self.state.table.row_count), rows))

    def open_window(self):
        self.window = MainWindow(self.recovery_directory)
        self.window.resize(1280, 720)
        self.window.show()
        self.window.activateWindow()
        self.wait_until(lambda: self.window.workspace is not None)
        self.workspace = self.window.workspace
        self.state, self.controller = self.workspace.state, self.workspace.controller

    def close_window(self):
        self.message_box_response = StandardButton.Discard
        self.window.close()
        self.wait_until(self.window.isHidden)

    def wait_until(self, predicate):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not predicate():
            assert time.monotonic() < deadline, f"Still waiting, with {list(self.window.worker.running_jobs)} running."
            process_events()

    def wait_until_idle(self, wait_for_replay=False):
        def is_idle():
            process_events(0)
            if not wait_for_replay:
                self.controller.playback.finish_playback()
            autosave_timer = self.workspace.autosave.findChild(QTimer)
            if autosave_timer.isActive():
                autosave_timer.start(0)
            is_stale = any(panel.is_stale and panel.isVisible() for panel in self.window.findChildren(BasePanel))
            return not (
                is_stale
                or autosave_timer.isActive()
                or self.window.worker.running_jobs
                or self.controller.is_running
                or self.controller.playback.is_playing
            )

        self.wait_until(lambda: is_idle() and is_idle())

    def get_panel(self, panel_class):
        if panel_class in VIEW_CLASSES:
            self.workspace.tabs.show_view(panel_class)
            self.wait_until_idle()
        return self.window.findChild(panel_class)

    def trigger_command(self, command, path=""):
        self.file_dialog_path = path
        self.window.action_registry.by_name[command].trigger()
        self.wait_until_idle()

    def write_file(self, file_name, content):
        path = self.directory / file_name
        if isinstance(content, DatasetSpec):
            write_table(path, generate_dataset(content), {})
        else:
            path.write_text(content, encoding="utf-8")
        return path

    def open_file(self, path):
        self.trigger_command("open", path)

    def load_table(self, table, settings=None):
        self.controller.open_table(lambda: (table, settings or Settings()))
        self.wait_until_idle()

    def export_rows(self, command="export"):
        path = self.directory / "exported.csv"
        self.trigger_command(command, path)
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def banner_text(self):
        return self.window.banner.message_label.text()

    def select_value(self, combo_box, value):
        combo_box.set_value(value)
        combo_box.activated.emit(combo_box.currentIndex())
        self.wait_until_idle()

    def click_widget(self, widget, position=None, modifiers=NO_MODIFIER):
        QTest.mouseClick(widget, LEFT_BUTTON, modifiers, position or widget.rect().center())
        self.wait_until_idle()

    def press_key(self, widget, key, modifiers=NO_MODIFIER):
        widget.setFocus()
        process_events()
        QTest.keyClick(widget, key, modifiers)
        self.wait_until_idle()

    def click_row(self, table, view_row, view_column=0):
        index = table.model().index(view_row, view_column)
        table.scrollTo(index)
        self.click_widget(table.viewport(), table.visualRect(index).center())

    def trigger_action(self, action_code):
        """Click the button of the first diagnostic with this action."""
        panel = self.get_panel(DiagnosticsPanel)
        panel.expand_button.setChecked(True)
        self.wait_until_idle()
        self.click_widget(panel.action_buttons[action_code])

    def map_to_viewport(self, plot, x, y):
        return plot.mapFromScene(plot.view_box.mapViewToScene(QPointF(x, y)))

    def get_row_position(self, plot, row_index):
        points = plot.displayed_scene.points
        index = np.flatnonzero(points.row_indices == row_index)[0]
        return self.map_to_viewport(plot, points.x[index], points.y[index])

    def drag_mouse(self, plot, positions, modifiers=NO_MODIFIER):
        QTest.mousePress(plot.viewport(), LEFT_BUTTON, modifiers, positions[0])
        for position in positions[1:]:
            # pyqtgraph drops moves that come faster than a hundred a second.
            process_events(0.012)
            self.move_mouse(plot.viewport(), position, modifiers)
        QTest.mouseRelease(plot.viewport(), LEFT_BUTTON, modifiers, positions[-1])
        self.wait_until_idle()

    def move_mouse(self, widget, position, modifiers, buttons=LEFT_BUTTON):
        point = QPointF(position)
        event = QMouseEvent(
            QEvent.Type.MouseMove, point, widget.mapToGlobal(point), Qt.MouseButton.NoButton, buttons, modifiers
        )
        QApplication.sendEvent(widget, event)

    def assert_summary_matches(self, step_labels):
        summary, sizes = (
            self.window.findChild(SummaryPanel),
            np.bincount(step_labels + 1, minlength=self.state.result.k + 1)[1:],
        )
        for cluster in range(summary.legend.count()):
            assert summary.legend.item(cluster).text().endswith(f"({sizes[cluster]:,})")
        if truth := compute_truth_metrics(self.state.result.features, step_labels)[0]:
            assert f"accuracy {format_percentage(truth.accuracy)}" in summary.metrics_label.text()
        centers = self.window.findChild(CentersView)
        if centers and centers.isVisible() and centers.mode_combo.get_value() == "step":
            model = centers.table.cell_model
            clusters = sorted(self.state.timeline.get_label_mapping(self.state.step_index))
            expected = [f"{np.count_nonzero(step_labels == cluster):,}" for cluster in clusters]
            assert [model.get_cell(row, 1).text for row in range(model.row_count)] == expected

    def assert_views_consistent(self):
        state, result, find_child = self.state, self.state.result, self.window.findChild
        if result is None:
            return
        assert result.table.base is state.table.base
        assert state.timeline.result is result
        np.testing.assert_array_equal(state.outlier_mask, get_outlier_mask(result, state.review))
        step_labels = state.timeline.compute_table_labels(state.step_index)
        self.assert_summary_matches(step_labels)
        for view in map(find_child, (ClusterMapView, SimilarityView, TimeView)):
            if not view.isVisible():
                continue
            scene, mode = (
                view.plot.displayed_scene,
                view.mode_combo.get_value() if isinstance(view, SimilarityView) else "",
            )
            if scene.faded_points:
                scores = state.applied_rows.outlier_scores
                np.testing.assert_array_equal(np.unique(scene.points.row_indices), np.flatnonzero(~np.isnan(scores)))
                np.testing.assert_array_equal(scene.outlier_mask, scores > state.review.threshold)
                assert len(np.unique(scene.selected_points.row_indices)) == state.applied_selection.selected_count
                continue
            if mode != "speed":
                np.testing.assert_array_equal(np.unique(scene.points.row_indices), np.flatnonzero(result.labels >= 0))
            np.testing.assert_array_equal(scene.outlier_mask, state.outlier_mask)
            assert (0 if scene.selection_mask is None else scene.selection_mask.sum()) == state.selection.selected_count
            if mode != "along" and scene.color_key is None:
                np.testing.assert_array_equal(scene.points.labels, step_labels[scene.points.row_indices])
            if mode == "pair" and view.x_cluster_combo.get_value() != view.y_cluster_combo.get_value():
                is_member = scene.points.labels == view.x_cluster_combo.get_value()
                assert (scene.points.x[is_member] >= scene.points.y[is_member] - 1e-9).all()
        for view in self.workspace.tabs.currentWidget().findChildren(BasePanel):
            if view.isVisible():
                self.assert_tab_view_consistent(view)

    def assert_tab_view_consistent(self, view):
        state, result = self.state, self.state.result
        if isinstance(view, OutliersView):
            rank_by, cause, listed_rows = view.ranking_combo.get_value(), view.current_cause, view.table.row_indices
            ranking = rank_outliers(result, state.review, view.cluster_combo.get_value(), len(listed_rows), rank_by)
            np.testing.assert_array_equal(listed_rows, cause.row_indices if cause else ranking)
            grouped_rows = sorted(row for cause in state.causes for row in cause.row_indices.tolist())
            assert grouped_rows == np.flatnonzero(state.outlier_mask).tolist()
        elif isinstance(view, RowsView) and len(view.table.row_indices):
            cluster = int(result.labels[view.table.row_indices[0]])
            assert cluster < 0 or view.table.cell_model.get_cell(0, 1).text == state.review.cluster_name(cluster)
        elif isinstance(view, ProfilesView) and view.table.cell_model.row_count:
            selected_count = self.state.selection.selected_count
            expected_sizes = [selected_count] if view.is_describing_selection else result.sizes.tolist()
            sizes = [view.table.get_card(row).size.split()[0] for row in range(view.table.cell_model.row_count)]
            assert sizes == [f"{size:,}" for size in expected_sizes]
