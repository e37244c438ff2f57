"""No array of a saved analysis or a pickled estimator equals a source row, in any stored coordinates."""

import copy
import io
import pickle
from collections.abc import Mapping

import joblib
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from helpers.synthetic_data import EVERY_METHOD, blobs, method_name, run, write_csv
from sargent import LearningSpeedClustering, SargentKMeans
from sargent.analysis.review import Review
from sargent.analysis.saving import open_analysis, save_analysis
from sargent.cluster.learning_speed.method import FORMS
from sargent.cluster.learning_speed.model import LearningSpeedModel
from sargent.outliers.model import OutlierModel
from sargent.tables.reading import read_table


def walk_objects(value, path, visited):
    """Yield (path, object) for everything reachable from `value`, whatever its class."""
    if id(value) in visited:
        return
    visited[id(value)] = value
    yield path, value
    if isinstance(value, Mapping):
        children = value.items()
    elif isinstance(value, (list, tuple)):
        children = enumerate(value)
    else:
        children = getattr(value, "__dict__", {}).items()
    for name, child in list(children):
        yield from walk_objects(child, f"{path}.{name}", visited)


def transform_rows(objects, matrix, model_matrix):
    """Yield the rows in each coordinate system that a stored object defines.

    Comparing there is equivalent to inverting the transforms, and also works for a lossy projection.
    """
    yield from (matrix, model_matrix)
    for value in objects:
        if isinstance(value, LearningSpeedModel):
            yield value.input_transform.transform(model_matrix)
        if isinstance(value, OutlierModel):
            standard = value.column_transform.standardize_columns(value.prepare_inputs(matrix))
            softened = np.sign(standard) * 2 * (np.sqrt(1 + np.abs(standard)) - 1)
            yield from (
                standard,
                value.column_transform.apply_log_transform(standard),
                softened,
                softened @ value.global_detectors.principal_axes.T,
            )


def find_leaks(stored, matrix, model_matrix, centers, file_rows=None):
    """Return {array path: number of source rows that it holds}. Rows equal to `centers` are exempt."""
    objects = dict(walk_objects(stored, "", {}))
    arrays = {path: a for path, a in objects.items() if isinstance(a, np.ndarray) and a.dtype.kind == "f"}
    is_protected = cdist(model_matrix, centers, "chebyshev").min(axis=1) > 1e-9
    spaces = [*transform_rows(objects.values(), matrix, model_matrix)]
    leaks = {}
    for rows in spaces if file_rows is None else [*spaces, file_rows]:
        for path, array in arrays.items():
            tolerance = 1e-5 if array.dtype == np.float32 else 1e-9
            for axis in np.flatnonzero(np.array(array.shape) == rows.shape[1]):
                points = np.moveaxis(array, axis, -1).reshape(-1, rows.shape[1])
                points = points[np.isfinite(points).all(axis=1)]
                matches = cdist(rows[is_protected], points, "chebyshev") < tolerance
                if row_count := int(matches.any(axis=1).sum()):
                    leaks[path] = row_count
    return leaks


def audit_saved_file(directory, rows, k=None, **choices):
    header = [f"x{index}" for index in range(len(rows[0]))]
    cells = [["" if cell != cell else cell for cell in row] for row in rows.tolist()]
    fitted = run(read_table(write_csv(directory / "source.csv", header, cells)), k, **choices)
    save_analysis(directory / "saved.sargent", fitted, Review())
    opened = open_analysis(directory / "saved.sargent")[0]
    np.testing.assert_array_equal(opened.outlier_score, fitted.outlier_score)
    features = opened.features
    return find_leaks(
        {"pipeline": opened.pipeline, "fit": opened.fit},
        features.matrix,
        features.model_matrix,
        opened.model.centers,
        features.preprocessor.unscale_points(features.matrix),
    )


def make_rows(case):
    rng = np.random.default_rng(0)
    rows = blobs((140, 100, 61))[0]
    match case:
        case "far rows":
            rows[:3] = [[90, 91, 92, 93], [-60, -61, -62, -63], [-60.5, -61.2, -62.7, -63.1]]
        case "repeated rows":
            rows = np.repeat(rows[:30], 10, axis=0)
        case "majority row":
            rows[:230] = rows[0]
        case "repeated pair":
            rows[:60] = np.repeat(rng.normal(-30, 1, (2, 4)), 30, axis=0)
        case "correlated":
            rows = rng.lognormal(size=(301, 1)) * rng.uniform(1, 1.001, (301, 3))
        case "one column":
            rows = rows[:, :1]
        case "tiny":
            rows = rows[:9]
        case "very wide":
            rows = blobs((12, 9), columns=300)[0]
        case "wide":
            rows = blobs((12, 9), columns=150)[0]
    return rows


