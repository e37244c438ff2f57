"""What makes each cluster, or the selected rows, differ from the rest."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QStackedWidget

from sargent.analysis.contrast.drivers import format_rounded_percentage
from sargent.analysis.contrast.groups import Card, Contrast, contrast_clusters, contrast_selection
from sargent.analysis.profiles import find_typical_rows
from sargent.formatting import format_count
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.confusion import ConfusionView
from sargentgui.components.distribution_grid import DistributionGrid, Group
from sargentgui.components.group_cards import CardList, CardText
from sargentgui.components.ratings import ClusterRatings
from sargentgui.plotting.markers import get_cluster_icon, get_theme_cluster_colors
from sargentgui.widgets.controls import ElidedLabel, create_button, create_check_box, set_accessibility
from sargentgui.widgets.layout import Stretched, create_hbox, create_splitter, create_vbox

_CAPTION = "Medians and shares, greatest differences first. ▲ high, ▼ low."
_CONFUSION_CAPTION = "Rows by cluster and known class."
_MAX_CLUSTERS_FOR_WIDE_CARDS = 3
_SELECTION_TITLES = ("Selection", "The rest")


class ProfilesView(BasePanel):
    def build_ui(self) -> None:
        self.table = CardList("Clusters", "Click a card for its rule and traits. Double-click its name to change it.")
        self.table.cell_model.on_edit = self.review_controller.rename_cluster
        self.grid = DistributionGrid("Columns by cluster", f"{_CAPTION} Type a column's name to go to it.")
        self.rename_button = create_button("Rename", "Name the chosen cluster. (F2)", self._edit_cluster_name)
        self.rename_button.setShortcut("F2")
        tooltip = "Give every cluster that has no name its suggested one."
        self.suggested_names_button = create_button("Suggest names", tooltip, self._apply_suggested_names)
        tooltip = "Select the rows most similar to the chosen cluster."
        self.typical_rows_button = create_button("Typical rows", tooltip, self._select_typical_rows)
        tooltip = "While several rows are selected, show how they differ from the others."
        self.selection_check_box = create_check_box("Describe the selection", tooltip, self.invalidate_content)
        self.selection_check_box.setChecked(True)
        self.caption = ElidedLabel(muted=True)
        self._cluster_buttons = self.rename_button, self.suggested_names_button, self.typical_rows_button
        self.column_edit = QLineEdit(placeholderText="Find a column", clearButtonEnabled=True)
        set_accessibility(self.column_edit, "Find a column", "List only the columns whose name holds this text.")
        self.column_edit.setFixedWidth(130)
        self.column_edit.textChanged.connect(self.grid.set_name_filter)
        tooltip = "Count the rows of each known class in each cluster."
        self.classes_check_box = create_check_box("Classes", tooltip, self.invalidate_content)
        self.confusion = ConfusionView(self.controller, self.review_controller)
        self._grid_stack = QStackedWidget()
        self._grid_stack.addWidget(self.grid)
        self._grid_stack.addWidget(self.confusion)
        check_boxes = self.classes_check_box, self.selection_check_box
        controls = create_hbox(*self._cluster_buttons, self.column_edit, *check_boxes, Stretched(self.caption))
        self._splitter = create_splitter(Qt.Orientation.Horizontal, {self.table: 320, self._grid_stack: 650})
        self._is_split_by_user = False
        self._splitter.splitterMoved.connect(lambda: setattr(self, "_is_split_by_user", True))
        create_vbox(controls, Stretched(self._splitter), parent=self)
        self.setFocusProxy(self.table)
        self.invalidate_on(self.state.result_changed, self.state.selection.selection_changed)
        self.state.result_changed.connect(self.reset_content)
        self.state.table_changed.connect(self.column_edit.clear)
        self.state.review_changed.connect(self._update_changed_names)
        self._ratings = ClusterRatings(self)
        self._ratings.ratings_changed.connect(self._update_names)

    def reset_content(self) -> None:
        for queue_name in ("clusters", "selection", "typical"):
            self.worker.cancel_job((self, queue_name))
        self._cluster_contrast: Contrast | None = None
        self._displayed_names: Mapping[int, str] = {}
        self.is_describing_selection = False
        self._show_contrast(None)

    def refresh_content(self) -> None:
        result, selection = self.state.result, self.state.selection
        # One row is picked to see its detail, which must not replace the clusters.
        has_selection = result is not None and 1 < selection.selected_count < len(selection.mask)
        self.selection_check_box.setVisible(has_selection)
        has_classes = result is not None and result.truth is not None
        self.classes_check_box.setVisible(has_classes)
        self._grid_stack.setCurrentIndex(has_classes and self.classes_check_box.isChecked())
        self.column_edit.setEnabled(not self._grid_stack.currentIndex())
        if result is None:
            return
        if self._cluster_contrast is None:
            task = partial(contrast_clusters, result)
            self.submit_job(
                task,
                self._store_cluster_contrast,
                "clusters",
                status_text="Describing the clusters",
                is_deferrable=True,
            )
        elif has_selection and self.selection_check_box.isChecked():
            task = partial(contrast_selection, result, selection.mask)
            self.submit_job(task, partial(self._show_contrast, is_selection=True), "selection")
        else:
            self._show_clusters()

    def _store_cluster_contrast(self, contrast: Contrast) -> None:
        self._cluster_contrast = contrast
        if self.state.result:
            self._ratings.request_ratings(self.state.result)
        self.invalidate_content()

    def _show_clusters(self) -> None:
        self.worker.cancel_job((self, "selection"))
        if self.is_describing_selection and self.state.selection.selected_count > 1:
            self.selection_check_box.setChecked(False)
        self._show_contrast(self._cluster_contrast)

    def _show_contrast(self, contrast: Contrast | None, is_selection: bool = False) -> None:
        self.is_describing_selection = is_selection
        for button in self._cluster_buttons:
            button.setEnabled(contrast is not None)
        caption = "" if contrast is None else "From a sample. " * contrast.is_sampled + _CAPTION
        self.caption.setText(_CONFUSION_CAPTION if self._grid_stack.currentIndex() else caption)
        if contrast is None:
            self.table.clear_contents()
            self.grid.set_contents((), ())
        elif is_selection:
            self.table.set_cards(1, lambda _: _format_card(contrast.cards[0], _SELECTION_TITLES[0], None))
            colors = theme.get_accent_color(), theme.get_muted_color()
            self.grid.set_contents(contrast.drivers, list(map(Group, _SELECTION_TITLES, colors, strict=True)))
        else:
            self._update_names()

    def _update_changed_names(self) -> None:
        if self.state.review.names != self._displayed_names:
            self._update_names()

    def _update_names(self) -> None:
        self._displayed_names = self.state.review.names
        contrast, get_name = self._cluster_contrast, self.state.review.cluster_name
        if contrast is not None and not self.is_describing_selection:
            colors, names = get_theme_cluster_colors(len(contrast.cards)), self.state.review.names
            # The map shows numbers, so a name does not replace its cluster's.
            prefixes = [f"{cluster + 1}: " * (cluster in names) for cluster in range(len(colors))]
            groups = [
                Group(prefixes[cluster] + get_name(cluster), color, get_cluster_icon(cluster))
                for cluster, color in enumerate(colors)
            ]

            def get_card(cluster: int) -> CardText:
                card = _format_card(contrast.cards[cluster], get_name(cluster), cluster)
                return replace(
                    card, prefix=prefixes[cluster], rating=self._ratings.format_rating(self.state.result, cluster)
                )

            if not self._is_split_by_user:
                # The grid of a few clusters leaves room for wider cards.
                width = sum(self._splitter.sizes())
                card_width = int(width * (0.42 if len(groups) <= _MAX_CLUSTERS_FOR_WIDE_CARDS else 0.33))
                self._splitter.setSizes([card_width, width - card_width])
            self.table.set_cards(len(groups), get_card)
            self.grid.set_contents(contrast.drivers, groups)

    def _get_current_cluster(self) -> int:
        return max(self.table.currentIndex().row(), 0)

    def _edit_cluster_name(self) -> None:
        self._show_clusters()
        index = self.table.cell_model.index(self._get_current_cluster(), 0)
        self.table.setCurrentIndex(index)
        self.table.edit(index)

    def _apply_suggested_names(self) -> None:
        if self._cluster_contrast:
            self._show_clusters()
            names = {cluster: card.suggested_name for cluster, card in enumerate(self._cluster_contrast.cards)}
            self.review_controller.rename_clusters(names | dict(self.state.review.names))

    def _select_typical_rows(self) -> None:
        if result := self.state.result:
            cluster = self._get_current_cluster()
            self.selection_check_box.setChecked(False)
            self.submit_job(lambda: find_typical_rows(result)[cluster], self.state.selection.select_rows, "typical")


def _format_card(card: Card, title: str, cluster: int | None) -> CardText:
    """Format the card of a cluster, or of the selection if `cluster` is None."""
    size = f"{format_count(card.size, 'row')}, {format_rounded_percentage(card.fraction)}"
    summary = "" if title == card.suggested_name else card.suggested_name
    group_name = "these rows" if cluster is None else "this cluster"
    rule = f"Rule: {card.rule.format_sentence(group_name)}" if card.rule else ""
    icon = None if cluster is None else get_cluster_icon(cluster)
    return CardText(title, size, summary, rule, card.traits, icon, is_editable=cluster is not None)
