"""No model of any saved step holds a source row, apart from the final centers."""

from dataclasses import fields, is_dataclass
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from helpers.synthetic_data import EVERY_METHOD, as_table, blobs, method_name, run
from sargent.analysis.persistence.files import read_analysis
from sargent.analysis.review import Review
from sargent.analysis.run import Run
from sargent.analysis.saving import save_analysis
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.timeline import Timeline
from sargent.cluster.aggregation import aggregate_rows
from sargent.cluster.history import drop_start_steps
from sargent.cluster.learning_speed.method import FORMS
from sargent.cluster.learning_speed.model import LearningSpeedModel
from sargent.cluster.learning_speed.run import fit_learning_speed

TOLERANCE = 1e-6
every_method = pytest.mark.parametrize("choices", EVERY_METHOD, ids=method_name)


def make_rows(kind):
    rng = np.random.default_rng(1)
    if kind == "tiny":
        return rng.normal(size=(7, 4))
    if kind == "wide":
        return blobs((20, 15, 10), columns=80)[0]
    if kind == "lattice":
        return np.rint(blobs(gap=5.0)[0])
    rows = blobs((1000, 800, 600) if kind == "large" else (60, 40, 30), gap=3.0)[0]
    outliers = rng.normal(0, 25, (3, 4))
    return np.vstack([rows, np.repeat(rows[:20], 3, axis=0), np.tile(rows[20], (len(rows), 1)), outliers])


def iterate_arrays(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from iterate_arrays(item)
    elif is_dataclass(value):
        for field in fields(value):
            yield from iterate_arrays(getattr(value, field.name))


def collect_vectors(value, width):
    return np.vstack([array.reshape(-1, width) for array in iterate_arrays(value) if array.shape[-1] == width])


def collect_points(model):
    """Return every vector of a row's length, both as stored and mapped out of the model's input transform."""
    points = collect_vectors(model, model.centers.shape[1])
    if not isinstance(model, LearningSpeedModel):
        return points
    return np.vstack(
        [
            points,
            model.input_transform.inverse_transform(collect_vectors(model.network, model.network.centers.shape[1])),
        ]
    )


def count_matches(points, rows, exempt_points):
    is_row = cdist(points, rows, "chebyshev").min(axis=1) < TOLERANCE
    return np.count_nonzero(is_row & (cdist(points, exempt_points, "chebyshev").min(axis=1) >= TOLERANCE))


def read_saved_steps(result):
    with TemporaryDirectory() as directory:
        save_analysis(Path(directory, "a.sargent"), result, Review())
        return read_analysis(Path(directory, "a.sargent")).fit.value.steps


def count_rows_in_steps(steps, result, rows):
    preprocessor = result.features.preprocessor
    points = np.unique(np.vstack([collect_points(step.model) for step in steps]), axis=0)
    points = preprocessor.unscale_points(preprocessor.reconstruct_from_model_space(points))
    return count_matches(points, rows, result.centers)


def count_stored_rows(result, rows):
    return count_rows_in_steps(read_saved_steps(result), result, rows)


def test_a_result_keeps_its_true_seeds_until_it_is_saved():
    rows = blobs()[0]
    result = run(as_table(rows), 3, init="first")
    assert count_stored_rows(result, rows) == 0
    assert count_rows_in_steps(result.steps, result, rows) == 3


@every_method
@pytest.mark.parametrize(("kind", "k"), [("tiny", 3), ("lattice", 3), ("small", 3), ("small", 9), ("large", 5)])
def test_no_step_stores_a_row(choices, kind, k):
    rows = make_rows(kind)
    result = run(as_table(rows), k, **choices)
    assert count_stored_rows(result, rows) == 0
    labels = result.pipeline.display_labels[result.model.predict_labels(result.features.model_matrix)]
    assert np.array_equal(labels, result.labels)


@pytest.mark.parametrize("form", ["quadratic", "free", "auto"])
def test_principal_components_of_a_wide_table_store_no_row(form):
    rows = make_rows("wide")
    assert count_stored_rows(run(as_table(rows), 3, method="learning-speed", form=form), rows) == 0


@every_method
def test_a_discarded_first_fit_does_not_store_its_outliers(choices):
    rows = np.vstack([blobs()[0], [[60, -30, 70, 0], [-40, 70, 0, 80], [-41, 75, 9, 70]]])
    result = run(as_table(rows), 4, plan={"scale": "none"}, **choices)
    assert count_stored_rows(result, rows) == 0


@pytest.mark.parametrize("form", FORMS)
def test_a_stopped_run_stores_no_row(form):
    rows = make_rows("small")
    stopped = Run(as_table(rows), Settings(k=3, method="learning-speed", form=form))
    list(islice(stopped.iterate_steps(), 3))
    assert count_stored_rows(stopped.build_result(), rows) == 0


def test_the_difference_of_two_steps_gives_no_row():
    analysis = Run(as_table(np.random.default_rng(1).normal(size=(120, 4))), Settings(k=4, init="first"))
    live_steps = list(analysis.iterate_steps())
    result = analysis.build_result()
    sizes = np.arange(-120, 120)[:, None, None]

    def count_recovered_rows(steps):
        centers = [step.model.centers for step in steps]
        # A mean of n rows that gains or loses a row moves by 1 / (n ± 1) of its offset from that row.
        estimates = np.vstack([(a + sizes * (b - a)).reshape(-1, 4) for a, b in pairwise(centers)])
        return np.count_nonzero(cdist(result.features.model_matrix, estimates).min(axis=1) < 0.01)

    assert count_recovered_rows(live_steps[2:]) > 0
    assert count_recovered_rows(read_saved_steps(result)) == 0


@pytest.mark.parametrize("form", ["linear", "quadratic"])
@pytest.mark.parametrize("column_count", [1, 3])
def test_the_scatter_of_two_rows_gives_neither(form, column_count):
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(size=(80, column_count)), rng.normal(50, 1, (2, column_count))])
    step = fit_learning_speed(rows, 2, form=form)
    assert sorted(np.bincount(step.labels)) == [2, 80]
    layer, label = step.model.network, step.labels[-1]
    values, vectors = np.linalg.eigh(layer.mean_scatter[label])
    estimate = step.model.input_transform.inverse_transform(layer.centers[label] + np.sqrt(values[-1]) * vectors[:, -1])
    assert cdist([estimate], rows).min() > 1e-3


