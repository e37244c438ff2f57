"""The dialog that describes data to generate."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from sargent.datasets.spec import DATASET_KINDS, MAX_CLUSTERS, DatasetSpec
from sargent.errors import InputError
from sargentgui.runtime.worker import do_nothing
from sargentgui.widgets.controls import ValueComboBox, create_label, create_spin_box, set_value_silently
from sargentgui.widgets.layout import STRETCH, create_vbox

# Each field's title, tooltip, minimum and maximum.
_FIELD_SPECS = {
    "rows": ("Rows", "How many rows in all.", 1, 50_000_000),
    "clusters": ("Clusters", "How many true clusters.", 1, MAX_CLUSTERS),
    "columns": ("Columns", "How many measured columns.", 1, 10_000),
    "informative": ("Informative columns", "The columns in which the clusters differ.", 1, 10_000),
    "noise": ("Noise", "How widely rows scatter about their cluster.", 0, 1000),
    "outliers": ("Planted outliers", "Rows placed outside every cluster. Their class is 0.", 0, 1_000_000),
    "seed": ("Seed", "The same seed gives the same rows.", 0, 2**31 - 1),
}
_COMMON_DEFAULTS = {"rows": 1000, "outliers": 5, "seed": 0}


class GenerateDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Generate data")
        self.setMinimumWidth(400)
        titles = {name: name.capitalize() for name in DATASET_KINDS}
        self.kind_combo = ValueComboBox("Shape", "The shape of the clusters.", lambda _: self._update_fields(), titles)
        self.kind_combo.set_value("blobs")
        self._description_label = create_label(muted=True, wrap=True)
        self._error_label = create_label(wrap=True, bold=True)
        self._form = QFormLayout()
        self._form.addRow("&Shape", self.kind_combo)
        self._form.addRow("", self._description_label)
        self.spin_boxes = {}
        for name, (title, tooltip, minimum, maximum) in _FIELD_SPECS.items():
            decimals, step = (2, 0.05) if name == "noise" else (0, 1)
            spin_box = create_spin_box(title, tooltip, do_nothing, minimum, maximum, decimals=decimals, step=step)
            spin_box.setGroupSeparatorShown(name == "rows")
            set_value_silently(spin_box, _COMMON_DEFAULTS.get(name))
            self._form.addRow(title, spin_box)
            self.spin_boxes[name] = spin_box
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        create_vbox(self._form, self._error_label, STRETCH, buttons, parent=self, margin=12)
        self._update_fields()

    def get_dataset_spec(self) -> DatasetSpec:
        kind = self.kind_combo.get_value()
        field_names = _COMMON_DEFAULTS | DATASET_KINDS[kind].defaults
        return DatasetSpec(kind, **{name: self.spin_boxes[name].value() for name in field_names})

    def accept(self) -> None:
        try:
            self.get_dataset_spec().apply_defaults()
        except InputError as error:
            self._error_label.setText(str(error))
        else:
            super().accept()

    def _update_fields(self) -> None:
        kind = DATASET_KINDS[self.kind_combo.get_value()]
        self._description_label.setText(kind.description)
        for name, spin_box in self.spin_boxes.items():
            self._form.setRowVisible(spin_box, name in _COMMON_DEFAULTS | kind.defaults)
            if name in kind.defaults:
                set_value_silently(spin_box, kind.defaults[name])