CASES = [
    "blobs", "far rows", "repeated rows", "majority row", "repeated pair", "correlated", "one column", "tiny",
    "wide", "very wide",
]  # fmt: skip


def test_the_audit_finds_a_planted_row():
    rows = make_rows("blobs")
    stored = {"nested": [rows[:7].T.astype(np.float32)], "centers": rows[7:9]}
    assert find_leaks(stored, rows, rows, rows[7:9]) == {".nested.0": 7}


@pytest.mark.parametrize("k", [None, 1, 4])
@pytest.mark.parametrize("case", CASES)
def test_a_saved_file_holds_no_row(tmp_path, case, k):
    assert audit_saved_file(tmp_path, make_rows(case), k) == {}


@pytest.mark.parametrize("choices", EVERY_METHOD, ids=method_name)
def test_no_method_saves_a_row(tmp_path, choices):
    assert audit_saved_file(tmp_path, make_rows("far rows"), 3, **choices) == {}


@pytest.mark.parametrize("missing_fraction", [0, 0.15])
@pytest.mark.parametrize("case", CASES)
def test_imputation_saves_no_row(tmp_path, case, missing_fraction):
    rows = make_rows(case)
    rows[3:][np.random.default_rng(1).random(rows[3:].shape) < missing_fraction] = np.nan
    assert audit_saved_file(tmp_path, rows, 2, plan={"missing": "impute"}) == {}


@pytest.mark.parametrize("case", ["blobs", "repeated rows", "wide"])
def test_components_save_no_row(tmp_path, case):
    assert audit_saved_file(tmp_path, make_rows(case), 2, plan={"component_count": 3}) == {}


@pytest.mark.parametrize("case", ["blobs", "repeated pair", "tiny"])
def test_categories_save_no_row(tmp_path, case):
    rows = make_rows(case)
    cells = np.column_stack([rows.astype(object), np.where(rows[:, 0] > 6, "clay", "sand")])
    assert audit_saved_file(tmp_path, cells, 2, plan={"roles": {"x4": "feature"}}) == {}


def copy_with_pickle(estimator):
    return pickle.loads(pickle.dumps(estimator))


def copy_with_joblib(estimator):
    joblib.dump(estimator, buffer := io.BytesIO())
    return joblib.load(io.BytesIO(buffer.getvalue()))


def assert_private_copy(estimator, rows, copy_estimator=copy_with_pickle):
    copied = copy_estimator(estimator)
    assert find_leaks(copied, rows, rows, copied.cluster_centers_) == {}
    np.testing.assert_array_equal(copied.outlier_score(rows), estimator.outlier_score(rows))


@pytest.mark.parametrize("copy_estimator", [copy_with_pickle, copy_with_joblib, copy.deepcopy])
@pytest.mark.parametrize("case", CASES)
def test_a_copied_estimator_holds_no_row(case, copy_estimator):
    rows = make_rows(case)
    assert_private_copy(SargentKMeans(2, random_state=0).fit(rows), rows, copy_estimator)


@pytest.mark.parametrize("form", FORMS)
def test_no_form_pickles_a_row(form):
    rows = make_rows("blobs")
    assert_private_copy(LearningSpeedClustering(3, form, 0).fit(rows), rows)


def test_partial_fit_continues_after_pickling():
    rows = make_rows("blobs")
    estimator = LearningSpeedClustering(3, "linear", 0).partial_fit(rows[:60]).partial_fit(rows[60:100])
    assert_private_copy(estimator, rows)
    expected = estimator.outlier_score(rows)
    # One row is too few to replace an outlier model of 100, however often the estimator is pickled.
    estimator = copy_with_pickle(copy_with_pickle(estimator).partial_fit(rows[100:101]))
    np.testing.assert_array_equal(estimator.outlier_score(rows), expected)
    assert_private_copy(estimator.partial_fit(rows[101:]), rows)
    assert not np.array_equal(estimator.outlier_score(rows), expected)


def test_fit_defers_the_outlier_model(monkeypatch):
    monkeypatch.setattr("sargent.estimators.base.fit_matrix_detector", pytest.fail)
    assert len(SargentKMeans(2).fit(make_rows("blobs")).labels_) == 301
    assert copy_with_pickle(SargentKMeans(5)).n_clusters == 5
