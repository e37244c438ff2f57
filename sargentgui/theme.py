"""Light and dark colors."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPainter, QPalette
from PySide6.QtWidgets import QApplication, QProxyStyle, QStyle, QStyleOption, QStyleOptionHeader, QWidget

THEMES = ("system", "light", "dark")
_Role = QPalette.ColorRole
# Each role's light and dark color.
_ROLE_COLORS = {
    _Role.Window: ("#f3f4f6", "#24272c"),
    _Role.Button: ("#fafafb", "#33373e"),
    _Role.Base: ("#ffffff", "#181a1e"),
    _Role.AlternateBase: ("#f7f8fa", "#1e2126"),
    _Role.ToolTipBase: ("#ffffff", "#33373e"),
    _Role.Mid: ("#cfd3da", "#464b54"),
    _Role.PlaceholderText: ("#5f6773", "#9ba3af"),
    _Role.Highlight: ("#2468b4", "#3d7cc4"),
    _Role.Accent: ("#2468b4", "#3d7cc4"),
    _Role.HighlightedText: ("#ffffff", "#ffffff"),
    _Role.Link: ("#1d5fa8", "#86b7f2"),
}
_TEXT_ROLES = (_Role.Text, _Role.WindowText, _Role.ButtonText, _Role.ToolTipText)


class ApplicationStyle(QProxyStyle):
    """Fusion, with check boxes that show on a dark background, and a sort arrow that points up for ascending."""

    def __init__(self) -> None:
        super().__init__("Fusion")

    def drawPrimitive(
        self, element: QStyle.PrimitiveElement, option: QStyleOption, painter: QPainter, widget: QWidget | None = None
    ) -> None:
        if element == QStyle.PrimitiveElement.PE_IndicatorHeaderArrow and isinstance(option, QStyleOptionHeader):
            # On Linux, Fusion points the arrow down for ascending order, which Qt calls SortDown.
            is_ascending = option.sortIndicator == QStyleOptionHeader.SortIndicator.SortDown
            primitives = QStyle.PrimitiveElement
            element = primitives.PE_IndicatorArrowUp if is_ascending else primitives.PE_IndicatorArrowDown
        super().drawPrimitive(element, option, painter, widget)
        if element == QStyle.PrimitiveElement.PE_IndicatorCheckBox and is_dark_theme():
            painter.save()
            painter.setPen(apply_opacity(get_muted_color(), 0.7))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(option.rect.adjusted(0, 0, -1, -1))
            painter.restore()


def apply_theme(theme: str) -> None:
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = theme == "dark" or (theme == "system" and system_is_dark)
    palette = QPalette(QColor(_ROLE_COLORS[_Role.Button][is_dark]), QColor(_ROLE_COLORS[_Role.Window][is_dark]))
    for role, colors in _ROLE_COLORS.items():
        palette.setColor(role, QColor(colors[is_dark]))
    for role in _TEXT_ROLES:
        palette.setColor(role, QColor(("#1b1f26", "#e6e8ec")[is_dark]))
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(("#9aa1ac", "#6b727d")[is_dark]))
    QApplication.setPalette(palette)


def is_dark_theme() -> bool:
    return get_background_color().lightness() < 128


def get_background_color() -> QColor:
    return QApplication.palette().color(_Role.Base)


def get_text_color() -> QColor:
    return QApplication.palette().color(_Role.Text)


def get_muted_color() -> QColor:
    return QApplication.palette().color(_Role.PlaceholderText)


def get_accent_color(opacity: float = 1.0) -> QColor:
    return apply_opacity(QApplication.palette().color(_Role.Link), opacity)


def get_error_color(opacity: float = 1.0) -> QColor:
    return apply_opacity(QColor("#ff8a7a" if is_dark_theme() else "#c22f1e"), opacity)


def apply_opacity(color: QColor, opacity: float) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), round(255 * opacity))


def get_contrasting_color(background: QColor) -> QColor:
    brightness = 0.299 * background.red() + 0.587 * background.green() + 0.114 * background.blue()
    return QColor("black" if brightness > 140 else "white")
