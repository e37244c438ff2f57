"""The result in one line, what was chosen to get it, and the legend."""

import math
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QFrame, QListWidget, QListWidgetItem

from sargent.analysis.episodes import Episode
from sargent.analysis.result import Result
from sargent.analysis.settings import describe_settings
from sargent.analysis.visualization.ratings import STRUCTURE_PHRASES
from sargent.analysis.visualization.time_plot import find_largest_episodes, format_period
from sargent.analysis.visualization.timeline import StepSummary
from sargent.formatting import format_count, format_list, format_percentage
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.models.state import AppState
from sargentgui.plotting.markers import get_cluster_icon
from sargentgui.plotting.scene import MAX_RING_COUNT
from sargentgui.plotting.view_box import get_selection_mode
from sargentgui.widgets.controls import ElidedLabel, create_label, format_tooltip, set_accessibility
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox

_MAX_LEGEND_ENTRIES, _MAX_CLUSTERS_WITH_PREFIX = 300, 7
_MAX_LEGEND_LINES, _ENTRY_PADDING_PX, _MIN_NAME_WIDTH_PX = 3, 28, 50
_VERDICT_MEANINGS = {"confirmed": "wrong", "dismissed": "fine"}
_SILHOUETTE_HELP_TEXT = (
    "The silhouette says how much nearer the rows are to their own cluster than to the next. "
    "Near 1 the clusters are far apart, and near 0 they overlap."
)


