"""A preview of a file, with overrides for how it is read."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QWidget

from sargent.diagnostics import get_messages, sort_diagnostics
from sargent.errors import InputError
from sargent.tables.encoding_preview import preview_encodings
from sargent.tables.options import ENCODINGS, SEPARATORS, ReadOptions
from sargent.tables.reading import read_sheet_names, read_table
from sargent.tables.table import Table
from sargentgui import theme
from sargentgui.runtime.worker import Worker, do_nothing
from sargentgui.widgets.controls import ValueComboBox, create_label, create_spin_box, set_value_silently
from sargentgui.widgets.layout import Stretched, create_vbox
from sargentgui.widgets.table import Cell, CellTable

_PREVIEW_ROW_COUNT, _MAX_DIAGNOSTICS = 200, 5
_OPTION_LABELS: dict[str, dict[str | None, str]] = {
    "separator": {delimiter: name.replace("-", " ") for name, delimiter in SEPARATORS.items()},
    "decimal": {".": "point (1.5)", ",": "comma (1,5)"},
    "encoding": {codec: name for name, codec in ENCODINGS.items()},
    "sheet": {},
}


class ReadOptionsDialog(QDialog):
    def __init__(self, parent: QWidget, worker: Worker, path: Path, initial_options: ReadOptions) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Read {path.name}")
        self.resize(860, 600)
        self._worker, self._path = worker, path
        self.option_combos = {
            field: ValueComboBox(name, tooltip, self._request_preview, {None: "Detect"} | _OPTION_LABELS[field])
            for field, name, tooltip in (
                ("separator", "Separator", "What stands between the cells of a row."),
                ("decimal", "Decimal mark", "What stands before the fraction in a number."),
                ("encoding", "Encoding", "Change this if letters look wrong."),
                ("sheet", "Sheet", "The sheet of the workbook to read."),
            )
        }
        tooltip = "The line that holds the column names. 0 means that there is none."
        self.header_row_spin_box = create_spin_box(
            "Header row", tooltip, self._request_preview, -1, 100_000, none_text="Detect"
        )
        set_value_silently(self.header_row_spin_box, initial_options.header_row)
        self.header_row_spin_box.setMinimumWidth(self.fontMetrics().horizontalAdvance("Detected: none") + 40)
        self.option_combos["encoding"].setMinimumContentsLength(30)
        grid = QGridLayout()
        self._captions = {}
        for index, control in enumerate((*self.option_combos.values(), self.header_row_spin_box)):
            self._captions[control] = create_label(control.accessibleName())
            grid.addWidget(self._captions[control], 0, index)
            grid.addWidget(control, 1, index)
        self.table = CellTable("Preview", "The first rows, with the numbers as they were understood.")
        self.message_label = create_label(wrap=True, muted=True)
        self.button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.open_button = self.button_box.addButton(QDialogButtonBox.StandardButton.Open)
        self.button_box.accepted.connect(self.accept)
        self.button_box.rejected.connect(self.reject)
        self.encoding_table = CellTable(
            "Encodings", "The file's words in each encoding. Choose the one that reads right."
        )
        self.encoding_table.selectionModel().currentRowChanged.connect(self._apply_previewed_encoding)
        self.encoding_table.hide()
        self._previewed_codecs: list[str] = []
        for queue_key in (self, (self, "sheets"), (self, "encodings")):
            self.finished.connect(lambda _, queue_key=queue_key: worker.cancel_job(queue_key))
        create_vbox(
            grid,
            self.encoding_table,
            Stretched(self.table),
            self.message_label,
            self.button_box,
            parent=self,
            margin=12,
        )
        self._set_sheet_names([initial_options.sheet] if initial_options.sheet else [])
        for field, combo in self.option_combos.items():
            combo.set_value(getattr(initial_options, field))
        worker.submit_job(
            (self, "sheets"), lambda: list(read_sheet_names(path)), self._set_sheet_names, on_error=self._show_error
        )
        worker.submit_job(
            (self, "encodings"), partial(_preview_encodings, path), self._show_encodings, on_error=do_nothing
        )
        self._request_preview()

    def get_read_options(self) -> ReadOptions:
        header_row = self.header_row_spin_box.value()
        values = {field: combo.get_value() for field, combo in self.option_combos.items()}
        return ReadOptions(header_row=header_row if header_row >= 0 else None, **values)

    def _set_sheet_names(self, sheets: list[str]) -> None:
        self.option_combos["sheet"].set_items({None: "Detect"} | {name: name for name in sheets})
        for field, combo in self.option_combos.items():
            for widget in (combo, self._captions[combo]):
                widget.setHidden(field != "decimal" and (field == "sheet") != bool(sheets))

    def _show_encodings(self, samples: dict[str, str]) -> None:
        """List the alternatives, unless the text is valid UTF-8, which other encodings almost never are."""
        codecs = self._previewed_codecs = [] if "utf-8" in samples else list(samples)
        lines = [(_OPTION_LABELS["encoding"][codec], samples[codec]) for codec in codecs]
        table = self.encoding_table
        table.set_contents(
            ("Encoding", "The file's words. Choose the line that reads right"),
            len(lines),
            lambda row, column: Cell(lines[row][column]),
        )
        table.stretch_column(1)
        table.setFixedHeight((min(len(lines), 9) + 1) * table.verticalHeader().defaultSectionSize() + 6)
        table.setVisible(bool(lines))

    def _apply_previewed_encoding(self, index: QModelIndex) -> None:
        if index.isValid():
            self.option_combos["encoding"].set_value(self._previewed_codecs[index.row()])
            self._request_preview()

    def _request_preview(self, _: object = None) -> None:
        read_preview = partial(read_table, self._path, self.get_read_options(), max_rows=_PREVIEW_ROW_COUNT)
        self._worker.submit_job(self, read_preview, self._show_preview, on_error=self._show_error)

    def _show_preview(self, table: Table) -> None:
        def get_cell(row_index: int, column_index: int) -> Cell:
            column = table.columns[column_index]
            text = column.get_texts(np.array([row_index]))[0]
            if column.values is None:
                return Cell(text)
            if np.isnan(column.values[row_index]):
                return Cell("missing", is_numeric=True, foreground=theme.get_muted_color(), tooltip=text)
            value = float(column.values[row_index])
            parsed_text = f"{value:.15g}" if column.type == "number" else column.schema.format_value(value)
            return Cell(parsed_text, is_numeric=column.type != "ordinal", tooltip=text)

        self.table.set_contents(
            [f"{column.name} ({column.type})" for column in table.columns], table.row_count, get_cell
        )
        self.message_label.setText(" ".join(get_messages(sort_diagnostics(table.diagnostics)[:_MAX_DIAGNOSTICS])))
        self.open_button.setEnabled(True)
        for field, combo in self.option_combos.items():
            if combo.get_value() is None and (detected_value := getattr(table.read_options, field)):
                combo.setItemText(0, f"Detected: {_OPTION_LABELS[field].get(detected_value, detected_value)}")
        if self.header_row_spin_box.value() < 0:
            self.header_row_spin_box.setSpecialValueText(f"Detected: {table.read_options.header_row or 'none'}")

    def _show_error(self, error: InputError) -> None:
        self.table.clear_contents(str(error))
        self.message_label.clear()
        self.open_button.setEnabled(False)


def _preview_encodings(path: Path) -> dict[str, str]:
    try:
        return preview_encodings(path)
    except OSError:
        return {}  # The table's preview reports the cause.
