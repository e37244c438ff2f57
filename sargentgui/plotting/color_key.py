"""The key of a plot that is not colored by cluster."""

import math
from itertools import batched

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter

from sargent.analysis.visualization.coloring import ColorKey
from sargentgui import theme
from sargentgui.plotting import markers

_LINE_HEIGHT_PX, _TOP_MARGIN_PX, _MAX_LINE_COUNT = 16, 3, 3
_RAMP_WIDTH_PX, _SWATCH_SIZE_PX, _GAP_PX, _MAX_TITLE_WIDTH_PX, _MIN_LABEL_WIDTH_PX = 96, 12, 8, 130, 80
_ENTRY_PADDING_PX = _SWATCH_SIZE_PX + 2 + _GAP_PX


def _split_entries(key: ColorKey, metrics: QFontMetrics, width: float) -> list[tuple[tuple[int, str], ...]]:
    """Return the (color index, label) pairs of each line of the key."""
    entries = ([] if key.is_ramp else list(enumerate(key.labels))) + [(key.color_count, "missing")] * key.has_missing
    widths = [min(metrics.horizontalAdvance(label), _MIN_LABEL_WIDTH_PX) + _ENTRY_PADDING_PX for _, label in entries]
    title_width = min(metrics.horizontalAdvance(key.title), _MAX_TITLE_WIDTH_PX)
    line_count = min(math.ceil((sum(widths) + title_width + 1) / max(width, 1)), _MAX_LINE_COUNT)
    # The title takes the place of one entry.
    lines = list(batched([(-1, key.title), *entries], math.ceil((len(entries) + 1) / line_count), strict=False))
    return [lines[0][1:], *lines[1:]]


def measure_key_height(key: ColorKey, metrics: QFontMetrics, width: float) -> int:
    return len(_split_entries(key, metrics, width)) * _LINE_HEIGHT_PX + 2 * _TOP_MARGIN_PX


def draw_color_key(key: ColorKey, painter: QPainter, left_edge: float, width: float) -> None:
    """Draw `key` at the top of the painter's device. The longest names of a line are elided until all fit."""
    colors, metrics = markers.get_theme_key_colors(key), painter.fontMetrics()
    left, top, swatch_offset = left_edge, _TOP_MARGIN_PX, (_LINE_HEIGHT_PX - _SWATCH_SIZE_PX) // 2

    def draw_text(text: str, max_width: float) -> None:
        nonlocal left
        text = metrics.elidedText(" ".join(text.split()), Qt.TextElideMode.ElideMiddle, int(max_width) + 1)
        painter.drawText(QRectF(left, top, width, _LINE_HEIGHT_PX), Qt.AlignmentFlag.AlignVCenter, text)
        left += metrics.horizontalAdvance(text) + _GAP_PX

    painter.setPen(theme.get_muted_color())
    draw_text(f"{key.title}:", _MAX_TITLE_WIDTH_PX)
    painter.setPen(theme.get_text_color())
    if key.is_ramp:
        draw_text(key.labels[0], _MAX_TITLE_WIDTH_PX)
        for color in colors[:-1]:
            painter.fillRect(
                QRectF(left, top + swatch_offset, _RAMP_WIDTH_PX / key.color_count + 1, _SWATCH_SIZE_PX), color
            )
            left += _RAMP_WIDTH_PX / key.color_count
        left += _GAP_PX
        draw_text(key.labels[1], _MAX_TITLE_WIDTH_PX)
    for entries in _split_entries(key, metrics, width):
        widths = sorted(metrics.horizontalAdvance(label) for _, label in entries)
        free_width = left_edge + width - left - len(entries) * _ENTRY_PADDING_PX
        max_width = max(((free_width - sum(widths[:j])) / (len(widths) - j) for j in range(len(widths))), default=0)
        for index, label in entries:
            icon = markers.get_marker_icon(0 if key.is_ramp else index, colors[index])
            icon.paint(painter, round(left), top + swatch_offset, _SWATCH_SIZE_PX, _SWATCH_SIZE_PX)
            left += _SWATCH_SIZE_PX + 2
            draw_text(label, max_width)
        left, top = left_edge, top + _LINE_HEIGHT_PX
