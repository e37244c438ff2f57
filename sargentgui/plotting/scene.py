"""The contents of a scatter plot, and their rendering to an image on a worker thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PySide6.QtGui import QColor, QImage

from sargent.analysis.visualization.boundaries import find_boundary_points
from sargent.analysis.visualization.coloring import ColorKey
from sargent.analysis.visualization.plot_data import Points
from sargent.arrays import Floats, Labels, Mask
from sargent.compute.parallel import map_chunks
from sargentgui import theme
from sargentgui.plotting import markers, raster
from sargentgui.plotting.raster import Viewport

# (maximum number of visible points, marker size in pt).
_MARKER_SIZES = ((600, 8), (3_000, 6), (20_000, 4), (150_000, 3))
MAX_RING_COUNT = 100
"""More rings would hide the clusters, so only the highest scores in view get one."""
_MAX_LARGE_RING_COUNT = 20
_MAX_CIRCLED_POINTS, _MAX_OUTLINED_POINTS = 5, 2_000
_POINTS_PER_CHUNK = 2**20


@dataclass(frozen=True, eq=False)
class Scene:
    points: Points
    cluster_count: int
    table_row_count: int
    outlier_mask: Mask | None = None
    """Masks over table rows."""
    outlier_scores: Floats | None = None
    selection_mask: Mask | None = None
    held_out_mask: Mask | None = None
    predict_labels: Callable[[Floats, Floats], Labels] | None = None
    """Maps x and y to cluster labels. None disables the boundaries."""
    landmarks: tuple[Floats, Floats] | None = None
    """Points that are not rows, drawn as small markers."""
    color_key: ColorKey | None = None
    """With a key, the labels of `points` index its colors and are not clusters."""
    faded_points: Points | None = None
    """The fitted rows, under `points` of another file. The masks are then over the rows of that file."""
    ringed_points: Points | None = None
    """The points that can get a ring, if not all can."""

    @cached_property
    def outlier_points(self) -> Points:
        return _filter_points(self.ringed_points or self.points, self.outlier_mask)

    @cached_property
    def selected_points(self) -> Points:
        return _filter_points(self.points, self.selection_mask)

    @cached_property
    def held_out_points(self) -> Points:
        return _filter_points(self.points, self.held_out_mask)

    def overlay_points(self, points: Points, row_count: int, ringed_points: Points | None = None) -> Scene:
        """Return the scene of `points` from another file of `row_count` rows, over the faded points of this one."""
        return replace(
            self,
            points=points,
            table_row_count=row_count,
            faded_points=self.points,
            held_out_mask=None,
            ringed_points=ringed_points,
        )


def _filter_points(points: Points, row_mask: Mask | None) -> Points:
    return points.filter_by_mask(np.zeros(0, bool) if row_mask is None else row_mask.take(points.row_indices))


@dataclass(frozen=True)
class PlotColors:
    clusters: tuple[QColor, ...]
    background: QColor
    text: QColor
    muted: QColor
    outlier: QColor


def get_plot_colors(scene: Scene) -> PlotColors:
    """Read the current theme's colors. Call it on the GUI thread."""
    colors = theme.get_background_color(), theme.get_text_color(), theme.get_muted_color(), theme.get_error_color()
    if scene.color_key:
        return PlotColors(markers.get_theme_key_colors(scene.color_key), *colors)
    return PlotColors(markers.get_theme_cluster_colors(scene.cluster_count), *colors)


class _Compositor:
    """Draws layers of points into `pixels`, premultiplied RGBA of shape (height, width, 4)."""

    def __init__(
        self, viewport: Viewport, cluster_colors: tuple[QColor, ...], pixel_ratio: float, has_shapes: bool
    ) -> None:
        self._sprite_kind = markers.BY_CLUSTER if has_shapes else markers.DISC
        self._viewport, self._cluster_colors, self._pixel_ratio = viewport, cluster_colors, pixel_ratio
        self._margin = round(18 * pixel_ratio)
        self.pixels = np.zeros((viewport.height, viewport.width, 4), np.uint8)
        padding = 2 * self._margin + 1
        self._canvas = np.zeros((viewport.height + padding, viewport.width + padding, 4), np.float32)

    def add_clusters(self, points: Points, size_pt: float, opacity_range: tuple[float, float] = (1.0, 1.0)) -> None:
        """Draw each point in its cluster's color and shape."""
        sprites = markers.render_sprites(self._sprite_kind, round(size_pt * self._pixel_ratio))
        self._add_layer(points.x, points.y, points.labels, self._cluster_colors, sprites, opacity_range)

    def add_markers(self, x: Floats, y: Floats, color: QColor, kind: str, size_pt: float, opacity: float = 1.0) -> None:
        sprites = markers.render_sprites(kind, round(size_pt * self._pixel_ratio))
        self._add_layer(x, y, np.zeros(len(x), np.int32), (color,), sprites, (opacity, opacity))

    def _add_layer(
        self,
        x: Floats,
        y: Floats,
        labels: Labels,
        colors: Sequence[QColor],
        sprites: Floats,
        opacity: tuple[float, float],
    ) -> None:
        if len(x):
            color_table = np.array([color.getRgbF() for color in colors], np.float32)
            raster.accumulate_sprites(x, y, labels, color_table, sprites, self._viewport, self._margin, self._canvas)
            coverage = len(x) * sprites.shape[1] ** 2 / (self._viewport.width * self._viewport.height)
            raster.composite_canvas(self._canvas, self._margin, *opacity, max(4.0, 8 * coverage), self.pixels)


