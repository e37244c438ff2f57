"""The tabs under the plots. To add a view, write its file and list it in one of `TABS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QTabWidget

from sargentgui.components.base_panel import BasePanel
from sargentgui.views.applied_rows import AppliedRowsView
from sargentgui.views.centers import CentersView
from sargentgui.views.compare import CompareView
from sargentgui.views.equations import EquationsView
from sargentgui.views.outliers import OutliersView
from sargentgui.views.profiles import ProfilesView
from sargentgui.views.rows import RowsView
from sargentgui.widgets.controls import set_accessibility
from sargentgui.widgets.layout import create_splitter, create_vbox, wrap_layout


@dataclass(frozen=True)
class Tab:
    title: str
    tooltip: str
    view_widths: dict[type[BasePanel], int]
    """The tab's views from left to right, with their relative widths."""


TABS = (
    Tab("Clusters", "What sets each cluster apart.", {ProfilesView: 1}),
    Tab("Outliers", "The rows to check, grouped by cause.", {OutliersView: 1}),
    Tab("Rows", "The whole table.", {RowsView: 1, AppliedRowsView: 1}),
    Tab("Iterations", "The centers at each step, and the final equations.", {CentersView: 600, EquationsView: 360}),
    Tab("Alternatives", "Other clusterings of this table, and the evidence for k.", {CompareView: 1}),
)
VIEW_CLASSES = tuple(view_class for tab in TABS for view_class in tab.view_widths)


class ViewTabs(QTabWidget):
    """A tab's views are created when it is first opened."""

    def __init__(self, view_factory: Callable[[type[BasePanel]], BasePanel]) -> None:
        super().__init__(documentMode=True)
        set_accessibility(self.tabBar(), "Views", "Tables of the result.")
        self.tabBar().setExpanding(False)
        self._view_factory = view_factory
        self._page_layouts = [create_vbox(margin=(0, 4, 0, 0)) for _ in TABS]
        for index, (tab, layout) in enumerate(zip(TABS, self._page_layouts, strict=True)):
            self.addTab(wrap_layout(layout), tab.title)
            self.setTabToolTip(index, f"{tab.tooltip} (Ctrl+{index + 1})")
            QShortcut(QKeySequence(f"Ctrl+{index + 1}"), self, partial(self._focus_tab, index))
        self.currentChanged.connect(self._ensure_views_created)
        self._ensure_views_created(0)

    def show_view(self, view_class: type[BasePanel]) -> None:
        """Open the tab that holds `view_class`."""
        self.setCurrentIndex(next(index for index, tab in enumerate(TABS) if view_class in tab.view_widths))

    def _ensure_views_created(self, index: int) -> None:
        if not self._page_layouts[index].count():
            widths = {self._view_factory(view_class): width for view_class, width in TABS[index].view_widths.items()}
            self._page_layouts[index].addWidget(create_splitter(Qt.Orientation.Horizontal, widths))

    def _focus_tab(self, index: int) -> None:
        self.setCurrentIndex(index)
        views = map(self.currentWidget().findChild, TABS[index].view_widths)
        if view := next((view for view in views if view and not view.isHidden()), None):
            view.setFocus()