@pytest.mark.parametrize("form", FORMS)
def test_the_transform_origin_is_no_row_of_a_single_column(form):
    rows = np.random.default_rng(0).normal(size=(41, 1))
    model = fit_learning_speed(rows, 2, form=form).model
    assert count_matches(collect_points(model), rows, model.centers) == 0


@every_method
def test_redacted_steps_label_nearly_as_the_live_steps_did(choices):
    analysis = Run(as_table(blobs((300, 200, 100), gap=3.0)[0]), Settings(k=3, **choices))
    list(analysis.iterate_steps())
    live_steps = tuple(drop_start_steps(tuple(analysis.history)))
    live = Timeline(analysis.features, live_steps)
    stored = Timeline(analysis.features, read_saved_steps(analysis.build_result()))
    agreements = [
        np.mean(live.compute_labels(index) == stored.compute_labels(index)) for index in range(1, len(live_steps))
    ]
    assert np.median(agreements) > 0.97


@pytest.mark.parametrize("seed", range(5))
def test_aggregation_keeps_groups_large_and_within_clusters(seed):
    rng = np.random.default_rng(seed)
    rows, centers = rng.normal(size=(200, 3)), rng.normal(size=(5, 3))
    labels = np.append(rng.integers(3, size=198), [3, 3]).astype(np.int32)
    means, mean_labels, groups = aggregate_rows(rows, rng.integers(150, size=200), labels, centers)
    assert np.array_equal(mean_labels[groups], labels)
    assert np.bincount(groups[:198]).min() >= 3
    assert np.array_equal(means[mean_labels >= 3], centers[3:])
    for group in np.unique(groups[:198]):
        np.testing.assert_allclose(means[group], rows[groups == group].mean(axis=0), atol=0.15)