def select_ringed_points(outliers: Points, scores: Floats | None, viewport: Viewport) -> Points:
    """Return up to `MAX_RING_COUNT` points in `viewport`: those with the highest `scores`, or else the first."""
    x, y = (outliers.x - viewport.left) * viewport.x_scale, (outliers.y - viewport.bottom) * viewport.y_scale
    indices = np.flatnonzero((x >= 0) & (x < viewport.width) & (y >= 0) & (y < viewport.height))
    if scores is not None and len(indices) > MAX_RING_COUNT:
        indices = indices[np.argpartition(-scores[outliers.row_indices[indices]], MAX_RING_COUNT)]
    return outliers.take_points(indices[:MAX_RING_COUNT])


def render_scene(scene: Scene, viewport: Viewport, colors: PlotColors, pixel_ratio: float) -> QImage:
    """Render the part of `scene` inside `viewport`."""

    def count_visible(points: Points) -> int:
        def count_chunk(start: int, stop: int) -> int:
            return raster.count_visible_points(points.x[start:stop], points.y[start:stop], viewport)

        return sum(map_chunks(count_chunk, len(points.x), _POINTS_PER_CHUNK))

    def get_marker_size(points: Points) -> float:
        visible_count = count_visible(points)
        return next((size for max_count, size in _MARKER_SIZES if visible_count <= max_count), 2 / pixel_ratio)

    selected, outliers, held_out = scene.selected_points, scene.outlier_points, scene.held_out_points
    has_shapes, size = not (scene.color_key and scene.color_key.is_ramp), get_marker_size(scene.points)
    layers = _Compositor(viewport, colors.clusters, pixel_ratio, has_shapes)
    if scene.predict_labels:
        left, bottom, x_scale, y_scale, width, height = viewport
        x, y = find_boundary_points(scene.predict_labels, left, bottom, 1 / x_scale, 1 / y_scale, width, height)
        layers.add_markers(x, y, colors.muted, markers.DISC, 1, 0.55)
    if scene.faded_points:
        layers.add_clusters(scene.faded_points, get_marker_size(scene.faded_points), (0.18, 0.3))
        if len(scene.points.x) <= MAX_RING_COUNT and not len(selected.x):
            layers.add_markers(scene.points.x, scene.points.y, colors.text, markers.SQUARE_OUTLINE, size + 5, 0.6)
    # A few selected rows stand out by their outlines; many stand out because the rest fade.
    max_opacity = 0.3 if len(selected.x) > 1 else 1.0
    layers.add_clusters(scene.points, size, ((0.8 if size > 3 else 0.45) * max_opacity, max_opacity))
    if scene.landmarks:
        layers.add_markers(*scene.landmarks, colors.text, markers.DISC, 2, 0.8)
    layers.add_markers(held_out.x, held_out.y, colors.muted, markers.SQUARE_OUTLINE, size + 3)
    outliers = select_ringed_points(outliers, scene.outlier_scores, viewport)
    ring_size = 15 if len(outliers.x) <= _MAX_LARGE_RING_COUNT else 10
    layers.add_clusters(outliers, max(size, 0.4 * ring_size))
    selected_size = max(size, get_marker_size(selected))
    if len(selected.x) <= _MAX_CIRCLED_POINTS:
        layers.add_markers(selected.x, selected.y, colors.background, markers.DISC, 30, 0.7)
        layers.add_markers(selected.x, selected.y, colors.text, markers.RING, 27)
    elif len(selected.x) <= _MAX_OUTLINED_POINTS:
        layers.add_markers(selected.x, selected.y, colors.text, markers.DISC, selected_size + 4)
    layers.add_clusters(selected, selected_size)
    layers.add_markers(outliers.x, outliers.y, colors.outlier, markers.RING, ring_size)
    image = QImage(layers.pixels.data, viewport.width, viewport.height, QImage.Format.Format_RGBA8888_Premultiplied)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied).flipped()
