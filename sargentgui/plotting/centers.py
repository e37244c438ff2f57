"""The centers on the map: their trajectories and numbered badges."""

import cmath
import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QTransform

from sargent.analysis.visualization.cluster_map import CenterMarker
from sargentgui import theme
from sargentgui.plotting import markers
from sargentgui.plotting.overlays import MAX_LABEL_WIDTH_PX, draw_label

BADGE_RADIUS_PX = 8
_MIN_CLEARANCE_PX = 2.6 * BADGE_RADIUS_PX
_MAX_NUMBERED_CENTERS, _MAX_NAMED_CENTERS = 60, 12
_MIN_COVERABLE_SPREAD_PX = 14
"""A badge on a cluster whose rows typically lie closer to the center would hide much of it."""
_OFFSET_ANGLES = (45, 135, 315, 225, 90, 0, 180, 270)


def lay_out_badges(
    center_markers: Mapping[int, CenterMarker], data_to_scene: QTransform, bounds: QRectF
) -> dict[int, QLineF]:
    """Return the line from each center to its badge, which moves aside from small clusters and other badges."""
    # Positions are complex numbers, because each call into Qt must wait for the GIL again.
    scale_x, scale_y = data_to_scene.m11(), data_to_scene.m22()
    centers = {
        cluster: complex(*data_to_scene.map(*marker.trajectory[-1].tolist()))
        for cluster, marker in center_markers.items()
    }
    inner = bounds.adjusted(BADGE_RADIUS_PX, BADGE_RADIUS_PX, -BADGE_RADIUS_PX, -BADGE_RADIUS_PX)
    left, top, right, bottom = inner.left(), inner.top(), inner.right(), inner.bottom()
    badges: dict[int, complex] = {}

    def measure_clearance(obstacles: list[complex], point: complex) -> float:
        is_inside = left <= point.real <= right and top <= point.imag <= bottom
        return min([_MIN_CLEARANCE_PX, *(abs(point - obstacle) for obstacle in obstacles)]) * is_inside

    for cluster, center in centers.items():
        x_spread, y_spread = center_markers[cluster].spread
        spread = math.hypot(x_spread * scale_x, y_spread * scale_y)
        distance = 2 * min(spread, _MIN_COVERABLE_SPREAD_PX) + BADGE_RADIUS_PX + 8
        candidates = [center] * (spread >= _MIN_COVERABLE_SPREAD_PX)
        candidates += [center + cmath.rect(distance, -math.radians(angle)) for angle in _OFFSET_ANGLES]
        obstacles = [*badges.values(), *(point for other, point in centers.items() if other != cluster)]
        obstacles = [point for point in obstacles if abs(point - center) < distance + _MIN_CLEARANCE_PX]
        badges[cluster] = max(candidates, key=partial(measure_clearance, obstacles))
    return {key: QLineF(centers[key].real, centers[key].imag, end.real, end.imag) for key, end in badges.items()}


def draw_centers(
    center_markers: Mapping[int, CenterMarker],
    cluster_names: Mapping[int, str],
    is_colored: bool,
    painter: QPainter,
    data_to_scene: QTransform,
) -> None:
    """Draw each cluster's trajectory, with a dot per step, and its badge. Without `is_colored` they are neutral."""
    count, text_color = max(center_markers, default=0) + 1, theme.get_text_color()
    colors = markers.get_theme_cluster_colors(count) if is_colored else (theme.get_background_color(),) * count
    is_numbered = len(center_markers) <= _MAX_NUMBERED_CENTERS
    scales = data_to_scene.m11(), data_to_scene.m22()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for cluster, marker in center_markers.items():
        points = marker.trajectory if is_numbered else marker.trajectory[-1:]
        # A dot on the center would hide a small cluster.
        dots = points[np.hypot(*((points - points[-1]) * scales).T) > 3] if is_numbered else points
        for draw_polygon, vertices, width in ((painter.drawPolyline, points, 2.0), (painter.drawPoints, dots, 4.2)):
            if not len(vertices):
                continue
            polygon = data_to_scene.map(arrayToQPolygonF(*vertices.T))
            for color, margin in ((text_color, 1.6), (colors[cluster], 0)):
                painter.setPen(QPen(color, width + margin, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
                draw_polygon(polygon)
    if not is_numbered:
        return
    font, halo_pen = painter.font(), QPen(theme.get_background_color(), 4)
    font.setBold(True)
    font.setPixelSize(11)
    painter.setFont(font)
    for cluster, line in lay_out_badges(center_markers, data_to_scene, painter.clipBoundingRect()).items():
        badge = QRectF(0, 0, 2 * BADGE_RADIUS_PX, 2 * BADGE_RADIUS_PX)
        badge.moveCenter(line.p2())
        painter.setPen(QPen(text_color, 1))
        painter.drawLine(line)
        painter.setPen(halo_pen)
        painter.drawEllipse(badge)
        painter.setPen(QPen(text_color, 1.2))
        painter.setBrush(colors[cluster])
        painter.drawEllipse(badge)
        painter.setPen(theme.get_contrasting_color(colors[cluster]))
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, str(cluster + 1))
        # A long name would cover the rows, and the legend has it in full.
        name = cluster_names.get(cluster, "") * (len(center_markers) <= _MAX_NAMED_CENTERS)
        if 0 < painter.fontMetrics().horizontalAdvance(name) <= MAX_LABEL_WIDTH_PX:
            draw_label(painter, line.p2() + QPointF(0, -17 if line.dy() < 0 else 17), name, muted=False)
