import re

import numpy as np
import pytest

from helpers.generated_rows import generate_rows
from sargent.analysis.inspection.equations import format_equations
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.table import build_table_from_arrays


@pytest.fixture(scope="module")
def columns():
    X = generate_rows("ellipses", 600, noise=5, clusters=4, columns=3)[0]
    return {"time": X[:, 0] + 1.7e9, "mass": X[:, 1] * 1e-4, "price": np.exp(X[:, 2] / 8 + 4)}


def build_equations(columns, preprocessing=None, k=4, **settings):
    preprocessing = PreprocessingOptions(dict.fromkeys(columns, "feature"), **(preprocessing or {}))
    result = analyze(build_table_from_arrays("made", columns), Settings(preprocessing, k=k, **settings))
    return result, format_equations(result)


def evaluate_formula(formula, columns):
    return eval(formula.replace("^", "**"), {"ln": np.log, **columns})


@pytest.mark.parametrize("form", [None, "linear", "quadratic"])
@pytest.mark.parametrize("preprocessing", [{}, {"log": True, "scale": "robust"}, {"component_count": 2}])
def test_the_greatest_discriminant_is_the_rows_cluster(columns, form, preprocessing):
    result, text = build_equations(
        columns, preprocessing, **({"method": "learning-speed", "form": form} if form else {})
    )
    values = [evaluate_formula(formula, columns) for formula in re.findall(r"^D\d+ = (.*)", text, re.MULTILINE)]
    assert (np.argmax(values, axis=0) == result.labels).all()


@pytest.mark.parametrize("distance", ["manhattan", "chebyshev", "m-phi", "n-phi", "prefix"])
@pytest.mark.parametrize("preprocessing", [{}, {"log": True, "component_count": 2}])
def test_the_least_distance_is_the_rows_cluster(columns, distance, preprocessing):
    result, text = build_equations(columns, preprocessing, distance=distance, phi="log")
    phi = np.array([eval(match[1]) if (match := re.search("^φ = (.*)", text, re.MULTILINE)) else 1]).reshape(-1, 1)
    norms = {
        "M": lambda a: (np.sort(a, axis=0)[::-1].cumsum(axis=0) / phi).max(axis=0),
        "N": lambda a: (np.sort(a, axis=0) * np.sort(np.diff(phi, axis=0, prepend=0), axis=0)).sum(axis=0),
        "P": lambda a: (a / phi).sum(axis=0),
        "max": lambda a: np.max(a, axis=0),
    }
    values = [evaluate_formula(formula, columns | norms) for formula in re.findall(r"^D\d+ = (.*)", text, re.MULTILINE)]
    assert (np.argmin(values, axis=0) == result.labels).all()


@pytest.mark.parametrize(("activation", "min_agreement"), [("linear", 1), ("tanh", 0.98)])
def test_following_the_tree_gives_the_rows_cluster(columns, activation, min_agreement):
    result, text = build_equations(columns, method="learning-speed", form="first-epoch", activation=activation)
    lines = iter(text.split("\n\n")[1].splitlines())

    def traverse_tree():
        line = next(lines)
        if leaf := re.search(r"cluster (\d+)", line):
            return int(leaf[1]) - 1
        return np.where(evaluate_formula(re.search(r"is (.*)\?", line)[1], columns), traverse_tree(), traverse_tree())

    assert (traverse_tree() == result.labels).mean() >= min_agreement


@pytest.mark.parametrize("settings", [{"k": 1}, {"method": "learning-speed", "form": "free"}])
def test_some_models_have_no_equations(columns, settings):
    assert build_equations(columns, **settings)[1] == ""


def test_values_whose_squares_overflow_get_a_message(columns):
    text = build_equations({"mass": columns["mass"] * 1e300}, method="learning-speed", form="quadratic")[1]
    assert "too large or too small" in text


@pytest.mark.parametrize(
    "settings", [{}, {"method": "learning-speed", "form": "quadratic"}, {"distance": "manhattan"}], ids=str
)
def test_a_category_is_one_variable(columns, settings):
    rng = np.random.default_rng(0)
    kinds = np.where(rng.random(600) < 0.8, np.where(columns["mass"] > 0, "ash", "elm"), "oak")
    columns = columns | {"kind": kinds.tolist(), "site": rng.choice(["north", "south"], 600).tolist()}
    result, text = build_equations(columns, **settings)
    formulas = re.findall(r"^D\d+ = (.*)", text, re.MULTILINE)
    assert all("kind" in formula and "kind =" not in formula for formula in formulas)

    def compute_mismatch(category, shares, scale):
        return [abs((name == category) - share) / scale for name, share in shares.items()]

    for row_index in range(0, 600, 5):
        row = {name: values[row_index] for name, values in columns.items()} | {"mismatch": compute_mismatch}
        values = [evaluate_formula(formula, row) for formula in formulas]
        assert (np.argmin if "distance" in settings else np.argmax)(values) == result.labels[row_index]
