"""Scaling and missing cells."""

from sargent.options import MISSING_VALUE_STRATEGIES, SCALING_METHODS
from sargentgui.components.base_panel import BasePanel
from sargentgui.widgets.controls import ValueComboBox, create_check_box
from sargentgui.widgets.form import SettingsForm, create_heading
from sargentgui.widgets.layout import create_vbox

_SCALE_LABELS = {"auto": "Automatic", "standard": "Standard", "robust": "Robust", "minmax": "Min-max", "none": "None"}
_MISSING_LABELS = {None: "Automatic", "skip": "Skip those rows", "impute": "Fill them in"}


class PreprocessingPanel(BasePanel):
    def build_ui(self) -> None:
        update = self.controller.update_preprocessing
        tooltip = "Makes columns in different units comparable."
        self.scale_combo = ValueComboBox("Scaling", tooltip, lambda scale: update(scale=scale))
        tooltip = "Automatic skips the rows with missing cells, unless that would lose much of the table."
        self.missing_combo = ValueComboBox("Missing", tooltip, lambda missing: update(missing=missing))
        self.missing_combo.set_items(_MISSING_LABELS, {None: tooltip, **MISSING_VALUE_STRATEGIES})
        tooltip = "For amounts with a long tail, so that a few large values do not decide the clusters."
        self.log_check_box = create_check_box("Log of skewed columns", tooltip, lambda log: update(log=log))
        self._form = SettingsForm()
        self._form.add_control(self.scale_combo)
        self._form.add_control(self.log_check_box, "")
        self._form.add_control(self.missing_combo)
        create_vbox(create_heading("Preprocessing"), self._form, parent=self, margin=(0, 4, 0, 0))
        self.invalidate_on(self.state.settings_changed, self.state.result_changed)

    def refresh_content(self) -> None:
        options, table = self.state.settings.preprocessing, self.state.table
        result, labels = self.state.result, _SCALE_LABELS
        if result and options.scale == result.settings.preprocessing.scale == "auto":
            chosen = result.chosen_settings.preprocessing
            labels = labels | {"auto": f"Automatic: {labels[chosen.scale].lower()}{', with log' * chosen.log}"}
        self.scale_combo.set_items(labels, SCALING_METHODS)
        self.scale_combo.set_value(options.scale)
        self._form.set_controls_visible(options.scale != "auto" or options.log, self.log_check_box)
        self.missing_combo.set_value(options.missing)
        self.log_check_box.setChecked(options.log)
        has_missing_values = table is not None and any(column.missing_count for column in table.columns)
        self._form.set_controls_visible(has_missing_values, self.missing_combo)
