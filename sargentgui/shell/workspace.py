"""Lays out the panels and views, and connects the commands to their handlers."""

import gc
from functools import partial
from pathlib import Path

from numba.core import event
from PySide6.QtCore import QByteArray, Qt, QTimer
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from sargent.analysis.experiments import EXAMPLES
from sargentgui import assets
from sargentgui.components.base_panel import BasePanel
from sargentgui.controllers.causes import CauseController
from sargentgui.controllers.review import ReviewController
from sargentgui.controllers.runs import RunController
from sargentgui.controllers.step_summary import request_step_summary
from sargentgui.models import preferences
from sargentgui.panels.columns import ColumnsPanel
from sargentgui.panels.diagnostics import DiagnosticsPanel
from sargentgui.panels.method import MethodPanel
from sargentgui.panels.preprocessing import PreprocessingPanel
from sargentgui.panels.suggestions import SuggestionsPanel
from sargentgui.panels.summary import SummaryPanel
from sargentgui.panels.timeline import TimelinePanel
from sargentgui.recovery.autosave import Autosave
from sargentgui.recovery.restore import Restorer
from sargentgui.runtime.worker import Callback
from sargentgui.shell.actions import MOUSE_TOOLS
from sargentgui.shell.chrome import WindowChrome
from sargentgui.shell.diagnostic_actions import build_action_handlers
from sargentgui.shell.export_commands import ExportCommands
from sargentgui.shell.open_commands import OpenCommands
from sargentgui.shell.save_commands import SaveCommands
from sargentgui.shell.tabs import ViewTabs
from sargentgui.shell.warm_up import CompilationListener, warm_up_kernels
from sargentgui.views.applied_rows import AppliedRowsView
from sargentgui.views.cell_plot import CellPlotView
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.row_detail import RowDetailView
from sargentgui.views.similarity import SimilarityView
from sargentgui.views.time_view import TimeView
from sargentgui.widgets.controls import escape_mnemonics
from sargentgui.widgets.form import create_disclosure_button
from sargentgui.widgets.layout import Stretched, create_scroll_area, create_splitter, create_vbox, wrap_layout

_COMPILING_MESSAGE = "Compiling for this computer. This happens only once."
_HORIZONTAL, _VERTICAL = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


