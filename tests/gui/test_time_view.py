"""The time view, and brushing a reference period in it."""

import re

import numpy as np
from PySide6.QtCore import Qt

from sargentgui.components.plot_switch import PlotSwitch
from sargentgui.panels.summary import SummaryPanel
from sargentgui.views.time_view import TimeView


def open_sensor_log(app):
    values = np.random.default_rng(0).normal(50, 1, (600, 6))
    values[400:500, 4] += 12
    times = np.datetime64("2024-03-01T08:00:00") + np.arange(600).astype("m8[m]")
    lines = [",".join([str(time), *(f"{value:.3f}" for value in row)]) for time, row in zip(times, values, strict=True)]
    app.open_file(app.write_file("log.csv", "\n".join(["time,fan,oil,volts,amps,flow,heat", *lines])))
    app.trigger_command("time_view")
    return app.get_panel(TimeView)


def test_a_brushed_reference_reveals_the_episode_and_its_column(app):
    view = open_sensor_log(app)
    assert view.isVisible() and not view.reference_button.isEnabled()
    app.assert_views_consistent()
    app.drag_mouse(view.plot, [app.get_row_position(view.plot, row) for row in (10, 150, 300)])
    selected_rows = np.flatnonzero(app.state.selection.mask)
    assert abs(selected_rows[0] - 10) <= 2 and abs(selected_rows[-1] - 300) <= 2 and (np.diff(selected_rows) == 1).all()

    app.click_widget(view.reference_button)
    assert app.state.result.settings.preprocessing.reference_rows == frozenset(selected_rows.tolist())
    assert view.episode_combo.isVisible() and view.caption.text().startswith("At fault: flow. Rows 40")
    summary = app.get_panel(SummaryPanel)
    assert re.search(r"episodes?: 2024-03-01\D14:4\d.* to .*16:\d\d", summary.headline_label.text())
    assert summary.reason_label.text().startswith("At fault: flow.")
    assert view.plot.time_plot.column_names[0] == "flow" and len(view.plot.time_plot.reference_spans) == 1
    app.select_value(view.episode_combo, view.episode_combo.get_value())
    assert app.state.selection.mask[400:500].mean() > 0.95 and not app.state.selection.mask[:390].any()
    assert not view.plot.grab().isNull()
    app.assert_views_consistent()

    app.click_widget(view.clear_button)
    assert not app.state.result.settings.preprocessing.reference_rows and not view.episode_combo.isVisible()
    assert "episode" not in summary.headline_label.text()


def test_only_the_button_of_the_displayed_plot_is_pressed(app):
    view = open_sensor_log(app)
    map_button, time_button = view.findChild(PlotSwitch).button_group.buttons()
    assert time_button.isChecked() and not map_button.isChecked()
    app.click_widget(map_button)
    assert map_button.isChecked() and not view.isVisible()


def test_columns_are_chosen_and_a_period_is_selected_from_the_keyboard(app):
    view = open_sensor_log(app)
    names, column_list = view.plot.time_plot.column_names, view.columns_button.list_widget
    for name in (names[0], "time"):
        column_list.setCurrentItem(column_list.findItems(name, Qt.MatchFlag.MatchExactly)[0])
        app.press_key(column_list, Qt.Key.Key_Space)
    assert view.plot.time_plot.column_names == (*names[1:], "time")
    y_range = view.plot.view_box.viewRange()[1]
    for key in (Qt.Key.Key_Plus, Qt.Key.Key_Plus, Qt.Key.Key_Up, Qt.Key.Key_Return):
        app.press_key(view.plot, key)
    assert 350 < app.state.selection.selected_count < 420 and view.plot.view_box.viewRange()[1] == y_range
