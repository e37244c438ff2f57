"""The type, role, order of levels and missing-value codes of the selected columns."""

from collections.abc import Mapping, Sequence
from functools import partial
from textwrap import shorten
from typing import Any

from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QToolButton

from sargent.errors import InputError
from sargent.formatting import format_count, format_list, format_percentage
from sargent.options import COLUMN_ROLES
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.roles import resolve_roles, suggest_roles
from sargent.tables.schema import COLUMN_TYPES, format_ordinal_type, join_values, parse_type_spec, split_values
from sargent.tables.table import Column, Table
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.dialogs.level_order import LevelOrderDialog
from sargentgui.widgets.controls import ElidedLabel, ValueComboBox, create_button, create_label, set_accessibility
from sargentgui.widgets.form import SettingsForm
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox, wrap_layout

_MAX_LEVELS, _MAX_TEXT_LENGTH = 200, 110
_TYPE_DESCRIPTIONS = {
    "number": "A quantity, with or without a unit.",
    "category": "Labels without an order.",
    "boolean": "Yes or no.",
    "ordinal": "Labels in an order, which you set next.",
    "date": "A date, with or without a time.",
    "time": "A time of day.",
    "duration": "A length of time, such as 1:02:30.",
    "angle": "A direction: 359° is next to 1°.",
    "text": "Free text or identifiers.",
}


class ColumnEditor(BasePanel):
    def build_ui(self) -> None:
        self.name_label, self.reason_label = ElidedLabel(bold=True), create_label(muted=True, wrap=True)
        self.type_combo = ValueComboBox("Type", "How the cells are read.", self._set_type)
        self.role_combo = ValueComboBox("Role", "What the column is used for.", self._set_role)
        tooltip = "Values that mean missing, between commas, such as -99, n/a. Empty keeps every value."
        self.codes_edit = set_accessibility(QLineEdit(placeholderText="No codes"), "Missing-value codes", tooltip)
        self.codes_edit.editingFinished.connect(self._commit_missing_codes)
        self.levels_label = create_label(wrap=True)
        self.levels_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.order_button = create_button("Order…", "Change the order of the levels.", self._request_level_order)
        self.order_button.setFixedWidth(self.fontMetrics().horizontalAdvance("Order…") + 22)
        self._form = SettingsForm()
        self._form.add_control(wrap_layout(create_hbox(self.type_combo, create_label("Role"), self.role_combo)), "Type")
        self._form.addRow(self.order_button, self.levels_label)
        self._form.add_control(self.codes_edit, "Missing if")
        self.close_button = set_accessibility(QToolButton(autoRaise=True), "Close", "Deselect the columns.")
        self.close_button.setText("×")
        self.close_button.setFixedSize(20, 18)
        header = create_hbox(Stretched(self.name_label), self.close_button)
        create_vbox(header, self.reason_label, self._form, parent=self, margin=(6, 4, 4, 5), spacing=3)
        self.invalidate_on(self.state.settings_changed, self.state.result_changed)

    def reset_content(self) -> None:
        self.set_columns([])

    def set_columns(self, names: list[str]) -> None:
        self.worker.cancel_job((self, "levels"))
        self._column_names: list[str] = names
        self.codes_edit.setModified(False)
        self.setVisible(bool(names))
        self.invalidate_content()

    def refresh_content(self) -> None:
        table, options, columns = self.state.typed_table, self.state.settings.preprocessing, self._get_columns()
        if table is None or not columns:
            return
        self.name_label.setText(columns[0].name if len(columns) == 1 else f"{len(columns):,} columns")
        names = format_list(self._column_names)
        self.reason_label.setText(describe_column(table, columns[0], options) if len(columns) == 1 else names)
        type_labels: dict[str | None, str] = {name: name.capitalize() for name in COLUMN_TYPES}
        types = [get_column_type(column, options) for column in columns]
        if any(name in options.schema.types for name in self._column_names):
            type_labels[None] = "Detect again"
        _set_common_value(self.type_combo, type_labels, _TYPE_DESCRIPTIONS, types)
        roles = resolve_roles(table, options)
        role_labels = {role: role.capitalize() for role in COLUMN_ROLES}
        _set_common_value(self.role_combo, role_labels, COLUMN_ROLES, [roles[name] for name in self._column_names])
        self._form.set_controls_visible(set(types) == {"ordinal"}, self.levels_label)
        self.levels_label.setText(shorten(" < ".join(columns[0].schema.levels), _MAX_TEXT_LENGTH, placeholder=" …"))
        if not self.codes_edit.isModified():
            overrides = options.schema.missing_codes
            codes = (code for column in columns for code in overrides.get(column.name, column.schema.missing_codes))
            self.codes_edit.setText(join_values(dict.fromkeys(codes)))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.get_accent_color(0.1))

    def _get_columns(self) -> list[Column]:
        table = self.state.typed_table
        return [table.get_column(name) for name in self._column_names] if table else []

    def _set_role(self, role: str) -> None:
        if role:
            self.controller.set_roles(self._column_names, role)

    def _set_type(self, column_type: str | None) -> None:
        if column_type == "ordinal":
            self._request_level_order()
        elif column_type != "":
            self.controller.set_column_types(self._column_names, column_type)

    def _commit_missing_codes(self) -> None:
        if self.codes_edit.isModified():
            self.codes_edit.setModified(False)
            self.controller.set_missing_codes(self._column_names, split_values(self.codes_edit.text()))

    def _request_level_order(self) -> None:
        self.invalidate_content()
        task = partial(_list_levels, self._get_columns())
        self.submit_job(task, self._prompt_level_order, "levels", status_text="Listing the levels", cancellable=True)

    def _prompt_level_order(self, levels: list[str]) -> None:
        table, names = self.state.table, self._column_names
        dialog = LevelOrderDialog(self, format_list(names), levels)
        if dialog.exec() and self.state.table is table:
            self.controller.set_column_types(names, format_ordinal_type(dialog.get_levels()))
        dialog.deleteLater()


