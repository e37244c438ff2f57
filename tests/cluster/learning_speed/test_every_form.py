import numpy as np
import pytest

from helpers.generated_rows import compute_fit_ari, generate_rows, stack_clusters
from sargent.cluster.learning_speed.method import FORMS
from sargent.cluster.learning_speed.options import ACTIVATIONS, TrainingOptions
from sargent.cluster.learning_speed.run import MAX_CLUSTERS, fit_learning_speed, generate_learning_speed_steps
from sargent.errors import InputError

every_form = pytest.mark.parametrize("form", FORMS)


@every_form
def test_steps_are_playable_and_the_last_labels_every_row(form):
    X = generate_rows("ellipses", 500, noise=4, clusters=4)[0]
    *earlier, final = generate_learning_speed_steps(X, 4, form=form)
    assert len(earlier) >= 3
    assert all(step.labels is None for step in earlier)
    assert final.converged
    assert (final.labels == final.model.predict_labels(X)).all()
    queries = np.vstack([X, 3 * X, [[1e9, -1e9]]])
    for step in (*earlier, final):
        labels, similarity = step.model.predict_labels(queries), step.model.similarity(queries)
        assert similarity.shape == (len(queries), len(step.model.centers))
        assert similarity.min() >= 0 and similarity.max() <= 1 and similarity[-1].max() < 1e-6
        assert (similarity.argmax(axis=1) == labels)[:-1].all()
    memberships = final.model.predict_memberships(queries)
    assert memberships.sum(axis=1) == pytest.approx(1)
    assert (memberships.argmax(axis=1)[:500] == final.labels).all()


@every_form
@pytest.mark.parametrize("count", [400, 30_000])
def test_row_order_and_thread_count_change_nothing(form, count, monkeypatch):
    rng = np.random.default_rng(0)
    X, order = rng.random((count, 2)), rng.permutation(count)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    first = fit_learning_speed(X, 3, form=form, training=TrainingOptions(width=300))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    second = fit_learning_speed(X[order], 3, form=form, training=TrainingOptions(width=300))
    assert (first.labels[order] == second.labels).all()
    assert (first.model.similarity(X)[order[:7]] == second.model.similarity(X[order[:7]])).all()


@every_form
@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e300, 0), (1, 1.7e9)])
def test_scale_and_offset_invariance(form, scale, shift):
    X, classes = generate_rows("blobs", 120, clusters=2)
    assert compute_fit_ari(X * scale + shift, classes, form=form) == 1


@every_form
@pytest.mark.parametrize(
    ("shape", "k"), [((1, 3), 1), ((2, 1), 2), ((9, 2), 9), ((30, 1), 3), ((6, 200), 3), ((40, 3), 1)]
)
def test_small_and_thin_tables(form, shape, k):
    X = np.random.default_rng(0).normal(size=shape)
    step = fit_learning_speed(X, k, form=form)
    assert set(step.labels) == set(range(k))
    assert np.isfinite(step.model.similarity(X)).all() and np.isfinite(step.model.centers).all()


@every_form
def test_repeated_rows(form):
    assert fit_learning_speed(np.ones((20, 2)), 1, form=form).model.centers.tolist() == [[1, 1]]
    assert compute_fit_ari(*stack_clusters(np.zeros((50_000, 2)), [[5.0, 0]], [[0, 7.0]]), form=form) == 1
    with pytest.raises(InputError, match="1 distinct row"):
        fit_learning_speed(np.ones((20, 2)), 2, form=form)


@every_form
def test_one_extreme_value_does_not_merge_the_other_clusters(form):
    X, classes = generate_rows("blobs", 200, clusters=2)
    # The free form treats a single row as noise; the others spend a neuron on it.
    own_class = -1 if form == "free" else 2
    assert compute_fit_ari(np.vstack([X, [[1e300, 0]]]), np.append(classes, own_class), form=form) == 1


@every_form
def test_wide_tables(form):
    rng = np.random.default_rng(0)
    assert compute_fit_ari(*stack_clusters(rng.normal(0, 1, (80, 500)), rng.normal(1, 1, (80, 500))), form=form) == 1


@pytest.mark.parametrize("form", ["first-epoch", "linear", "quadratic"])
@pytest.mark.parametrize("rate", [5, 1e6])
def test_a_rate_that_diverges_gets_a_message(form, rate):
    with pytest.raises(InputError, match="diverges"):
        fit_learning_speed(generate_rows("boxes", 200, noise=6)[0], 2, form=form, training=TrainingOptions(rate=rate))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_separates_the_boxes(activation):
    assert (
        compute_fit_ari(*generate_rows("boxes", 100, noise=3), form="first-epoch", training=TrainingOptions(activation))
        == 1
    )


def test_settings_take_effect():
    X = generate_rows("boxes", 300, noise=7)[0]
    assert 40 < len(fit_learning_speed(X, 2, form="free", training=TrainingOptions(width=50)).model.neurons) <= 50
    truncated = fit_learning_speed(X, 2, form="quadratic", training=TrainingOptions(epochs=1))
    assert not truncated.converged and truncated.diagnostics[0].code == "learning-speed-not-converged"

    def compute_loss(**fields):
        return fit_learning_speed(
            X, 2, form="quadratic", training=TrainingOptions(epochs=4, starts=1, **fields)
        ).objective

    assert compute_loss(rate=0.1, momentum=0) > compute_loss(rate=0.1, momentum=0.9) > compute_loss(rate=1, momentum=0)


@pytest.mark.parametrize(
    ("form", "fields", "message"),
    [
        ("cubic", {}, "no form"),
        ("first-epoch", {"activation": "relu"}, "no activation"),
        ("linear", {"rate": float("nan")}, "learning rate"),
        ("linear", {"momentum": 1}, "Momentum"),
        ("quadratic", {"epochs": 0}, "epochs"),
        ("free", {"width": 2.5}, "width"),
    ],
)
def test_bad_settings_are_named(form, fields, message):
    with pytest.raises(InputError, match=message):
        fit_learning_speed(np.eye(3), 2, form=form, training=TrainingOptions(**fields))


def test_too_many_clusters_raise():
    with pytest.raises(InputError, match="use k-means"):
        fit_learning_speed(np.arange(1000.0)[:, None], MAX_CLUSTERS + 1)


def test_first_epoch_reports_a_dense_boundary():
    rng = np.random.default_rng(0)
    for small, warned in ((500, False), (15, True)):
        X = np.vstack([rng.normal(0, 1, (500, 2)), rng.normal(8, 1, (small, 2))])
        assert bool(fit_learning_speed(X, 2, form="first-epoch").diagnostics) == warned
