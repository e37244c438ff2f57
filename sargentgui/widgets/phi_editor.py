"""φ from a preset, a slider or a typed list, with its unit ball."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QLineEdit, QSlider, QWidget

from sargent.arrays import Floats
from sargent.distances.phi import parse_phi_exponent
from sargent.options import PHI_PRESETS
from sargentgui import theme
from sargentgui.widgets.controls import ValueComboBox, set_accessibility, set_value_silently
from sargentgui.widgets.layout import STRETCH, create_hbox, create_vbox

_POWER_KIND, _LIST_KIND = "power", "list"
_SLIDER_STEPS = 100


class UnitBallPreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        set_accessibility(self, "Unit ball", "The points at distance 1, in two columns. Dotted: Euclidean.")
        self.setFixedSize(54, 54)
        self._outline: list[QPointF] = []

    def set_outline(self, outline: Floats | None) -> None:
        self._outline = [] if outline is None else [QPointF(x, y) for x, y in outline.tolist()]
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        extent = max((max(point.x(), point.y()) for point in self._outline), default=1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.width() / 2, self.height() / 2)
            scale = (self.width() / 2 - 3) / extent
            painter.setPen(QPen(theme.get_accent_color(), 1.5))
            painter.setBrush(theme.get_accent_color(0.15))
            painter.drawPolygon([QPointF(point.x() * scale, -point.y() * scale) for point in self._outline])
            painter.setPen(QPen(theme.get_muted_color(), 1, Qt.PenStyle.DotLine))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(QPointF(), scale, scale)


class PhiEditor(QWidget):
    def __init__(self, callback: Callable[[str, bool], object]) -> None:
        """`callback` receives the new φ, and whether it came from the slider."""
        super().__init__()
        self._callback = callback
        self._column_count = 2
        tooltip = "The sequence that shapes the distance. It never falls, and φₛ/s never rises."
        labels = {**PHI_PRESETS, _POWER_KIND: "φₛ = sᴬ", _LIST_KIND: "A typed list"}
        self.kind_combo = ValueComboBox("φ", tooltip, self._apply_kind, labels)
        tooltip = "The exponent A of φₛ = sᴬ, from 0 to 1."
        self.slider = set_accessibility(QSlider(Qt.Orientation.Horizontal), "Exponent of φ", tooltip)
        self.slider.setMaximum(_SLIDER_STEPS)
        self._throttle_timer = QTimer(self, singleShot=True, interval=100)
        self._throttle_timer.timeout.connect(lambda: callback(self._format_power_phi(), True))
        self.slider.valueChanged.connect(lambda: self._throttle_timer.isActive() or self._throttle_timer.start())
        self.terms_edit = set_accessibility(QLineEdit(), "Terms of φ", "One term for each feature, between commas.")
        self.terms_edit.setMaxLength(1_000_000)
        self.terms_edit.editingFinished.connect(self._commit_terms)
        self.unit_ball_preview = UnitBallPreview()
        controls = create_vbox(self.kind_combo, self.slider, self.terms_edit, STRETCH)
        create_hbox(controls, self.unit_ball_preview, parent=self)

    def set_phi(self, phi: str, column_count: int) -> None:
        self._column_count = column_count
        is_power = phi.startswith("power:")
        kind = phi if phi in PHI_PRESETS else _POWER_KIND if is_power else _LIST_KIND
        self.kind_combo.set_value(kind)
        exponent = None if kind == _LIST_KIND else parse_phi_exponent(phi)
        if exponent is not None and not self._throttle_timer.isActive():
            set_value_silently(self.slider, round(exponent * _SLIDER_STEPS))
        self.kind_combo.setItemText(len(PHI_PRESETS), f"φₛ = sᴬ, A = {exponent:g}" if is_power else "φₛ = sᴬ")
        self.slider.setVisible(exponent is not None)
        self.terms_edit.setVisible(kind == _LIST_KIND)
        if kind == _LIST_KIND and not self.terms_edit.isModified():
            self.terms_edit.setText(phi)
            self.terms_edit.setCursorPosition(0)

    def _format_power_phi(self) -> str:
        return f"power:{self.slider.value() / _SLIDER_STEPS:g}"

    def _apply_kind(self, kind: str) -> None:
        example = ",".join(f"{1 + term / 2:g}" for term in range(self._column_count))
        self._callback({_POWER_KIND: self._format_power_phi(), _LIST_KIND: example}.get(kind, kind), False)

    def _commit_terms(self) -> None:
        if self.terms_edit.isModified():
            self.terms_edit.setModified(False)
            # A leading space keeps a typed "power:…" in this field, whether or not it is valid.
            self._callback(self.terms_edit.text().replace("power:", " power:"), False)