def get_column_type(column: Column, options: PreprocessingOptions) -> str:
    """Return the type that the user set, which `column` has only after a run, or else the column's own."""
    type_spec = options.schema.types.get(column.name)
    return parse_type_spec(type_spec)[0] if type_spec else column.type


def describe_column(table: Table, column: Column, options: PreprocessingOptions) -> str:
    """Say why the column has its role, and give its unit and its count of missing values."""
    suggestion = suggest_roles(table)[column.name]
    role = options.roles.get(column.name, suggestion.role)
    if role != suggestion.role:
        sentences = ["You set its role." + f" It {suggestion.reason}." * bool(suggestion.reason)]
    else:
        sentences = [f"Not a feature: it {suggestion.reason}." if suggestion.reason else COLUMN_ROLES[role]]
    if column.declaration and column.declaration.label:
        sentences.insert(0, f"“{shorten(column.declaration.label, _MAX_TEXT_LENGTH, placeholder='…')}”")
    if column.schema.unit:
        sentences.append(f"Unit: {column.schema.unit}.")
    if count := column.missing_count:
        sentences.append(f"{format_count(count, 'missing value')} ({format_percentage(count / table.row_count)}).")
    return " ".join(sentences)


def _set_common_value(
    combo: ValueComboBox, labels: Mapping[Any, str], tooltips: Mapping[Any, str], values: list[str]
) -> None:
    """Show the value that all columns share, or else an item whose value is the empty string."""
    is_mixed = len(set(values)) > 1
    combo.set_items({"": "Several", **labels} if is_mixed else labels, tooltips)
    combo.set_value("" if is_mixed else values[0])


def _list_levels(columns: Sequence[Column]) -> list[str]:
    levels: dict[str, None] = {}
    for column in columns:
        labels = column.schema.levels or column.get_categories()[1]
        levels |= dict.fromkeys(labels[: _MAX_LEVELS + 1])
    if not 2 <= len(levels) <= _MAX_LEVELS:
        names = format_list([column.name for column in columns])
        raise InputError(f"{names} cannot be ordered: an ordinal has from 2 to {_MAX_LEVELS} different values.")
    return list(levels)
