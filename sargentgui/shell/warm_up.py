"""Loads or compiles the kernels that a first run needs, while the user picks a file."""

import numpy as np
from numba.core import event
from PySide6.QtGui import QColor

from sargent.analysis.profiles import profile_clusters
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.neighbor_map import fit_neighbor_map
from sargent.analysis.visualization.palette import PALETTE_SIZE, get_cluster_colors
from sargent.analysis.visualization.plot_data import Points
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.tables.assembly import MIN_ENCODED_BYTES
from sargent.tables.reading import read_pasted_text
from sargentgui.plotting import raster
from sargentgui.plotting.scene import PlotColors, Scene, render_scene


class CompilationListener(event.Listener):
    """Counts the kernels that are being compiled. Those that come from the cache raise no event."""

    def __init__(self) -> None:
        self.active_count = 0

    def on_start(self, _: object) -> None:
        self.active_count += 1

    def on_end(self, _: object) -> None:
        self.active_count -= 1


def warm_up_kernels() -> None:
    for is_dark in (False, True):
        get_cluster_colors(PALETTE_SIZE, is_dark)
    result = analyze(generate_dataset(DatasetSpec("blobs", rows=100, outliers=1)), Settings())
    result.explain_rows(np.arange(1))
    profile_clusters(result)
    fit_neighbor_map(result.features.matrix, result.features.fit_mask).transform(result.features.matrix)
    x, y = result.compute_similarities([0, 0])
    viewport, row_indices = raster.Viewport(0.0, 0.0, 1.0, 1.0, 2, 2), result.features.row_indices
    scene = Scene(Points(x, y, row_indices, result.labels), result.k, result.table.row_count)
    render_scene(scene, viewport, PlotColors((QColor(),) * result.k, *[QColor()] * 4), 1.0)
    raster.find_nearest_point(x, y, viewport, 0.0, 0.0, 1.0)
    raster.mark_rows_in_stencil(x, y, row_indices, viewport, np.zeros((2, 2), np.uint8), np.zeros(len(x), bool))
    # A large source has kernels of its own, which parse and restore its decimals.
    read_pasted_text("a,b\n" + "0.1234567890,0.1234567890\n" * (MIN_ENCODED_BYTES // 20)).columns[0].get_texts(
        np.arange(1)
    )