class SummaryPanel(BasePanel):
    def build_ui(self) -> None:
        self.headline_label, self.metrics_label = ElidedLabel(bold=True), ElidedLabel(muted=True, whole_clauses=True)
        self.reason_label, self.status_label = create_label(wrap=True), ElidedLabel()
        tooltip = "Click a cluster to select its rows. Rename it under Clusters."
        self.legend = set_accessibility(QListWidget(), "Legend", tooltip)
        self.legend.setFlow(QListWidget.Flow.LeftToRight)
        self.legend.setFrameShape(QFrame.Shape.NoFrame)
        self.legend.viewport().setAutoFillBackground(False)
        self.legend.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.legend.setWrapping(True)
        self.legend.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.legend.setIconSize(QSize(13, 13))
        self.invalidate_on(self.state.step_summary_changed)
        self.legend.itemClicked.connect(self._select_cluster_rows)
        self.legend.itemActivated.connect(self._select_cluster_rows)
        self.header_layout = create_hbox(self.headline_label, Stretched(self.metrics_label), spacing=14)
        """Other panels may be added at its end."""
        legend = create_hbox(Stretched(self.legend), self.status_label)
        create_vbox(self.header_layout, self.reason_label, legend, parent=self, spacing=2)
        self.headline_label.setMinimumHeight(self.fontMetrics().height() + 6)
        self.invalidate_on(self.state.timeline_changed, self.state.plot_mode_changed)
        self._ratings: WeakKeyDictionary[Result, str] = WeakKeyDictionary()
        self.invalidate_on(
            self.state.result_changed,
            self.state.review_changed,
            self.state.causes_changed,
            self.state.selection.selection_changed,
        )
        self._legend_cache_key: object = None
        self._longest_episode: Episode | None = None
        self.state.causes_changed.connect(self._request_longest_episode)
        self._are_plots_shown = True
        self.invalidate_on(self.controller.run_ended)

    def set_plots_shown(self, are_shown: bool) -> None:
        self._are_plots_shown = are_shown
        self.invalidate_content()

    def refresh_content(self) -> None:
        state, result, selected_count = self.state, self.state.result, self.state.selection.selected_count
        rings = f"top {MAX_RING_COUNT} outliers in view" if state.outlier_count > MAX_RING_COUNT else "outliers"
        has_rings = (
            state.outlier_count and self._are_plots_shown and not (state.shows_time_view or self.controller.is_running)
        )
        notes = f"{selected_count:,} selected" * bool(selected_count), f"Rings: {rings}" * bool(has_rings)
        self.status_label.setText(" · ".join(filter(None, [*_count_verdicts(state), *notes])))
        live_step = state.timeline.steps[-1] if state.timeline and state.timeline.result is None else None
        # The plots must not move when a shorter text replaces the reason during a run.
        self.reason_label.setMinimumHeight(self.reason_label.height() if live_step and result else 0)
        if live_step:
            is_searching = live_step.objective_name == "search"
            self.headline_label.setText("Searching for the best clustering…" if is_searching else "Clustering…")
            self.reason_label.setText(f"On the map: {live_step.event}. Stop keeps the best so far.")
            result = None
        elif result and state.causes and (episode := self._longest_episode):
            subject = f"Longest of {len(state.causes):,} episodes" if len(state.causes) > 1 else "One episode"
            self.headline_label.setText(f"{subject}: {format_period(episode)} · {_describe_flags(state)}")
            columns = f"At fault: {format_list(episode.columns, max_items=6)}. " if episode.columns else ""
            self.reason_label.setText(f"{columns}{self._describe_clusters(result)}.")
        else:
            flags = _describe_flags(state) + _describe_causes(state)
            self.headline_label.setText(f"{self._describe_clusters(result)} · {flags}" if result else "")
            self.reason_label.setText(_describe_choice(state, result) if result else "")
        self.metrics_label.setText(" · ".join(_format_metrics(result, state.step_summary)) if result else "")
        if result and result.silhouette.value is not None:
            self.metrics_label.setToolTip(format_tooltip(f"{self.metrics_label.text()}\n{_SILHOUETTE_HELP_TEXT}"))
        self.reason_label.setToolTip(format_tooltip(_describe_choice(state, result)) if result else "")
        cluster_count = min(result.k, _MAX_LEGEND_ENTRIES) if result else 0
        self._update_legend(cluster_count)

    def _request_longest_episode(self) -> None:
        def store_longest_episode(episodes: list[Episode]) -> None:
            self._longest_episode = episodes[0] if episodes else None
            self.invalidate_content()

        self._longest_episode, state = None, self.state
        self.worker.cancel_job((self, "episode"))
        if state.result and state.result.series is not None and state.causes:
            task = partial(find_largest_episodes, state.result, state.review)
            self.submit_job(task, store_longest_episode, "episode")

    def _describe_clusters(self, result: Result) -> str:
        def store_rating(rating: str) -> None:
            self._ratings[result] = rating
            self.invalidate_content()

        if result not in self._ratings:
            self.submit_job(lambda: result.structure.rating, store_rating, is_deferrable=True)
        parts = format_count(result.k, "cluster"), STRUCTURE_PHRASES.get(self._ratings.get(result, ""))
        return ", ".join(filter(None, parts))

    def _update_legend(self, cluster_count: int) -> None:
        metrics, names = self.fontMetrics(), self.state.review.names
        height, legend_width = metrics.height() + 3, self.width() - self.status_label.sizeHint().width() - 30

        def measure_entries(entries: list[str]) -> list[int]:
            return [metrics.horizontalAdvance(entry) + _ENTRY_PADDING_PX for entry in entries]

        entries = [_format_legend_entry(self.state, j, names.get(j, "")) for j in range(cluster_count)]
        max_width = legend_width // max(math.ceil(cluster_count / 2), 1)
        if sum(measure_entries(entries)) > legend_width:
            # The names are elided to fit two lines, or left to the tooltips if little of them would remain.
            for cluster, width in enumerate(measure_entries(entries)):
                if cluster in names and width > max_width:
                    name_width = metrics.horizontalAdvance(names[cluster]) - (width - max_width)
                    name = metrics.elidedText(names[cluster], Qt.TextElideMode.ElideMiddle, name_width)
                    entries[cluster] = _format_legend_entry(
                        self.state, cluster, name * (name_width >= _MIN_NAME_WIDTH_PX)
                    )
        widths = measure_entries(entries)
        self.legend.setFixedHeight(height * min(sum(widths) // max(legend_width, 1) + 1, _MAX_LEGEND_LINES) + 2)
        if (cache_key := (entries, names, theme.is_dark_theme())) != self._legend_cache_key:
            self._legend_cache_key = cache_key
            self.legend.clear()
            for cluster, entry in enumerate(entries):
                item = QListWidgetItem(get_cluster_icon(cluster), entry, self.legend)
                item.setSizeHint(QSize(widths[cluster], height))
                item.setToolTip(format_tooltip(f"{self.state.review.cluster_name(cluster)}\nClick to select its rows."))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.invalidate_content()

    def _select_cluster_rows(self, item: QListWidgetItem) -> None:
        timeline, step_index, cluster = self.state.timeline, self.state.step_index, self.legend.row(item)
        if timeline:
            select_rows = partial(
                self.state.selection.select_mask, mode=get_selection_mode(QApplication.keyboardModifiers())
            )
            self.submit_job(lambda: timeline.compute_table_labels(step_index) == cluster, select_rows, "selection")


def _format_legend_entry(state: AppState, cluster: int, name: str) -> str:
    sizes = state.current_run.result.sizes
    prefix = "Cluster " * (not name and len(sizes) <= _MAX_CLUSTERS_WITH_PREFIX)
    size = state.step_summary.sizes.get(cluster, 0) if state.step_summary else sizes[cluster]
    return f"{prefix}{cluster + 1}{f': {name}' if name else ''} ({size:,})"


def _format_metrics(result: Result, step_summary: StepSummary | None) -> list[str]:
    value, suffix = result.silhouette.value, ", sampled" * result.silhouette.is_sampled
    metrics = [] if value is None else [f"silhouette {value:.2f} of 1{suffix}"]
    metrics, source = ([f"at step {step_summary.step_index + 1}"], step_summary) if step_summary else (metrics, result)
    if truth := source.truth:
        held_out = f" (held out: {format_percentage(source.held_out_truth.accuracy)})" if source.held_out_truth else ""
        metrics = [f"accuracy {format_percentage(truth.accuracy)}{held_out}", f"ARI {truth.ari:.2f}", *metrics]
    return metrics


def _describe_choice(state: AppState, result: Result) -> str:
    if result.choice_reason:
        return result.choice_reason.message
    prefix = "Your settings" if state.search_run is state.current_run else "An alternative"
    return f"{prefix}: {describe_settings(result.chosen_settings)}."


def _describe_flags(state: AppState) -> str:
    mask, count = state.outlier_mask, state.outlier_count
    if mask is None or not count:
        return "no rows to check"
    checked_count = sum(int(np.count_nonzero(mask[rows])) for rows in state.get_verdict_rows().values())
    if checked_count == count:
        return f"{format_count(count, 'row')} checked, none left"
    if checked_count:
        return f"{count - checked_count:,} of {count:,} rows left to check"
    return f"{format_count(count, 'row')} to check"


def _describe_causes(state: AppState) -> str:
    is_grouped = state.causes and len(state.causes) < state.outlier_count and not state.review.verdicts
    return f", from {format_count(len(state.causes or ()), state.cause_noun)}" if is_grouped else ""


def _count_verdicts(state: AppState) -> list[str]:
    counts = {verdict: len(rows) for verdict, rows in state.get_verdict_rows().items()}
    return [f"{count:,} {verdict} as {_VERDICT_MEANINGS[verdict]}" for verdict, count in counts.items() if count]
