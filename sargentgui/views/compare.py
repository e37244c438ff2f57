"""The runs on this table, the alternatives of the search, and trials of other methods."""

from functools import cached_property, partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget

from sargent.analysis.compare import Trial, describe_space, list_variants, run_trial
from sargent.analysis.result import Alternative, Result
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings, describe_settings
from sargent.formatting import format_count, format_percentage
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.k_curves import KCurvesPanel
from sargentgui.components.run_pair import RunPairPanel
from sargentgui.models.state import RunRecord
from sargentgui.widgets.controls import create_button
from sargentgui.widgets.layout import STRETCH, create_hbox, create_splitter, create_vbox, wrap_layout
from sargentgui.widgets.table import Cell, CellTable

type _Entry = RunRecord | Alternative | Trial

_HEADERS = ("Clustering", "Silhouette", "Accuracy", "Stability")
_ACCURACY_COLUMN, _STABILITY_COLUMN = 2, 3


class CompareView(BasePanel):
    def build_ui(self) -> None:
        tooltip = "Choose one to see it beside the displayed run. Silhouettes are comparable only within one space."
        self.table = CellTable("Runs", tooltip)
        self.table.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().lineSpacing() + 8)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.selectionModel().currentRowChanged.connect(self._update_comparison)
        self.table.activated.connect(self._show_selected_entry)
        tooltip = "Run each method, the main distances and each scaling with this k."
        self.try_all_button = create_button("Try every method", tooltip, self._start_trials)
        self.restore_button = create_button(
            "Show this one", "Display the chosen clustering.", self._show_selected_entry
        )
        self.k_curves = KCurvesPanel(self.controller, self.review_controller)
        self._detail_stack = QStackedWidget()
        self._detail_stack.addWidget(self.k_curves)
        runs = wrap_layout(create_vbox(self.table, create_hbox(self.restore_button, self.try_all_button, STRETCH)))
        create_vbox(create_splitter(Qt.Orientation.Horizontal, {runs: 440, self._detail_stack: 500}), parent=self)
        self.setFocusProxy(self.table)
        self.invalidate_on(self.state.result_changed)

    @cached_property
    def run_pair(self) -> RunPairPanel:
        """Created on first use, because building its plots together with the others would stall the event loop."""
        self._detail_stack.addWidget(panel := RunPairPanel(self.controller, self.review_controller))
        return panel

    def reset_content(self) -> None:
        self.entries: list[_Entry] = []
        self._trials: list[Trial] = []
        self._listed_result: Result | None = None
        self._reference_result: Result | None = None
        self._compared_pair: object = None
        self.table.clear_contents()
        self._update_comparison()

    def refresh_content(self) -> None:
        state, result, reference = self.state, self.state.result, self._reference_result
        if result is None or (search_run := state.search_run) is None:
            return
        if reference and (reference.k, _get_input_key(reference)) != (result.k, _get_input_key(result)):
            self.worker.cancel_job((self, "trials"))
            self._trials, self._reference_result = [], None
        previous_entry = self._get_selected_entry() if result is self._listed_result else None
        run_settings = [run.result.settings for run in state.run_history]
        alternatives = [item for item in search_run.result.alternatives if item.settings not in run_settings]
        trials = sorted(self._trials, key=lambda trial: trial.space)
        entries = self.entries = [*reversed(state.run_history), *alternatives, *trials]
        self._listed_result = result
        self.table.set_contents(_HEADERS, len(entries), lambda index, column: self._make_cell(entries[index], column))
        self.table.fit_columns()
        self.table.stretch_column(0)
        self.table.setColumnHidden(_ACCURACY_COLUMN, result.truth is None)
        self.table.setColumnHidden(_STABILITY_COLUMN, not trials)
        entry = previous_entry if previous_entry and previous_entry in entries else state.current_run
        self.table.setCurrentIndex(self.table.cell_model.index(entries.index(entry), 0))
        self._update_comparison()

    def _is_current_run(self, entry: _Entry | None) -> bool:
        return isinstance(entry, RunRecord) and entry.result is self.state.result

    def _make_cell(self, entry: _Entry, view_column: int) -> Cell:
        settings, silhouette, accuracy, stability = _get_settings(entry), None, None, ""
        if isinstance(entry, RunRecord):
            result, silhouette = entry.result, entry.result.silhouette
            excluded_count = len(settings.preprocessing.excluded_rows)
            remarks = [f"{excluded_count:,} excluded"] * bool(excluded_count) + ["stopped"] * result.is_stopped
            remarks += ["displayed"] * self._is_current_run(entry)
            title = ", ".join([f"Run {entry.number}: {format_count(result.k, 'cluster')}", *remarks])
            accuracy = result.truth.accuracy if result.truth else None
        elif isinstance(entry, Trial):
            silhouette, accuracy = entry.silhouette, entry.accuracy
            agreement = f", ARI {entry.ari_with_reference or 0:.2f} with the displayed run"
            is_comparable = self._reference_result is self.state.result
            title = f"Trial failed: {entry.error}" if entry.error else f"Trial{agreement * is_comparable}"
            stability = "" if entry.stability is None else f"{entry.stability:.2f}"
        else:
            title = f"Alternative: {entry.title}"
        spaces = list(dict.fromkeys(_get_space_key(_get_settings(other)) for other in self.entries))
        space = f"\nspace {chr(ord('A') + spaces.index(_get_space_key(settings)) % 26)}" * (len(spaces) > 1)
        texts = (
            f"{title}\n{describe_settings(settings)}",
            f"{silhouette.text}  {space}".rstrip() if silhouette and silhouette.value is not None else "",
            "" if accuracy is None else format_percentage(accuracy),
            stability,
        )
        tooltip = f"{texts[0]}\nSilhouette measured in: {describe_space(settings)}"
        return Cell(texts[view_column], is_numeric=view_column > 0, tooltip=tooltip)

    def _get_selected_entry(self) -> _Entry | None:
        index = self.table.currentIndex().row()
        return self.entries[index] if 0 <= index < len(self.entries) else None

    def _update_comparison(self) -> None:
        result, entry = self.state.result, self._get_selected_entry()
        if (result, entry) == self._compared_pair:
            return
        self._compared_pair = result, entry
        is_other_run = entry is not None and not self._is_current_run(entry)
        self.restore_button.setEnabled(is_other_run)
        self._detail_stack.setCurrentWidget(self.run_pair if is_other_run else self.k_curves)
        if result is None or entry is None or not is_other_run:
            if self._detail_stack.count() > 1:
                self.run_pair.reset_content()
        elif isinstance(entry, RunRecord):
            self.run_pair.compare_with(f"Run {entry.number}", lambda: entry.result)
        else:
            self.run_pair.compare_with(entry.title, partial(analyze, result.table, entry.settings, result))

    def _show_selected_entry(self) -> None:
        entry = self._get_selected_entry()
        if isinstance(entry, RunRecord):
            self.controller.restore_run(entry)
        elif entry:
            self.controller.show_settings(entry.settings)

    def _start_trials(self) -> None:
        if result := self.state.result:
            self._trials, self._reference_result = [], result
            self._run_next_trial(result, list_variants(result.table, result.chosen_settings, max(result.k, 2)))

    def _run_next_trial(self, reference: Result, pending_settings: list[Settings]) -> None:
        def record_trial(trial: Trial) -> None:
            self._trials.append(trial)
            self.invalidate_content()
            self._run_next_trial(reference, pending_settings[1:])

        if pending_settings:
            task = partial(run_trial, reference.table, pending_settings[0], reference)
            self.submit_job(task, record_trial, "trials", status_text="Trying methods", cancellable=True)


def _get_settings(entry: _Entry) -> Settings:
    return entry.result.chosen_settings if isinstance(entry, RunRecord) else entry.settings


def _get_input_key(result: Result) -> object:
    """Identify the rows and columns of a run. A trial on other ones would bring those back when it is displayed."""
    options = result.settings.preprocessing
    return result.features.roles, options.schema, options.excluded_rows, options.reference_rows


def _get_space_key(settings: Settings) -> object:
    """Identify the space of a silhouette: the scaling, the distance and the columns."""
    return describe_space(settings), frozenset(settings.preprocessing.roles.items()), settings.preprocessing.schema
