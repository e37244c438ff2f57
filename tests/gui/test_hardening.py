import os
import random
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QScrollBar,
    QSplitter,
    QTabBar,
    QTableView,
    QToolBar,
    QWidget,
)

from helpers.window_driver import StandardButton, process_events
from sargent.analysis.settings import Settings
from sargent.datasets.spec import DatasetSpec
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.table import build_table_from_arrays
from sargentgui import theme
from sargentgui.dialogs.generate import GenerateDialog
from sargentgui.dialogs.level_order import LevelOrderDialog
from sargentgui.dialogs.read_options import ReadOptionsDialog
from sargentgui.panels.columns import ColumnsPanel
from sargentgui.runtime.crash_reporter import CrashReporter
from sargentgui.shell.tabs import TABS, VIEW_CLASSES
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.similarity import SimilarityView
from sargentgui.views.time_view import TimeView
from sargentgui.widgets.controls import ValueComboBox

rng = np.random.default_rng(0)
EDGE_CASES = {
    "one row": ({"a": [1.5], "b": [2.5]}, None),
    "one column": ({"a": rng.normal(size=40)}, 2),
    "identical rows": ({"a": np.full(30, 1.5), "b": np.full(30, 2.5)}, None),
    "k is 1": ({"a": rng.normal(size=30), "b": rng.normal(size=30)}, 1),
    "k is rows": ({"a": rng.normal(size=6), "b": rng.normal(size=6)}, 6),
    "wide": ({f"c{j}": rng.normal(size=8) for j in range(300)}, 2),
    "tiny": ({"a": rng.normal(size=30) * 1e-300, "b": rng.normal(size=30) * 1e-300}, 2),
    "huge": ({"a": rng.normal(size=30) * 1e300, "b": rng.normal(size=30) * 1e300}, 2),
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_every_view_handles_edge_cases(app, case):
    arrays, k = EDGE_CASES[case]
    for method, scale in (("kmeans", "none"), ("learning-speed", "standard")):
        table = build_table_from_arrays(case, arrays)
        app.load_table(table, Settings(PreprocessingOptions(scale=scale), method, k))
        assert app.state.result.table is table, app.banner_text
        app.state.selection.select_row(0)
        for view in VIEW_CLASSES:
            app.get_panel(view)
            app.assert_views_consistent()
            assert not app.window.grab().isNull()
        app.select_value(app.get_panel(SimilarityView).mode_combo, "along")
        app.assert_views_consistent()
        assert not app.banner_text
        plot = app.get_panel(ClusterMapView).plot
        assert plot.rect().contains(app.get_row_position(plot, 0))


def test_a_file_changed_or_deleted_while_open(app):
    path = app.write_file("blobs.csv", DatasetSpec("blobs", rows=80))
    app.open_file(path)
    path.write_text("a\n1\n")
    assert len(app.export_rows()) == 80
    path.unlink()
    app.trigger_command("run")
    assert len(app.export_rows()) == 80


def test_every_control_has_a_tooltip_a_name_and_keyboard_access(app):
    app.open_file(app.write_file("blobs.csv", DatasetSpec("blobs", rows=80)))
    for view in VIEW_CLASSES:
        app.get_panel(view)
    control_classes = (
        QAbstractButton,
        QComboBox,
        QAbstractSpinBox,
        QLineEdit,
        QAbstractSlider,
        QAbstractItemView,
        QGraphicsView,
        QPlainTextEdit,
    )

    def is_subcontrol(widget):
        parent = widget.parentWidget()
        return parent is not None and (isinstance(parent, (*control_classes, QTabBar)) or is_subcontrol(parent))

    controls = [
        widget
        for widget in app.window.findChildren(QWidget)
        if isinstance(widget, control_classes)
        and not isinstance(widget, QScrollBar | QHeaderView)
        and not (is_subcontrol(widget) or widget.objectName().startswith("qt_"))
    ]
    assert len(controls) > 70
    for control in controls:
        assert control.toolTip() and control.accessibleName(), control
        if isinstance(control.parent(), QToolBar):
            assert not control.defaultAction().shortcut().isEmpty()
        else:
            assert control.focusPolicy() & Qt.FocusPolicy.TabFocus, control.accessibleName()
    assert {label.textFormat() for label in app.workspace.findChildren(QLabel)} == {Qt.TextFormat.PlainText}
    assert app.window.size().toTuple() == (1280, 720)


def test_layout_and_theme_persist(app):
    path = app.write_file("blobs.csv", DatasetSpec("blobs", rows=80))
    app.open_file(path)
    app.window.action_registry.submenus["theme"].actions()[2].trigger()
    app.wait_until_idle()
    splitter = app.get_panel(ClusterMapView).parentWidget()
    assert isinstance(splitter, QSplitter)
    splitter.setSizes([600, 300])
    sizes = splitter.sizes()
    app.close_window()
    theme.apply_theme("light")
    app.open_window()
    app.open_file(path)
    assert theme.is_dark_theme()
    assert app.get_panel(ClusterMapView).parentWidget().sizes() == pytest.approx(sizes, abs=3)


def test_an_unexpected_error_is_shown_and_logged_without_data(app, monkeypatch):
    app.open_file(app.write_file("blobs.csv", DatasetSpec("blobs", rows=80)))
    result, reporter = app.state.result, CrashReporter(app.window)
    reporter.log_path = app.directory / "log" / "errors.log"
    monkeypatch.setattr(sys, "excepthook", reporter.report_exception)
    monkeypatch.setattr("sargent.analysis.run.Run.iterate_steps", lambda *_: {}["a secret cell"])
    app.trigger_command("run")
    assert reporter.message_box.isVisible()
    reporter.message_box.close()
    assert "KeyError" in reporter.log_path.read_text()
    assert "secret" not in reporter.log_path.read_text()
    assert app.state.result is result
    assert len(app.export_rows()) == 80


def test_random_walk(app, monkeypatch):
    """WALK_STEPS and WALK_SEED make it longer, or another walk."""
    walk_rng = random.Random(int(os.environ.get("WALK_SEED", "0")))
    # A modal dialog would wait forever.
    monkeypatch.setattr(LevelOrderDialog, "exec", lambda dialog: walk_rng.random() < 0.5)
    for dialog_class in (ReadOptionsDialog, GenerateDialog):
        monkeypatch.setattr(dialog_class, "exec", lambda dialog: False)
    state, window = app.state, app.window
    saved_path = app.directory / "walk.sargent"
    paths = [
        app.write_file("blobs.csv", DatasetSpec("blobs", rows=400, columns=4, outliers=4)),
        app.write_file("moons.csv", DatasetSpec("moons", rows=150)),
        app.write_file("large.csv", DatasetSpec("ellipses", rows=11_000, columns=3, outliers=20)),
        app.write_file(
            "mixed.csv", "name,kind,x\n" + "".join(f"n{j},{'ab'[j % 2]},{j % 7 or ''}\n" for j in range(25))
        ),
        app.write_file("empty.csv", ""),
        saved_path,
    ]

    def pick_visible_widget(widget_class):
        widgets = [
            widget for widget in app.workspace.findChildren(widget_class) if widget.isVisible() and widget.isEnabled()
        ]
        return walk_rng.choice(widgets) if widgets else None

    def change_combo():
        if (combo := pick_visible_widget(ValueComboBox)) and combo.count():
            combo.setCurrentIndex(walk_rng.randrange(combo.count()))
            combo.activated.emit(combo.currentIndex())

    def press_button():
        button = pick_visible_widget(QAbstractButton)
        if button and button.text() not in ("Role", "Try every method"):
            button.click()

    def trigger_command():
        names = "run stop stop play undo redo select_flagged select_none exclude_selected exclude_flagged"
        name = walk_rng.choice(
            [*names.split(), "include_all", "lasso", "box", "pan", "save", "export", "enlarge_tabs", "time_view"]
        )
        app.file_dialog_path = saved_path if name == "save" else app.directory / "out.csv"
        window.action_registry.by_name[name].trigger()

    def drag_on_plot():
        plot = app.window.findChild(walk_rng.choice([ClusterMapView, SimilarityView, TimeView])).plot
        if plot.isVisible():
            app.drag_mouse(
                plot,
                [
                    QPoint(walk_rng.randrange(70, 300), walk_rng.randrange(10, 150))
                    for _ in range(walk_rng.choice([1, 4]))
                ],
            )

    def press_table_key():
        if table := pick_visible_widget(QTableView):
            table.setFocus()
            QTest.keyClick(table, walk_rng.choice([Qt.Key.Key_Down, Qt.Key.Key_End, Qt.Key.Key_C, Qt.Key.Key_Space]))

    def check_every_step():
        app.wait_until_idle()
        if state.result and state.table.row_count < 1000:
            for step_index in range(min(len(state.timeline.steps), 40)):
                app.controller.playback.seek_step(step_index)
                app.wait_until_idle()
                app.assert_views_consistent()

    def type_filter():
        if edit := pick_visible_widget(QLineEdit):
            edit.setText(walk_rng.choice(["", "1", "x", "Cluster = 1"]) if edit.isClearButtonEnabled() else edit.text())

    def apply_to_own_file():
        if state.result and state.table.path:
            app.apply_to_file(state.table.path)

    def open_file():
        app.message_box_response, app.file_dialog_path = (
            walk_rng.choice([StandardButton.Discard, StandardButton.Cancel, StandardButton.Save]),
            saved_path,
        )
        window.open_path(walk_rng.choice(paths))

    action_weights = {
        change_combo: 6,
        press_button: 4,
        trigger_command: 8,
        drag_on_plot: 2,
        press_table_key: 4,
        open_file: 1.5,
        apply_to_own_file: 0.5,
        check_every_step: 0.7,
        type_filter: 1,
        lambda: app.workspace.tabs.setCurrentIndex(walk_rng.randrange(len(TABS))): 3,
        lambda: app.controller.update_settings(k=walk_rng.choice([None, 1, 2, 3, 9, 30])): 2,
        lambda: app.controller.playback.seek_step(walk_rng.randrange(8)): 4,
        lambda: app.workspace.review_controller.set_threshold(walk_rng.uniform(0.2, 2)): 1,
        lambda: (
            state.result
            and app.workspace.review_controller.rename_cluster(
                walk_rng.randrange(state.result.k), walk_rng.choice("ABC")
            )
        ): 1,
        lambda: app.get_panel(ColumnsPanel).table.selectAll(): 0.2,
    }
    app.open_file(paths[0])
    for _ in range(int(os.environ.get("WALK_STEPS", "300"))):
        walk_rng.choices(list(action_weights), list(action_weights.values()))[0]()
        # Most actions meet work that is still going on.
        process_events(walk_rng.choice([0, 0.001, 0.01]))
        if walk_rng.random() < 0.25:
            app.wait_until_idle()
            app.assert_views_consistent()
    assert state.result is not None