class Workspace(QWidget):
    def __init__(self, window: WindowChrome, recovery_directory: Path) -> None:
        super().__init__(window)
        self._window, self._worker, show_status = window, window.worker, window.activity_indicator.show_status
        self.controller = controller = RunController(self, window.worker)
        self.state = state = controller.state
        self.review_controller = ReviewController(controller)
        CauseController(controller)
        self.save_commands = SaveCommands(window, controller, show_status)
        self.export_commands = ExportCommands(window, controller, show_status)
        self.open_commands = OpenCommands(window, controller, self.save_commands.confirm_unsaved_changes)
        self.autosave = Autosave(controller, recovery_directory)
        self.restorer = Restorer(window, controller, self.autosave)
        self._splitters: dict[str, QSplitter] = {}
        self._build_layout()
        self.command_handlers = self._build_command_handlers()
        self.action_handlers = build_action_handlers(controller, self.review_controller, self.open_commands)
        self._diagnostics_panel.action_requested.connect(lambda code, values: self.action_handlers[code](values))
        controller.request_started.connect(window.banner.clear_message)
        controller.error_occurred.connect(window.show_error)
        controller.warning_occurred.connect(window.banner.show_message)
        self.open_commands.read_failed.connect(self._show_read_options_button)
        for signal in (self._worker.jobs_changed, state.result_changed, state.review_changed, state.settings_changed,
                       state.selection.selection_changed, state.tool_changed, state.saved,
                       self.review_controller.undo_stack.indexChanged):  # fmt: skip
            signal.connect(self._update_actions_and_title)
        for title in EXAMPLES:
            open_experiment = partial(self.open_commands.open_experiment, title)
            window.action_registry.submenus["experiments"].addAction(escape_mnemonics(title), open_experiment)
        state.table_changed.connect(self._record_recent_file)
        state.plot_mode_changed.connect(self._show_plot_mode)
        state.applied_rows_changed.connect(self._show_applied_rows)
        for signal in (state.timeline_changed, state.step_index_changed):
            signal.connect(partial(request_step_summary, state, window.worker))
        self._compilation_listener = CompilationListener()
        event.register("numba:compile", self._compilation_listener)
        self._compilation_timer = QTimer(self, interval=300)
        self._compilation_timer.timeout.connect(self._show_compilation_status)
        self._compilation_timer.start()
        # Compilation leaves many permanent objects, which every full collection would traverse.
        self._worker.submit_job("warm-up", warm_up_kernels, lambda _: gc.freeze())

    def _build_command_handlers(self) -> dict[str, Callback]:
        """Return the handler of each command in `MENUS` that the main window does not handle itself."""
        state, playback, review = self.state, self.controller.playback, self.review_controller
        opener, saver, exporter = self.open_commands, self.save_commands, self.export_commands
        return {
            "open": opener.open_file,
            "open_with_options": opener.open_with_options,
            "reread": opener.reopen_with_options,
            "paste": opener.paste_table,
            "generate": opener.generate_dataset,
            "restore": partial(self.restorer.offer_on_request, saver.confirm_unsaved_changes),
            "save": saver.save_file,
            "save_as": saver.save_file_as,
            "export": exporter.export_table,
            "export_similarities": partial(exporter.export_table, similarities=True),
            "export_map": partial(exporter.export_table, neighbor_map=True),
            "export_flagged": lambda: exporter.export_table("-outliers", state.outlier_mask),
            "export_selected": lambda: exporter.export_table("-selected", state.selection.mask),
            "report": exporter.export_report,
            "apply": exporter.apply_to_file,
            "copy_command": exporter.copy_command,
            "undo": review.undo_stack.undo,
            "redo": review.undo_stack.redo,
            "select_flagged": review.select_flagged,
            "select_none": state.selection.clear_selection,
            "exclude_selected": lambda: review.exclude_rows(state.selection.mask),
            "exclude_flagged": review.exclude_flagged,
            "include_all": review.include_all_rows,
            "run": self.controller.start_run,
            "stop": self._stop_jobs,
            "play": playback.toggle_playback,
            "step_back": partial(playback.move_step, -1),
            "step_forward": partial(playback.move_step, 1),
            "time_view": lambda: state.set_time_view_shown(not state.shows_time_view),
            "hide_applied": partial(state.set_applied_rows, None),
            "enlarge_tabs": self.enlarge_button.toggle,
            **{tool: partial(state.set_tool, tool) for tool in MOUSE_TOOLS},
        }

    def get_enabled_conditions(self) -> set[str]:
        state, undo_stack = self.state, self.review_controller.undo_stack
        conditions = {
            "table": state.table,
            "file": state.table and state.table.path,
            "result": state.result,
            "flags": state.outlier_mask is not None and state.outlier_mask.any(),
            "selection": state.result and state.selection.selected_count,
            "exclusions": state.settings.preprocessing.excluded_rows,
            "applied": state.applied_rows,
            "work": self.controller.is_running or self._worker.get_cancellable_queue_keys(),
            "undo": undo_stack.canUndo(),
            "redo": undo_stack.canRedo(),
        }
        return {name for name, value in conditions.items() if value}

    def shut_down(self) -> None:
        """Store the layout and remove the recovery files. Call it after shutting down the worker."""
        self.autosave.remove_files()
        self.restorer.unlock_pending_store()
        if self._compilation_timer.isActive():
            self._compilation_timer.stop()
            event.unregister("numba:compile", self._compilation_listener)
        self.controller.playback.pause_playback()
        if self.state.table is not None and not self._plot_area.isHidden():
            for name, splitter in self._splitters.items():
                preferences.set_setting(f"splitters/{name}", splitter.saveState())

    def _build_layout(self) -> None:
        def create_panel[PanelT: BasePanel](panel_class: type[PanelT]) -> PanelT:
            return panel_class(self.controller, self.review_controller)

        settings = Stretched(create_panel(ColumnsPanel)), create_panel(PreprocessingPanel), create_panel(MethodPanel)
        sidebar = create_scroll_area()
        sidebar.setWidget(wrap_layout(create_vbox(*settings, margin=6)))
        sidebar.setMinimumWidth(300)
        cell_plot, similarity_stack = create_panel(CellPlotView), QStackedWidget()
        similarity_stack.addWidget(create_panel(SimilarityView))
        similarity_stack.addWidget(cell_plot)
        cell_plot.availability_changed.connect(similarity_stack.setCurrentIndex)
        plot_widths: dict[QWidget, int] = {create_panel(ClusterMapView): 500, similarity_stack: 450}
        plots = self._create_splitter("plots", _HORIZONTAL, plot_widths)
        self._plot_stack = QStackedWidget()
        for page in (plots, create_panel(TimeView)):
            self._plot_stack.addWidget(page)
        self._plot_area = wrap_layout(create_vbox(Stretched(self._plot_stack), create_panel(TimelinePanel)))
        self.tabs = ViewTabs(create_panel)
        self.enlarge_button = create_disclosure_button("Enlarge", "Give the tabs the room of the plots. (F4)")
        self.enlarge_button.setArrowType(Qt.ArrowType.UpArrow)
        self.enlarge_button.toggled.connect(self._set_tabs_enlarged)
        self.tabs.setCornerWidget(self.enlarge_button)
        tables = self._create_splitter("tabs", _HORIZONTAL, {self.tabs: 670, create_panel(RowDetailView): 280})
        header = create_panel(SummaryPanel)
        self.enlarge_button.toggled.connect(lambda is_enlarged: header.set_plots_shown(not is_enlarged))
        header.header_layout.addWidget(create_panel(SuggestionsPanel))
        views = self._create_splitter("main", _VERTICAL, {self._plot_area: 400, tables: 320})
        content = create_vbox(header, Stretched(views), margin=(0, 4, 6, 0))
        root = self._create_splitter("sidebar", _HORIZONTAL, {sidebar: 330, wrap_layout(content): 950})
        root.setStretchFactor(1, 1)
        self._diagnostics_panel = create_panel(DiagnosticsPanel)
        create_vbox(Stretched(root), self._diagnostics_panel, parent=self, spacing=2)

    def _create_splitter(self, name: str, orientation: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
        splitter = self._splitters[name] = create_splitter(orientation, sizes)
        splitter.restoreState(preferences.get_setting(f"splitters/{name}", QByteArray()))
        return splitter

    def _set_tabs_enlarged(self, is_enlarged: bool) -> None:
        self._plot_area.setHidden(is_enlarged)
        self.enlarge_button.setText("Show the plots" if is_enlarged else "Enlarge")
        self.enlarge_button.setArrowType(Qt.ArrowType.DownArrow if is_enlarged else Qt.ArrowType.UpArrow)

    def _show_plot_mode(self) -> None:
        self._plot_stack.setCurrentIndex(self.state.shows_time_view)
        self._window.action_registry.by_name["time_view"].setChecked(self.state.shows_time_view)

    def _show_applied_rows(self) -> None:
        self._update_actions_and_title()
        if self.state.applied_rows:
            self.tabs.show_view(AppliedRowsView)

    def _stop_jobs(self) -> None:
        self.controller.stop_run()
        for queue_key in self._worker.get_cancellable_queue_keys():
            self._worker.cancel_job(queue_key)

    def _update_actions_and_title(self) -> None:
        state, actions, undo_stack = self.state, self._window.action_registry, self.review_controller.undo_stack
        actions.update_enabled_states(self.get_enabled_conditions())
        actions.by_name["undo"].setText(f"&Undo {undo_stack.undoText()}")
        actions.by_name["redo"].setText(f"&Redo {undo_stack.redoText()}")
        for tool in MOUSE_TOOLS:
            actions.by_name[tool].setChecked(tool == state.tool)
        if state.table:
            name = state.saved_path.name if state.saved_path else state.table.name
            self._window.setWindowTitle(f"{name}{' •' * state.has_unsaved_changes} – Sargent")

    def _record_recent_file(self) -> None:
        if path := self.state.table and self.state.table.path:
            preferences.add_recent_file(path)
            # Exports belong beside their table, however it was opened, but not inside the program.
            if path not in assets.get_sample_paths().values():
                preferences.set_last_directory(path.absolute().parent)

    def _show_read_options_button(self, path: Path) -> None:
        self._window.banner.show_action_button(partial(self.open_commands.open_with_options, path))

    def _show_compilation_status(self) -> None:
        if self._compilation_listener.active_count:
            self._window.activity_indicator.show_status(_COMPILING_MESSAGE, 1)
