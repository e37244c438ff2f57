"""Takes the manual's screenshots from the real window: `xvfb-run python docs/make_pictures.py`."""

import tempfile
import time
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from sargent.datasets.spec import DatasetSpec
from sargentgui import assets, theme
from sargentgui.shell.main_window import MainWindow
from sargentgui.views.compare import CompareView
from sargentgui.views.outliers import OutliersView
from sargentgui.views.profiles import ProfilesView

OUTPUT_DIRECTORY = Path(__file__).with_name("pictures")
_IDLE_TICKS = 50


def wait_until_idle(window: MainWindow) -> None:
    idle_count = 0
    while idle_count < _IDLE_TICKS:
        QApplication.processEvents()
        time.sleep(0.01)
        is_busy = (
            window.workspace is None or window.worker.running_jobs or window.workspace.controller.playback.is_playing
        )
        idle_count = 0 if is_busy else idle_count + 1


def save_screenshots(window: MainWindow) -> None:
    def save_screenshot(name: str, view: type) -> None:
        window.workspace.tabs.show_view(view)
        wait_until_idle(window)
        window.activity_indicator.show_status("")
        window.grab().save(str(OUTPUT_DIRECTORY / f"{name}.png"))

    fruit_path, pump_path, _ = assets.get_sample_paths().values()
    window.open_path(fruit_path)
    wait_until_idle(window)
    workspace = window.workspace
    save_screenshot("window", CompareView)
    workspace.controller.set_roles(["kind"], "truth")
    wait_until_idle(window)
    for cluster, class_index in enumerate(workspace.state.result.truth.cluster_to_class):
        workspace.review_controller.rename_cluster(cluster, workspace.state.result.truth.class_names[class_index])
        workspace.state.mark_saved(workspace.state.edits, None)
    save_screenshot("profiles", ProfilesView)

    window.open_path(pump_path)
    wait_until_idle(window)
    workspace.tabs.show_view(OutliersView)
    outliers = window.findChild(OutliersView)
    wait_until_idle(window)
    outliers.table.move_current_row(0)
    save_screenshot("outliers", OutliersView)

    theme.apply_theme("dark")
    window.action_registry.update_icons()
    workspace.open_commands.open_generated(DatasetSpec("moons", rows=1500, outliers=4))
    wait_until_idle(window)
    workspace.controller.update_settings(method="kmeans", k=2)
    workspace.tabs.show_view(CompareView)
    wait_until_idle(window)
    window.findChild(CompareView).table.selectRow(1)
    save_screenshot("compare", CompareView)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, directory)
        application = QApplication([])
        application.setStyle(theme.ApplicationStyle())
        main_window = MainWindow(Path(directory, "recovery"))
        theme.apply_theme("light")
        main_window.resize(1280, 760)
        main_window.show()
        save_screenshots(main_window)
        main_window.close()
