"""The page that is displayed while a large file is read."""

from PySide6.QtWidgets import QWidget

from sargent.analysis.visualization.file_preview import FilePreview
from sargentgui.plotting.scatter import ScatterPlot
from sargentgui.plotting.scene import Scene
from sargentgui.runtime.worker import Worker
from sargentgui.widgets.controls import ElidedLabel
from sargentgui.widgets.layout import Stretched, create_vbox


class PreviewPage(QWidget):
    """It is not linked to the state, so no command can take the leading rows for the table."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.caption, self.plot = ElidedLabel(), ScatterPlot("Preview", worker)
        self.plot.format_row_tooltip = lambda row_index: f"row {row_index + 1}"
        create_vbox(self.caption, Stretched(self.plot), parent=self, margin=16)

    def show_preview(self, preview: FilePreview) -> None:
        self.caption.setText(
            f"Reading {preview.name}. Meanwhile, this is a rough clustering of its first {preview.row_count:,} rows."
        )
        self.plot.set_scene_data(Scene(preview.points, preview.cluster_count, preview.row_count), preview.axes)
