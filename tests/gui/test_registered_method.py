"""A method that is registered in this one file appears in the command line, the window and saved files."""

import json
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

from sargent.analysis.persistence.records import ArraySpec, Record
from sargent.analysis.saving import open_analysis
from sargent.cli import main
from sargent.cli.command_builder import format_command
from sargent.cluster.base import Step
from sargent.cluster.method import Method, Parameter
from sargent.cluster.registry import METHODS, register_method
from sargentgui.panels.method import MethodPanel


@dataclass(frozen=True, eq=False)
class AxisModel:
    """Assigns a row to the nearest center along one axis."""

    centers: np.ndarray
    axis: int

    def predict_labels(self, X):
        return self.similarity(X).argmax(axis=1).astype(np.int32)

    def similarity(self, X):
        return 1 / (1 + (X[:, self.axis, None] - self.centers[:, self.axis]) ** 2)


class AxisModelRecord(Record, tag="test-axis-model"):
    object_type = AxisModel

    centers: Annotated[np.ndarray, ArraySpec("k R")]
    axis: int


class QuantileMethod(Method):
    name, title, description = "quantiles", "Quantiles", "Cuts one column into groups of equal size."
    parameters = (Parameter("sort_axis", "Axis", "The column to cut, from 1.", "int", 1),)

    def iterate_steps(self, X, k):
        axis = self.values["sort_axis"] - 1
        model = AxisModel(np.array([part.mean(axis=0) for part in np.array_split(X[X[:, axis].argsort()], k)]), axis)
        yield Step(model, np.nan, "", "Cut", labels=model.predict_labels(X), converged=True)


@pytest.fixture(autouse=True)
def registered_method():
    register_method(QuantileMethod)
    yield
    del METHODS[QuantileMethod.name]


@pytest.fixture
def table_path(tmp_path):
    """Column x separates the halves of the rows, and column y the even rows from the odd ones."""
    indices, noise = np.arange(80), np.random.default_rng(0).normal(0, 0.1, (80, 2))
    path = tmp_path / "corners.csv"
    np.savetxt(path, np.column_stack([indices // 40, indices % 2]) * 5 + noise, "%.3f", ",", header="x,y", comments="")
    return path


def count_label_changes(result):
    return np.count_nonzero(np.diff(result.labels))


def test_the_command_line_runs_saves_and_repeats_it(table_path, capsys):
    assert main(["cluster", "--help"]) == 0
    assert "The column to cut" in capsys.readouterr().out
    saved_path = table_path.with_suffix(".sargent")
    flags = ["--method", "quantiles", "--sort-axis", "2"]
    assert main(["cluster", str(table_path), "-k", "2", *flags, "--save", str(saved_path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["sizes"] == [40, 40]
    result, review, _ = open_analysis(saved_path)
    assert count_label_changes(result) == 79
    assert " ".join(flags) in format_command(result, review)


def test_the_window_shows_its_settings_alone(table_path, app):
    app.open_file(table_path)
    panel = app.get_panel(MethodPanel)
    axis_control = panel.parameter_controls["sort_axis"]
    assert not axis_control.isVisible()
    panel.k_spin_box.setValue(2)
    app.select_value(panel.method_combo, "quantiles")
    app.wait_until_idle()
    assert [control for control in panel.parameter_controls.values() if control.isVisible()] == [axis_control]
    assert count_label_changes(app.state.result) == 1
    axis_control.setValue(2)
    app.wait_until_idle()
    assert count_label_changes(app.state.result) == 79
