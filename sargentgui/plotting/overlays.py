"""Overlays of a scatter plot: guides, the threshold and the weights of neurons."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QTransform

from sargent.arrays import Floats
from sargentgui import theme

MAX_LABEL_WIDTH_PX = 130


def draw_similarity_guides(
    x_region_label: str, y_region_label: str, painter: QPainter, data_to_scene: QTransform
) -> None:
    """Label the regions of a plot of one similarity against another. `y_region_label` may be empty."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(theme.apply_opacity(theme.get_muted_color(), 0.7), 1, Qt.PenStyle.DashLine))
    diagonal = data_to_scene.map(QLineF(0, 0, 1, 1))
    painter.drawLine(diagonal)
    font = painter.font()
    font.setPixelSize(11)
    painter.setFont(font)
    painter.save()
    painter.translate(diagonal.pointAt(0.3))
    painter.rotate(-diagonal.angle())
    draw_label(painter, QPointF(0, -17), "between the two")
    painter.restore()
    corner = data_to_scene.map(QPointF(0, 0))
    draw_label(painter, corner + QPointF(24, 10), "in neither")
    draw_label(painter, data_to_scene.map(QPointF(0.85, 0)) + QPointF(0, 10), x_region_label)
    if y_region_label:
        draw_label(painter, data_to_scene.map(QPointF(0.15, 1)) + QPointF(0, -8), y_region_label)


def draw_threshold(threshold: float, painter: QPainter, data_to_scene: QTransform) -> None:
    """Draw the outlier threshold across a plot of similarity against outlier score."""
    line = data_to_scene.map(QLineF(0, threshold, 1, threshold))
    painter.setPen(QPen(theme.get_error_color(0.8), 1, Qt.PenStyle.DashLine))
    painter.drawLine(line)
    draw_label(painter, line.p1() + QPointF(30, -9), "threshold")


def draw_speed_guide(limit: float, painter: QPainter, data_to_scene: QTransform) -> None:
    """Draw the line of equal speeds, from −`limit` to `limit`."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(theme.apply_opacity(theme.get_muted_color(), 0.7), 1, Qt.PenStyle.DashLine))
    diagonal = data_to_scene.map(QLineF(-limit, -limit, limit, limit))
    painter.drawLine(diagonal)
    draw_label(painter, diagonal.pointAt(0.85), "equal speeds")


def draw_weight_arrows(points: Floats, painter: QPainter, data_to_scene: QTransform) -> None:
    """Draw arrows from `points[0]`: dashed to the next two, which are weights, and solid to their two changes."""
    origin, *tips = (data_to_scene.map(QPointF(x, y)) for x, y in points.tolist())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for index, (tip, label) in enumerate(zip(tips, ("w1", "w2", "Δw1", "Δw2"), strict=True)):
        is_weight, arrow = index < 2, QLineF(origin, tip)
        painter.setPen(
            QPen(theme.get_muted_color(), 1.2, Qt.PenStyle.DashLine) if is_weight else QPen(theme.get_text_color(), 1.8)
        )
        painter.drawLines([arrow, *(QLineF.fromPolar(8, arrow.angle() + turn).translated(tip) for turn in (155, 205))])
        draw_label(painter, tip + QLineF.fromPolar(15, arrow.angle()).p2(), label, muted=is_weight)


def draw_label(painter: QPainter, center: QPointF, text: str, muted: bool = True) -> None:
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, MAX_LABEL_WIDTH_PX)
    rect = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, metrics.height())
    rect.moveCenter(center)
    painter.fillRect(rect, theme.apply_opacity(theme.get_background_color(), 0.7))
    painter.setPen(theme.get_muted_color() if muted else theme.get_text_color())
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
