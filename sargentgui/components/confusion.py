"""The clusters against the known classes."""

from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cells import make_cluster_cell
from sargentgui.widgets.layout import create_vbox
from sargentgui.widgets.table import Cell, CellTable


class ConfusionView(BasePanel):
    def build_ui(self) -> None:
        self.table = CellTable("Confusion table", "Rows by cluster and class. ✓ marks each cluster's matched class.")
        create_vbox(self.table, parent=self)
        self.setFocusProxy(self.table)
        self.invalidate_on(self.state.result_changed, self.state.review_changed)

    def refresh_content(self) -> None:
        truth, review = self.state.result.truth if self.state.result else None, self.state.review
        if truth is None:
            self.table.clear_contents()
            return

        # Classes are ordered like their matched clusters, so that agreement is on the diagonal.
        matched_classes = [index for index in truth.cluster_to_class.tolist() if index >= 0]
        class_order = list(dict.fromkeys([*matched_classes, *range(len(truth.class_names))]))

        def get_cell(cluster: int, view_column: int) -> Cell:
            if view_column == 0:
                return make_cluster_cell(cluster, review)
            counts, class_index = truth.confusion_matrix[cluster], class_order[view_column - 1]
            prefix = "✓ " if truth.cluster_to_class[cluster] == class_index else ""
            background = theme.get_accent_color(0.4 * counts[class_index] / max(counts.sum(), 1))
            return Cell(f"{prefix}{counts[class_index]:,}", is_numeric=True, background=background)

        headers = "Cluster", *(truth.class_names[index] for index in class_order)
        self.table.set_contents(headers, len(truth.confusion_matrix), get_cell)
