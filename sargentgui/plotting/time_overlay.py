"""The overlay of the time view."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from sargent.analysis.visualization.time_plot import EpisodeSpan, TimePlot
from sargentgui import theme
from sargentgui.plotting.overlays import draw_label

_MIN_SPAN_WIDTH_PX, _MIN_LABELLED_WIDTH_PX = 2, 70


def draw_time_overlay(
    plot: TimePlot, episodes: Sequence[EpisodeSpan], threshold: float, painter: QPainter, data_to_scene: QTransform
) -> None:
    """Draw the lanes' borders, the threshold, the reference period, and each episode, darker in its own columns."""
    bounds, lane_count = painter.clipBoundingRect(), len(plot.lanes)

    def draw_rule(height: float, pen: QPen) -> None:
        y = data_to_scene.map(QPointF(0, height)).y()
        painter.setPen(pen)
        painter.drawLine(QLineF(bounds.left(), y, bounds.right(), y))

    def shade_span(span: tuple[float, float], bottom: float, height: float, color: QColor, label: str = "") -> None:
        rect = data_to_scene.mapRect(QRectF(span[0], bottom, span[1] - span[0], height))
        rect = rect.adjusted(-_MIN_SPAN_WIDTH_PX / 2, 0, _MIN_SPAN_WIDTH_PX / 2, 0).intersected(bounds)
        painter.fillRect(rect, color)
        if label and rect.width() > _MIN_LABELLED_WIDTH_PX:
            draw_label(painter, QPointF(rect.center().x(), rect.top() + 8), label, muted=False)

    font = painter.font()
    font.setPixelSize(11)
    painter.setFont(font)
    for span in plot.reference_spans:
        shade_span(span, -0.5, lane_count, theme.get_accent_color(0.12), "reference")
    episode_color, column_color = theme.get_error_color(0.07), theme.get_error_color(0.15)
    for episode in episodes:
        shade_span(episode.span, -0.5, lane_count, episode_color)
        for name in episode.columns:
            if name in plot.column_names:
                shade_span(episode.span, plot.get_lane_center(name) - 0.5, 1, column_color)
    for lane in range(1, lane_count):
        draw_rule(lane - 0.5, QPen(theme.apply_opacity(theme.get_muted_color(), 0.35), 1))
    draw_rule(plot.get_score_height(threshold), QPen(theme.get_error_color(0.8), 1, Qt.PenStyle.DashLine))
