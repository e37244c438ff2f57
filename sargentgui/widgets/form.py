"""Forms of labelled settings, with their headings."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLabel, QToolButton, QWidget

from sargentgui.widgets.controls import create_label, set_accessibility

_CAPTION_WIDTH_CHARS = 9
_ARROW_TYPES = {False: Qt.ArrowType.RightArrow, True: Qt.ArrowType.DownArrow}


class SettingsForm(QFormLayout):
    def __init__(self) -> None:
        super().__init__()
        self.setContentsMargins(0, 0, 0, 0)
        self.setVerticalSpacing(4)
        self.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add_control(self, control: QWidget, caption: str | None = None) -> None:
        """The caption is the control's accessible name unless another is given."""
        label = create_label(control.accessibleName() if caption is None else caption)
        label.setMinimumWidth(label.fontMetrics().horizontalAdvance("n") * _CAPTION_WIDTH_CHARS)
        self.addRow(label, control)

    def set_controls_visible(self, visible: bool, *controls: QWidget) -> None:
        for control in controls:
            self.setRowVisible(control, visible)


def create_heading(text: str) -> QLabel:
    widget = create_label(text.upper(), muted=True, bold=True)
    font = widget.font()
    font.setPointSizeF(font.pointSizeF() * 0.85)
    widget.setFont(font)
    return widget


def create_disclosure_button(text: str, tooltip: str) -> QToolButton:
    """Create a button whose arrow points down while it is checked."""
    button = set_accessibility(QToolButton(autoRaise=True), text, tooltip)
    button.setText(text)
    button.setCheckable(True)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.setArrowType(Qt.ArrowType.RightArrow)
    button.setIconSize(button.iconSize() * 0.6)
    button.toggled.connect(lambda is_open: button.setArrowType(_ARROW_TYPES[is_open]))
    return button
