"""Each cluster's color and shape, so that color is never the only cue."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPainterPath, QPen, QPixmap, QPolygonF

from sargent.analysis.visualization.coloring import ColorKey
from sargent.analysis.visualization.palette import get_cluster_colors, get_key_colors
from sargent.analysis.visualization.variables import OTHER_CATEGORY
from sargent.arrays import Floats, Indexes
from sargentgui import theme

# Vertices in [−1, 1]², with y upwards. An empty tuple is a disc.
_MARKER_VERTICES = (
    (),
    ((-1, -0.8), (1, -0.8), (0, 1)),
    ((-0.75, -0.75), (0.75, -0.75), (0.75, 0.75), (-0.75, 0.75)),
    ((-1, 0), (0, -1), (1, 0), (0, 1)),
    ((-1, 0.8), (1, 0.8), (0, -1)),
)
DISC, RING, SQUARE_OUTLINE = "disc", "ring", "frame"
BY_CLUSTER = "cluster"


@lru_cache(maxsize=8)
def _build_palette(cluster_count: int, is_dark: bool) -> tuple[QColor, ...]:
    return tuple(QColor(name) for name in get_cluster_colors(cluster_count, is_dark))


def get_theme_cluster_colors(cluster_count: int) -> tuple[QColor, ...]:
    return _build_palette(max(cluster_count, 64), theme.is_dark_theme())[:cluster_count]


def get_theme_key_colors(key: ColorKey) -> tuple[QColor, ...]:
    """Return the colors of `key`, followed by the gray of a missing value."""
    names = get_key_colors(key.color_count, key.is_ramp, theme.is_dark_theme())
    if key.labels[-1] == OTHER_CATEGORY and not key.is_ramp:
        names[-1] = "#8a8f98"
    return (*map(QColor, names), QColor("#60656e" if theme.is_dark_theme() else "#b4b8bf"))


def get_cluster_icon(cluster: int) -> QIcon:
    color = get_theme_cluster_colors(1 << cluster.bit_length())[cluster]
    return get_marker_icon(cluster, color)


def get_marker_icon(color_index: int, color: QColor) -> QIcon:
    return _render_icon(color_index % len(_MARKER_VERTICES), color.name())


@lru_cache(maxsize=256)
def _render_icon(shape_index: int, color: str) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(16, 16)
        painter.scale(12, -12)
        painter.fillPath(_build_marker_path(shape_index), QColor(color))
    return QIcon(pixmap)


def _build_marker_path(shape_index: int) -> QPainterPath:
    path = QPainterPath()
    if vertices := _MARKER_VERTICES[shape_index]:
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in vertices]))
    else:
        path.addEllipse(QPointF(), 0.85, 0.85)
    return path


def create_stencil(width: int, height: int) -> QImage:
    image = QImage(width, height, QImage.Format.Format_Alpha8)
    image.fill(0)
    return image


def read_stencil_pixels(image: QImage) -> Indexes:
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    return pixels[:, : image.width()].copy()


@lru_cache(maxsize=64)
def render_sprites(kind: str, size_px: int) -> Floats:
    """Return pixel coverage in [0, 1], of shape (n_shapes, size_px, size_px)."""
    if size_px <= 2:
        return np.ones((1, size_px, size_px), np.float32)
    layers = []
    for shape in range(len(_MARKER_VERTICES) if kind == BY_CLUSTER and size_px > 4 else 1):
        image = create_stencil(size_px, size_px)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(size_px / 2, size_px / 2)
            painter.scale(size_px / 2, size_px / 2)
            painter.setPen(QPen(Qt.GlobalColor.black, 0.2))
            if kind == RING:
                painter.drawEllipse(QPointF(), 0.88, 0.88)
            elif kind == SQUARE_OUTLINE:
                painter.drawRect(QRectF(-0.8, -0.8, 1.6, 1.6))
            else:
                painter.fillPath(_build_marker_path(shape), Qt.GlobalColor.black)
        layers.append(read_stencil_pixels(image))
    return np.array(layers, np.float32) / 255
