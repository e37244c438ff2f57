"""The method and its settings. The controls are built from each method's parameters."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from sargent.analysis.run import MAX_CLUSTERS
from sargent.arrays import Floats
from sargent.cluster.method import Parameter
from sargent.cluster.registry import METHODS, get_all_parameters
from sargent.distances.norms import compute_unit_ball
from sargent.errors import InputError
from sargent.options import COLUMN_WEIGHTS
from sargentgui.components.base_panel import BasePanel
from sargentgui.widgets.controls import (
    ValueComboBox,
    create_check_box,
    create_label,
    create_spin_box,
    set_value_silently,
)
from sargentgui.widgets.form import SettingsForm, create_disclosure_button, create_heading
from sargentgui.widgets.layout import create_hbox, create_vbox, wrap_layout
from sargentgui.widgets.phi_editor import PhiEditor


class MethodPanel(BasePanel):
    def build_ui(self) -> None:
        update = self.controller.update_settings
        self.method_combo = ValueComboBox("Method", "How the rows are grouped.", lambda name: update(method=name))
        self.k_spin_box = create_spin_box("Clusters", "The number k.", lambda k: update(k=k), 1, MAX_CLUSTERS)
        self.auto_k_check_box = create_check_box("Automatic", "Choose k from the data.", self._set_automatic_k)
        main_form, advanced_form = SettingsForm(), SettingsForm()
        main_form.add_control(self.method_combo)
        main_form.add_control(wrap_layout(create_hbox(self.k_spin_box, self.auto_k_check_box)), "Clusters")
        self.parameter_controls: dict[str, Any] = {}
        self._forms = {False: main_form, True: advanced_form}
        for name, parameter in get_all_parameters().items():
            self.parameter_controls[name] = self._create_control(parameter)
            self._forms[parameter.is_advanced].add_control(self.parameter_controls[name], parameter.title)

        def set_component_count(count: int | None) -> None:
            self.controller.update_preprocessing(component_count=count)

        tooltip = "Fit on this many principal components. The second paper advises it above 30 columns."
        self.components_spin_box = create_spin_box(
            "Reduce to", tooltip, set_component_count, 0, 1000, none_text="All columns"
        )
        self.components_spin_box.setSuffix(" components")
        tooltip = "The same seed gives the same result."
        self.seed_spin_box = create_spin_box("Seed", tooltip, lambda seed: update(seed=seed), 0, 2**31 - 1)
        update_preprocessing = self.controller.update_preprocessing
        tooltip = "How much each column counts in the distance."
        self.weights_combo = ValueComboBox("Weights", tooltip, lambda weights: update_preprocessing(weights=weights))
        self.weights_combo.set_items(
            {None: "Default"} | {name: name.capitalize() for name in COLUMN_WEIGHTS}, COLUMN_WEIGHTS
        )
        advanced_form.add_control(self.weights_combo)
        advanced_form.add_control(self.components_spin_box)
        advanced_form.add_control(self.seed_spin_box)
        self._description_label = create_label(muted=True, wrap=True)
        self.advanced_button = create_disclosure_button("Advanced", "Settings that seldom need changing.")
        advanced_page = wrap_layout(advanced_form)
        advanced_page.hide()
        self.advanced_button.toggled.connect(advanced_page.setVisible)
        items = create_heading("Method"), main_form, self._description_label, self.advanced_button, advanced_page
        create_vbox(*items, parent=self, margin=(0, 4, 0, 0))
        self.invalidate_on(self.state.settings_changed, self.state.result_changed)

    def refresh_content(self) -> None:
        settings, result = self.state.settings, self.state.result
        method = settings.build_method()
        column_count = result.features.model_matrix.shape[1] if result else 2
        titles = {name: method_class.title for name, method_class in METHODS.items()}
        if result and method.is_automatic and result.settings.method == settings.method:
            titles[settings.method] += f": {titles[result.chosen_settings.method]}"
        self.method_combo.set_items(titles, {name: method_class.description for name, method_class in METHODS.items()})
        self.method_combo.set_value(settings.method)
        self.weights_combo.set_value(settings.preprocessing.weights)
        set_value_silently(self.k_spin_box, settings.k or (result.k if result else 2))
        self.auto_k_check_box.setChecked(settings.k is None)
        set_value_silently(self.components_spin_box, settings.preprocessing.component_count)
        set_value_silently(self.seed_spin_box, min(settings.seed, self.seed_spin_box.maximum()))
        description = method.description
        for name, parameter in get_all_parameters().items():
            control, value, is_visible = self.parameter_controls[name], method.values.get(name), name in method.values
            if parameter.kind == "grid":
                shapes = [
                    (rows, column_count // rows) for rows in range(2, column_count // 2 + 1) if column_count % rows == 0
                ]
                control.set_items(
                    {None: "None"} | {shape: "{} × {}".format(*shape) for shape in (*shapes, value) if shape}
                )
                is_visible &= control.count() > 1
            self._forms[parameter.is_advanced].set_controls_visible(is_visible, control)
            if not is_visible:
                continue
            if isinstance(control, PhiEditor):
                control.set_phi(phi := str(value), column_count)
                compute_outline = partial(_compute_unit_ball_outline, method.values["distance"], phi)
                self.submit_job(compute_outline, control.unit_ball_preview.set_outline)
            elif isinstance(control, ValueComboBox):
                control.set_value(value)
                if not parameter.is_advanced and value != parameter.default:
                    description = parameter.choices[str(value)][1]
            else:
                set_value_silently(control, value)
        self._description_label.setText(description)

    def _set_automatic_k(self, is_automatic: bool) -> None:
        self.controller.update_settings(k=None if is_automatic else self.k_spin_box.value())

    def _create_control(self, parameter: Parameter) -> QWidget:
        def set_parameter(value: Any, is_dragging: bool = False) -> None:
            self.controller.apply_settings(self.state.settings.with_changes(**{parameter.name: value}), not is_dragging)

        arguments = parameter.title, parameter.description, set_parameter
        match parameter.kind:
            case "phi":
                return PhiEditor(set_parameter)
            case "int":
                return create_spin_box(*arguments, *parameter.bounds, none_text="Default")
            case "float":
                return create_spin_box(*arguments, *parameter.bounds, decimals=3, step=0.05, none_text="Default")
        combo = ValueComboBox(*arguments)
        titles = {value: title for value, (title, _) in parameter.choices.items()}
        combo.set_items(titles, {value: description for value, (_, description) in parameter.choices.items()})
        return combo


def _compute_unit_ball_outline(distance: str, phi: str) -> Floats | None:
    try:
        return compute_unit_ball(distance, phi)
    except InputError:
        return None
